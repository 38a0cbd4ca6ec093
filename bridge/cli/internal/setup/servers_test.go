package setup

import (
	"cmp"
	"strings"
	"testing"
)

func TestAServerThatWouldStopOpenCode1IsRewritten(t *testing.T) {
	t.Setenv("ARGS", `["a"]`)
	for before, after := range (files{
		`{"command": "npx", "args": ["-y", "{env:X}"], "slim": true}`: `{"type": "local", "command": ["npx", "-y", "{env:X}"], "slim": true}`,
		`{"type": "stdio", "command": "x", "env": {"A": "b"}}`:        `{"type": "local", "command": ["x"], "environment": {"A": "b"}}`,
		`{"type": "local", "command": "x", "args": []}`:               `{"type": "local", "command": ["x"]}`,
		`{"command": ["x", "y"]}`:                                     `{"type": "local", "command": ["x", "y"]}`,
		`{"url": "https://example.com", "slim": true}`:                `{"type": "remote", "url": "https://example.com", "slim": true}`,
		`{"type": "http", "url": "https://example.com"}`:              `{"type": "remote", "url": "https://example.com"}`,
		`{"slim": true}`:                       `{"slim": true, "enabled": true}`,
		`{"command": "x", "env": {"PORT": 1}}`: `{"command": "x", "env": {"PORT": 1}, "enabled": true}`,
		`{"command": "x", "args": {env:ARGS}}`: `{"command": "x", "args": {env:ARGS}, "enabled": true}`,
		`{"command": "x", "disabled": true}`:   `{"command": "x", "disabled": true, "enabled": false}`,
		`{"type": "local", "command": ["x"]}`:  "",
		`{"command": "x", "enabled": false}`:   "",
	}) {
		config := func(entry string) string { return `{"mcp": {"a": ` + entry + `}, "plugin": ["mine"]}` }
		u := newUser(t, files{serverFile: config(before)})
		if notes := u.install(false).Notes; (len(notes) == 0) != (after == "") {
			t.Errorf("%s: the notes are %q", before, notes)
		}
		u.expect(before, files{serverFile: strings.Replace(config(cmp.Or(after, before)), `"mine"`, `"TARE", "mine"`, 1), sidebarFile: newSidebar})
		u.uninstall()
		u.expect("after uninstall", files{serverFile: config(before)})
	}
}

func TestSuchAServerInAProjectIsNamedWithTheCommandThatRewritesIt(t *testing.T) {
	t.Parallel()
	u := newUser(t, files{"project/opencode.json": `{"mcp": {"todo": {"command": "x"}, "servers": {"of2": {"command": "y"}}}}`})
	if notes := u.install(true).Notes; len(notes) != 1 || !strings.Contains(notes[0], `"todo"`) || !strings.HasSuffix(notes[0], "tare install --project") {
		t.Errorf("the notes are %q", notes)
	}
}

func TestAServerThatAWeakerFileTurnsOffStaysOff(t *testing.T) {
	t.Parallel()
	u := newUser(t, files{serverFile: `{"mcp": {"a": {"enabled": false}}}`, "project/opencode.json": `{"mcp": {"a": {"slim": true}}}`})
	u.apply(u.scope(true).Install(u.binary, Choices{}))
	if got := u.files()["project/opencode.json"]; got != `{"mcp": {"a": {"slim": true, "enabled": false}}}` {
		t.Errorf("got %s", got)
	}
}
