package prune

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"reflect"
	"runtime/debug"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/prune/internal/journal"
)

// This file plays random sessions: the moves of a user, a host and a failing
// machine. The model's calls are in property_calls_test.go, and the rules that
// every request must keep in property_rules_test.go. To search further:
//
//	go test ./handlers/prune -run RandomSessions -rapid.seed 0 -rapid.checks 1000

func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "15", "rapid.shrinktime": "5s", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	debug.SetGCPercent(800) // the sessions are small, and copied for every request
	m.Run()                 // the command line overrides those
}

func TestRandomSessionsKeepTheRules(t *testing.T) {
	met := map[string]int{}
	rapid.Check(t, func(rt *rapid.T) {
		g := newGame(t, rt, met)
		rt.Repeat(map[string]func(*rapid.T){
			"work": g.work, "more work": g.work, "work a turn": g.workATurn, "new turn": g.newTurn, "many turns": g.manyTurns,
			"undo": g.undoTurn, "fork": g.forkSession, "switch session": g.switchSession, "order": g.giveOrder,
			"compact": g.compactSession, "clear": g.clearOldResults,
			"forget": g.forgetSession, "change options": g.changeOptions, "binary down": g.binaryDown, "full disk": g.fullDisk,
		})
		g.checkAllIsWithinReach()
	})
	for _, kind := range []string{"stub", "pointer", "difference", "index", "search"} {
		if met[kind] == 0 && !t.Failed() && !testing.Short() {
			t.Errorf("no session had a %s, so its rules went unchecked", kind)
		}
	}
}

// A game is one user's sessions, of which one is in use.
type game struct {
	*branch
	t        *rapid.T
	random   *rand.Rand
	branches []*branch
	project  project
	// reusesIDs says that the provider numbers the calls of each step from zero.
	reusesIDs bool
	// control is a second Tare that is shown the same requests, but is never
	// evicted, has a working disk, and is restarted only when it must be.
	control    handlers.Hooks
	controlEnv handlers.Env
	// down says that requests do not reach the binary.
	down bool
	// met counts the kinds of things that the rules were checked on.
	met map[string]int
}

// A branch is a session, and what its model has been sent.
type branch struct {
	*chat
	// requests are by the time of their last message.
	requests map[int64]request
	// promises hold what each id that the model was shown must recall.
	promises map[string]promise
}

func newGame(t *testing.T, rt *rapid.T, met map[string]int) *game {
	small := claude
	small.Context, small.MaxOutput = 40000, 4000
	models := map[string]handlers.Model{"claude": claude, "gpt": gpt, "uncached": uncached, "small window": small}
	c := newChat(t, models[rapid.SampledFrom(slices.Sorted(maps.Keys(models))).Draw(rt, "model")], func(o *Options) { o.PruningSummary = "off" })
	c.env.Major = rapid.IntRange(1, 2).Draw(rt, "major")
	g := &game{
		branch: &branch{c, map[int64]request{}, map[string]promise{}}, t: rt, met: met, project: project{},
		random: rand.New(rand.NewPCG(rapid.Uint64().Draw(rt, "calls"), 0)), reusesIDs: rapid.Bool().Draw(rt, "reused ids"),
	}
	g.branches, c.onRequest = []*branch{g.branch}, g.checkAgainstControl
	g.startBothFromDisk()
	return g
}

// startBothFromDisk gives the control a copy of the journals.
func (g *game) startBothFromDisk() {
	g.recorder.Wait()
	g.controlEnv = g.env
	g.controlEnv.State = g.chat.t.TempDir()
	g.controlEnv.Go = func(func(context.Context)) {} // it has no need to sweep or sync
	if err := os.CopyFS(g.controlEnv.State, os.DirFS(g.env.State)); err != nil {
		g.t.Fatal(err)
	}
	g.restartBoth()
}

func (g *game) restartBoth() {
	g.restart()
	var err error
	if g.control, err = start(g.controlEnv, g.options); err != nil {
		g.t.Fatal(err)
	}
}

func (g *game) checkAgainstControl(history handlers.History, edits []handlers.Edit) {
	history.Messages = deepCopy(history.Messages)
	want, err := g.control.History(g.chat.t.Context(), history)
	if err != nil || !reflect.DeepEqual(edits, want) {
		g.t.Fatalf("a fault changed the request (%v):\n%s", err, requestOf(history.Messages, want).changeTo(requestOf(history.Messages, edits)))
	}
}

