package prune

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/prune/internal/enter"
	"github.com/opencode-tare/tare/handlers/prune/internal/journal"
	"github.com/opencode-tare/tare/handlers/prune/internal/normal"
	"github.com/opencode-tare/tare/handlers/prune/internal/texts"
)

// This file keeps a model from taking Tare's words for a file's content or a path.

var (
	// placeholder matches a stub, a pointer or the start of a difference or an index.
	placeholder       = regexp.MustCompile(`\[(?:Pruned: |Identical to the result above ).*? #(\d{9,})\]|\[(?:Read again: |Not part of this result: ).*? #(\d{9,})[.,] .*`)
	placeholderStarts = []string{"[Pruned: ", "[Identical to the result above ", "[Read again: ", "[Not part of this result: "}
	// markedPath matches a word of a command line that starts as the paths of a shortened listing do.
	markedPath = regexp.MustCompile(`(?:^|[\s"'=<>])(` + enter.FolderMark + `[/\\][^\s"'/\\]+)`)
)

func (p *pruner) guards() map[string]func(context.Context, handlers.Invocation) error {
	guards := map[string]func(context.Context, handlers.Invocation) error{}
	for tool, kind := range normal.Kinds {
		switch kind {
		case normal.Editing, normal.Writing:
			guards[tool] = p.guardWrite
		case normal.Running:
			guards[tool] = p.guardCommand
		default:
		}
	}
	for _, start := range placeholderStarts {
		guards[handlers.AnyToolQuoting(start)] = p.guardQuotation
	}
	return guards
}

func (p *pruner) guardWrite(ctx context.Context, call handlers.Invocation) error {
	var args struct {
		FilePath, Path, Content, NewString, PatchText string
		Edits                                         []struct{ NewString string }
	}
	_ = json.Unmarshal(call.Args, &args) // the host refuses what is malformed

	paths := []string{args.FilePath, args.Path}
	for _, header := range normal.PatchHeader.FindAllStringSubmatch(args.PatchText, -1) {
		paths = append(paths, header[2])
	}
	for _, path := range paths {
		if slices.Contains(strings.Split(normal.Slashed(path), "/"), enter.FolderMark) {
			return errors.New(texts.Fill("mark refused", texts.FirstLine(path, 200)))
		}
	}

	written := append(addedBy(args.PatchText), args.Content, args.NewString)
	for _, edit := range args.Edits {
		written = append(written, edit.NewString)
	}
	return p.refusePlaceholders(ctx, call.Request, written)
}

// guardQuotation covers the tools whose arguments have no known form: commands, and
// those of plugins and MCP servers. A call that only looks may quote what it likes.
func (p *pruner) guardQuotation(ctx context.Context, call handlers.Invocation) error {
	step := handlers.Message{Role: handlers.Assistant, Calls: []handlers.Call{{Tool: call.Tool, Input: call.Args}}}
	r := normal.New(p.setupFor(call.Request)).Add(step).Results[0]
	mayWrite := r.Kind == normal.Other && r.Name != "task" && r.Name != "subagent" && r.Name != "question" || r.Kind == normal.Running && !r.Command.Looks
	if !mayWrite && !call.IsForeign(call.Tool) {
		return nil
	}
	var args any
	_ = json.Unmarshal(call.Args, &args) // the host refuses what is malformed
	return p.refusePlaceholders(ctx, call.Request, newTextsIn(args))
}

// soughtField matches the name of an argument that says what to find or to take out.
var soughtField = regexp.MustCompile(`(?i)^(?:old|search|find|needle|pattern|regex)`)

// newTextsIn returns the strings in decoded JSON, at any depth, but for those that are sought.
func newTextsIn(value any) (found []string) {
	switch value := value.(type) {
	case string:
		return []string{value}
	case []any:
		for _, item := range value {
			found = append(found, newTextsIn(item)...)
		}
	case map[string]any:
		for name, field := range value {
			if !soughtField.MatchString(name) {
				found = append(found, newTextsIn(field)...)
			}
		}
	}
	return found
}

// refusePlaceholders lets a text pass that only quotes one, with an id that is not this session's.
func (p *pruner) refusePlaceholders(ctx context.Context, request handlers.Request, written []string) error {
	for _, text := range written {
		for _, match := range placeholder.FindAllStringSubmatch(text, -1) {
			id := cmp.Or(match[1], match[2])
			if strings.TrimSpace(match[0]) == strings.TrimSpace(text) || p.canOpen(ctx, request, id) {
				return errors.New(texts.Fill("placeholder refused", texts.Facts{"Recall": request.NameOf(recallTool), "ID": id}))
			}
		}
	}
	return nil
}

func (p *pruner) canOpen(ctx context.Context, request handlers.Request, id string) bool {
	s, err := p.lockLoaded(ctx, request)
	if err != nil {
		return false
	}
	defer s.mu.Unlock()
	_, err = p.find(ctx, s, request, id, true)
	return err == nil
}

// addedBy returns the text that a patch adds to each of its files.
func addedBy(patch string) []string {
	var added []string
	for _, section := range normal.PatchHeader.Split(patch, -1) {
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

// guardCommand refuses a path only in a session that has had a listing with the
// mark, since a command may also just print an ellipsis.
func (p *pruner) guardCommand(ctx context.Context, call handlers.Invocation) error {
	var args struct{ Command, Workdir string }
	_ = json.Unmarshal(call.Args, &args) // the host refuses what is malformed
	match := markedPath.FindStringSubmatch(args.Command + " " + args.Workdir)
	if match == nil {
		return nil
	}
	s, err := p.lockLoaded(ctx, call.Request)
	if err != nil {
		return nil // in doubt the call runs, as it would without Tare
	}
	defer s.mu.Unlock()
	wasShortened := func(r *normal.Result) bool {
		form := s.view.Form(r)
		return form.Cause == journal.CauseNoise && enter.NamesFolderOnce(form.Patch.Apply(r.Output))
	}
	if slices.ContainsFunc(s.view.Results, wasShortened) {
		return errors.New(texts.Fill("mark refused", match[1]))
	}
	return nil
}
