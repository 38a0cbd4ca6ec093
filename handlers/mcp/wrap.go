package mcp

import (
	"strings"

	"github.com/opencode-tare/tare/handlers/mcp/internal/catalog"
)

const (
	// hostLimit is a little under the size at which the hosts cut a result.
	hostLimit = 50_000
	// lineLimit is the longest line that their read tool shows whole.
	lineLimit = 2_000
	wrapNote  = "[Lines over 2,000 bytes were broken to fit.]\n"
)

// withinHostLimits breaks the long lines of a result that the host will cut. It
// cuts between lines, so one huge line would leave the model nothing.
func withinHostLimits(text string) string {
	if len(text) <= hostLimit {
		return text
	}
	var wrapped strings.Builder
	for line := range strings.Lines(text) {
		for len(strings.TrimSuffix(line, "\n")) > lineLimit {
			cut := catalog.Boundary(line, lineLimit)
			// After a separator, a name or a number is less likely to be split.
			if at := strings.LastIndexAny(line[:cut], ", "); at > lineLimit/2 {
				cut = at + 1
			}
			wrapped.WriteString(line[:cut] + "\n")
			line = line[cut:]
		}
		wrapped.WriteString(line)
	}
	if wrapped.Len() == len(text) {
		return text
	}
	return wrapNote + wrapped.String()
}
