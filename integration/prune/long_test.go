package prune

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/opencode-tare/tare/integration/host"
	"github.com/opencode-tare/tare/integration/internal/published"
	"github.com/opencode-tare/tare/integration/model"
)

const (
	longTurns, stepsInTurn = 5, 18
	// otherSessions is more than the binary keeps in memory.
	otherSessions = 19
)

// A life is one long session, and the host that it runs in.
type life struct {
	*host.Host
	server  *host.Server
	binary  *fragileBinary
	session string
	// seen holds the first turn's results as they were first sent, by the ids of their calls.
	seen map[string]model.Result
	// folded is the last request of the session's work, and index opens its first gap.
	folded *model.Request
	index  string
}

// One session goes through all that can happen to a history. The Anthropic model
// refuses changed thinking, unpaired calls and a fifth breakpoint. Each part goes
// on from the one before.
func testALongSession(t *testing.T, server *host.Server, binary *fragileBinary) {
	files := cards(longTurns * stepsInTurn)
	maps.Copy(files, map[string]string{
		// The rules stand before the first index, and fill all of a result that OpenCode 1 shows its summariser.
		"sub/AGENTS.md": "Indent with tabs.\n" + prose("rule", 50),
		"sub/a.txt":     prose("alpha", 200), "b.txt": prose("beta", 200),
		"tall.txt": strings.Repeat("x\n", 2000), "p.png": host.Picture(), "long.txt": prose("gamma", 400),
		"code.txt": prose("delta", 60), "late.txt": prose("epsilon", 60),
	})
	l := &life{binary: binary}
	l.Host, l.server = server.Beside(t, host.Options{Wire: model.Anthropic, Files: files, Env: binary.env()})
	for _, part := range []func(*testing.T){
		l.work, l.fork, l.undo, l.crowd, l.restartBinary, l.restartHost, l.compactFork, l.compactWithoutBinary, l.damage,
	} {
		part(t)
	}
}

func (l *life) say(text string, steps ...model.Step) host.Turn {
	return l.server.Run(l.session, text, steps...)
}

func named(id string, call model.Call) model.Call {
	call.ID = id
	return call
}

func (l *life) work(t *testing.T) {
	first := l.say("look around",
		model.Step{Thinking: "hm", Calls: []model.Call{named("tall", l.Read("tall.txt")), named("image", l.Read("p.png")), named("ruled", l.Read("sub/a.txt"))}},
		model.Do(named("part", l.ReadLines("long.txt", 300, 40)), named("edited", l.Read("code.txt"))),
		decide(l.Host),
		model.Do(l.Edit("code.txt", "the delta of item 7 is", "the delta of item seven is")),
		// Some providers use one id for several calls.
		model.Do(named("twice", l.Read("b.txt"))), model.Do(named("twice", l.Read("b.txt"))),
	)
	l.session, l.seen = first.Session, map[string]model.Result{}
	for _, r := range slices.Backward(first.Main) {
		for _, result := range r.NewestResults() {
			l.seen[result.CallID] = result
		}
	}
	if pointer := first.Last().NewestResults()[0].Text; len(pointer) > 100 || idIn(pointer) != l.idOf("twice") {
		t.Errorf("the repeated read is sent as %.200q", pointer)
	}
	for turn := range longTurns {
		var steps []model.Step
		for step := range stepsInTurn {
			steps = append(steps, ponder(l.Host, turn*stepsInTurn+step, 20))
		}
		l.say(fmt.Sprint("check the cards of box ", turn), steps...)
	}
	// One more fold widens a gap, so that its index is written anew.
	overrule(t, l.Host, l.session, "prune")
	l.say("thanks")

	requests := l.Model.Requests(model.Main)
	if batches := expectOnlyBatchesChange(t, requests); len(requests) < 100 || batches < 3 || batches > len(requests)/10 {
		t.Errorf("%d of %d requests are batches", batches, len(requests))
	}
	expectNoThinkingDropped(t, requests)
	l.folded = requests[len(requests)-1]
	expectDecisionIsFolded(t, l.folded)
	l.index = indexesIn(l.folded)[0]
	if kept := l.folded.Results()[:3]; slices.ContainsFunc(kept, func(r model.Result) bool { return !isStub(r) || r.Images > 0 }) {
		t.Errorf("the first step's results are not hidden: %.300v", kept)
	}
	if !strings.Contains(string(l.folded.Body), "Indent with tabs.") {
		t.Error("the folder's rules went with the read")
	}
	if usage := model.Total(requests); usage.CacheRead < usage.Prompt()*8/10 {
		t.Errorf("too little came from the cache: %+v", usage)
	}
}

