package prune

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/prune/internal/texts"
)

func TestARepeatPointsToTheVisibleResultAndKeepsItAlive(t *testing.T) {
	c := newChat(t, uncached)
	log := shell("make", prose("log", 100))
	c.step(log)
	for range 4 {
		c.idle(2)
		c.step(log)
	}
	expectShape(t, "while it is repeated", c.sent, "spppp")
	if idIn(c.sent[len(c.sent)-1]) != idIn(c.sent[0]) {
		t.Errorf("%q does not name the first result", c.sent[len(c.sent)-1])
	}
	expectShape(t, "once it is cold, no pointer dangles", c.idle(12), "hhhhh")
	expectShape(t, "a repeat of what is hidden", c.step(log), "hhhhhs")
}

func TestAPointerGetsItsContentBackWhenItsTargetGoes(t *testing.T) {
	for name, remove := range map[string]func(*chat){
		"compacted":           func(c *chat) { c.compact(1) },
		"cleared by the host": func(c *chat) { c.messages[1].Calls, c.unchanged = []handlers.Call{{Fixed: true}}, 1 },
	} {
		c := newChat(t, claude)
		c.step(read("/a.go", "alpha", 50))
		c.step(read("/a.go", "alpha", 50))
		c.messages = slices.Clone(c.messages)
		remove(c)
		if sent := c.request(); !strings.Contains(sent[len(sent)-1], "alpha of item 49") {
			t.Errorf("%s: the model gets %q", name, sent)
		}
	}
}

func TestReusedCallIDsStillGiveEachContentItsOwnID(t *testing.T) {
	c := newChat(t, claude)
	for _, mark := range []string{"alpha", "beta"} {
		reused := read("/"+mark, mark, 50)
		reused.ID = "call_0"
		c.step(reused)
	}
	for i, mark := range []string{"alpha", "beta"} {
		if got := c.recall(idIn(c.sent[i])).Output; got != read("/"+mark, mark, 50).Output {
			t.Errorf("result %d is recalled as %.60q", i, got)
		}
	}
}

func TestNoiseGoesAndFileContentStays(t *testing.T) {
	const folder = "/home/someone/work/a project/src/"
	listing := strings.Repeat(folder+"a.go\n"+folder+"sub/b.go\n", 6)
	repeated, coloured, indented := strings.Repeat("retrying the connection\n", 9), "\x1b[31mFAIL\x1b[0m \x1b]8;;file:///a\x07a\x1b]8;;\x07\n", "{\n  \"b\": 1.10,\n  \"a\": \"x  y\"\n}"
	for name, test := range map[string]struct {
		call handlers.Call
		want string // or "" for the output itself
	}{
		"colour":           {shell("npm test | tail -5", coloured), "FAIL a\n[colour codes removed]"},
		"progress":         {shell("npm i", "10%\r30%\r50%\r70%\r90%\r100%\r\nnext\r\nlast\r"), "100%\r\nnext\r\nlast\r\n[redrawn progress removed]"},
		"a run":            {shell("make", "a\n"+repeated+"b"), "a\nretrying the connection\n[and the same line 8 more times]\nb"},
		"JSON":             {call("github_issue", object{}, "[\n  "+indented+",\n  "+indented+"\n]"), `[{"b":1.10,"a":"x  y"},{"b":1.10,"a":"x  y"}]` + "\n[indentation removed]"},
		"a listing":        {call("glob", object{}, listing), "[… stands for " + folder[:len(folder)-1] + "]\n" + strings.ReplaceAll(listing, folder, "…/")},
		"a short run":      {shell("make", strings.Repeat("again\n", 4)), ""},
		"a read":           {call("read", object{"filePath": "a"}, repeated+coloured), ""},
		"cat":              {shell("cd x && cat a", repeated+coloured+listing), ""},
		"git diff":         {shell("git -C x diff", repeated), ""},
		"JSON in a shell":  {shell("curl x", indented), ""},
		"a file, by MCP":   {call("mcp", object{"tool": "get", "args": object{"path": "a.json"}}, indented), ""},
		"matched lines":    {call("grep", object{}, strings.Repeat("  Line 1: "+folder+"\n", 20)), ""},
		"a lone surrogate": {shell("make", coloured+"\uFFFD"+coloured), ""},
	} {
		got := newChat(t, claude).step(test.call)[0]
		if test.want != "" && got != texts.WithLine(test.want, "#"+idIn(got)) || test.want == "" && !strings.HasPrefix(got, test.call.Output) {
			t.Errorf("%s: the model gets %q", name, got)
		}
	}
}

