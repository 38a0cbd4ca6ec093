package normal

import (
	"cmp"
	"encoding/json"
	"path"
	"regexp"
	"strings"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/prune/internal/texts"
)

// Arguments are those of either major's tools that say what a call is about.
type Arguments struct {
	FilePath, Path, Command, Workdir, Pattern, URL, Query, PatchText string
	// Tool is the name that the user knows the tool by.
	Tool string `json:"-"`
	// Given is all of them, as JSON.
	Given string `json:"-"`
}

// ArgumentsOf sees through the proxy, so that marking a server slim changes
// nothing about what is protected.
func ArgumentsOf(call handlers.Call, proxyTool string) Arguments {
	args, input := Arguments{Tool: call.Tool}, call.Input
	var proxied struct {
		Server, Tool string
		Params       Loose
	}
	if call.Tool == proxyTool && json.Unmarshal(input, &proxied) == nil && proxied.Tool != "" {
		args.Tool, input = handlers.MCPToolName(proxied.Server, proxied.Tool), []byte(proxied.Params)
	}
	_ = json.Unmarshal(input, &args) // a field of another type stays empty
	args.Given = string(input)
	return args
}

// Subject says in a few words what a call was about.
func (a Arguments) Subject() string {
	const length = 40
	if text := cmp.Or(a.Command, a.Pattern, a.URL, a.Query); text != "" {
		return texts.FirstLine(text, length)
	}
	if name := cmp.Or(a.FilePath, a.Path); name != "" {
		return texts.FirstLine(path.Base(Slashed(name)), length)
	}
	return ""
}

var (
	// PatchHeader matches the line of a patch that names a file.
	PatchHeader = regexp.MustCompile(`(?m)^\*\*\* (Add File|Update File|Delete File|Move to): (.+?)\s*$`)
	patchVerbs  = map[string]Verb{"Add File": Created, "Update File": Edited, "Delete File": Deleted, "Move to": Created}
	// namesFile matches the arguments of a tool that may return a file's content.
	namesFile = regexp.MustCompile(`(?i)(?:path|file|uri|filename)s?\\?"?\s*:|read_?\w*file`)
	// namesCommand matches those of one that runs a command, as a terminal's or a container's does.
	namesCommand = regexp.MustCompile(`(?i)(?:command|cmd)\\?"?\s*:`)
)

// Files returns the files that a call names, each in one spelling.
func (a Arguments) Files(directory string) []string {
	var files []string
	if name := cmp.Or(a.FilePath, a.Path); name != "" {
		files = append(files, resolve(directory, name))
	}
	for _, change := range a.patched(directory) {
		files = append(files, change.File)
	}
	return files
}

func (a Arguments) patched(directory string) []Change {
	var changes []Change
	for line := range strings.Lines(a.PatchText) {
		if !strings.HasPrefix(line, "*** ") {
			continue
		}
		if match := PatchHeader.FindStringSubmatch(line); match != nil {
			if match[1] == "Move to" && len(changes) > 0 {
				changes[len(changes)-1].Verb = Deleted
			}
			changes = append(changes, Change{resolve(directory, match[2]), patchVerbs[match[1]]})
		}
	}
	return changes
}

// changes returns what a successful edit, write or patch did.
func (a Arguments) changes(r *Result, directory string) []Change {
	name := cmp.Or(a.FilePath, a.Path)
	switch {
	case name == "":
		return a.patched(directory)
	case r.Created || strings.HasPrefix(r.Output, "Created file"):
		return []Change{{resolve(directory, name), Created}}
	case r.Kind == Writing:
		return []Change{{resolve(directory, name), Wrote}}
	default:
		return []Change{{resolve(directory, name), Edited}}
	}
}

// A Replacement is the two texts of an edit.
type Replacement struct{ OldString, NewString string }

// Replacement is the zero value for any call but an edit of one passage.
func (r *Result) Replacement() (replaced Replacement) {
	_ = json.Unmarshal(r.Input, &replaced) // a field of another type stays empty
	return replaced
}

// Slashed spells a path with forward slashes, on any system.
func Slashed(name string) string { return strings.ReplaceAll(name, `\`, "/") }

func resolve(directory, name string) string {
	name = Slashed(name)
	if onDrive := strings.Index(name, ":/") == 1; !onDrive && !path.IsAbs(name) && !strings.HasPrefix(name, "~/") {
		name = Slashed(directory) + "/" + name
	}
	return path.Clean(name)
}

func signatureOf(call handlers.Call, kind Kind) string {
	var args map[string]any
	if json.Unmarshal(call.Input, &args) != nil {
		return Digest(call.Tool, string(call.Input))
	}
	if kind == Running {
		delete(args, "description")
		delete(args, "timeout")
	}
	sorted, _ := json.Marshal(args) // it was JSON
	return Digest(call.Tool, string(sorted))
}

// A Loose value is a string that a model may also have written as bare JSON.
type Loose string

// UnmarshalJSON implements json.Unmarshaler.
func (l *Loose) UnmarshalJSON(raw []byte) error {
	if json.Unmarshal(raw, (*string)(l)) != nil {
		*l = Loose(raw)
	}
	return nil
}

// Plain returns an id without its decoration.
func (l Loose) Plain() string { return texts.FirstLine(strings.Trim(string(l), "#[] \n"), 40) }

// A Recall is the arguments of the recall tool.
type Recall struct{ ID, Lines, Pattern Loose }

// RecallOf reads them.
func RecallOf(input json.RawMessage) (args Recall) {
	_ = json.Unmarshal(input, &args) // anything but an object asks for nothing
	return args
}

// Whole reports whether the call asks for all of what its id names.
func (a Recall) Whole() bool { return a.Lines == "" && a.Pattern == "" }

// ParseIDs reads the prune tool's arguments.
func ParseIDs(input json.RawMessage) (ids []string, ok bool) {
	var args struct{ IDs []Loose }
	if len(input) > 0 && json.Unmarshal(input, &args) != nil {
		return nil, false
	}
	seen := map[string]bool{}
	for _, given := range args.IDs {
		if id := given.Plain(); !seen[id] {
			ids, seen[id] = append(ids, id), true
		}
	}
	return ids, true
}
