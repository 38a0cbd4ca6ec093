package setup

import (
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/opencode-tare/tare/handlers"
)

const (
	serverFile  = ".config/opencode/opencode.jsonc"
	sidebarFile = ".config/opencode/tui.json"
)

func TestMain(m *testing.M) {
	for _, name := range []string{"CONFIG", "CONFIG_DIR", "CONFIG_CONTENT", "TUI_CONFIG", "DISABLE_PROJECT_CONFIG"} {
		_ = os.Unsetenv("OPENCODE_" + name) // the names are valid
	}
	_ = flag.Set("test.parallel", "8") // the tests mostly wait for the disk
	m.Run()
}

// A user has a home folder, with a project in it.
type user struct {
	t      *testing.T
	place  handlers.Place
	binary string
}

func newUser(t *testing.T, files map[string]string) *user {
	t.Helper()
	u := &user{t: t, binary: filepath.Join(t.TempDir(), "tare")}
	u.place.Home = filepath.Join(t.TempDir(), "Zoë 张")
	u.place.Directory, u.place.Worktree = u.path("project"), u.path("project")
	u.place.HostConfig, u.place.HostData = u.path(".config/opencode"), u.path(".local/share/opencode")
	u.place.State, u.place.Cache = u.path(".local/state/opencode-tare"), u.path(".cache/opencode-tare")
	u.check(os.WriteFile(u.binary, []byte("the binary"), 0o700))
	u.check(os.MkdirAll(u.path("project/.git"), 0o755))
	for name, text := range files {
		u.write(name, text)
	}
	return u
}

func (u *user) check(err error) {
	u.t.Helper()
	if err != nil {
		u.t.Fatal(err)
	}
}

func (u *user) path(name string) string { return filepath.Join(u.place.Home, name) }

func (u *user) write(name, text string) {
	u.check(os.MkdirAll(filepath.Dir(u.path(name)), 0o755))
	u.check(os.WriteFile(u.path(name), []byte(text), 0o644))
}

func (u *user) apply(plan *Plan, err error) *Plan {
	u.t.Helper()
	u.check(err)
	u.check(plan.Apply())
	return plan
}

func (u *user) scope(project bool) Scope { return Scope{Place: u.place, Project: project} }

func (u *user) install(replace bool) *Plan {
	u.t.Helper()
	return u.apply(u.scope(false).Install(u.binary, Choices{Replace: replace}))
}

func (u *user) uninstall() *Plan {
	u.t.Helper()
	return u.apply(u.scope(false).Uninstall())
}

// files returns the user's own files, with TARE for the installed copy's folder.
func (u *user) files() map[string]string {
	files := map[string]string{}
	home := os.DirFS(u.place.Home)
	u.check(fs.WalkDir(home, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || strings.HasPrefix(name, ".local/") || strings.Contains(name, "/.git/") {
			return err
		}
		text, err := fs.ReadFile(home, name)
		files[name] = strings.ReplaceAll(string(text), filepath.ToSlash(Folder(u.place)), "TARE")
		return err
	}))
	return files
}

func (u *user) expect(when string, want map[string]string) {
	u.t.Helper()
	if diff := cmp.Diff(want, u.files()); diff != "" {
		u.t.Errorf("%s (-want +got):\n%s", when, diff)
	}
}

// edit changes a file as the user would, in which TARE stands for the installed copy's folder.
func (u *user) edit(name, old, replacement string) {
	u.t.Helper()
	text := u.files()[name]
	if !strings.Contains(text, old) {
		u.t.Fatalf("no %q in %s", old, text)
	}
	u.write(name, strings.ReplaceAll(strings.Replace(text, old, replacement, 1), "TARE", filepath.ToSlash(Folder(u.place))))
}

func (u *user) hasCopy() bool {
	_, err := os.Stat(Binary(u.place))
	return err == nil
}

// textsOf returns what a plan would write, by path.
func textsOf(plan *Plan) map[string]string {
	texts := map[string]string{}
	for _, d := range plan.edited() {
		texts[d.path] = d.text
	}
	return texts
}
