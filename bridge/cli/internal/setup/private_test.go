package setup

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func (u *user) git(args ...string) string {
	u.t.Helper()
	output, err := u.scope(true).git(append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
	u.check(err)
	return output
}

func TestNothingPersonalCanBeCommitted(t *testing.T) {
	const old = `{"plugin": [["opencode-slim-system", {"reset": true}]]}`
	for name, shared := range map[string][]string{
		"no config":         nil,
		"one":               {"opencode.json"},
		"both at the root":  {"opencode.json", "opencode.jsonc", "tui.json", "tui.jsonc"},
		"in .opencode":      {".opencode/opencode.jsonc"},
		"a linked worktree": {"opencode.jsonc"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
			u := newUser(t, files{serverFile: `{"plugin": [["opencode-tare", {"toolsDir": "personal"}]]}`})
			for _, file := range shared {
				u.write("project/"+file, old)
			}
			u.git("init", "-q")
			u.git("add", "-A")
			u.git("commit", "-qm", "start", "--allow-empty")
			if name == "a linked worktree" {
				u.git("worktree", "add", "-q", u.path("linked"))
				u.place.Directory, u.place.Worktree = u.path("linked"), u.path("linked")
			}
			before := u.files()
			excludes, _ := os.ReadFile(u.path("project/.git/info/exclude"))

			u.apply(u.scope(true).Install(u.binary, Choices{Replace: true}))
			if again := u.apply(u.scope(true).Install(u.binary, Choices{Replace: true})); again.HasEdits() {
				t.Errorf("a second install changes %v", textsOf(again))
			}
			u.git("add", "-A")
			if staged := u.git("diff", "--cached"); strings.Contains(staged, "opencode-tare") || strings.Contains(staged, "personal") {
				t.Errorf("git would commit:\n%s", staged)
			}
			entries := 0
			for _, text := range u.files() {
				entries += strings.Count(text, `"TARE"`)
			}
			if entries != 2 {
				t.Errorf("the files are %q", u.files())
			}

			u.apply(u.scope(true).Uninstall())
			u.expect("after uninstall", before)
			if after, _ := os.ReadFile(u.path("project/.git/info/exclude")); string(after) != string(excludes) {
				t.Errorf("git's list is left as %q", after)
			}
		})
	}
}

func TestAProjectsEntryStartsFromTheUsersOptionsAndTheirFiles(t *testing.T) {
	t.Parallel()
	u := newUser(t, files{
		serverFile:              `{"plugin": [["opencode-tare", {"tools": {"a": "{file:./a.txt}", "b": "{file:~/b.txt}"}}]]}`,
		"project/opencode.json": `{"plugin": [["opencode-slim-mcp", {"a": "{file:c.txt}"}]]}`,
	})
	u.apply(u.scope(true).Install(u.binary, Choices{Replace: true}))
	want := `["TARE", {"tools": {"a": "{file:` + filepath.ToSlash(u.path(".config/opencode/a.txt")) + `}", "b": "{file:~/b.txt}"}, "mcp": {"a": "{file:c.txt}"}}]`
	if got := u.files()["project/opencode.jsonc"]; !strings.Contains(got, want) {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAProjectWithoutRoomForAPrivateFileIsRefused(t *testing.T) {
	t.Parallel()
	u := newUser(t, files{"project/opencode.json": "{}", "project/opencode.jsonc": "{}", "project/.opencode/opencode.json": "{}", "project/.opencode/opencode.jsonc": "{}"})
	if _, err := u.scope(true).Install(u.binary, Choices{}); err == nil || !strings.Contains(err.Error(), "leave out --project") {
		t.Errorf("got %v", err)
	}
}
