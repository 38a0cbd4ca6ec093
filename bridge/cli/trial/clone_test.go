package trial

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/store"
)

func write(t *testing.T, folder, name, text string) {
	t.Helper()
	if err := store.WriteFile(filepath.Join(folder, name), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestACloneHasTheCommitAndTodaysSettingsAndNothingLater(t *testing.T) {
	home := t.TempDir()
	repository := filepath.Join(home, "work", "app")
	run := func(args ...string) string {
		t.Helper()
		output, err := git(t.Context(), repository, append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"}, args...)...)
		if err != nil {
			t.Fatal(err)
		}
		return output
	}
	var commits []string
	for _, text := range []string{"broken", "fixed"} {
		write(t, repository, "lib/code", text)
		write(t, repository, "opencode.json", text)
		run("init", "-q")
		run("add", ".")
		run("commit", "-qm", text)
		commits = append(commits, run("rev-parse", "HEAD"))
	}
	for _, name := range []string{"lib/code", "opencode.json", "lib/.opencode/agent/a.md", "../opencode.jsonc", ".env"} {
		write(t, repository, name, "today")
	}
	want := map[string]string{
		"code": "broken", "../.env": "", "../opencode.json": "today", ".opencode/agent/a.md": "today", "../../opencode.jsonc": "today",
	}
	if os.Symlink("../../.env", filepath.Join(repository, "lib", ".opencode", "linked")) == nil { // Windows may not allow it
		want[".opencode/linked"] = "today"
	}
	t.Setenv("GIT_DIR", filepath.Join(repository, ".git")) // as in a git hook

	place := handlers.Place{Worktree: repository, Directory: filepath.Join(repository, "lib")}
	folder, err := clone(t.Context(), place, commits[0], filepath.Join(home, ".cache", "scratch"))
	if err != nil || folder != filepath.Join(home, ".cache", "scratch", "work", "app", "lib") {
		t.Fatalf("got %s, %v", folder, err)
	}
	for name, want := range want {
		if got, _ := os.ReadFile(filepath.Join(folder, name)); string(got) != want {
			t.Errorf("%s holds %q, want %q", name, got, want)
		}
	}
	if _, err := commitOf(folder, commits[1]); err == nil {
		t.Error("the clone has the later commit")
	}
	if remotes, _ := git(t.Context(), folder, "remote"); remotes != "" || run("rev-parse", "HEAD") != commits[1] {
		t.Errorf("the clone has the remotes %q, or the checkout has moved", remotes)
	}
}
