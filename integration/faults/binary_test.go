//go:build unix

package faults

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/opencode-tare/tare/integration/host"
	"github.com/opencode-tare/tare/integration/internal/published"
	"github.com/opencode-tare/tare/integration/model"
	"github.com/opencode-tare/tare/integration/testprogram"
)

// writeScript writes a shell script that stands in for the binary.
func writeScript(t *testing.T, path, body string) {
	testprogram.Write(t, path, "#!/bin/sh\n"+body+"\n")
}

// A leash runs the real binary, notes each process, and can keep it from starting.
type leash struct{ path, pids, barrier string }

func newLeash(t *testing.T) leash {
	folder := t.TempDir()
	l := leash{path: filepath.Join(folder, "tare"), pids: filepath.Join(folder, "pids"), barrier: filepath.Join(folder, "barrier")}
	writeScript(t, l.path, fmt.Sprintf(`[ -e '%s' ] && exit 1; echo $$ >>'%s'; exec '%s' "$@"`, l.barrier, l.pids, host.Binary(t)))
	return l
}

// running returns the binaries that are alive. A zombie, which a container may
// never reap, is not.
func (l leash) running() (pids []int) {
	noted, _ := os.ReadFile(l.pids)
	for field := range strings.FieldsSeq(string(noted)) {
		pid, _ := strconv.Atoi(field)
		stat, _ := os.ReadFile("/proc/" + field + "/stat")
		if syscall.Kill(pid, 0) == nil && !strings.Contains(string(stat), ") Z ") {
			pids = append(pids, pid)
		}
	}
	return pids
}

func checkPrefixes(t *testing.T, requests []*model.Request) {
	t.Helper()
	for i, request := range requests[1:] {
		if before := requests[i]; !request.Extends(before) {
			t.Errorf("request %d does not start with the one before:\n%s%s%s", i+2, cmp.Diff(before.Tools, request.Tools),
				cmp.Diff(before.System, request.System), cmp.Diff(before.Messages, request.Messages[:len(before.Messages)]))
		}
	}
}

// ownBinary makes Tare, which loads next, start the file "tare" in each project.
const ownBinary = `const choose = (directory) => void (process.env.TARE_BINARY = directory + "/tare");
export default {
  id: "own-binary",
  server: async ({ directory }) => choose(directory) ?? {},
  setup: (ctx) => choose(ctx.location.directory),
};`

func TestABinaryThatNeverWorksCostsNoTurn(t *testing.T) {
	faults := []struct{ name, script, told string }{
		{"missing", "", "could not be started"},
		{"exits", "echo out of luck >&2; exit 3", "exited with code 3: out of luck"},
		{"hangs", "exec sleep 600", "stopped answering"},
		{"garbage", "echo '<html>'; exec sleep 600", "not a JSON-RPC message"},
	}
	host.Each(t, func(t *testing.T, version host.Version) {
		h := host.New(t, host.Options{Version: version, Plugins: []string{ownBinary}})
		parent := h.Project
		for _, fault := range slices.Backward(faults) {
			h.Project = parent + "-" + fault.name
			h.Configure(func(*host.Options) {})
			host.WriteFiles(t, h.Project, map[string]string{"a.txt": "alpha"})
			if fault.script != "" {
				writeScript(t, filepath.Join(h.Project, "tare"), fault.script)
			}
		}
		server := h.Serve()
		for _, fault := range faults {
			project := parent + "-" + fault.name
			read := model.Do(h.Read(filepath.Join(project, "a.txt")))
			turn := server.In(project).Run("", "look", read, read)
			if got := turn.Last().NewestResults()[0].Text; !strings.Contains(got, "alpha") || !turn.Last().Extends(turn.First()) {
				t.Errorf("%s: the turn did not go on as stock; its last result is %q", fault.name, got)
			}
		}
		if printed := strings.TrimSpace(server.Output()); strings.Contains(printed, "\n") {
			t.Errorf("the host printed more than its address:\n%s", printed)
		}
		// OpenCode 2 has no log for plugins; the sidebar's tests see its toast.
		for _, fault := range faults {
			if version.Major == 1 && h.TimesLogged(fault.told) != 1 {
				t.Errorf("the log does not say %q once:\n%s", fault.told, h.Log())
			}
		}
		server.Stop()
	})
}

