package prune

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strings"

	"github.com/opencode-tare/tare/handlers"
)

const (
	// minRun is how many equal lines in a row become one line and a count.
	minRun = 5
	// minFoldBytes is the least that naming a folder once must save.
	minFoldBytes = 200
	// folderMark stands for the folder in a folded listing.
	folderMark = "…"
	// printers are the commands that print a file, near or far.
	printers = `z?cat|bat|tac|head|tail|sed|awk|nl|less|more|type|gc|get-content|diff|jq|yq|[ez]?grep|rg|curl|wget|unzip|tar`
)

var (
	// escapes are a terminal's control sequences and its title and link commands.
	escapes = regexp.MustCompile(`\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()][0-9A-B])`)
	// printsFiles matches a command line that may show a file's content. The word
	// counts wherever it stands, since ssh, docker and the like can come before it.
	printsFiles = regexp.MustCompile(`(?i)(?:^|[\s;&|({"'/])(?:` + printers + `|git\b[^\n;&|]*\s(?:show|blame|log|cat-file|stash|format-patch))(?:[\s"']|$)`)
	// filters matches those commands after a pipe, where they show only their input.
	filters = regexp.MustCompile(`(?i)([^|])\|\s*(?:` + printers + `)\b`)
	// namesFile matches the arguments of a tool that may return a file's content.
	namesFile = regexp.MustCompile(`(?i)(?:path|file|uri|filename)s?\\?"?\s*:|read_?\w*file`)
)

// showsFile reports whether a result may be a file's content.
func showsFile(call handlers.Call, args arguments) bool {
	switch kinds[call.Tool] {
	case reading, recalling:
		return true
	case running:
		return printsFiles.MatchString(filters.ReplaceAllString(args.Command, "$1"))
	case other:
		return strings.Contains(strings.ToLower(args.tool), "file") || namesFile.Match(call.Input)
	default:
		return false
	}
}

// denoise returns a result without what only a terminal or a human eye needs.
// Whatever may be a file's content stays as it is, since edits must quote it.
func denoise(r *result, o *options) string {
	switch {
	case r.kind == reading && o.LineNumbers == "tenth" && !r.Failed:
		return withFewerLineNumbers(r.Output)
	case r.showsFile:
		return r.Output
	case r.kind == searching:
		return withFolderOnce(r.Output)
	case r.kind == running:
		return withFolderOnce(withoutTerminalNoise(r.Output))
	case r.kind == other:
		return withoutIndentation(withoutTerminalNoise(r.Output))
	default:
		return r.Output
	}
}

func withoutColour(text string) string {
	if !strings.Contains(text, "\x1b") {
		return text
	}
	return escapes.ReplaceAllString(text, "")
}

func withoutTerminalNoise(output string) string {
	var kept strings.Builder
	last, run := "", 0
	flush := func() {
		if run >= minRun {
			if note := text("run", run-1) + "\n"; len(note) < len(last)*(run-1) {
				kept.WriteString(last + note)
				return
			}
		}
		kept.WriteString(strings.Repeat(last, run))
	}
	for line := range strings.Lines(withoutColour(output)) {
		if line = lastDrawn(line); line != last {
			flush()
			last, run = line, 0
		}
		run++
	}
	flush()
	return kept.String()
}

// lastDrawn returns what a line shows after its last carriage return.
func lastDrawn(line string) string {
	body := strings.TrimRight(line, "\r\n")
	return line[strings.LastIndexByte(body, '\r')+1:]
}

// withoutIndentation keeps the order of keys, and every digit of a number.
func withoutIndentation(output string) string {
	var compact bytes.Buffer
	trimmed := strings.TrimSpace(output)
	if !strings.Contains(trimmed, "\n") || !strings.ContainsAny(trimmed[:1], "{[") || json.Compact(&compact, []byte(trimmed)) != nil {
		return output
	}
	return compact.String()
}

// withFolderOnce names once the folder that most of a listing's lines start with.
func withFolderOnce(output string) string {
	saved, folder := map[string]int{}, ""
	for line := range strings.Lines(output) {
		if strings.HasPrefix(line, folderMark) {
			return output // the mark would be ambiguous
		}
		if line[0] <= ' ' {
			continue // the text of a match
		}
		for at := 1; at < min(len(line), 300) && line[at] >= ' ' && (line[at] != ':' || at == 1); at++ {
			if line[at] == '/' || line[at] == '\\' {
				prefix := line[:at+1]
				if _, seen := saved[prefix]; !seen {
					saved[prefix] = -len(prefix) // it is still written once
				}
				// The mark and the slash that stays cost about as much as eight letters.
				if saved[prefix] += len(prefix) - 8; saved[prefix] > saved[folder] {
					folder = prefix
				}
			}
		}
	}
	if saved[folder] < minFoldBytes {
		return output
	}
	var folded strings.Builder
	folded.WriteString(text("folder", map[string]string{"Mark": folderMark, "Folder": folder[:len(folder)-1]}) + "\n")
	for line := range strings.Lines(output) {
		if strings.HasPrefix(line, folder) {
			line = folderMark + line[len(folder)-1:]
		}
		folded.WriteString(line)
	}
	return folded.String()
}

// withFewerLineNumbers keeps the first number and every tenth, and any whose
// line would otherwise look numbered itself.
func withFewerLineNumbers(output string) string {
	body, rules := splitRules(output)
	var kept strings.Builder
	started := false
	for line := range strings.Lines(body) {
		if number, rest, numbered := lineNumber(line); numbered {
			if _, _, ambiguous := lineNumber(rest); started && number%10 != 0 && !ambiguous {
				line = rest
			}
			started = true
		}
		kept.WriteString(line)
	}
	return kept.String() + rules
}
