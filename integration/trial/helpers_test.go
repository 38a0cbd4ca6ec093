// Package trial tests `tare trial`: in real hosts for what it measures, and with
// a stand-in for how it stops and goes on.
package trial

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/opencode-tare/tare/integration/host"
)

type object = map[string]any

type work struct {
	Cost                                        float64
	Input, CacheRead, CacheWrite, Output        int
	Estimated, Steps, Recalls, Rereads          int
	Calls, Batches, Folds, Refused, PassedTurns int
}

// An outcome is what one call of the command printed with --json.
type outcome struct {
	Model, Measure, Verdict string
	Findings, Untested      []string
	Tare, Host              string
	Total                   struct {
		Pairs  int
		Solved [2]int
		Work   [2]work
	}
	Runs             []struct{ Why string }
	RunsLeft, Voided int
	Spent            work

	code   int
	stderr string
}

// start starts the command, and returns the function that waits for it.
func start(t *testing.T, cmd *exec.Cmd) (wait func() outcome) {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Process.Kill() })
	return func() outcome {
		t.Helper()
		_ = cmd.Wait() // the exit code says how it ended
		o := outcome{code: cmd.ProcessState.ExitCode(), stderr: stderr.String()}
		if err := json.Unmarshal([]byte(stdout.String()), &o); err != nil && stdout.Len() > 0 {
			t.Fatalf("%v\n%s\n%s", err, &stdout, &stderr)
		}
		return o
	}
}

func (o outcome) expect(t *testing.T, code int, said string) {
	t.Helper()
	// A screen breaks its lines where it must.
	if text := o.stderr + strings.Join(o.Findings, "\n"); o.code != code || !strings.Contains(strings.Join(strings.Fields(text), " "), said) {
		t.Fatalf("want exit code %d and %q, got %d and:\n%s\n%+v", code, said, o.code, text, o.Runs)
	}
}

func git(t *testing.T, folder string, args ...string) string {
	t.Helper()
	cmd := exec.Command("git", append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"}, args...)...)
	cmd.Dir = folder
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("git %q: %v\n%s", args, err, output)
	}
	return string(output)
}

// commit commits only these files, so OpenCode's config stays untracked, as a user's often is.
func commit(t *testing.T, project, message string, files map[string]string) {
	t.Helper()
	host.WriteFiles(t, project, files)
	for name := range files {
		git(t, project, "add", name)
	}
	git(t, project, "commit", "-qm", message)
}

func writeTasks(t *testing.T, project string, tasks ...object) {
	t.Helper()
	text, err := json.Marshal(object{"tasks": tasks})
	if err != nil {
		t.Fatal(err)
	}
	host.WriteFiles(t, project, map[string]string{"tare-trial.jsonc": string(text)})
}

// logIn stores a key where the host keeps its logins, in place of the one in its config.
func logIn(t *testing.T, h *host.Host, key string) {
	t.Helper()
	h.Configure(func(o *host.Options) {
		// A map of another type replaces the options, where an object would be merged into them.
		o.Config = object{"provider": object{"mock": object{"options": map[string]string{"baseURL": h.Model.URL}}}}
	})
	if h.Version.Major == 1 {
		host.WriteFiles(t, h.Home, map[string]string{".local/share/opencode/auth.json": `{"mock": {"type": "api", "key": "` + key + `"}}`})
		return
	}
	login := `[{"id": "cred_1", "integrationID": "mock", "label": "mine", "active": true, "value": {"type": "key", "key": "` + key + `"}}]`
	host.WriteFiles(t, h.Home, map[string]string{"login.json": login})
	h.Exec("auth", "import", "--standalone", filepath.Join(h.Home, "login.json"))
}
