package prune

import (
	"cmp"
	"encoding/json"
	"math"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/opencode-tare/tare/handlers"
)

// A kind is what a tool does, as far as pruning cares.
type kind uint8

const (
	other kind = iota
	reading
	searching
	running
	editing
	writing
	fetching
	recalling
	pruning
)

var kinds = map[string]kind{
	"read": reading, "grep": searching, "glob": searching, "list": searching, "bash": running, "shell": running,
	"edit": editing, "multiedit": editing, "apply_patch": editing, "patch": editing, "write": writing,
	"webfetch": fetching, "websearch": fetching, recallTool: recalling, pruneTool: pruning,
}

// arguments are those of either major's tools that say what a call is about.
type arguments struct {
	FilePath, Path, Command, Pattern, URL, Query, PatchText string
	// tool is the name that the user knows the tool by.
	tool string
}

// proxyTool calls the tools of slim MCP servers.
const proxyTool = "mcp"

// argumentsOf sees through the proxy, so that marking a server slim changes
// nothing about what is protected.
func argumentsOf(call handlers.Call) arguments {
	args, input := arguments{tool: call.Tool}, call.Input
	var proxied struct {
		Server, Tool string
		Params       loose
	}
	if call.Tool == proxyTool && json.Unmarshal(input, &proxied) == nil && proxied.Tool != "" {
		args.tool, input = handlers.MCPToolName(proxied.Server, proxied.Tool), []byte(proxied.Params)
	}
	_ = json.Unmarshal(input, &args) // a field of another type stays empty
	return args
}

var patchedFile = regexp.MustCompile(`(?m)^\*\*\* (?:Add|Update|Delete) File: (.+?)\s*$`)

// files returns the files that a call names, each in one spelling.
func (a arguments) files(directory string) []string {
	var files []string
	if name := cmp.Or(a.FilePath, a.Path); name != "" {
		files = append(files, name)
	}
	for _, match := range patchedFile.FindAllStringSubmatch(a.PatchText, -1) {
		files = append(files, match[1])
	}
	for i, name := range files {
		name = slashed(name)
		if onDrive := strings.Index(name, ":/") == 1; !onDrive && !path.IsAbs(name) {
			name = slashed(directory) + "/" + name
		}
		files[i] = path.Clean(name)
	}
	return files
}

// subject says in a few words what a call was about.
func (a arguments) subject() string {
	const length = 40
	if text := cmp.Or(a.Command, a.Pattern, a.URL, a.Query); text != "" {
		return firstLine(text, length)
	}
	if name := cmp.Or(a.FilePath, a.Path); name != "" {
		return firstLine(path.Base(slashed(name)), length)
	}
	return ""
}

// firstLine returns at most limit characters of the first line, without control codes.
func firstLine(text string, limit int) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	line = strings.Join(strings.FieldsFunc(withoutColour(line), func(r rune) bool { return r <= ' ' || 0x7f <= r && r < 0xa0 }), " ")
	for at := range line {
		if limit--; limit < 0 {
			return line[:at] + "…"
		}
	}
	return line
}

// signature is the same for two calls that ask for the same thing.
func signature(call handlers.Call) string {
	var args map[string]any
	if json.Unmarshal(call.Input, &args) != nil {
		return digest(call.Tool, string(call.Input))
	}
	if kinds[call.Tool] == running {
		delete(args, "description")
		delete(args, "timeout")
	}
	sorted, _ := json.Marshal(args) // it was JSON
	return digest(call.Tool, string(sorted))
}

// A span is the lines of a file that a read shows. The zero value is unknown.
type span struct{ first, last int }

// spanOf goes by the numbers in the output, since hosts cut a read short of
// what was asked for. A read that reaches the end covers any later line.
func spanOf(output string) span {
	var s span
	body, _ := splitRules(output)
	closing := ""
	for line := range strings.Lines(body) {
		if number, _, numbered := lineNumber(strings.TrimPrefix(line, "<content>")); numbered {
			s.first, s.last, closing = cmp.Or(s.first, number), number, ""
		} else if len(closing) < 200 {
			closing += line
		}
	}
	if s.first > 0 && strings.Contains(closing, "(End of file") {
		s.last = math.MaxInt
	}
	return s
}

func (s span) covers(older span) bool {
	return older.first > 0 && s.first > 0 && s.first <= older.first && older.last <= s.last
}

// lineNumber splits a line of a read, "12: text".
func lineNumber(line string) (number int, text string, found bool) {
	digits, text, found := strings.Cut(line, ": ")
	if !found || digits == "" || digits[0] < '0' || digits[0] > '9' {
		return 0, line, false
	}
	number, err := strconv.Atoi(digits)
	return number, text, err == nil
}

// splitRules separates a read from the AGENTS.md rules that OpenCode 1 attaches
// to it. A line of the file cannot be mistaken for them, as it starts with a number.
func splitRules(output string) (body, rules string) {
	if at := strings.Index(output, "\n<system-reminder>"); at >= 0 {
		return output[:at], output[at:]
	}
	return output, ""
}
