package system

import (
	_ "embed"
	"regexp"
	"strings"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/opencode/stock"
)

// codeModeText has three paragraphs: the introduction, the remark on the host's
// own namespace, and a line for each of its tools.
//
//go:embed codemode.txt
var codeModeText string

const (
	catalogHeading = "# Code Mode\n"
	catalogUpdate  = "The Code Mode tool catalog has changed."
	ownTool        = "  - tools.opencode."
	moveSignature  = ownTool + "session_move("
)

var (
	// catalogStart ends where the list of namespaces begins.
	catalogStart = regexp.MustCompile(`(?ms)^# Code Mode\n.*?^## [^\n]*\n\n`)
	ownNamespace = regexp.MustCompile(`(?m)^(- opencode \([^)\n]*\)).*`)
)

// slimCodeMode cuts the signatures of OpenCode 2's own Code Mode tools down to
// their names. The model gets a signature from search(), which the host always
// provides. The tools of MCP servers and plugins stay as they are.
func slimCodeMode(prompt *handlers.Prompt) {
	hinted := false
	// The host's catalog opens its entry. One further down is someone's quotation.
	for i, entry := range prompt.Entries {
		if strings.HasPrefix(entry, catalogHeading) {
			prompt.Entries[i] = slimCatalog(entry)
			// The line that replaces this signature holds the host's hint on worktrees.
			hinted = strings.Count(prompt.Entries[i], moveSignature) < strings.Count(entry, moveSignature)
		} else if hinted && stock.IsExactly(2, stock.Worktree, entry) {
			prompt.Entries[i] = ""
		}
	}
	for i, update := range prompt.Updates {
		if _, rest, _ := strings.Cut(update, "\n\n"); strings.HasPrefix(update, catalogUpdate) && strings.HasPrefix(rest, catalogHeading) {
			prompt.Updates[i] = strings.TrimSuffix(update, rest) + slimCatalog(rest)
		}
	}
}

func slimCatalog(text string) string {
	intro := catalogStart.FindString(text)
	if intro == "" {
		return text
	}
	catalog, _, _ := strings.Cut(text[len(intro):], "\n\n")
	rest := text[len(intro)+len(catalog):]
	paragraphs := strings.Split(strings.TrimSpace(codeModeText), "\n\n")
	// A partial catalog's introduction also explains how to find the rest, and stays.
	if stock.IsExactly(2, stock.CodeMode, intro) {
		intro = paragraphs[0] + "\n"
	}
	short := shortenSignatures(catalog, strings.Split(paragraphs[2], "\n"))
	if short != catalog {
		short = ownNamespace.ReplaceAllString(short, "$1 // "+paragraphs[1])
	}
	return intro + short + rest
}

// shortenSignatures puts each of the lines in place of the signature of the tool
// that it starts with. A signature runs up to the next item of the list.
func shortenSignatures(catalog string, lines []string) string {
	var kept []string
	skipping := false
	for line := range strings.SplitSeq(catalog, "\n") {
		if strings.HasPrefix(line, "- ") || strings.HasPrefix(line, "  - ") {
			skipping = false
		}
		for _, short := range lines {
			if name, _, _ := strings.Cut(short, " "); strings.HasPrefix(line, ownTool+name+"(") {
				kept, skipping = append(kept, ownTool+short), true
			}
		}
		if !skipping {
			kept = append(kept, line)
		}
	}
	return strings.Join(kept, "\n")
}
