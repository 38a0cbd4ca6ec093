package prune

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/tokens"
	"github.com/opencode-tare/tare/handlers/prune/internal/normal"
	"github.com/opencode-tare/tare/handlers/prune/internal/recall"
)

func TestTheToolsStayWithinTheirBudget(t *testing.T) {
	total := 0
	for _, tool := range newChat(t, claude).hooks.Tools {
		if total += tokens.Count(tool.Name + tool.Description + string(tool.Schema)); !json.Valid(tool.Schema) {
			t.Errorf("the schema of %s is not JSON", tool.Name)
		}
	}
	if total > 170 {
		t.Errorf("%d tokens", total)
	}
	if tools := newChat(t, claude, func(o *Options) { o.Strategies.OnTool = nil }).hooks.Tools; len(tools) != 1 {
		t.Error("prune is offered though onTool is empty")
	}
}

func TestRecallTakesARangeOrAPatternAndExplainsBadInput(t *testing.T) {
	c := newChat(t, claude)
	id := idIn(c.step(shell("make", prose("log", 50)))[0])
	for args, want := range map[string]string{
		`{"id":"#ID","lines":"2-3"}`:                   "the log of item 1 is kept in good order\nthe log of item 2 is kept in good order\n",
		`{"id":ID,"lines":50}`:                         "the log of item 49 is kept in good order\n",
		`{"id":"ID","lines":"40-","pattern":"m .?7 "}`: "[48] the log of item 47 is kept in good order\n",
		`{"id":"ID","pattern":"zebra"}`:                "No line",
		`{"id":"ID","pattern":"("}`:                    "pattern is not a valid",
		`{"id":"ID","lines":"70-80"}`:                  "lines must be a range such as 10-80, within the lines 1-50",
		`{"id":"nope"}`:                                "Nothing in this session has the id #nope",
		`[]`:                                           "Pass an id",
	} {
		got := c.run(recallTool, json.RawMessage(strings.ReplaceAll(args, "ID", id))).Output
		if !strings.HasPrefix(got, want) || strings.HasSuffix(want, "\n") && got != want {
			t.Errorf("%s: %q", args, got)
		}
	}
}

func TestARecallBeyondTheHostsLimitsStillArrivesWhole(t *testing.T) {
	c := newChat(t, claude)
	large := read("/a", "alpha", 3000)
	id := idIn(c.step(large)[0])
	page := c.recall(id)
	if !recall.FitsHost(page.Output) || c.step(page)[1] != large.Output {
		t.Errorf("the host is given %d bytes, and the model %d of %d", len(page.Output), len(c.sent[1]), len(large.Output))
	}

	c.compact(0)
	c.restart()
	c.say("go on")
	if whole := allPages(c, id); whole != large.Output {
		t.Errorf("after a compaction the pages add up to %d of %d bytes", len(whole), len(large.Output))
	}
}

func TestPruneSaysWhatHappensToEachID(t *testing.T) {
	for atOnce, c := range map[bool]*chat{false: newChat(t, claude), true: newChat(t, uncached)} {
		c.idle(3)
		c.step(read("/a", "alpha", 50), call("task", object{}, prose("report", 900)))
		id, protected := idIn(c.sent[3]), normal.Of(normal.Setup{}, c.messages).Results[4].ID
		answer := c.run(pruneTool, object{"ids": []string{"#" + id, id, protected, "77"}})
		for _, part := range []string{"Marked #" + id + ". A marked result is pruned as soon as", "Protected, so kept: #" + protected, "Unknown: #77"} {
			if !strings.Contains(answer.Output, part) {
				t.Errorf("%q lacks %q", answer.Output, part)
			}
		}
		if gone := isStub(c.step(answer)[3]); gone != atOnce {
			t.Errorf("with %s, the result is gone in the next request: %v", c.Model.ID, gone)
		}
		// It is read again in every later request, with the result gone or not.
		if strings.Contains(answer.Output, "in view") || c.sent[len(c.sent)-1] != answer.Output {
			t.Errorf("the model is told %q", c.sent[len(c.sent)-1])
		}
		c.restart()
		if !isStub(c.resume()[3]) {
			t.Error("the mark did not survive a restart")
		}
		if got := c.run(pruneTool, object{"ids": "all"}); !got.Failed {
			t.Errorf("ids that are no list: %q", got.Output)
		}
	}
}

func TestAStubIsNeverWrittenIntoAFile(t *testing.T) {
	c := newChat(t, uncached)
	c.step(shell("make", prose("log", 400)))
	pointer := c.step(shell("make", prose("log", 400)))[1]
	stub := c.idle(9)[0]
	foreign := strings.Replace(stub, idIn(stub), "111111111", 1)
	for _, test := range []struct {
		tool, field, text string
		refused           bool
	}{
		{"write", "content", stub + "\n", true},
		{"write", "content", pointer, true},
		{"write", "content", foreign, true},
		{"edit", "newString", "a\n  " + stub + "\nb", true},
		{"edit", "newString", "a\n// " + stub + "\nb", true},
		{"patch", "patchText", "*** Begin Patch\n*** Add File: a\n+" + foreign + "\n*** End Patch", true},
		{"apply_patch", "patchText", "*** Update File: a\n-" + stub + "\n+real", false},
		{"write", "content", "A stub looks like this:\n" + foreign, false},
	} {
		if err := c.guard(test.tool, object{test.field: test.text}); (err != nil) != test.refused {
			t.Errorf("%s of %q: %v", test.tool, test.text, err)
		}
	}
}

func FuzzArgumentsNeverPanic(f *testing.F) {
	for _, seed := range []string{`{"id":1,"lines":"9-2"}`, `{"ids":[null,{}]}`, `{"lines":"99999999999999999999-"}`, `{"filePath":"C:\\a","patchText":"*** Add File: b"}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, args string) {
		for _, tool := range []string{"bash", "read", "patch", recallTool, pruneTool, proxyTool} {
			step := handlers.Message{Calls: []handlers.Call{{Tool: tool, Input: []byte(args)}}}
			normal.New(normal.Setup{RecallTool: recallTool, PruneTool: pruneTool, ProxyTool: proxyTool}).Add(step)
		}
		if text, err := (recall.Document{Text: prose("log", 3000)}).Page(normal.RecallOf([]byte(args)), recallTool); err == nil && !recall.FitsHost(text) {
			t.Errorf("%d bytes", len(text))
		}
		if named, _ := parseAnswer(args, map[string]string{"1": "key"}); len(named) > 0 && !strings.Contains(args, "1") {
			t.Errorf("named %q", named)
		}
	})
}
