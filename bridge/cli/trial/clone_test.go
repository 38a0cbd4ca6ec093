package trial

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/handlerstest"
)

type files = map[string]string

// A checkout is a user's repository, whose commits have the same ids every time.
type checkout struct {
	t *testing.T
	handlers.Place
}

func newCheckout(t *testing.T, first files) checkout {
	if runtime.GOOS == "windows" {
		t.Skip("needs links and sh")
	}
	for _, who := range []string{"AUTHOR", "COMMITTER"} {
		t.Setenv("GIT_"+who+"_NAME", "test")
		t.Setenv("GIT_"+who+"_EMAIL", "test@example.com")
		t.Setenv("GIT_"+who+"_DATE", "2026-01-01T00:00:00Z")
	}
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	home := t.TempDir()
	root := filepath.Join(home, "work", "app")
	c := checkout{t, handlers.Place{
		Home: home, Worktree: root, Directory: root, Cache: filepath.Join(home, ".cache"), State: filepath.Join(home, "state"),
		HostConfig: filepath.Join(home, "config"), HostData: filepath.Join(home, "data"),
	}}
	c.write(first)
	c.git("init", "-q")
	c.commit("Start", nil)
	return c
}

func (c checkout) git(args ...string) string {
	c.t.Helper()
	output, err := repository(c.Worktree).git(c.t.Context(), args...)
	if err != nil {
		c.t.Fatal(err)
	}
	return output
}

func (c checkout) write(files files) { handlerstest.WriteFiles(c.t, c.Worktree, files) }

func (c checkout) link(links files) {
	for name, target := range links {
		if err := os.Symlink(target, filepath.Join(c.Worktree, name)); err != nil {
			c.t.Fatal(err)
		}
	}
}

func (c checkout) commit(message string, files files) string {
	c.write(files)
	c.git("add", ".")
	c.git("commit", "-qm", message)
	return c.git("rev-parse", "HEAD")
}

func (c checkout) clone(task Task) clone {
	c.t.Helper()
	made, err := newClone(c.t.Context(), c.Place, task, filepath.Join(c.Cache, "run"))
	if err != nil {
		c.t.Fatal(err)
	}
	if status, err := repository(made.root).git(c.t.Context(), "status", "--porcelain"); status != "" || err != nil {
		c.t.Errorf("the clone is not clean: %v\n%s", err, status)
	}
	return made
}

func expectFiles(t *testing.T, folder string, want files) {
	t.Helper()
	for name, want := range want {
		if got, _ := os.ReadFile(filepath.Join(folder, name)); string(got) != want {
			t.Errorf("%s holds %q, want %q", name, got, want)
		}
	}
}

func TestACloneHasTheCommitAndTodaysSettingsAndNothingLater(t *testing.T) {
	c := newCheckout(t, files{"lib/code": "broken", "opencode.json": "broken"})
	broken, fixed := c.git("rev-parse", "HEAD"), c.commit("Fix", files{"lib/code": "fixed", "opencode.json": "fixed"})
	for _, name := range []string{"lib/code", "opencode.json", "lib/.opencode/agent/a.md", "../opencode.jsonc", ".env", "AGENTS.md"} {
		c.write(files{name: "today"})
	}
	c.link(files{"lib/.opencode/linked": "../../.env"})
	t.Setenv("GIT_DIR", filepath.Join(c.Worktree, ".git")) // as in a git hook

	c.Directory = filepath.Join(c.Worktree, "lib")
	made := c.clone(Task{commit: broken})
	if made.directory != filepath.Join(c.Cache, "run", "w", "work", "app", "lib") {
		t.Fatalf("got %+v", made)
	}
	expectFiles(t, made.directory, files{
		"code": "broken", "../.env": "", "../opencode.json": "today", "../AGENTS.md": "today", ".opencode/agent/a.md": "today",
		"../../opencode.jsonc": "today", ".opencode/linked": "today", "../.git/FETCH_HEAD": "",
	})
	if _, err := repository(made.root).commitOf(t.Context(), fixed); err == nil {
		t.Error("the clone has the later commit")
	}
	if remotes, _ := repository(made.root).git(t.Context(), "remote"); remotes != "" || c.git("rev-parse", "HEAD") != fixed {
		t.Errorf("the clone has the remotes %q, or the checkout has moved", remotes)
	}
}

