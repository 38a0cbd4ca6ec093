// Package route tests, in real hosts, how Tare meets providers with rules of their own.
package route

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/route"
	"github.com/opencode-tare/tare/integration/host"
	"github.com/opencode-tare/tare/integration/internal/published"
	"github.com/opencode-tare/tare/integration/model"
)

type object = map[string]any

// Each model is a route of its own, and is named for its rule.
const (
	easygoing   = "easygoing"
	mindsPrompt = "minds-prompt"
	mindsTools  = "minds-tools"
	mindsStubs  = "minds-stubs"
	mindsGaps   = "minds-gaps"
	needsLine   = "needs-line"
	countsCalls = "counts-calls"
	boundGPT    = "gpt-6.2-sol"
)

const (
	poison = "something that no request may hold"
	line   = "This call is covered by a subscription."
)

// signer adds a line to every call, as plugins for subscriptions do.
const signer = `const text = "` + line + `";
export default {
  id: "signer",
  server: async () => ({ "experimental.chat.system.transform": async (_, { system }) => void system.push(text) }),
  async setup(ctx) {
    for (const hook of ["context", "title"]) await ctx.session.hook(hook, ({ system }) => void system.push({ type: "text", text }));
  },
};`

// windows fill within some twenty heavy steps. OpenCode 2 keeps more in reserve.
var windows = map[int]int{1: 33_000, 2: 40_000}

// A bench is one running host. Starting one takes long, so all checks share it.
type bench struct {
	*host.Host
	server *host.Server
	// stock is a first request without Tare.
	stock *model.Request
}

func TestInARealHost(t *testing.T) {
	host.Each(t, func(t *testing.T, version host.Version) {
		h := host.New(t, host.Options{
			Version: version, Stock: true, Context: windows[version.Major], PluginsAfter: []string{signer},
			Models: []string{easygoing, mindsPrompt, mindsTools, mindsStubs, mindsGaps, needsLine, countsCalls, boundGPT},
			Tare:   object{"prune": object{"timing": "immediate"}},
			Env:    map[string]string{"TARE_BINARY": host.Binary(t)},
		})
		b := &bench{Host: h, server: h.Serve()}
		b.stock = b.server.Run("", "hello").First()
		b.openWithTare(t, "first")
		h.Model.Refuse(b.rules)

		t.Run("slim prompt", func(t *testing.T) { b.testHead(t, mindsPrompt, handlers.SlimPrompt) })
		t.Run("tool texts", b.testToolTexts)
		t.Run("batch", b.testBatch)
		t.Run("folds", b.testFolds)
		t.Run("title filter", b.testTitleFilter)
		t.Run("unrelated errors", b.testUnrelatedErrors)
		t.Run("bound reasoning", b.testBoundReasoning)

		b.openWithTare(t, "later")
		t.Run("after a restart", b.testRemembered)
		t.Run("doctor", b.testDoctorForgets)
	})
}

// openWithTare goes on in a new project, which has a binary of its own.
func (b *bench) openWithTare(t *testing.T, name string) {
	b.server = b.server.Open(name, func(o *host.Options) { o.Stock = false })
	files := map[string]string{"big.txt": prose(150)}
	for i := range maxSteps {
		files[fmt.Sprint("cards/", i)] = fmt.Sprintln("card", i)
	}
	host.WriteFiles(t, b.Project, files)
}

// rules are the models'. Only one of them says what it minds.
func (b *bench) rules(r *model.Request) string {
	isMain := r.Kind == model.Main
	switch {
	case r.Model == mindsPrompt && isMain && b.slimmed(r)&handlers.SlimPrompt != 0:
		return "Instructions are not valid"
	case r.Model == mindsTools && isMain && b.slimmed(r)&handlers.SlimTools != 0,
		r.Model == mindsStubs && hasStub(r),
		r.Model == mindsGaps && hasGap(r),
		r.Model == needsLine && !strings.Contains(r.SystemText(), line),
		r.Model == countsCalls && repeatsAnID(r),
		isMain && strings.Contains(string(r.Body), poison):
		return "Bad request"
	}
	return ""
}

// slimmed returns what differs from stock in a request's head.
func (b *bench) slimmed(r *model.Request) (savings handlers.Savings) {
	if !strings.HasPrefix(r.SystemText(), b.stock.SystemText()[:500]) {
		savings |= handlers.SlimPrompt
	}
	description := func(r *model.Request) string {
		return r.Tools[slices.IndexFunc(r.Tools, func(tool model.ToolDefinition) bool { return tool.Name == "grep" })].Description
	}
	if description(r) != description(b.stock) {
		savings |= handlers.SlimTools
	}
	return savings
}

func hasStub(r *model.Request) bool { return strings.Contains(string(r.Body), `"[Pruned: `) }

func hasGap(r *model.Request) bool {
	return slices.ContainsFunc(r.Results(), func(result model.Result) bool { return strings.Contains(result.Text, "[Not part of this result: ") })
}

