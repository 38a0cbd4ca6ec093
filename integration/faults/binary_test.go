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

func TestInOneHost(t *testing.T) {
	host.Each(t, func(t *testing.T, version host.Version) {
		h := host.New(t, host.Options{
			Version: version, Stock: true, Env: map[string]string{"TARE_OFF": "1", "TARE_BINARY": host.Binary(t), "SOME_TOKEN": secret},
		})
		server := h.Serve()
		run := func(name string, test func(*testing.T, *host.Server)) {
			t.Run(name, func(t *testing.T) { test(t, server) })
		}
		run("turned off, every request is stock", testTurnedOff) // first, since the others turn Tare on
		run("a binary that never works costs no turn", testABinaryThatNeverWorks)
		run("the debug log tells what was saved and keeps no secret", testDebugLog)
		run("requests stay as sent while the binary is down", testRequestsStayAsSent)
		run("eight sessions in three projects survive kills and stalls", testEightSessions) // last, since it stops the host
	})
}

// starting returns the plugins that turn Tare on, which loads next, and make it start the given binary.
func starting(binary string) []string {
	return []string{fmt.Sprintf(`const choose = () => void Object.assign(process.env, { TARE_OFF: "", TARE_BINARY: %q });
export default { id: "choose", server: async () => choose() ?? {}, setup: choose };`, binary)}
}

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

// running returns the binaries that are alive.
func (l leash) running() (pids []int) {
	noted, _ := os.ReadFile(l.pids)
	for field := range strings.FieldsSeq(string(noted)) {
		if pid, _ := strconv.Atoi(field); isAlive(pid) {
			pids = append(pids, pid)
		}
	}
	return pids
}

func (l leash) signalAll(signal syscall.Signal) {
	for _, pid := range l.running() {
		_ = syscall.Kill(pid, signal) // it may have ended just now
	}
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

func testABinaryThatNeverWorks(t *testing.T, server *host.Server) {
	before := server.Output()
	for _, fault := range []struct{ name, script, told string }{
		{"missing", "", "could not be started"},
		{"exits", "echo out of luck >&2; exit 3", "exited with code 3: out of luck"},
		{"hangs", "exec sleep 600", "stopped answering"},
		{"garbage", "echo '<html>'; exec sleep 600", "not a JSON-RPC message"},
	} {
		binary := filepath.Join(t.TempDir(), "tare")
		if fault.script != "" {
			writeScript(t, binary, fault.script)
		}
		h, s := server.Beside(t, host.Options{Plugins: starting(binary), Files: map[string]string{"a.txt": "alpha"}})
		read := model.Do(h.Read("a.txt"))
		turn := s.Run("", "look", read, read)
		if got := turn.Last().NewestResults()[0].Text; !strings.Contains(got, "alpha") || !turn.Last().Extends(turn.First()) {
			t.Errorf("%s: the turn did not go on as stock; its last result is %q", fault.name, got)
		}
		// The log is read at the end, when the binaries have been tried many times.
		// OpenCode 2 has no log for plugins; the sidebar's tests see its toast.
		defer func() {
			if h.Version.Major == 1 && h.TimesLogged(fault.told) != 1 {
				t.Errorf("the log does not say %q once:\n%s", fault.told, h.Log())
			}
		}()
	}
	if printed := strings.TrimPrefix(server.Output(), before); printed != "" {
		t.Errorf("the host printed:\n%s", printed)
	}
}

func testRequestsStayAsSent(t *testing.T, server *host.Server) {
	l := newLeash(t)
	h, s := server.Beside(t, host.Options{Plugins: starting(l.path), Files: map[string]string{"a.txt": longText("a"), "b.txt": longText("b")}})
	recall := model.Do(model.Tool("recall", model.Args{"id": "none"}))
	turn := s.Run("", "look", model.Do(h.Read("a.txt")), model.Func(func(*model.Request) model.Step {
		_ = os.WriteFile(l.barrier, nil, 0o600)
		l.signalAll(syscall.SIGKILL)
		return model.Do(h.Read("b.txt"))
	}), recall)
	if got := turn.Last().NewestResults()[0].Text; !strings.Contains(got, "recall gave no result") {
		t.Errorf("while the binary is down, recall answers %q", got)
	}

	_ = os.Remove(l.barrier)
	// A turn for each look would make the session long enough for a batch.
	host.WaitFor(t, "the binary is back", func() bool { return slices.Contains(l.running(), published.Status(h).PID) })
	again := s.Run(turn.Session, "and now?", recall)
	if got := again.Last().NewestResults()[0].Text; strings.Contains(got, "gave no result") {
		t.Errorf("once the binary is back, recall answers %q", got)
	}
	checkPrefixes(t, h.Model.Requests(model.Main))
}

func testEightSessions(t *testing.T, server *host.Server) {
	const sessions, steps, stepsPerStrike = 8, 4, 5
	l := newLeash(t)
	h, s := server.Beside(t, host.Options{Plugins: starting(l.path)})
	projects := []string{h.Project, h.Project + " twö", h.Project + "-three"}
	for _, h.Project = range projects[1:] {
		h.Configure(func(*host.Options) {})
	}

	var mu sync.Mutex
	chances, random := 0, rand.New(rand.NewPCG(1, uint64(h.Version.Major)))
	strike := func() {
		mu.Lock()
		defer mu.Unlock()
		signals := []syscall.Signal{syscall.SIGKILL, syscall.SIGSTOP, syscall.SIGKILL}
		if pids := l.running(); len(pids) > 0 && chances%stepsPerStrike == 0 {
			_ = syscall.Kill(pids[random.IntN(len(pids))], signals[chances/stepsPerStrike%len(signals)])
		}
		chances++
	}
	var turns []*host.Pending
	for i := range sessions {
		project, mark := projects[i%len(projects)], fmt.Sprint("session", i)
		session := s.In(project).NewSession()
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
		turns = append(turns, s.In(project).Start(host.Prompt{Session: session, Text: mark}))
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
	l.signalAll(syscall.SIGCONT) // for a stall that no request has met yet
	s.Stop()
	host.WaitFor(t, "no binary is left", func() bool { return len(l.running()) == 0 })
}
