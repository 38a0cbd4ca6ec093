package normal

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/tokens"
)

// A Kind is what a call does, as far as pruning cares.
type Kind uint8

// The kinds.
const (
	Other Kind = iota
	Reading
	Searching
	Running
	Editing
	Writing
	Fetching
	Listing // a todo list
	Recalling
	Pruning
)

// Kinds holds the kind of each tool of the two hosts.
var Kinds = map[string]Kind{
	"read": Reading, "grep": Searching, "glob": Searching, "list": Searching, "bash": Running, "shell": Running,
	"edit": Editing, "multiedit": Editing, "apply_patch": Editing, "patch": Editing, "write": Writing,
	"webfetch": Fetching, "websearch": Fetching, "todowrite": Listing, "todoread": Listing,
}

// A Protection says how far a result must stay as it is.
type Protection uint8

// The degrees of protection.
const (
	Unprotected Protection = iota
	// UntilReplaced is never edited, but its step may fold once a later result
	// says the same or supersedes it, as the next todo list does.
	UntilReplaced
	Always
)

// A Result is a call, what it returned, and what that means.
type Result struct {
	handlers.Call
	Message *Message
	// Place is its index in the message's calls, and Index in History.Results.
	Place, Index int
	// Key names it in the journal, and ID to the model. LongID is the ID's long form.
	Key, ID, LongID string
	Former          FormerName
	// Content is the same for two results that tell the model the same, and
	// Signature for two calls that ask for the same.
	Content, Signature string
	// Tokens is its size as the host has it.
	Tokens int

	Kind Kind
	// Name is the tool as the user knows it, and Subject what it was asked about.
	Name, Subject string
	Outcome       Outcome
	Protection    Protection
	// Files are all that the call names, Reads what it shows of them, and Changes
	// what it did to them.
	Files   []string
	Reads   []Read
	Changes []Change
	// Numbered is the lines that the result shows under their numbers in the file.
	Numbered Span
	// Literal says that it may be a file's content, which edits have to quote.
	Literal bool
	// printed then holds every word of the call that may name that file.
	printed []string
	// Additions are what the host or a plugin attached to the result, such as a
	// folder's rules. They stay when the rest goes.
	Additions []string
	// Command is set for a call that ran one.
	Command Command
	// IDs are those that a call of recall or prune names, and Whole says that a
	// recall asks for all of its result.
	IDs   []string
	Whole bool
}

// A Change is what a call did to a file.
type Change struct {
	File string
	Verb Verb
}

// A Verb says how a file changed.
type Verb string

// The verbs. Wrote is for a whole file that may or may not have been there.
const (
	Created Verb = "Created"
	Wrote   Verb = "Wrote"
	Edited  Verb = "Edited"
	Deleted Verb = "Deleted"
)

// Editable reports whether Tare may change the result.
func (r *Result) Editable() bool { return !r.Fixed && r.Protection == Unprotected }

// Own returns the output without its additions.
func (r *Result) Own() string {
	own := r.Output
	for _, addition := range r.Additions {
		if at := strings.LastIndex(own, addition); at >= 0 {
			own = own[:at] + own[at+len(addition):]
		}
	}
	return own
}

// Keep adds passages to the result's additions, unless one of those holds them.
func (r *Result) Keep(passages ...string) {
	for _, passage := range passages {
		passage = strings.TrimSpace(passage)
		covers := func(known string) bool { return strings.Contains(known, passage) }
		if passage == "" || slices.ContainsFunc(r.Additions, covers) || !strings.Contains(r.Output, passage) {
			continue
		}
		isPart := func(known string) bool { return strings.Contains(passage, known) }
		r.Additions = append(slices.DeleteFunc(r.Additions, isPart), passage)
	}
}

func (h *History) describe(call handlers.Call) *Result {
	args := ArgumentsOf(call, h.ProxyTool)
	r := &Result{
		Call: call, Kind: h.kindOf(call.Tool), Name: args.Tool, Subject: args.Subject(), Content: ContentOf(call),
		Tokens: tokens.Estimate(call.Output) + len(call.Media)*tokens.Image, Files: args.Files(h.Directory),
	}
	r.Signature, r.Outcome = signatureOf(call, r.Kind), outcomeOf(call, r.Kind)
	r.Keep(call.Foreign...)
	if !r.Failed && !slices.Contains(h.ForeignTools, call.Tool) {
		r.Keep(aroundHostsPart(call.Tool, call.Output))
	}
	switch r.Kind {
	case Reading:
		r.describeRead()
	case Running:
		r.describeCommand(args, h.Directory)
	case Editing, Writing:
		if !r.Failed {
			r.Changes = args.changes(r, h.Directory)
		}
	case Recalling:
		asked := RecallOf(call.Input)
		r.Literal, r.IDs, r.Whole = true, []string{asked.ID.Plain()}, asked.Whole()
		r.Subject = cmp.Or(r.Subject, asked.ID.Plain())
	case Pruning:
		r.IDs, _ = ParseIDs(call.Input) // the call would have failed
	case Other:
		r.Literal = strings.Contains(strings.ToLower(args.Tool), "file") || namesFile.Match(call.Input) ||
			namesCommand.Match(call.Input) && mayPrintFile(args.Given)
		if isAnswer := len(call.Output) > len(call.Input); r.Literal && isAnswer { // and not the receipt of a write
			r.printed = namesIn(args.Given, h.Directory)
		}
	case Searching, Fetching, Listing:
	}
	// The loader knows where a command's output ends, and a recall repeats a result.
	if showsFile := r.Kind == Running && r.Literal; !showsFile && r.Kind != Recalling {
		r.Keep(openingNote(call.Output), closingNote(call.Output))
	}
	r.Protection = h.protectionOf(r)
	return r
}

func (h *History) kindOf(tool string) Kind {
	switch tool {
	case h.RecallTool:
		return Recalling
	case h.PruneTool:
		return Pruning
	default:
		return Kinds[tool]
	}
}

// showsRules reports whether the result shows instructions, which stay in force
// however old they are. Installed skills live under hidden folders such as .agents.
// Any other that a command shows is being worked on, and not followed.
func (r *Result) showsRules(file string) bool {
	rules := rulesIn(file)
	isWorkedOn := rules == "skill.md" && r.Kind == Running && !strings.Contains("/"+file, "/.")
	return r.Literal && rules != "" && !isWorkedOn
}

func (h *History) protectionOf(r *Result) Protection {
	// Asked for no tool, the proxy answers with the server's skill.
	isSkill := r.Name == "skill" || r.Name == h.ProxyTool && !r.Failed
	// A refused permission carries what the user typed with the refusal.
	holdsUsersWords := r.Name == "question" || r.Name == "plan_exit" || r.Failed && strings.Contains(r.Output, "feedback")
	listed := h.ProtectsTool != nil && (h.ProtectsTool(r.Name) || h.ProtectsTool(r.Tool))
	files := slices.Concat(r.Files, r.printed)
	switch {
	case isSkill || holdsUsersWords || h.ProtectsFile != nil && slices.ContainsFunc(files, h.ProtectsFile):
		return Always
	case r.Kind == Pruning || listed && r.Kind == Listing:
		return UntilReplaced
	case listed:
		return Always
	case !r.Failed && slices.ContainsFunc(files, r.showsRules):
		return UntilReplaced
	default:
		return Unprotected
	}
}

// ContentOf is the same for two results that tell the model the same.
func ContentOf(call handlers.Call) string {
	parts := []string{call.Tool, strconv.FormatBool(call.Failed), call.Output}
	for _, media := range call.Media {
		parts = append(parts, media.URL)
	}
	return Digest(parts...)
}
