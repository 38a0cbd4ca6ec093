package normal

import (
	"slices"
	"strings"
	"testing"

	"github.com/opencode-tare/tare/handlers"
)

func TestAnIDThatIsTakenGetsLonger(t *testing.T) {
	taken := step("call", "two")
	short := Of(Setup{}, []handlers.Message{taken}).Results[0].ID

	h, holder := New(Setup{}), &Result{}
	h.ByID[short] = holder
	if second := h.Add(taken).Results[0]; len(second.ID) != LongIDLength || h.ByID[short] != holder {
		t.Errorf("the second result took the id %s", second.ID)
	}
}

func step(id, output string) handlers.Message {
	return handlers.Message{Role: handlers.Assistant, Created: 1, Calls: []handlers.Call{{ID: id, Tool: "bash", Output: output}}}
}

var user, answer = handlers.Message{Role: handlers.User, Text: "go"}, handlers.Message{Role: handlers.Assistant, Text: "done"}

func TestWhichChangesANameSurvives(t *testing.T) {
	last := step("b", "two")
	usual := Of(Setup{}, []handlers.Message{user, step("a", "one"), last})
	forked, cleared, later := last, step("b", ""), last
	forked.ID, cleared.Calls[0].Fixed, later.Created = "another", true, 9
	masked := step("b", "a plugin's mark")
	masked.Text, masked.Calls[0].Input = "another", []byte(`{"command":"another"}`)
	summary := handlers.Message{Role: handlers.Assistant, Summary: true, Created: 5}
	for name, test := range map[string]struct {
		messages        []handlers.Message
		id, key, anchor bool
	}{
		"a fork":                    {[]handlers.Message{user, step("a", "one"), forked}, true, true, true},
		"kept through a compaction": {[]handlers.Message{user, summary, last}, true, true, true},
		"changed by a plugin":       {[]handlers.Message{user, step("a", "one"), masked}, true, true, true},
		"cleared by the host":       {[]handlers.Message{user, step("a", "one"), cleared}, false, true, true},
		"another call":              {[]handlers.Message{user, step("a", "one"), step("c", "two")}, false, false, false},
		"a twin":                    {[]handlers.Message{user, last, last}, false, false, false},
		"a twin after a compaction": {[]handlers.Message{user, summary, later}, false, false, false},
	} {
		want, got := usual.Last(), Of(Setup{}, test.messages).Last()
		id, key, anchor := got.Results[0].ID == want.Results[0].ID, got.Results[0].Key == want.Results[0].Key, got.Anchor == want.Anchor
		if id != test.id || key != test.key || anchor != test.anchor {
			t.Errorf("%s: the id stays: %v, the key: %v, the anchor: %v", name, id, key, anchor)
		}
	}
}

func TestATurnStartsOnlyAfterAnAnswer(t *testing.T) {
	h := Of(Setup{}, []handlers.Message{user, step("a", ""), user, step("b", ""), answer, user, user, answer, user})
	if !slices.Equal(h.Turns, []int{3, 4}) || h.Steps != 4 {
		t.Errorf("%d steps, with turns after %v", h.Steps, h.Turns)
	}
}

func TestAnIDOfStepsOpensThemInAnyHistoryThatHoldsThem(t *testing.T) {
	a, b, c := step("a", "one"), step("b", "two"), step("c", "three")
	id := StepsID(Of(Setup{}, []handlers.Message{user, a, b, c}).Messages[1:])
	for name, test := range map[string]struct {
		messages []handlers.Message
		first    int // the index of the first step that it opens, or -1
	}{
		"after other steps":     {[]handlers.Message{step("x", ""), a, b, c, step("y", "")}, 1},
		"with a summary within": {[]handlers.Message{a, b, user, answer, c}, 0},
		"before a run alike":    {[]handlers.Message{a, b, c, a, step("x", "two"), c}, 0},
		"cut short":             {[]handlers.Message{user, a, b}, -1},
	} {
		run := Of(Setup{}, test.messages).StepsOf(id)
		if test.first < 0 && run != nil || test.first >= 0 && (len(run) != 3 || run[0].Index != test.first) {
			t.Errorf("%s: it opens %d messages", name, len(run))
		}
	}
	for _, malformed := range []string{"", "123", "1234567890", "123456789-1", "123456789" + strings.Repeat("9", 30)} {
		if Of(Setup{}, []handlers.Message{a}).StepsOf(malformed) != nil {
			t.Errorf("%q opens something", malformed)
		}
	}
}