func TestLinkedSettingsLeaveACloneCleanAndCirclesEnd(t *testing.T) {
	c := newCheckout(t, files{"CLAUDE.md": "rules", "code": "broken", ".opencode/a/file": "a", ".opencode/b/file": "b", "skills/s/SKILL.md": "skill"})
	c.link(files{"AGENTS.md": "CLAUDE.md", ".opencode/skills": "../skills"})
	start := c.commit("Link", nil)
	c.commit("Fix", files{"code": "fixed"})
	c.link(files{".opencode/here": ".", ".opencode/up": "..", ".opencode/self": "self", ".opencode/a/b": "../b", ".opencode/b/a": "../a", ".opencode/gone": "nowhere"})

	made := c.clone(Task{commit: start})
	expectFiles(t, made.root, files{"AGENTS.md": "rules", ".opencode/skills/s/SKILL.md": "skill", ".opencode/a/b/file": "b", ".opencode/a/b/a/file": "", ".opencode/up/code": ""})
	if target, err := os.Readlink(filepath.Join(made.root, "AGENTS.md")); target != "CLAUDE.md" {
		t.Errorf("AGENTS.md is no longer a link: %v", err)
	}
	stopped, stop := context.WithCancel(t.Context())
	stop()
	if err := copyOver(stopped, filepath.Join(c.Worktree, ".opencode"), filepath.Join(c.Cache, "copy"), nil); !errors.Is(err, context.Canceled) {
		t.Errorf("a copy that was stopped gave %v", err)
	}
}

func TestACheckoutThatLacksPartOfItsPastCanBeCloned(t *testing.T) {
	for _, kind := range []string{"--filter=blob:none", "--filter=tree:0", "--depth=2"} {
		t.Run(kind, func(t *testing.T) {
			t.Setenv("GIT_NO_LAZY_FETCH", "0")
			c := newCheckout(t, files{"lib/code": "first"})
			start := c.commit("Second", files{"lib/code": "second"})
			c.commit("Third", files{"lib/code": "third"})
			c.git("config", "uploadpack.allowFilter", "true")
			c.git("clone", "-q", kind, "file://"+c.Worktree, "../partial")
			c.Worktree = filepath.Join(c.Home, "work", "partial")
			c.Directory = c.Worktree
			expectFiles(t, c.clone(Task{commit: start}).root, files{"lib/code": "second"})
		})
	}
}

func TestHiddenTestsAreThereOnlyDuringTheCheck(t *testing.T) {
	const module = "#[cfg(test)]\nmod tests {\n    fn %\n}\n"
	rust := func(code, test string) string { return code + "\n" + strings.Replace(module, "%", test, 1) }
	c := newCheckout(t, files{"a_test.go": "old", "gone_test.go": "old", "lib.rs": rust("broken", "old"), "AGENTS.md": "before"})
	start := c.git("rev-parse", "HEAD")
	c.git("rm", "-q", "gone_test.go")
	fix := c.commit("Fix", files{"a_test.go": "hidden", "tests/new/b.sh": "hidden", "lib.rs": rust("solution", "hidden"), "AGENTS.md": "the solution"})
	check := Check{
		"cat a_test.go tests/new/b.sh lib.rs > seen; test ! -e gone_test.go && test ! -e own_test.go",
		Tests{commit: fix, Files: []string{"a_test.go", "gone_test.go", "lib.rs", "tests/new/b.sh"}},
	}
	made := c.clone(Task{commit: start, Check: check})
	agents := files{"a_test.go": "edited", "own_test.go": "own", "gone_test.go": "old", "lib.rs": rust("attempt", "own")}
	handlerstest.WriteFiles(t, made.root, agents)

	if err := made.check(t.Context(), check, time.Hour); err != nil {
		t.Fatal(err)
	}
	expectFiles(t, made.root, agents)
	expectFiles(t, made.root, files{"seen": "hiddenhidden" + rust("attempt\n", "hidden"), "AGENTS.md": "before"})
	if _, err := os.Stat(filepath.Join(made.root, "tests")); err == nil {
		t.Error("the hidden tests' folder is left")
	}

	// An agent's link must not lead the tests into the user's checkout.
	if err := os.Symlink(c.Worktree, filepath.Join(made.root, "tests")); err != nil {
		t.Fatal(err)
	}
	if err := made.check(t.Context(), check, time.Hour); !errors.As(err, &failedCommand{}) || c.git("status", "--porcelain") != "" {
		t.Errorf("got %v, and in the checkout %s", err, c.git("status", "--porcelain"))
	}
	expectFiles(t, made.root, agents)
}
