package prune

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/tokens"
)

func withoutFolding(o *Options) { o.Fold = false }

// foldedChat returns a chat whose first result is a stub, and carries the index of the next three.
func foldedChat(t *testing.T, change ...func(*Options)) *chat {
	c := newChat(t, claude, change...)
	c.step(shell("make", prose("alpha", 60)))
	c.step(shell("make test", prose("beta", 60)))
	c.step(call("write", object{"filePath": "/src/notes.txt", "content": prose("note", 60)}, "Wrote file successfully."))
	c.step(read("/src/a.go", "delta", 60))
	c.muchLater()
	return c
}

func TestWithoutFoldingOnlyResultsGo(t *testing.T) {
	expectShape(t, "by default", foldedChat(t).sent, "hfff")
	c := foldedChat(t, withoutFolding)
	expectShape(t, `with "fold": false`, c.sent, "hhsh")

	c.options.Fold = true
	c.restart()
	expectShape(t, "once it is turned on", c.resume(), "hfff")
	c.options.Fold = false
	c.restart()
	expectShape(t, "what was sent stays when it is turned off again", c.resume(), "hfff")
}

// wordyCall is long enough for its step to be worth folding, whatever its result.
func wordyCall(mark, output string) handlers.Call {
	return shell("make <<END\n"+prose(mark, 15)+"END", output)
}

// longTurn makes a result, and then ends its turn when the result is as old as can be.
func longTurn(c *chat, made handlers.Call) {
	c.step(made)
	for range 100 {
		c.store(wordyCall(fmt.Sprint(c.serial), "ok"))
	}
	c.resume()
}

func TestARunningTurnFoldsOnlyWhenTheWindowFills(t *testing.T) {
	work := func(window int) *chat {
		model := uncached // every batch is free
		model.Context, model.MaxOutput = window, 4000
		c := newChat(t, model)
		for range 100 {
			c.step(wordyCall(fmt.Sprint(c.serial), "ok"))
		}
		return c
	}
	folds := func(sent []string) bool { return strings.Contains(shape(sent), "f") }

	roomy := work(200000)
	if folds(roomy.sent) {
		t.Errorf("with room to spare, the running turn is %s", shape(roomy.sent))
	}
	if sent := roomy.say("also mind the docs"); folds(sent) {
		t.Errorf("after a message in mid-turn, it is %s", shape(sent))
	}
	if sent := roomy.resume(); !folds(sent) {
		t.Errorf("once the turn has ended, it is %s", shape(sent))
	}
	if sent := work(24000).sent; !folds(sent) {
		t.Errorf("in a window that fills, the running turn is %s", shape(sent))
	}
}

func TestTheProtectedTurnsStayWhole(t *testing.T) {
	// The fourth turn has just begun.
	for turns, want := range []string{"hhh", "hhh", "hhs", "hss", "sss", "sss"} {
		c := newChat(t, claude, func(o *Options) { o.ProtectedTurns = uint(turns) })
		for _, mark := range []string{"alpha", "beta", "gamma"} {
			longTurn(c, shell("make "+mark, prose(mark, 200)))
		}
		var firsts []string
		for turn := range 3 {
			results := c.sent[turn*101 : (turn+1)*101]
			if firsts = append(firsts, results[0]); strings.Contains(shape(results), "f") != isStub(results[0]) {
				t.Errorf("with %d protected, turn %d is %s", turns, turn+1, shape(results))
			}
		}
		expectShape(t, fmt.Sprint(turns, " protected turns"), firsts, want)
	}
}

func TestAPointerInAProtectedTurnKeepsWhatItRefersTo(t *testing.T) {
	c := newChat(t, claude, func(o *Options) { o.ProtectedTurns = 2 })
	log := wordyCall("script", prose("log", 200))
	c.step(shell("date", "today"))
	c.step(log)
	c.finish()
	c.say("once more")
	longTurn(c, log)
	expectShape(t, "while its turn is protected", c.sent, "ssp")
	expectShape(t, "afterwards", c.muchLater()[:3], "sfh")
}

