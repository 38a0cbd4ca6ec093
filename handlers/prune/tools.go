package prune

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/prune/internal/normal"
	"github.com/opencode-tare/tare/handlers/prune/internal/texts"
)

// The usual names of this feature's tools, and of the one that calls slim MCP servers.
const (
	recallTool = "recall"
	pruneTool  = "prune"
	proxyTool  = "mcp"
)

func (p *pruner) tools() []handlers.Tool {
	tool := func(name string, run func(context.Context, handlers.Invocation) (handlers.Result, error)) handlers.Tool {
		schema := json.RawMessage(texts.Fill(name+" schema", nil))
		return handlers.Tool{Name: name, Description: texts.Fill(name, nil), Schema: schema, PrimaryOnly: !p.options.Subagents, Restores: name == recallTool, ReadOnly: true, Run: run}
	}
	tools := []handlers.Tool{tool(recallTool, p.recall)}
	if len(p.options.Strategies.OnTool) > 0 {
		tools = append(tools, tool(pruneTool, p.prune))
	}
	return tools
}

// prune only answers. The marks are made when the call appears in the history.
func (p *pruner) prune(ctx context.Context, call handlers.Invocation) (handlers.Result, error) {
	ids, ok := normal.ParseIDs(call.Args)
	if !ok {
		return handlers.Result{}, errors.New(texts.Fill("bad ids", nil))
	}
	s, err := p.lockLoaded(ctx, call.Request)
	if err != nil {
		return handlers.Result{}, err
	}
	defer s.mu.Unlock()
	if len(ids) == 0 {
		if p.analyseInMidTurn(ctx, s) {
			return handlers.Result{Text: texts.Fill("analysing", nil)}, nil
		}
		return handlers.Result{Text: texts.Fill("not analysing", nil)}, nil
	}

	var answer struct{ Marked, Gone, Protected, Small, Unknown []string }
	for _, id := range ids {
		list := &answer.Marked
		switch r := s.view.ByID[id]; {
		case r == nil:
			list = &answer.Unknown
		case !r.Editable() || s.pinned[r]:
			list = &answer.Protected
		case !s.view.Shows(r):
			list = &answer.Gone
		case s.uses.Gain(r) == 0:
			list = &answer.Small
		}
		*list = append(*list, id)
	}
	return handlers.Result{Text: strings.TrimSpace(texts.Fill("marked", answer))}, nil
}
