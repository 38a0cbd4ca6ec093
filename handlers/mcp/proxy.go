package mcp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/mcp/internal/catalog"
	"github.com/opencode-tare/tare/handlers/search"
)

// This file reads a call of the mcp tool, and answers those that only ask.

const (
	maxNearest = 5
	maxSchema  = 40_000
)

type proxyArgs struct {
	Server   string          `json:"server"`
	Tool     string          `json:"tool"`
	Params   json.RawMessage `json:"params"`
	Describe bool            `json:"describe"`
}

func (p *pool) runProxy(ctx context.Context, invocation handlers.Invocation) (handlers.Result, error) {
	var args proxyArgs
	if json.Unmarshal(invocation.Args, &args) != nil {
		return handlers.Result{}, errors.New("server and tool must be strings, and describe true or false")
	}
	if err := p.askIfNamed(ctx, invocation, proxyName); err != nil {
		return handlers.Result{}, err
	}
	s := cmp.Or(p.find(args.Server), p.find(strings.TrimPrefix(args.Server, "mcp-")))
	switch {
	case s == nil:
		return handlers.Result{}, p.unknownServer(args.Server)
	case s.disabled:
		return handlers.Result{}, fmt.Errorf("the MCP server %s is disabled in the user's configuration", plain(s.name))
	case !s.held():
		return handlers.Result{}, s.elsewhere()
	}

	c := &call{server: s, Invocation: invocation, args: args, stray: strayKeys(invocation.Args)}
	answer := c.run
	if args.Tool == "" || args.Describe {
		answer = c.explain
	}
	result, err := answer(ctx)
	result.Title, result.Text = plain(s.name+" "+args.Tool), withinHostLimits(result.Text)
	return result, err
}

// strayKeys finds what a model has put beside params instead of inside.
func strayKeys(raw json.RawMessage) (stray []string) {
	var given map[string]json.RawMessage
	_ = json.Unmarshal(raw, &given) // it has been decoded once already
	for key := range given {
		if !slices.Contains([]string{"server", "tool", "params", "describe"}, key) {
			stray = append(stray, key)
		}
	}
	slices.Sort(stray)
	return stray
}

// askIfNamed honours an "ask" rule for one of Tare's own tools, which the hosts
// do not. A wildcard is left to the inner tool, or the user would be asked twice.
func (p *pool) askIfNamed(ctx context.Context, call handlers.Invocation, tool string) error {
	named := slices.ContainsFunc(call.Rules, func(rule handlers.Rule) bool { return rule.Permission == tool })
	if named && call.Rules.Decide(tool, "*") == handlers.Ask {
		return p.env.Host.Permit(ctx, call, tool, "*")
	}
	return nil
}

func (p *pool) unknownServer(name string) error {
	var names []string
	for _, s := range p.all() {
		if s.held() {
			names = append(names, plain(s.name))
		}
	}
	return fmt.Errorf("no MCP server here is named %q. The servers are: %s", name, strings.Join(names, ", "))
}

func (s *server) elsewhere() error {
	return fmt.Errorf("OpenCode runs the MCP server %s itself, so its tools are not called through mcp. If you have none of them, see %s", plain(s.name), statusName)
}

// explain lists the tools or describes one, from the cache if that can.
func (c *call) explain(ctx context.Context) (handlers.Result, error) {
	listed := c.look().catalog
	if _, known := c.find(); listed == nil || c.args.Tool != "" && !known {
		if err := c.use(ctx, true, func(conn connection) error { return c.relistIfUnknown(ctx, conn) }); err != nil {
			return handlers.Result{}, c.unavailable(ctx, err)
		}
	}
	if c.args.Tool == "" || c.isForResources() {
		return handlers.Result{Text: c.guide(c.Rules)}, nil
	}
	tool, known := c.find()
	if !known {
		return handlers.Result{}, c.unknownTool()
	}
	return handlers.Result{Text: strings.TrimSpace(catalog.Inert(tool.Description + "\n\n" + schemaOf(tool)))}, nil
}

// find returns the tool that is called, unless it is unknown or denied.
func (c *call) find() (catalog.Tool, bool) {
	listed := c.look().catalog
	if listed == nil || c.Rules.Hide(handlers.MCPToolName(c.name, c.args.Tool)) {
		return catalog.Tool{}, false
	}
	return listed.Find(c.args.Tool)
}

// relistIfUnknown looks for a tool that the server has added without saying so.
func (c *call) relistIfUnknown(ctx context.Context, conn connection) error {
	if _, known := c.find(); known || c.args.Tool == "" || c.isForResources() {
		return nil
	}
	return c.list(ctx, conn)
}

func (c *call) unknownTool() error {
	listed := allowed(c.name, c.look().catalog, c.Rules)
	var names []string
	for _, tool := range listed.Tools {
		names = append(names, tool.Name)
	}
	text := fmt.Sprintf("%s has no tool %q.", c.name, c.args.Tool)
	nearest := search.Nearest(strings.TrimPrefix(c.args.Tool, c.name+"_"), names, maxNearest)
	if len(nearest) == 0 {
		return mistake(text + " " + c.guide(c.Rules))
	}
	text += " The nearest are:"
	for _, name := range nearest {
		tool, _ := listed.Find(name)
		text += "\n- " + catalog.OneLine(tool.Signature())
	}
	return mistake(text)
}

// A mistake tells the model how to make its call right.
type mistake string

func (m mistake) Error() string { return catalog.Inert(catalog.Shorten(string(m), 2*maxSchema)) }

func schemaOf(tool catalog.Tool) string {
	return fmt.Sprintf("Schema of the params of %s: %s", tool.Name, catalog.Shorten(string(tool.Schema), maxSchema))
}

// paramsOf takes an object, or a string that holds one. The raw form keeps
// numbers that are too long for a float.
func paramsOf(given json.RawMessage) (raw json.RawMessage, decoded map[string]any, err error) {
	var text string
	if json.Unmarshal(given, &text) == nil {
		given = []byte(text)
	}
	if given = bytes.TrimSpace(given); len(given) > 0 {
		err = json.Unmarshal(given, &decoded)
	}
	if decoded == nil {
		given = []byte("{}")
	}
	return given, decoded, err
}