// send makes a request, and checks it.
func (g *game) send() {
	if g.down {
		g.sendWithoutBinary()
		return
	}
	stored := deepCopy(g.messages)
	sent := requestOf(g.messages, g.edits())
	if !reflect.DeepEqual(stored, g.messages) {
		g.t.Fatal("the stored history was modified")
	}
	g.checkWhatStays(sent)
	g.checkOnlyBatchesChangeWhatWasSent(sent)
	g.checkCutsCanBeUndone(sent)
	g.requests[g.lastTime()] = sent
}

// sendWithoutBinary does as the loader: the last edits again, and new results as they are.
func (g *game) sendWithoutBinary() {
	earlier := g.earlierRequest()
	newest := &g.messages[len(g.messages)-1]
	for i := range newest.Calls {
		newest.Calls[i].Missed = true
	}
	g.requests[g.lastTime()] = slices.Concat(earlier, requestOf(g.messages, nil)[len(earlier):])
}

func (g *game) lastTime() int64 { return g.messages[len(g.messages)-1].Created }

// earlierRequest returns the latest request that the present history continues.
func (g *game) earlierRequest() request {
	for _, message := range slices.Backward(g.messages) {
		if sent, found := g.requests[message.Created]; found {
			return sent
		}
	}
	return nil
}

func (g *game) steps(count int) {
	for range count {
		g.store(g.nextCalls()...)
		step := &g.messages[len(g.messages)-1]
		if step.Opaque = g.env.Major == 2 && g.random.IntN(40) == 0; !g.reusesIDs && g.random.IntN(4) == 0 {
			step.Text = fmt.Sprint("The cause of fault ", g.serial, " is a missing bound.")
		}
		g.send()
	}
}

func (g *game) speak() {
	g.add(handlers.Message{Role: handlers.User, Text: "go on"})
	g.send()
}

func (g *game) work(t *rapid.T) { g.steps(3 + rapid.IntRange(0, 15).Draw(t, "steps")) }

func (g *game) workATurn(t *rapid.T) {
	g.work(t)
	g.manyTurns(t)
}

func (g *game) newTurn(t *rapid.T) {
	if !rapid.Bool().Draw(t, "in mid-turn") {
		g.finish()
	}
	g.pause(rapid.SampledFrom([]time.Duration{time.Minute, 48 * time.Hour}).Draw(t, "pause"))
	g.speak()
}

// manyTurns ages every step at little cost.
func (g *game) manyTurns(*rapid.T) {
	for range 8 {
		g.finish()
		g.add(handlers.Message{Role: handlers.User, Text: "and?"})
	}
	g.finish()
	g.pause(48 * time.Hour)
	g.speak()
}

// canUndo fails where the latest user's message starts the history, or is older than its summary.
func (g *game) canUndo() bool {
	summary := compactedAt(g.messages)
	return slices.ContainsFunc(g.messages[1:], func(m handlers.Message) bool {
		return m.Role == handlers.User && (summary == nil || m.Created > summary.Created)
	})
}

func (g *game) undoTurn(t *rapid.T) {
	if !g.canUndo() {
		t.Skip("nothing to undo")
	}
	g.undo()
	g.speak()
}

func (g *game) forkSession(t *rapid.T) {
	g.branch = &branch{g.fork(), maps.Clone(g.requests), maps.Clone(g.promises)}
	g.branches = append(g.branches, g.branch)
	if g.canUndo() && rapid.Bool().Draw(t, "from an earlier message") {
		g.undo()
	}
	g.speak()
	g.checkAllIsWithinReach()
}

func (g *game) switchSession(t *rapid.T) {
	g.branch = g.branches[rapid.IntRange(0, len(g.branches)-1).Draw(t, "session")]
	g.speak()
}

// giveOrder writes to the journal as another process does.
func (g *game) giveOrder(t *rapid.T) {
	g.serial++
	order := journal.Order{Name: fmt.Sprint(g.serial), Verb: rapid.SampledFrom([]journal.Verb{journal.PruneNow, journal.Restore, journal.Pin}).Draw(t, "verb")}
	if order.Verb != journal.PruneNow {
		order.ID = g.someID()
	}
	for _, state := range []string{g.env.State, g.controlEnv.State} {
		if file, found := journal.FolderIn(state).Open(g.Session); !found || file.Append(journal.Record{Order: &order}) != nil {
			t.Fatal("the order cannot be written")
		}
	}
	g.speak()
}

