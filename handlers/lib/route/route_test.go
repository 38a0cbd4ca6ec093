package route

import (
	"crypto/sha256"
	"fmt"
	"os"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/handlerstest"
)

const (
	prompt, tools, head = handlers.SlimPrompt, handlers.SlimTools, handlers.SlimHead
	batches, folds      = handlers.Batches, handlers.Folds
)

var (
	model = handlers.ModelRef{Provider: "p", ID: "m"}
	vague = Failure{Status: 400, Reason: "Bad request (id req_1)"}
)

// asking returns a session's next request, whose history is the user's texts.
func asking(m *Memory, session string, untried handlers.Savings, texts ...string) Attempt {
	var messages []handlers.Message
	for _, text := range texts {
		messages = append(messages, handlers.Message{ID: session + text, Role: handlers.User, Text: text})
	}
	without := m.Withheld(model, session)
	return Attempt{session, model, without, (head | untried) &^ without, untried &^ without, EndingOf(messages)}
}

func expectWithheld(t *testing.T, m *Memory, when string, want handlers.Savings) {
	t.Helper()
	if got := m.Withheld(model, "a new session"); got != want {
		t.Errorf("%s, a new session goes without %q, want %q", when, got, want)
	}
}

func TestWhatIsTriedAfterAnError(t *testing.T) {
	for _, c := range []struct {
		failure Failure
		untried handlers.Savings
		want    []handlers.Savings
	}{
		{vague, head, []handlers.Savings{head}},
		{vague, batches | folds, []handlers.Savings{batches}},
		{vague, batches | head, []handlers.Savings{batches | head}},
		{Failure{422, "no", true}, head, []handlers.Savings{prompt, tools, head}},
		{Failure{400, "no", true}, batches | folds, []handlers.Savings{folds, batches}},
		{Failure{400, "Instructions are not valid", false}, head, []handlers.Savings{prompt, head}},
		{Failure{403, "This plan can only be used from within OpenCode", false}, 0, []handlers.Savings{prompt}},
		{Failure{400, "tools.3.description is too short", false}, head, []handlers.Savings{tools, head}},
		{Failure{0, "invalid signature in thinking block", false}, batches | folds, []handlers.Savings{batches}},
		{Failure{400, "unknown tool_call_id", false}, batches | folds, []handlers.Savings{folds, batches}},
		{vague, 0, nil},
		{Failure{0, "the connection broke", true}, head, nil},
		{Failure{401, "no", true}, head, nil},
		{Failure{404, "no such model", true}, head, nil},
		{Failure{429, "slow down", true}, batches, nil},
		{Failure{503, "no", true}, batches, nil},
		{Failure{400, "Your credit balance is too low", true}, head, nil},
		{Failure{400, "API key not valid. Please pass a valid API key.", true}, head, nil},
		{Failure{400, "prompt is too long: 210000 tokens", true}, batches, nil},
	} {
		m := Open(handlerstest.Place(t))
		var got []handlers.Savings
		for len(got) < 9 {
			verdict := m.Refused(asking(m, "s", c.untried, "hello"), c.failure)
			if verdict.TakeBack == 0 {
				break
			}
			got = append(got, verdict.TakeBack)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%+v with %q untried: tries %q, want %q", c.failure, c.untried, got, c.want)
		}
		if left := m.Withheld(model, "s"); left != 0 {
			t.Errorf("%+v: nothing helped, and yet the session goes without %q", c.failure, left)
		}
	}
}

func TestARefusalIsRememberedUntilItExpiresOrIsForgotten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		place := handlerstest.Place(t)
		learn := func() {
			m := Open(place)
			m.Refused(asking(m, "s", batches, "hello"), vague)
			expectWithheld(t, m, "before the request has passed", 0)
			m.Refused(asking(m, "s", batches, "hello", "again"), Failure{Status: 429})
			if got := Open(place).Answered(asking(m, "s", batches, "hello", "again", "and again")); got.Savings != batches {
				t.Errorf("learned %q", got.Savings)
			}
		}
		learn()
		expectWithheld(t, Open(place), "at once", batches)
		time.Sleep(firstRefusalLasts + time.Minute)
		expectWithheld(t, Open(place), "soon after what may have been a passing error", 0)
		learn()
		time.Sleep(refusalLasts - time.Minute)
		expectWithheld(t, Open(place), "in another process", batches)
		if other := Open(place).Withheld(handlers.ModelRef{Provider: "other", ID: "m"}, "s"); other != 0 {
			t.Errorf("another provider goes without %q", other)
		}
		time.Sleep(time.Hour)
		expectWithheld(t, Open(place), "after a week", 0)

		learn()
		if all := Open(place).Refusals(); len(all) != 1 || all[0].Route != "p/m" || all[0].Reason != vague.Reason {
			t.Errorf("listed %+v", all)
		}
		if err := Open(place).Forget(); err != nil {
			t.Fatal(err)
		}
		expectWithheld(t, Open(place), "once forgotten", 0)
	})
}

func TestASecondSessionLosesNoTurnToARefusalThatNamesItsCause(t *testing.T) {
	m := Open(handlerstest.Place(t))
	m.Refused(asking(m, "given up", batches, "hello"), Failure{Status: 400, Reason: "invalid signature in thinking block"})
	expectWithheld(t, m, "though the request was never sent again", batches)
	if got := m.Answered(asking(m, "given up", batches, "hello", "again")); time.Until(got.Until) <= firstRefusalLasts {
		t.Errorf("remembered %+v", got)
	}
}

func TestPassingErrorsDoNotAddUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := Open(handlerstest.Place(t))
		for round := range 3 {
			m.Refused(asking(m, "s", head, "hello"), vague)
			m.Answered(asking(m, "s", head, "hello"))
			time.Sleep(firstRefusalLasts + time.Minute)
			expectWithheld(t, m, fmt.Sprint("after error ", round), 0)
			m.Answered(asking(m, "slim", head, "hello"))
		}
	})
}

func TestAnotherRequestThatPassesProvesLess(t *testing.T) {
	m := Open(handlerstest.Place(t))
	for i, want := range []handlers.Savings{0, head} {
		m.Refused(asking(m, fmt.Sprint("refused", i), head, "look at this"), vague)
		expectWithheld(t, m, "while in doubt", head)
		m.Answered(asking(m, fmt.Sprint("passed", i), head, "something else"))
		expectWithheld(t, m, fmt.Sprint("after round ", i), want)
	}

	m = Open(handlerstest.Place(t))
	m.Refused(asking(m, "first", head, "hello"), vague)
	m.Answered(asking(m, "second", head, "hello"))
	expectWithheld(t, m, "after the same words have passed", head)
}

func TestAnErrorThatStockGetsTooIsNotLearnedFromWhenItEnds(t *testing.T) {
	m := Open(handlerstest.Place(t))
	for i := range 3 {
		m.Refused(asking(m, "s", head, "hello"), Failure{Status: 400, Reason: fmt.Sprint("Unknown parameter (request ", i, ")")})
	}
	m.Answered(asking(m, "s", head, "hello"))
	expectWithheld(t, m, "once the user has mended it", 0)
}

func TestWithoutItsFileAProcessStillRemembers(t *testing.T) {
	place := handlerstest.Place(t)
	place.State = t.TempDir() + "/a file"
	if err := os.WriteFile(place.State, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	m := Open(place)
	m.Refused(asking(m, "s", head, "hello"), vague)
	m.Answered(asking(m, "s", head, "hello"))
	expectWithheld(t, m, "with no state folder", head)
}

func TestTheTitleFilterIsBlamedOnlyIfANameComesWithoutIt(t *testing.T) {
	m := Open(handlerstest.Place(t))
	for i, step := range []struct{ filtered, named, doubts bool }{
		{true, false, true}, {false, false, false}, // an outage
		{true, true, false}, {true, false, false}, {true, true, false}, // a stray miss
		{true, false, false}, {true, false, true},
	} {
		if m.Titled(model, step.filtered, step.named); m.DoubtsTitleFilter(model) != step.doubts {
			t.Fatalf("after step %d, want doubts %v", i, step.doubts)
		}
		expectWithheld(t, m, fmt.Sprint("after step ", i), 0)
	}
	m.Titled(model, false, true)
	expectWithheld(t, m, "after a name without the filter", handlers.TitleFilter)
}

func TestCountedCallIdsAreToldFromOthers(t *testing.T) {
	random := func(n int) string { return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, n))) }
	history := func(by string, steps int, id func(n int, tool string) string) (messages []handlers.Message) {
		for i := range steps {
			tool := []string{"bash", "read", "todowrite"}[i%3]
			messages = append(messages, handlers.Message{Model: handlers.ModelRef{ID: by}, Calls: []handlers.Call{{ID: id(i, tool), Tool: tool}}})
		}
		return messages
	}
	kimi := func(n int, tool string) string { return fmt.Sprintf("functions.%s:%d", tool, 3*n) }
	openAI := func(n int, _ string) string { return "call_" + random(n)[:24] }
	for _, c := range []struct {
		counted bool
		id      func(n int, tool string) string
	}{
		{true, kimi},
		{true, func(n int, tool string) string { return fmt.Sprint(tool, "_", n) }},
		{true, func(n int, _ string) string { return fmt.Sprint(n) }},
		{true, func(n int, _ string) string { return fmt.Sprintf("call%05d", n) }},
		{true, func(n int, _ string) string { return fmt.Sprintf("toolu_%024x", n) }},
		{true, func(n int, _ string) string { return fmt.Sprintf("call_%d_0", 2*n+1) }},
		{true, func(n int, _ string) string { return fmt.Sprintf("call-%d-%s", n, random(0)) }},
		{false, openAI},
		{false, func(n int, _ string) string { return random(n)[:8] }},
		{false, func(n int, tool string) string { return fmt.Sprintf("functions.%s:0_%s", tool, random(n)[:8]) }},
		{false, func(int, string) string { return "call_0" }},
		{false, func(_ int, tool string) string { return "functions." + tool + ":0" }},
	} {
		if got := CountsCalls(history("m", 120, c.id)); got != c.counted {
			t.Errorf("ids like %s: counted is %v", c.id(41, "bash"), got)
		}
	}
	// A model that has made one call may be asked again after a fold.
	var ids CallIDs
	for _, counted := range []bool{true, false} {
		steps := map[bool][]handlers.Message{true: history("m", 9, kimi), false: history("m", 9, openAI)}[counted]
		for length := range steps {
			ids.Follow(steps[:length+1], length)
		}
		if ids.AreCounted() != counted {
			t.Errorf("followed step by step, a history's calls are counted: %v", !counted)
		}
	}
	if !CountsCalls(slices.Concat(history("kimi", 1, kimi), history("gpt", 50, openAI))) || CountsCalls(history("gpt", 1, openAI)) {
		t.Error("a single id is misjudged")
	}
}
