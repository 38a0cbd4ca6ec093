package prune

import (
	"fmt"
	"strings"
	"testing"

	"github.com/opencode-tare/tare/handlers"
)

// foldedIndex returns the index of some calls. With later turns, it has had to give up its notes to theirs.
func foldedIndex(t *testing.T, laterTurns int, calls ...handlers.Call) string {
	c := newChat(t, claude)
	c.store(shell("ls", "a"))
	for _, made := range append(calls, shell("make", prose("log", 60))) {
		c.store(made)
		c.messages[len(c.messages)-1].Thinking = 4000
	}
	for turn := range laterTurns {
		c.resume()
		for step := range 40 {
			c.store(shell(fmt.Sprint("make test", turn, "-", step), prose("log", 5)))
		}
	}
	return indexIn(c.muchLater()[0])
}

func TestEveryCallThatMayHaveActedOutsideStaysInTheIndex(t *testing.T) {
	ticket := object{"title": "Totals are wrong"}
	calls := []handlers.Call{
		call("tracker_open_ticket", ticket, "OPS-481"),
		call("tracker_open_ticket", ticket, "OPS-482"),
		call("db_query", object{"sql": "DELETE FROM carts"}, "17 rows"),
		call("mcp", object{"server": "billing", "tool": "sendInvoice", "params": object{"to": "acme"}}, `{"note":"`+prose("terms", 9)+`","invoiceId":"in_9034"}`),
		call("mail_mark_read", object{}, "{}"),
		shell("gh issue create -t Totals", "issues/77"),
		shell("curl -s -X POST localhost/refunds", "re_55"),
		shell("./notify.sh", "told 3 people"),
		shell("./notify.sh", "told 4 people"),
		call("pager_resolve_incident", object{}, prose("incident", 9)),
		shell("git commit -m x && git push", "[main 12c48f6] x\nmain -> main"),
		call("docs_search", object{"query": "carts"}, prose("manual", 40)),
	}
	for _, laterTurns := range []int{0, 4} {
		index := foldedIndex(t, laterTurns, calls...)
		for _, want := range []string{
			`tracker_open_ticket {"title":"Totals are wrong"} → OPS-481`, "OPS-482", `"DELETE FROM carts"} → 17 rows`, `billing_sendInvoice {"to":"acme"}`,
			"in_9034", "mail_mark_read {} → {}", "issues/77", "re_55", "told 3 people", "pager_resolve_incident", "`git commit -m x && git push`",
		} {
			if !strings.Contains(index, want) {
				t.Errorf("after %d turns the index lacks %q:\n%s", laterTurns, want, index)
			}
		}
		if laterTurns > 0 && strings.Contains(index, "docs_search") {
			t.Errorf("an old index keeps a search:\n%s", index)
		}
	}
}

