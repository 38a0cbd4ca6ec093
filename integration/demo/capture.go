package main

import (
	"fmt"
	"html"
	"os"
	"regexp"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/opencode-tare/tare/integration/demo/session"
	"github.com/opencode-tare/tare/integration/host"
	"github.com/opencode-tare/tare/integration/terminal"
)

// The sidebar needs 121 columns. Below the rows that are kept are the empty prompt and
// the scratch folder's path. A cell's size is in pixels.
const (
	columns, rows, rowsBelow = 124, 23, 7
	cellWidth, cellHeight    = 8, 17
)

// captureScreen plays the session, opens it in the host's own interface, and saves what that shows.
func captureScreen(t host.T, version host.Version, path string) {
	played := session.Play(t, host.Options{Version: version, Env: map[string]string{"COLORTERM": "truecolor", "TERM": "xterm-256color"}})
	w := terminal.Open(t, played.Host, "--session", played.Session)
	w.Await("Tokens saved", "is on")
	w.Resize(columns, rows+rowsBelow)
	w.Until("the panel without the greeting", func(screen string) bool {
		return strings.Contains(screen, "Tokens saved") && !strings.Contains(screen, "is on.")
	})
	if err := os.WriteFile(path, []byte(drawn(w.Tmux("capture-pane", "-p", "-e", "-N", "-E", strconv.Itoa(rows-1)))), 0o644); err != nil {
		t.Fatalf("%v", err)
	}
}

var (
	// piece is a change of style, or text up to the next.
	piece = regexp.MustCompile(`\x1b\[([\d;]*)m|[^\x1b]+`)
	// trueColour is how OpenCode sets the colour of text (38) and of its background (48).
	trueColour = regexp.MustCompile(`([34]8);2;(\d+);(\d+);(\d+)`)
)

// drawn turns a terminal's lines, with their colour codes, into SVG.
func drawn(screen string) string {
	var backgrounds, texts strings.Builder
	colours := map[string]string{"38": "#eee", "48": "#000"}
	for row, line := range strings.Split(screen, "\n") {
		column := 0
		for _, match := range piece.FindAllStringSubmatch(line, -1) {
			if match[0][0] == ansi.ESC {
				for _, set := range trueColour.FindAllStringSubmatch(match[1], -1) {
					colours[set[1]] = "rgb(" + strings.Join(set[2:], ",") + ")"
				}
				continue
			}
			x, y, width := column*cellWidth, row*cellHeight, ansi.StringWidth(match[0])*cellWidth
			fmt.Fprintf(&backgrounds, `<rect x="%d" y="%d" width="%d" height="%d" fill="%s"/>`+"\n", x, y, width, cellHeight, colours["48"])
			if strings.TrimSpace(match[0]) != "" {
				fmt.Fprintf(&texts, `<text x="%d" y="%d" textLength="%d" fill="%s">%s</text>`+"\n", x, y+13, width, colours["38"], html.EscapeString(match[0]))
			}
			column += width / cellWidth
		}
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-family="DejaVu Sans Mono,Menlo,Consolas,monospace" font-size="13.3" xml:space="preserve" style="white-space:pre">`+
		"\n<g shape-rendering=\"crispEdges\">\n%s</g>\n%s</svg>\n", columns*cellWidth, rows*cellHeight, &backgrounds, &texts)
}
