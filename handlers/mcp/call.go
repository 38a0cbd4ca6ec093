package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/mcp/internal/catalog"
	"github.com/opencode-tare/tare/handlers/mcp/internal/client"
)

// A server's resources are reached as two tools, whose names no real one may have.
const (
	listResources = "resources/list"
	readResource  = "resources/read"
)

// A call is one use of the mcp tool.
type call struct {
	*server
	handlers.Invocation
	args proxyArgs
	// stray names the arguments that the mcp tool does not have.
	stray []string
	// permitted keeps the user from being asked again when a request is resent.
	permitted bool
}

// A denial is the host's refusal of a call.
type denial struct{ error }

func (c *call) run(ctx context.Context) (handlers.Result, error) {
	if permission := handlers.MCPToolName(c.name, c.args.Tool); c.Rules.Hide(permission) {
		// The host's own refusal, before anything is started or revealed.
		return handlers.Result{}, cmp.Or(c.permit(ctx, permission, "*"), fmt.Errorf("the user's rules deny %s", permission))
	}
	c.called.Store(true)
	var reply client.Reply
	reached := false
	send := func() error {
		reached = false
		return c.use(ctx, true, func(conn connection) (err error) {
			reached = true
			reply, err = c.sendOver(ctx, conn)
			if errors.Is(err, client.ErrBroken) || errors.Is(err, client.ErrUnsent) || errors.Is(err, client.ErrUnauthorized) && c.pool.env.Major == 2 {
				err = c.abandon(conn, err)
			}
			return err
		})
	}
	// Only a request that is known not to have run is ever sent again.
	err := c.withLogin(ctx, true, func() error {
		if err := send(); !reached || !errors.Is(err, client.ErrUnsent) {
			return err
		}
		return send()
	})
	if errors.Is(err, errLogin) && reached {
		c.fail(err, false)
	}
	switch refusal, refused := errors.AsType[*client.Refusal](err); {
	case err == nil && !reply.Failed:
		c.recovered()
		return handlers.Result{Text: cmp.Or(reply.Text, "(no text)"), Media: reply.Media}, nil
	case err == nil:
		return handlers.Result{}, c.toolError(cmp.Or(reply.Text, "The tool failed and did not say why."), strings.Contains(reply.Text, "-32602"))
	case refused && reached && !errors.Is(err, client.ErrBroken):
		return handlers.Result{}, c.toolError(refusal.Message, refusal.BadParams)
	case reached && (errors.Is(err, client.ErrBroken) || errors.Is(err, client.ErrUnanswered)):
		return handlers.Result{}, fmt.Errorf("the call of %s failed: %s. It may have run, so it was not sent again; check before you repeat it", plain(c.name), c.describe(err))
	}
	return handlers.Result{}, c.unavailable(ctx, err)
}

// abandon drops a connection, and adds a local server's last words to the error.
func (c *call) abandon(conn connection, err error) error {
	if own, ok := conn.(*client.Conn); ok {
		err = own.Explain(err)
	}
	c.drop(conn, err)
	return err
}

func (c *call) sendOver(ctx context.Context, conn connection) (client.Reply, error) {
	raw, params, malformed := paramsOf(c.args.Params)
	own, isOwn := conn.(*client.Conn)
	if isOwn && c.isForResources() {
		return c.resources(ctx, own, params)
	}
	if err := c.relistIfUnknown(ctx, conn); err != nil {
		return client.Reply{}, err
	}
	tool, known := c.find()
	if !known {
		return client.Reply{}, c.unknownTool()
	}
	faults := tool.Check(params)
	if malformed != nil {
		faults = []string{"params must be a JSON object (" + malformed.Error() + ")"}
	} else if len(c.stray) > 0 && len(params) == 0 {
		faults = []string{"the tool's arguments go inside params, not in " + strings.Join(c.stray, ", ")}
	}
	if len(faults) > 0 {
		return client.Reply{}, mistake("Not called: " + strings.Join(faults, "; ") + ".\n" + schemaOf(tool))
	}

	if lent, ok := conn.(*loan); ok {
		reply, err := lent.call(ctx, c.Handle, tool.Name, raw)
		if err != nil && !errors.Is(err, errLogin) {
			err = denial{err}
		}
		return reply, err
	}
	if err := c.permit(ctx, handlers.MCPToolName(c.name, tool.Name), "*"); err != nil {
		return client.Reply{}, err
	}
	var meta map[string]any
	if c.pool.env.Major == 2 { // as the host does
		meta = map[string]any{"ai.opencode/sessionID": c.Session}
	}
	return own.Call(ctx, tool.Name, raw, meta)
}

func (c *call) permit(ctx context.Context, permission, resource string) error {
	if c.permitted {
		return nil
	}
	if err := c.pool.env.Host.Permit(ctx, c.Invocation, permission, resource); err != nil {
		return denial{err}
	}
	c.permitted = true
	return nil
}

func (c *call) isForResources() bool {
	listed := c.look().catalog
	return listed != nil && listed.Resources && (c.args.Tool == listResources || c.args.Tool == readResource)
}

// resources asks for the permissions that the host's own resource tools do.
func (c *call) resources(ctx context.Context, conn *client.Conn, params map[string]any) (client.Reply, error) {
	uri, _ := params["uri"].(string)
	reads := c.args.Tool == readResource
	if reads && uri == "" {
		return client.Reply{}, mistake("Not called: params.uri is required, as a string.")
	}
	permission, resource := "read", "mcp:"+c.name+":*"
	switch major := c.pool.env.Major; {
	case major == 1 && reads:
		resource = "mcp:" + c.name + ":" + uri
	case reads:
		permission, resource = "opencode_read_mcp_resource", c.name+":"+uri
	case major == 2:
		permission, resource = "opencode_list_mcp_resources", c.name
	}
	if err := c.permit(ctx, permission, resource); err != nil {
		return client.Reply{}, err
	}
	if reads {
		return conn.ReadResource(ctx, uri)
	}
	return conn.ListResources(ctx)
}

// toolError passes on the server's own error, with the schema if the arguments may be the cause.
func (c *call) toolError(text string, blamesParams bool) error {
	text = catalog.Shorten(text, maxSchema)
	_, params, _ := paramsOf(c.args.Params)
	if tool, known := c.find(); known && (blamesParams || tool.Undeclared(params) || strings.Contains(strings.ToLower(text), "validation")) {
		text += "\n" + catalog.Inert(schemaOf(tool))
	}
	return errors.New(text)
}

// unavailable says why a call did not run, and what to do about it.
func (c *call) unavailable(ctx context.Context, err error) error {
	_, mistaken := errors.AsType[mistake](err)
	_, denied := errors.AsType[denial](err)
	switch {
	case mistaken || denied || ctx.Err() != nil:
		return err
	case errors.Is(err, errLogin):
		return fmt.Errorf("the MCP server %s needs a login. Ask the user to %s, then call again", plain(c.name), c.loginHint())
	}
	return fmt.Errorf("the MCP server %s is not available, so nothing was called: %s. Tell the user. The next call tries again", plain(c.name), c.describe(err))
}