func (l *life) idOf(call string) string { return idIn(l.seen[call].Text) }

// recalls asks for something of every kind that has left the model's view.
func (l *life) recalls() model.Step {
	lines := model.Tool("recall", model.Args{"id": l.idOf("part"), "lines": "310-320"})
	return model.Do(append(recallDecision(l.index), lines, recall(l.idOf("edited")), recall(l.idOf("image")))...)
}

func (l *life) expectRecalls(t *testing.T, when string, turn host.Turn) {
	t.Helper()
	t.Run(when, func(t *testing.T) {
		answers := turn.Last().NewestResults()
		expectDecision(t, answers)
		if lines := strings.Split(strings.TrimSpace(untagged(answers[2].Text)), "\n"); len(lines) != 11 || lines[0] != "310: the gamma of item 309 is kept in good order" {
			t.Errorf("the lines 310-320 of a read from line 300 are %q", lines)
		}
		warning, old, _ := strings.Cut(answers[3].Text, "\n")
		if !strings.Contains(warning, "code.txt has changed since") || !isOriginalOf(old, l.seen["edited"].Text) {
			t.Errorf("the read of a file that was edited later comes back as %.300q", answers[3].Text)
		}
		if answers[4].Images != 1 {
			t.Errorf("the image comes back as %+v", answers[4])
		}
	})
}

func (l *life) fork(t *testing.T) {
	fork := l.server.Run(l.server.Fork(l.session), "try another way", model.Do(recall(l.idOf("ruled")), recall(l.idOf("tall"))), l.recalls())
	// A new turn may bring a batch of its own.
	expectOnlyBatchesChange(t, []*model.Request{l.folded, fork.First()})
	expectDecisionIsFolded(t, fork.First())
	for i, call := range []string{"ruled", "tall"} {
		if got := fork.Main[1].NewestResults()[i].Text; !isOriginalOf(got, l.seen[call].Text) {
			t.Errorf("the %s read comes back with %d bytes: %.100q", call, len(got), got)
		}
	}
	l.expectRecalls(t, "in a fork", fork)
}

func (l *life) undo(t *testing.T) {
	undone := l.say("one more thing", model.Do(l.Read("late.txt"))).First()
	l.server.Revert(l.session)
	if again := l.say("one more thing").First(); !again.Extends(undone) {
		t.Error("an undo changed what was sent before it")
	}
}

// midStep plays a turn in which something happens between a request and its
// answer, so that the calls find the binary unprepared. It takes the turn back.
func (l *life) midStep(t *testing.T, when string, happen func()) {
	asked, happened := make(chan struct{}), make(chan struct{})
	stub := l.folded.Results()[1].Text
	l.Model.Route(model.Asked(when), model.Func(func(*model.Request) model.Step {
		close(asked)
		<-happened
		return model.Do(append(l.recalls().Calls, l.Write("copy.txt", "Notes:\n"+stub+"\n"))...)
	}))
	pending := l.server.Start(host.Prompt{Session: l.session, Text: when})
	<-asked
	happen()
	close(happened)
	turn := pending.Wait()

	l.expectRecalls(t, when, turn)
	answers := turn.Last().NewestResults()
	if _, err := os.Stat(filepath.Join(l.Project, "copy.txt")); err == nil || !strings.Contains(answers[len(answers)-1].Text, "placeholder") {
		t.Errorf("%s, writing a stub gave %q", when, answers[len(answers)-1].Text)
	}
	expectOnlyBatchesChange(t, []*model.Request{turn.First(), turn.Last()})
	l.server.Revert(l.session)
}

