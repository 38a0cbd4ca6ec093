package ledger

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/report"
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

const (
	largestResults = 8
	subjectLength  = 80
)

// Context says where the tokens of a request went. System, Tools, Results and
// Rest are counted by Tare. With Other they add up to Reported, if that is known.
type Context struct {
	System int `json:"system"`
	Tools  int `json:"tools"`
	// Results is by tool, as sent.
	Results map[string]int `json:"results"`
	// Rest is the user's and the assistant's text, reasoning and tool inputs.
	Rest int `json:"rest"`
	// Other is what Tare cannot see: OpenCode 1's MCP tools that are not slim, the
	// user's attachments, and the provider's own framing and way of counting.
	Other int `json:"other"`
	// Reported is the provider's count, or zero before its first answer.
	Reported int `json:"reported"`

	Largest []Result `json:"largest"`
	// Hidden is what the request left out, folded steps included, and Waiting
	// what a batch will.
	Hidden      Amount `json:"hidden"`
	Waiting     Amount `json:"waiting"`
	FoldedSteps int    `json:"foldedSteps"`
}

// A Result is one tool result in a request.
type Result struct {
	Tool string `json:"tool"`
	// Subject is the file, command or pattern, shortened, without control codes.
	Subject string `json:"subject"`
	Tokens  int    `json:"tokens"`
}

// An Amount is a number of results and their size.
type Amount struct {
	Results int `json:"results"`
	Tokens  int `json:"tokens"`
}

// describeContext takes the provider's count of the latest request, or zero.
func (b *Book) describeContext(reported int) *Context {
	context := b.history.context()
	context.System, context.Tools = b.promptSize, b.toolsSize
	context.fit(reported)
	return &context
}

// context says where the history's tokens go.
func (h history) context() Context {
	context := Context{Results: map[string]int{}, Largest: []Result{}}
	for i := range h {
		m := &h[i]
		if m.folded {
			stock, _ := m.size()
			context.Hidden = Amount{context.Hidden.Results + len(m.results), context.Hidden.Tokens + stock}
			context.FoldedSteps++
			continue
		}
		context.Rest += m.ownTokens
		for _, r := range m.results {
			r.Tokens = max(r.Tokens-r.savedTokens, 0)
			context.Results[r.Tool] += r.Tokens
			if r.hidden {
				context.Hidden = Amount{context.Hidden.Results + 1, context.Hidden.Tokens + r.savedTokens}
			} else {
				context.rank(r.Result)
			}
		}
	}
	return context
}

// rank keeps a result if it is among the largest.
func (c *Context) rank(r Result) {
	largerFirst := func(a, b Result) int { return cmp.Compare(b.Tokens, a.Tokens) }
	if at, _ := slices.BinarySearchFunc(c.Largest, r, largerFirst); at < largestResults {
		c.Largest = slices.Insert(c.Largest, at, r)
		c.Largest = c.Largest[:min(len(c.Largest), largestResults)]
	}
}

func (c *Context) counted() int {
	return c.System + c.Tools + c.Rest + sum(c.Results)
}

// fit makes the parts add up to the provider's count. Where they come to more,
// because its tokens are larger than ours, each shrinks in proportion.
func (c *Context) fit(reported int) {
	if reported == 0 {
		return
	}
	if counted := c.counted(); counted > reported {
		shrunk := func(size int) int { return int(int64(size) * int64(reported) / int64(counted)) }
		c.System, c.Tools, c.Rest = shrunk(c.System), shrunk(c.Tools), shrunk(c.Rest)
		for tool, size := range c.Results {
			c.Results[tool] = shrunk(size)
		}
		for i := range c.Largest {
			c.Largest[i].Tokens = shrunk(c.Largest[i].Tokens)
		}
	}
	c.Reported, c.Other = reported, reported-c.counted()
}

// subjectOf returns what a call was about, for the user's eyes.
func subjectOf(input json.RawMessage) string {
	var args struct{ FilePath, Command, Pattern, URL, Query, Path, Description, Tool, Name, ID string }
	_ = json.Unmarshal(input, &args) // a field of another type stays empty
	if path := []rune(args.FilePath); len(path) > subjectLength {
		return report.Plain("…" + string(path[len(path)-subjectLength:])) // a path is told by its end
	}
	subject := cmp.Or(args.FilePath, args.Command, args.Pattern, args.URL, args.Query, args.Path, args.Description, args.Tool, args.Name, args.ID)
	return report.Clip(subject, subjectLength)
}
