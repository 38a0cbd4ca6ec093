package mcp

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/mcp/internal/catalog"
	"github.com/opencode-tare/tare/handlers/opencode/hostconfig"
)

// The user judges a call by its line in the conversation, where the hosts leave
// out every argument that is an object:
//
//	mcp [server=tickets, tool=close]
//
// So for as long as the user is asked, params is shown in a toast.
const (
	maxToast = 600
	// unaskedWithin is how soon a call is approved if the user has said "always".
	unaskedWithin = 300 * time.Millisecond
	// toastRenewal is a little under the time for which the hosts show a toast.
	toastRenewal = 4 * time.Second
)

// A denial is the host's refusal of a call.
type denial struct{ error }

func toolApproval(permission string, given params) handlers.Approval {
	return handlers.Approval{Permission: permission, Resource: "*", Always: "*", Metadata: map[string]any{"input": given.raw}}
}

// approve asks once, however often the call is sent.
func (c *call) approve(ctx context.Context, asked handlers.Approval, given params) error {
	if c.approved {
		return nil
	}
	err := c.ask(ctx, asked, given)
	c.approved = err == nil
	return err
}

// ask has the host apply the user's rules.
func (c *call) ask(ctx context.Context, asked handlers.Approval, given params) error {
	asked.Handle = c.Handle
	if len(given.decoded) > 0 && c.Rules.Decide(asked.Permission, asked.Resource) == handlers.Ask {
		// One question at a time, or the toast of one call could pass for another's.
		turn, _ := c.pool.asking.LoadOrStore(c.Session, new(sync.Mutex))
		turn.(*sync.Mutex).Lock()
		defer turn.(*sync.Mutex).Unlock()
		open, answered := context.WithCancel(ctx)
		defer answered()
		go c.keepShowing(open, handlers.Toast{Title: asked.Permission, Message: shownParams(given.raw), Variant: "info"})
	}
	if err := c.pool.host.Approve(ctx, asked); err != nil {
		return denial{err}
	}
	return nil
}

func (c *call) keepShowing(ctx context.Context, toast handlers.Toast) {
	for pause := unaskedWithin; ; pause = toastRenewal {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
			_ = c.pool.host.Toast(ctx, toast) // there may be no screen
		}
	}
}

// shownParams shortens each argument by itself, so that a long one hides no other.
func shownParams(raw json.RawMessage) string {
	const shortest = 80
	var lines []string
	values := hostconfig.Members(raw)
	for _, name := range slices.Sorted(maps.Keys(values)) {
		line := catalog.Literal(catalog.OneLine(name) + ": " + catalog.JSON(values[name]))
		lines = append(lines, catalog.Shorten(line, max(maxToast/len(values), shortest)))
	}
	return strings.Join(lines, "\n")
}

// asksByName reports an "ask" rule for one of Tare's own tools, which the hosts do
// not honour. A wildcard is left to the inner tool, or the user would be asked twice.
func asksByName(rules handlers.Rules, tool string) bool {
	named := slices.ContainsFunc(rules, func(rule handlers.Rule) bool { return rule.Permission == tool })
	return named && rules.Decide(tool, "*") == handlers.Ask
}

// denies reports whether every call of a server's tool would be refused.
func denies(rules handlers.Rules, permission string) bool {
	return rules.Hide(permission) || rules.Forbid(handlers.ToolPolicy, permission+":*")
}

// visibleTo returns the catalog without the tools that the rules deny.
func visibleTo(server string, listed *catalog.Catalog, rules handlers.Rules) *catalog.Catalog {
	kept := *listed
	kept.Tools = slices.DeleteFunc(slices.Clone(listed.Tools), func(tool catalog.Tool) bool { return denies(rules, handlers.MCPToolName(server, tool.Name)) })
	if len(kept.Tools) == 0 && len(listed.Tools) > 0 { // as the hosts do
		kept.Instructions = ""
	}
	return &kept
}

// restricted lists the agents to which the hosts deny every tool that they do not name.
var restricted = []string{"explore", "title", "summary", "compaction"}

// agentWithoutProxy returns an agent that may use the server but not the proxy, or "".
func agentWithoutProxy(server string, agents []handlers.Agent, policies handlers.Rules) string {
	var common handlers.Rules
	if at := slices.IndexFunc(agents, func(agent handlers.Agent) bool { return agent.Name == "build" }); at >= 0 {
		common = agents[at].Rules
	}
	for _, agent := range agents {
		rules := agent.Rules
		if slices.Contains(restricted, agent.Name) {
			// These inherit the rules for all agents. If that counted, one rule that
			// asks before a risky tool would keep its server from ever being slim.
			rules = slices.DeleteFunc(slices.Clone(rules), func(rule handlers.Rule) bool {
				return rule.Action != handlers.Deny && slices.Contains(common, rule)
			})
		}
		rules = slices.Concat(rules, policies)
		if rules.Hide(proxyName) && allowsSomeTool(rules, handlers.MCPToolName(server, "")) {
			return agent.Name
		}
	}
	return ""
}

// allowsSomeTool tries a name made to fit each rule, since the server's real
// tools may not be known yet.
func allowsSomeTool(rules handlers.Rules, prefix string) bool {
	return slices.ContainsFunc(rules, func(rule handlers.Rule) bool {
		pattern := rule.Permission
		if pattern == handlers.ToolPolicy {
			pattern, _, _ = strings.Cut(rule.Pattern, ":")
		}
		name := strings.NewReplacer("*", "x", "?", "x").Replace(pattern)
		if !strings.HasPrefix(name, prefix) {
			name = prefix + name
		}
		return !denies(rules, name)
	})
}