func (l *life) crowd(t *testing.T) {
	l.midStep(t, "among many sessions", func() {
		for range otherSessions {
			l.server.Run("", "hello")
		}
	})
}

func (l *life) restartBinary(t *testing.T) {
	l.midStep(t, "after the binary's restart", func() {
		l.binary.takeDown(t, l.Host)
		l.binary.bringBack(t, l.Host)
	})
}

// The host dies right after a request that the binary missed, and comes back with other options.
func (l *life) restartHost(t *testing.T) {
	before := l.say("are you there?").Last()
	l.binary.takeDown(t, l.Host)
	missed := l.say("read the late file", model.Do(l.Read("late.txt"))).Last()
	if !missed.Extends(before) || idIn(missed.NewestResults()[0].Text) != "" {
		t.Errorf("without the binary, the request changed or its new result was edited: %.100q", missed.NewestResults()[0].Text)
	}
	l.server.Kill()
	l.binary.restore(t)
	l.Configure(func(options *host.Options) {
		options.Tare = object{"prune": object{"lineNumbers": "all", "fold": false, "protectedTools": []string{"read"}}}
	})
	l.server = l.Serve()
	if back := l.say("I am back").First(); !slices.Equal(back.Results(), missed.Results()) {
		t.Error("a restart with other options changed what was sent before it")
	}
}

// The compaction is all that Tare sees of the first fork, which is forked again at once.
func (l *life) compactFork(t *testing.T) {
	compacted := l.server.Fork(l.session)
	summary := l.server.Compact(compacted)
	expectSummariserKnows(t, "in a fork", summary)
	if l.Version.Major == 2 && summary.Usage.CacheRead < summary.Tokens*9/10 {
		t.Errorf("the summary's request missed the cache: %+v", summary.Usage)
	}
	l.expectRecalls(t, "in the fork of a compacted session", l.server.Run(l.server.Fork(compacted), "go on", l.recalls()))
}

func (l *life) compactWithoutBinary(t *testing.T) {
	l.binary.takeDown(t, l.Host)
	expectSummariserKnows(t, "without the binary", l.server.Compact(l.session))
	l.binary.bringBack(t, l.Host)
	l.expectRecalls(t, "after a compaction that the binary missed", l.say("go on", l.recalls()))
	l.server.Revert(l.session)
}

func (l *life) damage(t *testing.T) {
	folder := filepath.Join(published.Place(l.Host).State, "prune")
	l.binary.takeDown(t, l.Host)
	journals, _ := filepath.Glob(filepath.Join(folder, "*"))
	for _, path := range journals {
		content, err := os.ReadFile(path)
		check(t, err)
		check(t, os.WriteFile(path, slices.Delete(content, len(content)/2, len(content)/2+3), 0o600))
	}
	l.binary.bringBack(t, l.Host)
	l.expectRecalls(t, "with damaged files", l.say("go on", l.recalls()))
	l.awaitWarning(t, "damaged")
	l.server.Revert(l.session)

	// A file in the folder's place refuses every write, as a full disk does.
	check(t, os.RemoveAll(folder))
	check(t, os.WriteFile(folder, nil, 0o600))
	l.expectRecalls(t, "with no files", l.say("go on", l.recalls()))
	l.awaitWarning(t, "cannot write")
}

func (l *life) awaitWarning(t *testing.T, about string) {
	t.Helper()
	host.WaitFor(t, "a warning that says "+about, func() bool { return strings.Contains(fmt.Sprint(published.Status(l.Host).Warnings), about) })
}