func TestWhatAPluginAddedStaysAndTheHostsPartGoes(t *testing.T) {
	const rule = "[Rule: never push to main]"
	appended := func(made handlers.Call) handlers.Call {
		made.Output += "\n\n" + rule
		return made
	}
	reported := func(made handlers.Call) handlers.Call {
		made.Foreign = []string{rule}
		return made
	}
	for name, made := range map[string]handlers.Call{
		"after a read":              appended(read("/a.go", "alpha", 900)),
		"after OpenCode 2's read":   appended(call("read", object{"path": "/a.go"}, "Read file /a.go, lines 1-900\n"+numbered(prose("alpha", 900), 1))),
		"after a command":           reported(appended(shell("make", prose("alpha", 900)))),
		"after a printed file":      reported(appended(shell("cat a.go", prose("alpha", 900)))),
		"before a command":          reported(shell("make", rule+"\n"+prose("alpha", 900))),
		"within another tool's own": reported(call("tracker_get", object{}, prose("alpha", 450)+rule+"\n"+prose("alpha", 450))),
	} {
		c := newChat(t, claude)
		c.step(shell("date", "today"))
		if sent := c.step(made)[1]; !strings.Contains(sent, rule) {
			t.Errorf("%s: the rule is not in the first request", name)
		}
		c.messages[2].Calls[0].Foreign = nil // only the first loader knew
		c.restart()
		c.idle(30)
		if got := c.muchLater()[1]; !isStub(got) || !strings.HasSuffix(got, "]\n"+rule) || strings.Contains(got, "alpha of") {
			t.Errorf("%s: the model gets %.200q", name, got)
		}
	}
}

func TestARuleOutlivesTheHostsClearingOfItsFirstCopy(t *testing.T) {
	const rule = "[Rule: never push to main]"
	c := newChat(t, claude)
	for _, file := range []string{"/a.go", "/b.go"} {
		made := read(file, "alpha", 90)
		made.Output += "\n\n" + rule
		c.step(shell("date", file))
		c.step(wordyCall(file, "ok"), made)
		c.muchLater()
	}
	c.clearResults(4) // the first turn
	if sent := c.request(); !strings.Contains(strings.Join(sent, ""), rule) {
		t.Errorf("the request is %s", shape(sent))
	}
}

func TestAPointerDoesNotDangleWhenItsFoldComesUndone(t *testing.T) {
	c := newChat(t, claude)
	log := failed(shell("make", prose("error", 100))) // the host does not clear an error
	c.step(log)
	c.step(call("task", object{}, "done"))
	c.step(shell("date", "today"))
	c.step(log)
	c.step(call("write", object{"filePath": "/a", "content": prose("note", 60)}, "ok"))
	expectShape(t, "before", c.muchLater(), "hssff")

	c.clearResults(len(c.messages))
	c.Kind = handlers.Aside // it makes no batch
	if got := c.request()[3]; got != log.Output {
		t.Errorf("with its index cleared and its base hidden, the step has %.100q", got)
	}
}

func TestASummariserGetsEveryIndexWhole(t *testing.T) {
	c := foldedChat(t)
	c.restart()
	c.Kind = handlers.Compaction
	if brief, err := c.hooks.Brief(t.Context(), c.Request); err != nil || !strings.Contains(brief, indexIn(c.sent[0])) || !strings.Contains(brief, "notes.txt") {
		t.Errorf("the brief is %q, %v", brief, err)
	}
}

