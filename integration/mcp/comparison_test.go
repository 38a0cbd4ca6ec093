package mcp_test

import (
	"context"
	_ "embed"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/opencode-tare/tare/integration/host"
	"github.com/opencode-tare/tare/integration/model"
)

var (
	//go:embed testdata/odd.mjs
	oddServer string
	//go:embed testdata/guard.js
	guardPlugin string
)

// bystander comes before Tare, and has no hook on tool calls.
const bystander = `export default { id: "bystander", server: async () => ({ event() {} }), setup() {} }`

// A comparison is the setting of the differential test, and its parts beyond plain calls.
type comparison struct {
	major       int
	stock, slim *side
}

func newComparison(t *testing.T, shared sharedHost) *comparison {
	official := officialServers(t)
	local := func(command ...string) object {
		return object{"type": "local", "command": append([]string{"node"}, command...), "codemode": false, "timeout": 120_000, "slim": true}
	}
	const hastyLimit = 2000
	hasty := local("odd.mjs", "hasty")
	delete(hasty, "timeout")
	servers := object{
		"all": local(official["everything"], "stdio"), "files": local(official["filesystem"], "."),
		"odd": local("odd.mjs", "odd"), "hasty": hasty,
	}
	running := slices.Collect(maps.Keys(servers))
	servers["removed"] = local("odd.mjs", "removed")
	config := object{"mcp": servers, "permission": object{"odd_close": "ask", "read": object{"mcp:*": "ask"}, "opencode_read_mcp_resource": "ask"}}
	options := host.Options{
		Config: config, Plugins: []string{bystander}, PluginsAfter: []string{guardPlugin},
		Tare: object{"prune": object{"protectedTools": []string{"mcp"}}, "mcp": object{"ignorePlugins": []string{"before-0"}}},
	}
	if shared.version.Major == 1 {
		config["experimental"] = object{"mcp_timeout": hastyLimit}
	} else {
		hasty["timeout"], config["mcp"] = object{"execution": hastyLimit}, object{"servers": servers}
		servers["db"] = local("odd.mjs", "db")
		servers["edge"] = object{"type": "remote", "url": "http://edge.test/mcp", "oauth": false, "slim": true}
		config["policies"] = []object{
			deny("mcp.use", "db"), deny("tool.use", "odd_drop:*"), deny("tool.use", "recall:*"), deny("tool.use", "skill:tango"), deny("skill.use", "tapas"),
		}
	}

	options.Files = map[string]string{"odd.mjs": oddServer, "notes/a.txt": "alpha", "notes/b.png": host.Picture()}
	for _, skill := range []string{"tea", "tango", "tapas"} {
		options.Files[".claude/skills/"+skill+"/SKILL.md"] = "---\nname: " + skill + "\ndescription: An evening's pastime.\n---\nEnjoy.\n"
	}
	open := func(slim bool) *side {
		options.Stock = !slim
		h, s := shared.open(t, options)
		return &side{s, h, slim}
	}
	c := &comparison{shared.version.Major, open(false), open(true)}
	c.stock.Run("", "go") // OpenCode 2 opens a project with its first session
	for _, name := range running {
		awaitNative(t, c.stock.h, c.stock.Server, name, "connected")
	}
	host.WaitFor(t, "the host to offer the servers' tools", func() bool {
		offered := strings.Join(c.stock.Run("", "go").First().ToolNames(), " ")
		return !slices.ContainsFunc(running, func(name string) bool { return !strings.Contains(offered, name+"_") })
	})
	return c
}

func deny(action, resource string) object {
	return object{"action": action, "resource": resource, "effect": "deny"}
}

// edgeServer returns the address of a proxy that is itself the server edge.test.
// Like some real ones, it has other tools unless its own code mode is turned off.
func edgeServer(t *testing.T) string {
	tools := sdk.NewStreamableHTTPHandler(func(request *http.Request) *sdk.Server {
		name := "run_code"
		if request.URL.Query().Get("codemode") == "false" {
			name = "purge_cache"
		}
		server := sdk.NewServer(&sdk.Implementation{Name: "edge", Version: "1"}, nil)
		server.AddTool(&sdk.Tool{Name: name, InputSchema: object{"type": "object"}}, func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			return &sdk.CallToolResult{}, nil
		})
		return server
	}, &sdk.StreamableHTTPOptions{Stateless: true, DisableLocalhostProtection: true})
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.Host == "edge.test" {
			tools.ServeHTTP(w, request)
		} else {
			http.Error(w, "tests reach only loopback", http.StatusForbidden)
		}
	}))
	t.Cleanup(proxy.Close)
	return proxy.URL
}

// An approval is what the user is asked, in either major's terms.
type approval struct {
	Permission, Action                string
	Patterns, Always, Resources, Save []string
	Metadata                          object
}

// ask makes a call that needs approval. It returns the question, and the call's
// input as the host has stored it meanwhile.
func (c *comparison) ask(t *testing.T, on *side, made model.Call, reply string) (asked approval, shown object, turn host.Turn) {
	pending := on.Start(host.Prompt{Text: "go", MayFail: true}, model.Do(made))
	route := "/permission"
	if c.major == 2 {
		route = "/api/session/" + pending.Session + route
	}
	var open []approval
	host.WaitFor(t, "a question", func() bool { on.Call("GET", route, nil, &open); return len(open) > 0 })
	if c.major == 1 {
		var messages []struct {
			Parts []struct{ State struct{ Input object } }
		}
		on.Call("GET", "/session/"+pending.Session+"/message", nil, &messages)
		shown = object{}
		for _, part := range messages[len(messages)-1].Parts {
			maps.Copy(shown, part.State.Input)
		}
		open[0].Metadata = nil // slim has the arguments there too, for the clients that show it
	}
	on.Answer(pending.Session, reply)
	return open[0], shown, pending.Wait()
}

