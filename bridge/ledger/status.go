package ledger

import (
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/store"
)

// statusVersion is the format of the status file, which the sidebar reads too.
const statusVersion = 1

// shownSessions is how many sessions the status file describes.
const shownSessions = 16

// Status is what one running binary says about itself. It is stored at
// <state>/status/<key of the directory>/<pid>.json and removed at exit.
type Status struct {
	// Off says that TARE_OFF is set. No binary runs then: the loader writes the
	// file, with the host's process as PID.
	Off bool `json:"off,omitempty"`
	// Tare is the binary's version, and Loader the npm package's.
	Tare   string `json:"tare"`
	Loader string `json:"loader"`
	Host   string `json:"host"`
	// PID is the binary's process, and HostPID the one that started it.
	PID       int    `json:"pid"`
	HostPID   int    `json:"hostPID"`
	Directory string `json:"directory"`
	// Started is in Unix milliseconds.
	Started int64 `json:"started"`
	// Model is the latest top-level session's, as provider/id.
	Model string `json:"model"`
	// Slimmed names the tools that the latest main request carried with a
	// definition that Tare had changed.
	Slimmed  []string `json:"slimmed"`
	Warnings []string `json:"warnings"`
	// Features holds what each feature reports, by its name.
	Features map[string]json.RawMessage `json:"features"`
	// Sessions holds the sessions that this process has served lately, by id.
	Sessions map[string]SessionStatus `json:"sessions"`
}

// SessionStatus is one session's account and the make-up of its latest request.
type SessionStatus struct {
	Account
	Context Context `json:"context"`
	// LastMiss is the session's own, not a subagent's.
	LastMiss *Miss `json:"lastMiss,omitempty"`
}

func statusFolder(place handlers.Place) string {
	return filepath.Join(place.State, "status", store.Key(place.Directory))
}

func statusPath(place handlers.Place, pid int) string {
	return filepath.Join(statusFolder(place), strconv.Itoa(pid)+".json")
}

func (l *Ledger) writeStatus() {
	l.status.Sessions = map[string]SessionStatus{}
	for _, b := range l.inUse {
		context := b.context
		if context == nil {
			context = b.describeContext(0)
		}
		context.Waiting = b.waiting
		l.status.Sessions[b.id] = SessionStatus{Account: b.stored.Account, Context: *context, LastMiss: b.stored.LastMiss}
	}
	l.checkWrite(store.Save(statusPath(l.setup.Place, l.status.PID), statusVersion, l.status))
}

// Running returns the status of each live process that serves the place's
// directory, whatever its version.
func Running(place handlers.Place) []Status {
	var running []Status
	for _, pid := range statusPIDs(place) {
		if status, err := store.Load[Status](statusPath(place, pid), statusVersion); err == nil && alive(pid) {
			running = append(running, status)
		}
	}
	return running
}

func statusPIDs(place handlers.Place) []int {
	entries, _ := os.ReadDir(statusFolder(place)) // no folder, no processes
	var pids []int
	for _, entry := range entries {
		if pid, err := strconv.Atoi(strings.TrimSuffix(entry.Name(), ".json")); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

// sweepStatus removes the files of dead processes, or leaves them for the next start.
func sweepStatus(place handlers.Place) {
	for _, pid := range statusPIDs(place) {
		if !alive(pid) {
			_ = os.Remove(statusPath(place, pid))
		}
	}
}

// alive reports whether a process of this user has the given id.
func alive(pid int) bool {
	process, err := os.FindProcess(pid)
	if err != nil {
		return false
	}
	defer process.Release() //nolint:errcheck // only a handle is freed
	// Windows has no signals, but finds only processes that exist.
	return runtime.GOOS == "windows" || process.Signal(syscall.Signal(0)) == nil
}