func (g *game) compactSession(t *rapid.T) {
	keep := 0
	if !g.env.Can().CompactInPlace {
		keep = rapid.IntRange(0, min(max(len(g.messages)-2, 0), 60)).Draw(t, "kept messages")
	}
	if g.down {
		g.summarise(keep)
	} else {
		g.compact(keep)
	}
	clear(g.requests)
	g.add(handlers.Message{Role: handlers.User, Text: "continue"})
	if !g.down {
		g.send()
		g.checkAllIsWithinReach()
	}
}

func (g *game) clearOldResults(t *rapid.T) {
	if g.env.Major == 2 {
		t.Skip("this host clears nothing")
	}
	g.clearResults(len(g.messages) * rapid.IntRange(1, 3).Draw(t, "quarters") / 4)
	clear(g.requests)
	g.speak()
	g.checkAllIsWithinReach()
}

func (g *game) forgetSession(t *rapid.T) {
	if rapid.Bool().Draw(t, "by a restart") {
		g.restart()
	} else {
		g.evict()
	}
	if rapid.Bool().Draw(t, "a tool call comes first") {
		g.checkAllIsWithinReach()
	}
	g.expectTheSameRequestAgain()
}

func (g *game) expectTheSameRequestAgain() {
	before, made := g.requests[g.lastTime()]
	g.send()
	if change := before.changeTo(g.requests[g.lastTime()]); made && change != "" {
		g.t.Fatalf("the same request went out in another way:\n%s", change)
	}
}

func (g *game) changeOptions(t *rapid.T) {
	changed := *g.options
	changed.Timing = rapid.SampledFrom([]string{"cache-aware", "immediate"}).Draw(t, "timing")
	changed.LineNumbers = rapid.SampledFrom([]numbering{"tenth", "all"}).Draw(t, "lineNumbers")
	changed.Fold = rapid.IntRange(0, 3).Draw(t, "fold, unless 3") < 3
	changed.ProtectedTurns = rapid.UintRange(0, 2).Draw(t, "protectedTurns")
	changed.NudgeFreq = rapid.UintRange(0, 10).Draw(t, "nudge_freq")
	changed.ProtectedFilePatterns = rapid.SampledFrom([]globs{{}, {"file0.go"}}).Draw(t, "protectedFilePatterns")
	g.options = &changed
	g.restartBoth()
	g.speak()
}

func (g *game) binaryDown(t *rapid.T) {
	g.down = true
	g.steps(rapid.IntRange(1, 3).Draw(t, "steps"))
	if rapid.IntRange(0, 3).Draw(t, "a compaction, if 3") == 3 {
		g.compactSession(t)
	} else if rapid.Bool().Draw(t, "the host restarts too") {
		g.finish()
		g.messages = deepCopy(g.messages)
		for _, message := range g.messages {
			for i := range message.Calls {
				message.Calls[i].Missed = false // only the loader knew
			}
		}
	}
	g.down = false
	g.restartBoth()
	g.checkAllIsWithinReach()
	g.speak()
}

func (g *game) fullDisk(t *rapid.T) {
	free := g.fillDisk()
	g.work(t)
	g.evict()
	g.expectTheSameRequestAgain()
	if rapid.Bool().Draw(t, "a compaction") {
		g.compactSession(t)
	}
	free()
	if rapid.Bool().Draw(t, "a restart before there is room") {
		// What was never written is lost, at the cost of one cache rewrite.
		g.startBothFromDisk()
		clear(g.requests)
		g.checkAllIsWithinReach()
	}
	g.store(g.command("true", "ok"))
	g.send()
}

func deepCopy(messages []handlers.Message) []handlers.Message {
	messages = slices.Clone(messages)
	for i := range messages {
		messages[i].Calls = slices.Clone(messages[i].Calls)
		for j := range messages[i].Calls {
			made := &messages[i].Calls[j]
			made.Input, made.Media, made.Foreign = slices.Clone(made.Input), slices.Clone(made.Media), slices.Clone(made.Foreign)
		}
	}
	return messages
}
