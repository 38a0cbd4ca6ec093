package prune

import (
	"cmp"
	"strings"
	"testing"

	"github.com/opencode-tare/tare/handlers"
)

func TestTheListingsMarkIsNeverTakenForAFolder(t *testing.T) {
	listed, fresh := newChat(t, claude), newChat(t, claude)
	listed.step(call("glob", object{}, strings.Repeat("/home/someone/work/project/testdata/a.txt\n/home/someone/work/project/b.go\n", 9)))
	if !strings.Contains(listed.sent[0], "\n…/testdata/a.txt\n") {
		t.Fatalf("the listing is %q", listed.sent[0])
	}
	for _, test := range []struct {
		tool, field, text string
		// A command is refused only where the model can have copied the mark.
		refused, refusedAnywhere bool
	}{
		{"write", "filePath", "…/testdata/note.txt", true, true},
		{"write", "path", `…\testdata\note.txt`, true, true},
		{"edit", "filePath", "/home/someone/…/b.go", true, true},
		{"apply_patch", "patchText", "*** Add File: …/c.go\n+a", true, true},
		{"patch", "patchText", "*** Update File: b.go\n*** Move to: …/c.go", true, true},
		{"bash", "command", "mkdir -p …/new", true, false},
		{"shell", "command", `echo a >"…/testdata/note.txt"`, true, false},
		{"bash", "command", "tar --directory=…/testdata -x", true, false},
		{"bash", "workdir", "…/testdata", true, false},
		{"write", "filePath", "notes/and so on….txt", false, false},
		{"write", "content", "…/testdata/a.txt", false, false},
		{"bash", "command", "echo waiting… && echo a…/b", false, false},
	} {
		err, elsewhere := listed.guard(test.tool, object{test.field: test.text}), fresh.guard(test.tool, object{test.field: test.text})
		if (err != nil) != test.refused || (elsewhere != nil) != test.refusedAnywhere || err != nil && !strings.Contains(err.Error(), "Use the full path") {
			t.Errorf("%s with the %s %q: %v, and with no listing: %v", test.tool, test.field, test.text, err, elsewhere)
		}
	}
}

func TestAStubIsWrittenByNoTool(t *testing.T) {
	c := newChat(t, claude)
	c.step(read("/a.go", "alpha", 200))
	stub := withoutIndex(c.muchLater()[0])
	c.Foreign = []string{"edit"}
	for name, test := range map[string]struct {
		tool    string
		args    object
		refused bool
	}{
		"a here-document":   {"bash", object{"command": "cat > a.go <<'END'\npackage a\n" + stub + "\nEND"}, true},
		"to a variable":     {"bash", object{"command": "cd \"$DIR\" && cat > a.go <<'END'\n" + stub + "\nEND"}, true},
		"sed":               {"bash", object{"command": "sed -Ei 's/a/" + stub + "/' a.go"}, true},
		"sed under find":    {"bash", object{"command": "find . -exec sed -i 's/a/" + stub + "/' {} +"}, true},
		"echo":              {"shell", object{"command": "echo '" + stub + "' | tee a.go"}, true},
		"PowerShell":        {"bash", object{"command": `Set-Content a.go -Value "` + stub + `"`}, true},
		"an MCP tool":       {"files_write", object{"edits": []object{{"newText": "a\n" + stub}}}, true},
		"the proxy":         {"mcp", object{"server": "files", "tool": "write", "params": object{"content": stub}}, true},
		"a plugin's edit":   {"edit", object{"lines": []string{stub}}, true},
		"code":              {"execute", object{"code": "await tools.files.write({content: `" + stub + "`})"}, true},
		"a search for it":   {"bash", object{"command": "grep -rF '" + stub + "' ."}, false},
		"its removal":       {"files_write", object{"edits": []object{{"oldText": stub, "newText": "a"}}}, false},
		"a question":        {"question", object{"text": "What is " + stub}, false},
		"another session's": {"bash", object{"command": "echo '[Pruned: read a.go, 9 lines. To see it, recall #123456789]' > fixture"}, false},
	} {
		made := handlers.Invocation{Request: c.Request, Tool: test.tool, Args: call(test.tool, test.args, "").Input}
		var err error
		for key, guard := range c.hooks.Guards {
			if handlers.GuardCovers(key, made) {
				err = cmp.Or(err, guard(t.Context(), made))
			}
		}
		if (err != nil) != test.refused || err != nil && !strings.Contains(err.Error(), "Nothing was written") {
			t.Errorf("%s: %v", name, err)
		}
	}
}