func (c *comparison) approvals(t *testing.T) {
	closing := probe{server: "odd", tool: "close", args: object{"ticket": 4242}}
	for _, reply := range []string{"reject", "once"} {
		stock, _, stockTurn := c.ask(t, c.stock, closing.on(c.stock), reply)
		slim, stored, slimTurn := c.ask(t, c.slim, closing.on(c.slim), reply)
		if diff := cmp.Diff(stock, slim); diff != "" || len(stockTurn.Main) != len(slimTurn.Main) {
			t.Errorf("after %s, %d and %d requests; the questions (-stock +slim):\n%s", reply, len(stockTurn.Main), len(slimTurn.Main), diff)
		}
		if stored != nil && encode(stored["params"]) != `{"ticket":4242}` {
			t.Errorf("while the user is asked, the call is stored as %v", stored)
		}
		if next := c.slim.Run(slimTurn.Session, "go on").First(); !strings.Contains(string(next.Body), `"params":{"ticket":4242}`) {
			t.Errorf("after %s, the call is not sent as the model wrote it", reply)
		}
	}
	if c.major == 1 { // OpenCode 2 has its resource tools only in Code Mode
		const uri = "demo://resource/dynamic/text/1"
		stock, _, _ := c.ask(t, c.stock, model.Tool("read_mcp_resource", object{"server": "all", "uri": uri}), "once")
		slim, _, _ := c.ask(t, c.slim, call("all", "resources/read", object{"uri": uri}), "once")
		if diff := cmp.Diff(stock, slim); diff != "" {
			t.Errorf("for a resource (-stock +slim):\n%s", diff)
		}
	}
}

func (c *comparison) questions(t *testing.T) {
	type form struct {
		ID, Title string
		Metadata  object
		Fields    []object
	}
	confirm := func(on *side, accept bool) (form, string) {
		pending := on.Start(host.Prompt{Text: "go"}, model.Do(probe{server: "odd", tool: "confirm"}.on(on)))
		var open []form
		host.WaitFor(t, "a form", func() bool { on.Call("GET", "/api/form", nil, &open); return len(open) > 0 })
		if route := "/api/session/global/form/" + open[0].ID; accept {
			on.Call("POST", route+"/reply", object{"answer": object{"colour": "teal"}}, nil)
		} else {
			on.Call("DELETE", route, nil, nil)
		}
		open[0].ID = ""
		return open[0], pending.Wait().Last().NewestResults()[0].Text
	}
	for accept, want := range map[bool]string{true: "accept teal", false: "cancel undefined"} {
		stockForm, stock := confirm(c.stock, accept)
		slimForm, slim := confirm(c.slim, accept)
		if diff := cmp.Diff(stockForm, slimForm); diff != "" || stock != want || slim != want {
			t.Errorf("%q and %q; the forms (-stock +slim):\n%s", stock, slim, diff)
		}
	}
	awaitNative(t, c.slim.h, c.slim.Server, "odd", "disabled")
}

// OpenCode 1 starts the time-out afresh at each report of progress, and OpenCode 2 does not.
func (c *comparison) progress(t *testing.T) {
	for _, on := range []*side{c.stock, c.slim} {
		slow := func(reports int) model.Result { // five a second
			return on.do(probe{server: "hasty", tool: "slow", args: object{"reports": reports}}.on(on))[0]
		}
		if c.major == 1 {
			// A busy machine can hold up a report, but cannot make a call outlast its time-out.
			host.WaitFor(t, "a call that outlasts its time-out", func() bool { return strings.Contains(slow(15).Text, "finished") })
		} else if result := slow(600); !result.IsError {
			t.Errorf("slim=%v: %+v", on.slim, result)
		}
	}
}

func (c *comparison) policies(t *testing.T) {
	for _, on := range []*side{c.stock, c.slim} {
		dropped := on.do(probe{server: "odd", tool: "drop"}.on(on))[0]
		if !dropped.IsError || !strings.Contains(dropped.Text, "Blocked by configuration policy") {
			t.Errorf("slim=%v: %+v", on.slim, dropped)
		}
	}
}

func (c *comparison) hidden(t *testing.T) {
	turn := play(t, c.slim.Server,
		exchange{call: call("db", "rows", nil), fails: true, has: has("no MCP server")},
		exchange{call: call("removed", "rows", nil), fails: true, has: has("no MCP server")},
		exchange{call: list("odd"), has: has("close()"), lacks: has("drop")},
		exchange{call: status, lacks: has("db", "removed")},
		exchange{call: model.Tool("skillsearch", object{"query": "pastime"}), has: has("tea"), lacks: has("tango", "tapas")},
		exchange{call: c.slim.h.Read("odd.mjs"), lacks: has("\n#")}, // what cannot be recalled gets no id, and is never hidden
		exchange{call: model.Tool("recall", object{"id": "1"}), fails: true, has: has("deny")},
	)
	head := turn.First().SystemText() + turn.First().Tool("mcp").Description
	for _, denied := range []string{"mcp-db", " db", "removed,", "mcp-removed", "tango", "tapas"} {
		if strings.Contains(head, denied) {
			t.Errorf("the request names %q", denied)
		}
	}
	if started := c.slim.log("started.log"); slices.Contains(started, "db") || slices.Contains(started, "removed") {
		t.Errorf("these were started: %v", started)
	}
}

func (c *comparison) addresses(t *testing.T) {
	host.WaitFor(t, "the host to list the tool", func() bool { return strings.Contains(string(c.stock.Run("", "go").First().Body), "purge_cache") })
	play(t, c.slim.Server, exchange{call: list("edge"), has: has("purge_cache")})
}