func TestRequestsStayAsSentWhileTheBinaryIsDown(t *testing.T) {
	host.Each(t, func(t *testing.T, version host.Version) {
		l := newLeash(t)
		h := host.New(t, host.Options{
			Version: version, Env: map[string]string{"TARE_BINARY": l.path},
			Files: map[string]string{"a.txt": longText("a"), "b.txt": longText("b")},
		})
		server := h.Serve()
		recall := model.Do(model.Tool("recall", model.Args{"id": "none"}))
		turn := server.Run("", "look", model.Do(h.Read("a.txt")), model.Func(func(*model.Request) model.Step {
			_ = os.WriteFile(l.barrier, nil, 0o600)
			_ = syscall.Kill(l.running()[0], syscall.SIGKILL)
			return model.Do(h.Read("b.txt"))
		}), recall)
		if got := turn.Last().NewestResults()[0].Text; !strings.Contains(got, "recall gave no result") {
			t.Errorf("while the binary is down, recall answers %q", got)
		}

		_ = os.Remove(l.barrier)
		// A turn for each look would make the session long enough for a batch.
		host.WaitFor(t, "the binary is back", func() bool { return slices.Contains(l.running(), published.Status(h).PID) })
		again := server.Run(turn.Session, "and now?", recall)
		if got := again.Last().NewestResults()[0].Text; strings.Contains(got, "gave no result") {
			t.Errorf("once the binary is back, recall answers %q", got)
		}
		checkPrefixes(t, h.Model.Requests(model.Main))

		server.Kill()
		host.WaitFor(t, "the binary follows its host", func() bool { return len(l.running()) == 0 })
	})
}

func TestEightSessionsInThreeProjectsSurviveKillsAndStalls(t *testing.T) {
	const sessions, steps = 8, 6
	host.Each(t, func(t *testing.T, version host.Version) {
		l := newLeash(t)
		h := host.New(t, host.Options{Version: version, Env: map[string]string{"TARE_BINARY": l.path}})
		projects := []string{h.Project, h.Project + " twö", h.Project + "-three"}
		for _, h.Project = range slices.Backward(projects) {
			h.Configure(func(*host.Options) {})
		}
		server := h.Serve()

		var mu sync.Mutex
		random := rand.New(rand.NewPCG(1, uint64(version.Major)))
		strike := func() {
			mu.Lock()
			defer mu.Unlock()
			signals := []syscall.Signal{syscall.SIGKILL, syscall.SIGKILL, syscall.SIGSTOP}
			if pids := l.running(); len(pids) > 0 && random.IntN(8) == 0 {
				_ = syscall.Kill(pids[random.IntN(len(pids))], signals[random.IntN(len(signals))])
			}
		}
		var turns []*host.Pending
		for i := range sessions {
			project, mark := projects[i%len(projects)], fmt.Sprint("session", i)
			session := server.In(project).NewSession()
			for step := range steps {
				file := fmt.Sprintf("%s-%d.txt", mark, step)
				host.WriteFiles(t, project, map[string]string{file: longText(file)})
				h.Model.Route(model.InSession(session), model.Func(func(*model.Request) model.Step {
					if step > 0 {
						strike()
					}
					return model.Do(h.Read(filepath.Join(project, file)))
				}))
			}
			turns = append(turns, server.In(project).Start(host.Prompt{Session: session, Text: mark}))
		}
		for _, turn := range turns {
			turn.Wait()
		}

		for i, turn := range turns {
			requests := slices.DeleteFunc(h.Model.Requests(model.Main), func(r *model.Request) bool { return r.Session != turn.Session })
			if len(requests) != steps+1 {
				t.Fatalf("session %d made %d requests, want %d", i, len(requests), steps+1)
			}
			for step, result := range requests[steps].Results() {
				if want := fmt.Sprintf("session%d-%d.txt has a line", i, step); !strings.Contains(result.Text, want) {
					t.Errorf("session %d lacks %q: %.200s", i, want, result.Text)
				}
			}
			checkPrefixes(t, requests)
		}
		for _, pid := range l.running() {
			_ = syscall.Kill(pid, syscall.SIGCONT) // a stall that no request has met yet
		}
		server.Stop()
		host.WaitFor(t, "no binary is left", func() bool { return len(l.running()) == 0 })
	})
}