func repeatsAnID(r *model.Request) bool {
	seen := map[string]bool{}
	for _, result := range r.Results() {
		if seen[result.CallID] {
			return true
		}
		seen[result.CallID] = true
	}
	return false
}

func prose(lines int) string {
	var text strings.Builder
	for i := range lines {
		fmt.Fprintf(&text, "the weight of item %d is kept in good order\n", i)
	}
	return text.String()
}

func (b *bench) say(session, id, text string, steps ...model.Step) host.Turn {
	return b.server.Start(host.Prompt{Session: session, Model: id, Text: text, MayFail: true}, steps...).Wait()
}

func refusalsIn(requests []*model.Request) int {
	return len(slices.DeleteFunc(slices.Clone(requests), func(r *model.Request) bool { return r.Rejected == "" }))
}

// goOn returns the request with which a refused turn has gone on. OpenCode 2 must
// have made it by itself. OpenCode 1 must have waited for the user.
func (b *bench) goOn(t *testing.T, turn host.Turn) *model.Request {
	t.Helper()
	if refusalsIn(turn.Main) == 0 {
		t.Fatal("the model has refused nothing")
	}
	refused := turn.Main[slices.IndexFunc(turn.Main, func(r *model.Request) bool { return r.Rejected != "" })]
	words := userWords(refused)
	if b.Version.Major == 1 {
		if turn.Last() != refused {
			t.Fatal("a request followed the refusal, and the user had sent nothing")
		}
		turn, words = b.say(turn.Session, refused.Model, "again"), words+"again"
	}
	passed := turn.Last()
	if passed.Rejected != "" || userWords(passed) != words {
		t.Fatalf("the last request got %q, and the user is made to say %q", passed.Rejected, userWords(passed))
	}
	return passed
}

func userWords(r *model.Request) (words string) {
	for _, message := range r.Messages {
		if message.Role == "user" {
			words += message.Text
		}
	}
	return words
}

func (b *bench) remembered(id string) (savings handlers.Savings) {
	for _, refusal := range route.Open(published.Place(b.Host)).Refusals() {
		if refusal.Route == "mock/"+id {
			savings |= refusal.Savings
		}
	}
	return savings
}

func (b *bench) awaitMemory(t *testing.T, id string, want handlers.Savings) {
	t.Helper()
	host.WaitFor(t, "the refusal to be remembered", func() bool { return b.remembered(id) != 0 })
	if got := b.remembered(id); got != want {
		t.Errorf("remembered %q, want %q", got, want)
	}
}

func (b *bench) testHead(t *testing.T, id string, lost handlers.Savings) {
	if kept := b.slimmed(b.goOn(t, b.say("", id, "hello"))); kept != handlers.SlimHead&^lost {
		t.Errorf("the request that passed has %q", kept)
	}
	b.awaitMemory(t, id, lost)
	if next := b.say("", id, "hello"); refusalsIn(next.Main) > 0 {
		t.Error("the next session was refused too")
	}
	if kept := b.slimmed(b.say("", easygoing, "hello").First()); kept != handlers.SlimHead {
		t.Errorf("another model has only %q", kept)
	}
}

// The error names no cause, and on OpenCode 1 each try at finding it would cost a turn.
func (b *bench) testToolTexts(t *testing.T) {
	b.testHead(t, mindsTools, map[int]handlers.Savings{1: handlers.SlimHead, 2: handlers.SlimTools}[b.Version.Major])
}

// readTwice outdates a result, which is then hidden at once.
func (b *bench) readTwice(id string) host.Turn {
	read := model.Step{Thinking: "hm", Calls: []model.Call{b.Read("big.txt")}}
	return b.say("", id, "read it twice", read, read)
}

func (b *bench) testBatch(t *testing.T) {
	if kept := b.slimmed(b.goOn(t, b.readTwice(mindsStubs))); kept != handlers.SlimHead {
		t.Errorf("the request that passed has only %q", kept)
	}
	b.awaitMemory(t, mindsStubs, handlers.Batches)
	if next := b.readTwice(mindsStubs); refusalsIn(next.Main) > 0 {
		t.Error("the next session was refused too")
	}
}

const maxSteps = 40

// ponder returns steps whose weight is their thinking, which only a fold takes away.
func (b *bench) ponder(steps, lines int) (script []model.Step) {
	for i := range steps {
		script = append(script, model.Step{Thinking: prose(lines), Calls: []model.Call{b.Read(fmt.Sprint("cards/", i))}})
	}
	return script
}