func TestTheIndexOfAVeryLongSessionStaysBounded(t *testing.T) {
	// It returns the size of all indexes after each thousand steps, and their final number.
	play := func(stepsPerTurn int) (sizes []int, gaps int) {
		small := uncached // a single turn folds only in a window that fills
		small.Context, small.MaxOutput = 60000, 8000
		c := newChat(t, small, func(o *Options) { o.PruningSummary = "off" })
		for step := 1; step <= 3000; step++ {
			made := shell(fmt.Sprint("make test", step), fmt.Sprintf("%sFAIL: case %d", prose("log", 5), step))
			if step%2 == 0 {
				made = call("edit", object{"filePath": fmt.Sprint("/src/file", step%20), "newString": prose("code", 5)}, "ok")
			}
			c.store(made)
			c.messages[len(c.messages)-1].Text = fmt.Sprint("Case ", step, " fails because its bound is off by one.")
			if step%stepsPerTurn == 0 {
				c.finish()
				c.add(handlers.Message{Role: handlers.User, Text: "go on"})
			}
			if step%1000 == 0 {
				indexes := slices.DeleteFunc(c.request(), func(text string) bool { return indexIn(text) == "" })
				size := 0
				for _, text := range indexes {
					size += tokens.Estimate(indexIn(text))
				}
				sizes, gaps = append(sizes, size), len(indexes)
			}
		}
		return sizes, gaps
	}
	if sizes, gaps := play(5000); gaps != 1 || sizes[2] > sizes[0]*5/4 {
		t.Errorf("in one turn, %d indexes grow from %d to %d tokens", gaps, sizes[0], sizes[2])
	}
	// Each turn keeps a gap of its own, which shrinks to a frame and its changed files.
	const turnSteps, condensedTokens = 100, 150
	if sizes, gaps := play(turnSteps); gaps < 28 || sizes[2]-sizes[0] > 2000/turnSteps*condensedTokens {
		t.Errorf("in many turns, %d indexes grow from %d to %d tokens", gaps, sizes[0], sizes[2])
	}
}

func TestOnlyRunsOfOneCommandInOnePlaceShareANote(t *testing.T) {
	c := newChat(t, claude)
	c.step(shell("make", prose("alpha", 60)))
	for _, run := range [][2]string{
		{"cd api && go test", "FAIL api"}, {"cd web && go test", "FAIL web"}, {"cd web && go test | tail", "ok web"},
		{"python3 - <<END\n" + prose("first", 20) + "END", "KeyError: id"}, {"python3 - <<END\n" + prose("second", 20) + "END", "12 rows"},
	} {
		c.step(shell(run[0], run[1]))
	}
	c.muchLater()
	for _, want := range []string{"`go test` in api → FAIL api", "`go test` in web (last of 2 runs) → ok web", "KeyError: id", "12 rows"} {
		if !strings.Contains(c.sent[0], want) {
			t.Errorf("the index lacks %q:\n%s", want, c.sent[0])
		}
	}
}

func TestTheCommitsThatMayHaveOvertakenAReportStay(t *testing.T) {
	log := func(mark string) handlers.Call { return shell("git log --oneline "+mark, prose(mark, 20)) }
	for want, first := range map[bool]handlers.Call{true: call("task", object{}, "The hook is not mounted."), false: shell("make", "ok")} {
		c := newChat(t, claude)
		c.step(first, log("older"))
		c.step(log("newer"))
		sent := strings.Join(c.muchLater(), "\n")
		if strings.Contains(sent, prose("older", 20)) || strings.Contains(sent, prose("newer", 20)) != want {
			t.Errorf("after %s, the model gets:\n%s", first.Tool, sent)
		}
	}
}

func TestAnIndexQuotesFindingsAndNotAnnouncements(t *testing.T) {
	c := newChat(t, claude)
	c.step(shell("make", prose("alpha", 60)))
	c.step(wordyCall("beta", "### Result\n```js\nready\n```"), wordyCall("gamma", "ok"))
	c.messages[len(c.messages)-1].Text = "### Step 2: Rewrite the engine\nThe limit is applied twice, in both places. Now remove the second one."
	c.restart()
	c.muchLater()
	if index := c.sent[0]; !strings.Contains(index, `You said: "The limit is applied twice, in both places."`) || !strings.Contains(index, "→ ready") {
		t.Errorf("the index is:\n%s", index)
	}
}

func TestTheLatestWorkStaysHoweverMuchTalkFollows(t *testing.T) {
	c := newChat(t, claude)
	for step := range 8 {
		c.step(wordyCall(fmt.Sprint("step", step), prose(fmt.Sprint("log", step), 60)))
	}
	for range 40 {
		c.finish()
		c.say("and what of this?")
	}
	expectShape(t, "after forty turns without a call", c.resume(), "hffffhhh")
}
