package prune

import (
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/opencode-tare/tare/handlers"
)

const (
	recallTool = "recall"
	pruneTool  = "prune"
)

func (p *pruner) tools() []handlers.Tool {
	tool := func(name string, run func(context.Context, handlers.Invocation) (handlers.Result, error)) handlers.Tool {
		return handlers.Tool{Name: name, Description: text(name, nil), Schema: json.RawMessage(text(name+" schema", nil)), PrimaryOnly: !p.options.Subagents, Run: run}
	}
	tools := []handlers.Tool{tool(recallTool, p.recall)}
	if len(p.options.Strategies.OnTool) > 0 {
		tools = append(tools, tool(pruneTool, p.prune))
	}
	return tools
}

// parseIDs reads the prune tool's arguments.
func parseIDs(input json.RawMessage) ([]string, error) {
	var args struct{ IDs []loose }
	if len(input) > 0 && json.Unmarshal(input, &args) != nil {
		return nil, errors.New(text("bad ids", nil))
	}
	var ids []string
	seen := map[string]bool{}
	for _, given := range args.IDs {
		if id := given.plain(); !seen[id] {
			ids, seen[id] = append(ids, id), true
		}
	}
	return ids, nil
}

// prune only answers. The marks are made when the call appears in the history.
func (p *pruner) prune(_ context.Context, call handlers.Invocation) (handlers.Result, error) {
	ids, err := parseIDs(call.Args)
	if err != nil {
		return handlers.Result{}, err
	}
	s, loaded := p.sessions.Peek(call.Session)
	if !loaded {
		return handlers.Result{}, errors.New(text("not loaded", nil))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(ids) == 0 {
		if !p.startAnalysis(s) {
			return handlers.Result{Text: text("not analysing", nil)}, nil
		}
		return handlers.Result{Text: text("analysing", p.when(s, false))}, nil
	}

	var answer struct {
		Marked, Gone, Protected, Small, Unknown []string
		When                                    string
	}
	for _, id := range ids {
		list := &answer.Marked
		switch r := s.byID[id]; {
		case r == nil:
			list = &answer.Unknown
		case r.protected:
			list = &answer.Protected
		case r.hidden():
			list = &answer.Gone
		case !r.open():
			list = &answer.Small
		}
		*list = append(*list, id)
	}
	answer.When = p.when(s, true)
	return handlers.Result{Text: strings.TrimSpace(text("marked", answer))}, nil
}

// when says how soon marked results go, in the words of the "when" text.
func (p *pruner) when(s *session, markedNow bool) string {
	switch {
	case s.bound() && !p.dropsThinking(s.request.Model):
		return "never"
	case s.bound():
		return "turn"
	case !p.options.immediate() && !cacheOf(s.request.Model, s.messages).absent():
		return "batch"
	case markedNow:
		return "next"
	default:
		return "chosen"
	}
}

// placeholder matches a line that is a stub or a pointer.
var placeholder = regexp.MustCompile(`(?m)^[ \t]*\[(?:Pruned: .* recall|Identical to the result above .*) #(\d+)\]\s*$`)

func (p *pruner) guards() map[string]func(context.Context, handlers.Invocation) error {
	guards := map[string]func(context.Context, handlers.Invocation) error{}
	for tool, kind := range kinds {
		if kind == editing || kind == writing {
			guards[tool] = p.refusePlaceholder
		}
	}
	return guards
}

// refusePlaceholder keeps a model from saving a stub in place of the content. A
// text that only quotes one, with an id that is not this session's, may be written.
func (p *pruner) refusePlaceholder(_ context.Context, call handlers.Invocation) error {
	var args struct{ Content, NewString, PatchText string }
	_ = json.Unmarshal(call.Args, &args) // the host refuses what is malformed
	for _, written := range slices.Concat([]string{args.Content, args.NewString}, addedBy(args.PatchText)) {
		for _, match := range placeholder.FindAllStringSubmatch(written, -1) {
			if _, unknown := p.find(call.Session, match[1]); unknown == nil || strings.TrimSpace(match[0]) == strings.TrimSpace(written) {
				return errors.New(text("refusal", match[1]))
			}
		}
	}
	return nil
}

// addedBy returns the text that a patch adds to each of its files.
func addedBy(patch string) []string {
	var added []string
	for _, section := range patchedFile.Split(patch, -1) {
		var lines strings.Builder
		for line := range strings.Lines(section) {
			if rest, adds := strings.CutPrefix(line, "+"); adds {
				lines.WriteString(rest)
			}
		}
		added = append(added, lines.String())
	}
	return added
}