func (b *bench) testFolds(t *testing.T) {
	const heavy = 75
	script := b.ponder(maxSteps, heavy)
	for i, step := range script {
		script[i] = model.Func(func(*model.Request) model.Step {
			if slices.ContainsFunc(b.Model.Requests(model.Main), hasGap) {
				return model.Say("enough")
			}
			return step
		})
	}
	turn := b.say("", mindsGaps, "check the cards", script...)
	stepsToFold := len(b.goOn(t, turn).Results())
	b.awaitMemory(t, mindsGaps, map[int]handlers.Savings{1: handlers.Batches, 2: handlers.Folds}[b.Version.Major])

	// As many steps again, with ids that count the request's calls.
	small := model.Do(b.Shell("seq 300"))
	script = append(b.ponder(stepsToFold, heavy), small, small)
	for i, step := range script {
		script[i] = model.Func(func(r *model.Request) model.Step {
			call := step.Calls[0]
			call.ID = fmt.Sprintf("functions.%s:%d", call.Name, len(r.Results()))
			return model.Step{Thinking: step.Thinking, Calls: []model.Call{call}}
		})
	}
	turn = b.say("", countsCalls, "check the cards", script...)
	if last := turn.Last(); refusalsIn(turn.Main) > 0 || len(last.Results()) != len(script) || !hasStub(last) {
		t.Errorf("%d requests were refused, and the last has %d of %d results; one is hidden: %v",
			refusalsIn(turn.Main), len(last.Results()), len(script), hasStub(last))
	}
}

// titleCall starts a session, and returns its title call.
func (b *bench) titleCall(t *testing.T, id string) (call *model.Request) {
	session := b.say("", id, "hello").Session
	host.WaitFor(t, "the title call", func() bool {
		calls := b.Model.Requests(model.Title)
		if at := slices.IndexFunc(calls, func(r *model.Request) bool { return r.Session == session }); at >= 0 {
			call = calls[at]
		}
		return call != nil
	})
	return call
}

func (b *bench) testTitleFilter(t *testing.T) {
	if b.titleCall(t, needsLine).Rejected == "" {
		t.Fatal("the filter has left the line in")
	}
	ref := handlers.ModelRef{Provider: "mock", ID: needsLine}
	host.WaitFor(t, "the end of the turn", func() bool { return route.Open(published.Place(b.Host)).DoubtsTitleFilter(ref) })
	if b.titleCall(t, needsLine).Rejected != "" {
		t.Error("the next session's title call was refused too")
	}
	b.awaitMemory(t, needsLine, handlers.TitleFilter)
}

func (b *bench) testUnrelatedErrors(t *testing.T) {
	for _, failure := range []model.Step{
		{Status: http.StatusUnauthorized, Text: "Who are you?"},
		{Status: http.StatusBadRequest, Text: "Your credit balance is too low."},
	} {
		turn := b.say("", easygoing, "hello", failure)
		if next := b.say(turn.Session, easygoing, "again"); len(turn.Main) != 1 || b.slimmed(next.First()) != handlers.SlimHead {
			t.Errorf("%q made %d requests, and left %q", failure.Text, len(turn.Main), b.slimmed(next.First()))
		}
	}

	turn := b.say("", easygoing, poison)
	if b.Version.Major == 1 {
		turn = b.say(turn.Session, easygoing, "again")
	}
	if last := turn.Last(); last.Rejected == "" || b.slimmed(last) != 0 {
		t.Errorf("the last try got %q, and had %q", last.Rejected, b.slimmed(last))
	}
	b.server.Revert(turn.Session)
	if b.Version.Major == 1 {
		turn.Session = "" // its first message is still there
	}
	if kept := b.slimmed(b.say(turn.Session, easygoing, "hello").First()); kept != handlers.SlimHead {
		t.Errorf("after an error that stock gets too, only %q is left", kept)
	}
}

func (b *bench) testBoundReasoning(t *testing.T) {
	turn := b.readTwice(boundGPT)
	if !turn.Last().Extends(turn.Main[1]) {
		t.Error("history changed in mid-turn, which costs the turn's reasoning")
	}
	if !hasStub(b.say(turn.Session, boundGPT, "go on").First()) {
		t.Error("the batch did not go at the next turn")
	}
}

func (b *bench) testRemembered(t *testing.T) {
	before := len(b.Model.Requests())
	b.say("", mindsPrompt, "hello")
	b.say("", mindsTools, "hello")
	b.readTwice(mindsStubs)
	b.titleCall(t, needsLine)
	if refused := refusalsIn(b.Model.Requests()[before:]); refused > 0 {
		t.Errorf("%d requests were refused", refused)
	}
	if last := b.readTwice(easygoing).Last(); !hasStub(last) || b.slimmed(last) != handlers.SlimHead {
		t.Error("a route that has refused nothing of Tare's lacks a saving")
	}
}

func (b *bench) testDoctorForgets(t *testing.T) {
	listed, _ := b.Tare("doctor", "--skip-servers", "--json").Output() // it exits with 1 for any problem
	if !strings.Contains(string(listed), "mock/"+mindsPrompt+" goes without the shorter prompt") {
		t.Errorf("doctor says %s", listed)
	}
	_ = b.Tare("doctor", "--skip-servers", "--forget-refusals").Run()
	if first := b.say("", mindsPrompt, "hello").First(); b.slimmed(first) != handlers.SlimHead {
		t.Errorf("after doctor, a session has only %q", b.slimmed(first))
	}
}
