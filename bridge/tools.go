package bridge

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/opencode-tare/tare/handlers"
)

// This file serves tool calls: those of Tare's own tools, and the guards and
// filters around the host's.

type callParams struct {
	Request   requestParams   `json:"request"`
	Tool      string          `json:"tool"`
	Args      json.RawMessage `json:"args"`
	Handle    string          `json:"handle"`
	InnerArgs json.RawMessage `json:"innerArgs,omitempty"`
	// Output is what a filtered call returned.
	Output string `json:"output"`
	Failed bool   `json:"failed"`
}

func (p *plugin) invocation(ctx context.Context, params callParams) (handlers.Invocation, error) {
	request, _, err := p.resolve(ctx, params.Request)
	return handlers.Invocation{Request: request, Tool: params.Tool, Args: params.Args, InnerArgs: params.InnerArgs, Handle: params.Handle, Failed: params.Failed}, err
}

func (p *plugin) toolNamed(name string) (handlers.Tool, bool) {
	stored, _ := p.tools.Load(name)
	tool, found := stored.(handlers.Tool)
	return tool, found
}

// ownTool finds one of Tare's tools for a call that may use it.
func (p *plugin) ownTool(ctx context.Context, params callParams) (handlers.Tool, handlers.Invocation, error) {
	tool, found := p.toolNamed(params.Tool)
	if !found {
		return tool, handlers.Invocation{}, fmt.Errorf("the tool %s has been turned off since OpenCode started", params.Tool)
	}
	call, err := p.invocation(ctx, params)
	if name := call.NameOf(tool.Name); err == nil && call.Rules.Hide(name) { // the host leaves it to each tool to obey a policy
		err = fmt.Errorf("the user's rules deny the tool %s", name)
	}
	return tool, call, err
}

func (p *plugin) unwrap(ctx context.Context, params callParams) (*handlers.InnerCall, error) {
	tool, call, err := p.ownTool(ctx, params)
	if err != nil || !tool.Wraps {
		return nil, err
	}
	return tool.Unwrap(ctx, call)
}

func (p *plugin) runTool(ctx context.Context, params callParams) (handlers.Result, error) {
	tool, call, err := p.ownTool(ctx, params)
	if err != nil {
		return handlers.Result{}, err
	}
	result, err := tool.Run(ctx, call)
	p.log.Debug().Str("session", call.Session).Str("tool", tool.Name).Int("bytes", len(result.Text)).Bool("failed", err != nil).Msg("ran a tool")
	return result, err
}

// guard answers with the reason to refuse a call, or "". A guard that panics
// refuses nothing.
func (p *plugin) guard(ctx context.Context, params callParams) (string, error) {
	call, err := p.invocation(ctx, params)
	if err != nil {
		return "", err
	}
	for _, f := range p.features {
		for key, guard := range f.Guards {
			if !handlers.GuardCovers(key, call) {
				continue
			}
			if refusal := guard(ctx, call); refusal != nil {
				return refusal.Error(), nil
			}
		}
	}
	return "", nil
}

// filter answers with the edit of a call's output.
func (p *plugin) filter(ctx context.Context, params callParams) (splice, error) {
	call, err := p.invocation(ctx, params)
	if err != nil || call.IsForeign(params.Tool) {
		return splice{}, err
	}
	output := params.Output
	for _, f := range p.features {
		if filter := f.Filters[params.Tool]; filter != nil && err == nil {
			output, err = filter(ctx, call, output)
		}
	}
	edit, _ := diff(params.Output, output)
	return edit, err
}
