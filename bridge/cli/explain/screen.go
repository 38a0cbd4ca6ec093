package explain

import (
	"strings"

	"github.com/opencode-tare/tare/bridge/ledger"
	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/report"
)

// The plugin's TUI half decides nothing. It puts a Question to the binary, and draws
// the Screen that it gets. js-loader/src/tui/types.d.ts has the twins of these types.

// A Question asks for one part of what a window shows.
type Question struct {
	// Part is "dialog", "panel" or "notices".
	Part string `json:"part"`
	// Words are those after /tare.
	Words string `json:"words"`
	// Confirmed comes only from a Choice, so that a price is seen before it is paid.
	Confirmed bool   `json:"confirmed"`
	Session   string `json:"session"`
	Width     int    `json:"width"`
	// Status is that of the binary which serves the window.
	Status ledger.Status `json:"status"`
}

// A Screen is the answer to a Question.
type Screen struct {
	// Lines hold pairs of a tone and a text.
	Lines   [][][2]string `json:"lines"`
	Choices []Choice      `json:"choices,omitempty"`
	// GoodFor, if set, is the milliseconds after which the same question gets another answer.
	GoodFor int64 `json:"goodFor,omitempty"`
	// List, if set, is the title under which the host lists the choices for searching.
	List string `json:"list,omitempty"`
	// Greeting is shown once at each start, and Release once for each release.
	Greeting *Notice `json:"greeting,omitempty"`
	Release  *Notice `json:"release,omitempty"`
}

// A Choice leads to another Question.
type Choice struct {
	// Key chooses it on a page, and Note stands beside it in a list.
	Key       string `json:"key,omitempty"`
	Label     string `json:"label"`
	Note      string `json:"note,omitempty"`
	Words     string `json:"words"`
	Confirmed bool   `json:"confirmed,omitempty"`
}

// A Notice is a toast or an alert.
type Notice struct {
	Title   string `json:"title"`
	Message string `json:"message"`
	Variant string `json:"variant,omitempty"`
}

// A Window answers the question of one of the host's windows.
type Window struct {
	Question
	Place handlers.Place
}

// Answer returns the part that was asked for.
func (w Window) Answer() Screen {
	switch w.Part {
	case "panel":
		return w.panel()
	case "notices":
		return w.notices()
	default:
		return w.dialog()
	}
}

// sessionStatus reads a resumed session, which the status lacks until its next request, from its own file.
func (w Window) sessionStatus() ledger.SessionStatus {
	if live, found := w.Status.Sessions[w.Session]; found {
		return live
	}
	stored, _ := ledger.LoadSession(w.Place, w.Session) // there is none before the first request
	return ledger.SessionStatus{Account: stored.Account, LastMiss: stored.LastMiss}
}

// maxLines and maxBytes keep the host's screen quick, which lays out all text at once.
const maxLines, maxBytes = 1500, 200_000

// escape starts each code that report.Style writes, and "m" ends it. No other code
// is on a page, since a session's text has lost its own.
const escape = "\x1b["

// tones names the host's colour for each of those codes.
var tones = map[string]string{"0": "text", "1": "heading", "2": "muted", "32": "success", "33": "warning", "31": "error"}

// linesOf translates a page for the TUI, so that it can show whatever a command prints.
func linesOf(p *report.Page) [][][2]string {
	lines, size := [][][2]string{}, 0
	for line := range strings.Lines(p.String()) {
		if size += len(line); len(lines) == maxLines || size > maxBytes {
			return append(lines, [][2]string{{"warning", "The rest is too long for this window. `tare explain` in a terminal prints all of it."}})
		}
		spans := [][2]string{}
		for run := range strings.SplitSeq("0m"+strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\t", "    "), escape) { // a line starts plain
			if code, text, _ := strings.Cut(run, "m"); text != "" {
				spans = append(spans, [2]string{tones[code], text})
			}
		}
		lines = append(lines, spans)
	}
	return lines
}
