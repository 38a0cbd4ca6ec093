package mcp

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/mcp/internal/catalog"
)

// This file offers the mcp tool, reads a call of it, and answers those that only ask.

type proxyArgs struct {
	Server   string          `json:"server"`
	Tool     string          `json:"tool"`
	Params   json.RawMessage `json:"params"`
	Describe bool            `json:"describe"`
}

func (a proxyArgs) onlyAsks() bool { return a.Tool == "" || a.Describe }

// A call is one use of the mcp tool.
type call struct {
	*server
	handlers.Invocation
	args proxyArgs
	// approved keeps the user from being asked again when a request is resent.
	approved bool
}

func (p *pool) newCall(ctx context.Context, invocation handlers.Invocation) (*call, error) {
	var args proxyArgs
	if json.Unmarshal(invocation.Args, &args) != nil {
		return nil, errors.New("server and tool must be strings, and describe true or false")
	}
	if invocation.InnerArgs != nil {
		args.Params = invocation.InnerArgs
	}
	s := p.findAsCalled(args.Server)
	switch {
	case s == nil:
		return nil, fmt.Errorf("no MCP server here is named %q. The servers are: %s", args.Server, strings.Join(proxiedNames(p.servers()), ", "))
	case s.disabled || s.isRemovedInHost(ctx):
		return nil, fmt.Errorf("the MCP server %s is disabled in the user's configuration", catalog.Alias(s.name))
	case !s.isProxied():
		return nil, s.elsewhere(invocation.Request)
	}
	return &call{server: s, Invocation: invocation, args: args}, nil
}

func (p *pool) runProxy(ctx context.Context, invocation handlers.Invocation) (handlers.Result, error) {
	c, err := p.newCall(ctx, invocation)
	if err != nil {
		return handlers.Result{}, err
	}
	if name := c.NameOf(proxyName); asksByName(c.Rules, name) {
		given, _ := c.params() // malformed ones are refused below
		if err := c.ask(ctx, toolApproval(name, given), given); err != nil {
			return handlers.Result{}, err
		}
	}
	answer := c.run
	if c.args.onlyAsks() {
		answer = c.explain
	}
	result, err := answer(ctx)
	result.Title, result.Text = plain(c.name+" "+c.args.Tool), withinHostLimits(result.Text)
	return result, err
}

// unwrap returns the call that other plugins would see if the server were not slim.
// A call that cannot reach a server has none, and runProxy says why.
func (p *pool) unwrap(ctx context.Context, invocation handlers.Invocation) (*handlers.InnerCall, error) {
	c, err := p.newCall(ctx, invocation)
	if err != nil || c.args.onlyAsks() {
		return nil, nil //nolint:nilerr // as above
	}
	// A guard must see the real name, and the arguments in the form that is sent.
	if err := c.lookUp(ctx); err != nil {
		return nil, err
	}
	params, err := c.params()
	if err != nil {
		return nil, nil //nolint:nilerr // as above
	}
	if c.isForResources() {
		return c.asResourceCall(params), nil
	}
	tool, _ := c.listed()
	return &handlers.InnerCall{Tool: c.permission(), Args: params.raw, ReadOnly: tool.ReadOnly}, nil
}

func (s *server) elsewhere(request handlers.Request) error {
	return fmt.Errorf("OpenCode runs the MCP server %s itself, so its tools are not called through %s. If you have none of them, see %s",
		catalog.Alias(s.name), request.NameOf(proxyName), request.NameOf(statusName))
}

// explain lists the tools or describes one.
func (c *call) explain(ctx context.Context) (handlers.Result, error) {
	if err := c.lookUp(ctx); err != nil {
		return handlers.Result{}, err
	}
	if c.args.Tool == "" || c.isForResources() {
		return handlers.Result{Text: c.guide(c.Request)}, nil
	}
	tool, known := c.tool()
	if !known {
		return handlers.Result{}, c.unknownTool()
	}
	return handlers.Result{Text: manualOf(tool)}, nil
}

const (
	proxyName  = "mcp"
	statusName = "mcp-status"
	// maxNamed bounds the servers that the proxy's description names.
	maxNamed = 12
)

//go:embed tools.json
var toolsJSON []byte

// tools returns both tools. One that has nothing to do for these servers is dormant.
func (p *pool) tools(servers []*server) []handlers.Tool {
	var tools []handlers.Tool
	_ = json.Unmarshal(toolsJSON, &tools) // every test reads it
	proxy, status := &tools[0], &tools[1]

	names := proxiedNames(servers)
	if len(names) > maxNamed {
		names = append(names[:maxNamed], "more in "+statusName)
	}
	proxy.Description = strings.Replace(proxy.Description, "{servers}", strings.Join(names, ", "), 1)
	proxy.Run, proxy.Unwrap = onceAdopted(p, p.runProxy), onceAdopted(p, p.unwrap)
	proxy.Replaces, proxy.Wraps, proxy.Dormant = true, true, len(names) == 0
	proxy.Lost = p.proxyIsLost
	status.Run, status.Dormant = onceAdopted(p, p.runStatus), len(servers) == 0
	return tools
}

func proxiedNames(servers []*server) (names []string) {
	for _, s := range servers {
		if s.isProxied() {
			names = append(names, catalog.Alias(s.name))
		}
	}
	return names
}

type answer[Result any] = func(context.Context, handlers.Invocation) (Result, error)

// onceAdopted makes a call wait until the servers are known.
func onceAdopted[Result any](p *pool, run answer[Result]) answer[Result] {
	return func(ctx context.Context, call handlers.Invocation) (none Result, _ error) {
		select {
		case <-p.adopted:
			return run(ctx, call)
		case <-ctx.Done():
			return none, ctx.Err()
		}
	}
}

const (
	// hostLimit is a little under the size at which the hosts cut a result.
	hostLimit = 50_000
	// lineLimit is the longest line that their read tool shows whole.
	lineLimit = 2_000
	wrapNote  = "[Lines over 2,000 bytes were broken to fit.]\n"
)

// withinHostLimits breaks the long lines of a result that the host will cut. It
// cuts between lines, so one huge line would leave the model nothing.
func withinHostLimits(text string) string {
	if len(text) <= hostLimit {
		return text
	}
	var wrapped strings.Builder
	for line := range strings.Lines(text) {
		for len(strings.TrimSuffix(line, "\n")) > lineLimit {
			cut := catalog.Boundary(line, lineLimit)
			// After a separator, a name or a number is less likely to be split.
			if at := strings.LastIndexAny(line[:cut], ", "); at > lineLimit/2 {
				cut = at + 1
			}
			wrapped.WriteString(line[:cut] + "\n")
			line = line[cut:]
		}
		wrapped.WriteString(line)
	}
	if wrapped.Len() == len(text) {
		return text
	}
	return wrapNote + wrapped.String()
}