func TestAnIndexSaysWhatBecameOfAFile(t *testing.T) {
	edit := func(from, to string) handlers.Call {
		return call("edit", object{"filePath": "/src/a.go", "oldString": from, "newString": to}, "ok")
	}
	run := func(line string) handlers.Call { return shell("cd /src && "+line, "") }
	const reverted, edited = "Changed, then reverted: /src/a.go", "Edited: /src/a.go"
	for name, test := range map[string]struct {
		then []handlers.Call
		want string
	}{
		"checked out":          {[]handlers.Call{run("git checkout -- a.go")}, reverted},
		"its folder restored":  {[]handlers.Call{shell("git -C /src restore .", "")}, reverted},
		"reset":                {[]handlers.Call{run("git reset --hard")}, reverted},
		"edited back":          {[]handlers.Call{edit("b", "a")}, reverted},
		"edited back in part":  {[]handlers.Call{edit("c", "d"), edit("b", "a")}, edited},
		"stashed":              {[]handlers.Call{run("git stash")}, "Changed, then stashed: /src/a.go"},
		"stashed and popped":   {[]handlers.Call{run("git stash"), run("git stash pop")}, edited},
		"committed, and reset": {[]handlers.Call{run("git commit -am x"), run("git reset --hard")}, edited},
		"staged, and reset":    {[]handlers.Call{run("git add -A"), run("git reset --hard")}, reverted},
		"staged, and restored": {[]handlers.Call{run("git add a.go"), run("git restore a.go")}, edited},
		"another one stashed":  {[]handlers.Call{run("git stash push -m later b.go")}, edited},
		"perhaps popped":       {[]handlers.Call{run("git stash && make && git stash pop || true")}, edited},
		"another branch's":     {[]handlers.Call{run("git checkout other -- a.go")}, edited},
		"a new one cleaned":    {[]handlers.Call{call("write", object{"path": "/src/b.go"}, "Created file"), run("git checkout . && git clean -fd")}, reverted + ", /src/b.go"},
		"only unstaged":        {[]handlers.Call{run("git restore --staged a.go")}, edited},
		"another one restored": {[]handlers.Call{run("git restore b.go")}, edited},
		"edited once more":     {[]handlers.Call{run("git restore a.go && sed -i s/x/y/ a.go")}, edited},
	} {
		if index := foldedIndex(t, 0, append([]handlers.Call{edit("a", "b")}, test.then...)...); !strings.HasSuffix(index, "\n"+test.want+"]") {
			t.Errorf("%s: the index is\n%s", name, index)
		}
	}
}

func TestRulesStayHoweverACommandPrintsThem(t *testing.T) {
	for line, stays := range map[string]bool{
		"cat sub/AGENTS.md && ls":                             true,
		`Get-Content -Raw sub\AGENTS.md`:                      true,
		`if (Test-Path AGENTS.md) { gc AGENTS.md }`:           true,
		`cmd /c "type sub\agents.md"`:                         true,
		`bash -lc 'for f in */CLAUDE.md; do cat "$f"; done'`:  true,
		"find . -name AGENTS.md | xargs cat":                  true,
		"git show HEAD:sub/AGENTS.md":                         true,
		"cat sub/*.md":                                        true,
		"cat sub/{AGENTS,README}.md":                          true,
		"sed -n 1,200p */AGENTS.md":                           true,
		"cat sub/*.md; rg total":                              true,
		"npx marked AGENTS.md":                                true,
		`echo "$(./show AGENTS.md)"`:                          true,
		`ruby -e 'puts File.read("AGENTS.md")'`:               true,
		"./show sub/AGENTS.md":                                true,
		"python3 - <<E\nprint(open('AGENTS.md').read())\nE":   true,
		"cat .agents/skills/pdf/SKILL.md; pwd":                true,
		"docker exec box cat /app/secrets/key.pem && echo ok": true,
		"git add AGENTS.md && make":                           false,
		"grep -rn total --include=*.md .":                     false,
		"cat README.md && ls":                                 false,
	} {
		c := newChat(t, claude, func(o *Options) { o.ProtectedFilePatterns = globs{"*.pem"} })
		text := prose("rule", 60)
		c.step(shell(line, text))
		if got := c.muchLater()[0]; strings.HasPrefix(got, text) != stays {
			t.Errorf("after %s the model gets %.80q", line, got)
		}
	}
}

func TestRulesStayWhicheverToolShowsThem(t *testing.T) {
	for tool, args := range map[string]object{
		"box_run":             {"command": "cat sub/AGENTS.md"},
		"files_read_multiple": {"paths": []string{"a.go", "sub/AGENTS.md"}},
		"editor_view":         {"relative_path": `sub\CLAUDE.md`},
		"execute":             {"code": `return await tools.files.read({path: "sub/AGENTS.md"})`},
	} {
		c, text := newChat(t, claude), prose("rule", 60)
		c.step(call(tool, args, text))
		if got := c.muchLater()[0]; !strings.HasPrefix(got, text) {
			t.Errorf("after %s the model gets %.80q", tool, got)
		}
	}
}