func TestAFileIsKeptWholeHoweverItIsPrinted(t *testing.T) {
	file := strings.Repeat("total += next(rows)\n", 30)
	for _, command := range []string{
		"LC_ALL=C sed -n 1,50p a.py", "docker exec web cat /a.py", `ssh box "cat a.py"`, "sudo -u me /bin/cat a.py", "find . | xargs -0 cat",
		"{ cat a.py; }", "false || cat a.py", "gh pr diff", "git stash list -p", "curl -s localhost/a.py", "unzip -p a.zip a.py | head",
	} {
		if got := newChat(t, claude).step(shell(command, file))[0]; !strings.HasPrefix(got, file) {
			t.Errorf("%s: the model gets %q", command, got)
		}
	}

	c := newChat(t, claude)
	file += prose("rest", 20)
	if sent := c.step(shell("./show a.py", file), shell("cat a.py", file)); strings.HasPrefix(sent[0], file) || !strings.HasPrefix(sent[1], file) {
		t.Errorf("after a copy that was cleaned, the model gets %q", sent)
	}
}

func TestOnlyEveryTenthLineNumberStays(t *testing.T) {
	c := newChat(t, claude)
	got := c.step(call("read", object{"path": "a"}, "Read file a\n8: a\n9: b\n10: c\n11: 404: d\n12: \n13: e"))[0]
	if want := "Read file a\n8: a\nb\n10: c\n11: 404: d\n\ne\n#" + idIn(got); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestProtectedResultsAreNeverChanged(t *testing.T) {
	c := newChat(t, uncached, func(o *Options) {
		o.ProtectedTools = append(o.ProtectedTools, "jira_*")
		o.ProtectedFilePatterns = globs{"docs/**", `C:\Work\Secret\**`, "*.env", "./notes/"}
	})
	long := prose("rule", 300)
	kept := []handlers.Call{failed(shell("rm", "The user rejected this with the following feedback: "+long))}
	for _, tool := range []string{"task", "subagent", "todowrite", "skill", "question", "jira_get"} {
		kept = append(kept, call(tool, object{}, long))
	}
	for _, file := range []string{`D:\repo\docs\a\b.md`, `c:\work\secret\k.txt`, "/repo/prod.env", "notes/today", "/repo/sub/AGENTS.md", "/skills/x/SKILL.md"} {
		kept = append(kept, read(file, "rule", 300))
	}
	for _, proxied := range []object{
		{"server": "jira", "tool": "get"}, {"server": "files"},
		{"server": "files", "tool": "open", "params": object{"path": "docs/a.md"}}, {"server": "files", "tool": "open", "params": `{"path": "a.env"}`},
	} {
		kept = append(kept, call("mcp", proxied, long))
	}
	c.step(slices.Concat(kept, kept, []handlers.Call{
		read("/repo/mydocs/a.md", "other", 300), call("mcp", object{"server": "web", "tool": "find", "params": object{"query": "tea"}}, prose("tea", 300)),
	})...)
	c.idle(30)
	for i, want := range slices.Concat(kept, kept) {
		if c.sent[i] != want.Output {
			t.Errorf("%s %s became %.80q", want.Tool, want.Input, c.sent[i])
		}
	}
	if !isStub(c.sent[2*len(kept)]) {
		t.Error("a file that matches no pattern was kept too")
	}
	if got := c.sent[2*len(kept)+1]; !strings.HasPrefix(got, "[Pruned: web_find tea, ") {
		t.Errorf("a proxied call that nothing protects became %.80q", got)
	}
}

func TestAMalformedGlobIsRefused(t *testing.T) {
	if err := json.Unmarshal([]byte(`["src/[a"]`), new(globs)); err == nil || !strings.Contains(err.Error(), "src/[a") {
		t.Errorf("got %v", err)
	}
}

func TestTheReminderIsFixedIntoAFreshResultOnlyWhenThereIsMuchToGain(t *testing.T) {
	reminders := func(lines int, tools ...string) (at []int) {
		c := newChat(t, claude, func(o *Options) { o.NudgeFreq = 3 })
		c.Tools = tools
		for i := range 7 {
			c.step(read("/"+strings.Repeat("a", i+1), "alpha", lines))
		}
		for i, text := range c.sent {
			if strings.Contains(text, "alongside your next call") && strings.HasSuffix(text, "#"+idIn(text)) {
				at = append(at, i)
			}
		}
		return at
	}
	if got := reminders(400, recallTool, pruneTool); !slices.Equal(got, []int{2, 5}) {
		t.Errorf("reminders in results %v", got)
	}
	if got := slices.Concat(reminders(20, recallTool, pruneTool), reminders(400, recallTool)); len(got) > 0 {
		t.Errorf("reminders with little to gain, or without the tool: %v", got)
	}
}

func TestWhatWentOutUneditedStaysSoAfterARestart(t *testing.T) {
	c := newChat(t, claude)
	missed := shell("make", "\x1b[1m"+prose("log", 50))
	missed.Missed = true
	c.step(missed)
	c.messages[1].Calls[0].Missed = false // only the old loader knew
	c.restart()
	if got := c.request()[0]; got != missed.Output {
		t.Errorf("it was sent again as %.40q", got)
	}
}

func TestNothingIsChangedForAnAgentThatCannotRecall(t *testing.T) {
	for name, test := range map[string]struct {
		parent    string
		tools     []string
		subagents bool
		edits     int
	}{
		"no tool":           {tools: []string{pruneTool}},
		"a subagent":        {parent: "p", tools: []string{recallTool}},
		"with subagents on": {parent: "p", tools: []string{recallTool}, subagents: true, edits: 1},
	} {
		c := newChat(t, claude, func(o *Options) { o.Subagents = test.subagents })
		c.Parent, c.Tools = test.parent, test.tools
		c.store(read("/a", "alpha", 50))
		if got := len(c.edits()); got != test.edits || c.hooks.Tools[0].PrimaryOnly == test.subagents {
			t.Errorf("%s: %d edits, and the tools are primary only: %v", name, got, c.hooks.Tools[0].PrimaryOnly)
		}
	}
}

func TestAnEditThatWasRecordedButNeverSentIsTakenBack(t *testing.T) {
	c := newChat(t, claude)
	coloured := shell("make", "\x1b[1m"+prose("log", 50))
	c.step(coloured)
	if c.request()[0] == coloured.Output {
		t.Fatal("the result entered unedited, so there is nothing to take back")
	}
	for _, missed := range []bool{true, false} { // only the loader that gave up knows
		c.restart()
		c.messages[1].Calls[0].Missed = missed
		if got := c.request()[0]; got != coloured.Output {
			t.Errorf("with missed=%v the result became %q", missed, got)
		}
	}
}

func TestNoReminderIsSentWhereNothingCouldBePruned(t *testing.T) {
	for sdk, want := range map[string]bool{"@ai-sdk/anthropic": true, "@ai-sdk/openai-compatible": false} {
		model := claude
		model.ID, model.APIID, model.SDK = "claude-opus-5-1", "claude-opus-5-1", sdk
		c := newChat(t, model, func(o *Options) { o.NudgeFreq = 1 })
		c.step(read("/a", "alpha", 900))
		if got := strings.Contains(c.step(read("/b", "beta", 900))[1], "alongside your next call"); got != want {
			t.Errorf("with bound thinking through %s, there is a reminder: %v", sdk, got)
		}
	}
}

func TestADifferenceStandsOrFallsWithItsBase(t *testing.T) {
	file := prose("alpha", 200)
	reread := readOf("/a.go", "package a\n"+file)
	start := func() *chat {
		c := newChat(t, claude, withoutFolding)
		c.step(readOf("/a.go", file))
		if got := c.step(reread)[1]; !isDifference(got) {
			t.Fatalf("the second read is %.200q", got)
		}
		return c
	}
	c := start()
	expectShape(t, "once both are cold", c.muchLater(), "hh")
	if got := c.recall(idIn(c.sent[1])).Output; got != reread.Output {
		t.Errorf("the difference recalls as %.200q", got)
	}
	if got := c.step(readOf("/a.go", "package b\n"+file))[2]; isDifference(got) {
		t.Errorf("with its base hidden, a third read is %q", got)
	}
	c = start()
	c.compact(1)
	if got := c.say("go on")[0]; got != reread.Output {
		t.Errorf("with its base compacted away, it is %.200q", got)
	}
}
