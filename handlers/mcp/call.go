package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/mcp/internal/catalog"
	"github.com/opencode-tare/tare/handlers/mcp/internal/client"
)

// A call goes through the same steps as in the host: the arguments are checked,
// the user's rules are applied, and it is sent. It is sent a second time only when
// the first is known not to have run: the server had forgotten the session, or
// wanted a fresh login.

func (c *call) run(ctx context.Context) (handlers.Result, error) {
	if c.isDenied() {
		// The host's own refusal, before anything is started or revealed.
		refusal := c.approve(ctx, toolApproval(c.permission(), params{}), params{})
		return handlers.Result{}, cmp.Or(refusal, fmt.Errorf("the user's rules deny %s", c.permission()))
	}
	c.noteCall(c.Request)
	var last outcome
	err := c.withLogin(ctx, forCall, func() error {
		last = c.send(ctx)
		if last.over != nil && errors.Is(last.err, client.ErrUnsent) {
			last = c.send(ctx)
		}
		return last.err
	})
	last.err = err
	result, err := c.resultOf(ctx, last)
	if !last.wasAnswered() || !c.noteAnswer(c.Session, last.over) {
		return result, err
	}
	note := fmt.Sprintf("[The MCP server %s has restarted, so whatever it held in memory from earlier calls is gone.]", catalog.Alias(c.name))
	if err != nil {
		return result, fmt.Errorf("%s\n%w", note, err)
	}
	result.Text = note + "\n" + result.Text
	return result, nil
}

// An outcome is what came of sending a call once.
type outcome struct {
	reply client.Reply
	err   error
	// over is the connection that was used. Without one, the error is that of connecting.
	over connection
}

func (o outcome) wasAnswered() bool {
	_, refused := errors.AsType[*client.Refusal](o.err)
	return o.over != nil && (o.err == nil || refused)
}

func (c *call) send(ctx context.Context) (sent outcome) {
	sent.err = c.withConnection(ctx, forCall, func(conn connection) (err error) {
		sent.over = conn
		sent.reply, err = c.sendOver(ctx, conn)
		if !c.endsConnection(err) {
			return err
		}
		if own, ok := conn.(*client.Conn); ok {
			err = own.Explain(err) // a local server's last words
		}
		c.drop(conn, err)
		return err
	})
	return sent
}

func (c *call) endsConnection(err error) bool {
	if errors.Is(err, client.ErrUnauthorized) {
		return c.pool.can.LendConnections // the next connection is a borrowed one
	}
	return errors.Is(err, client.ErrBroken) || errors.Is(err, client.ErrUnsent)
}

func (c *call) sendOver(ctx context.Context, conn connection) (client.Reply, error) {
	own, isOwn := conn.(*client.Conn)
	if isOwn && c.isForResources() {
		return c.useResources(ctx, own)
	}
	if err := c.relistIfUnknown(ctx, conn); err != nil {
		return client.Reply{}, err
	}
	tool, known := c.tool()
	if !known {
		return client.Reply{}, c.unknownTool()
	}
	given, err := c.checkedParams(tool)
	if err != nil {
		return client.Reply{}, err
	}
	if lent, isLent := conn.(*loan); isLent {
		return lent.call(ctx, c.Handle, tool.Name, given.raw)
	}
	if err := c.approve(ctx, toolApproval(c.permission(), given), given); err != nil {
		return client.Reply{}, err
	}
	var meta map[string]any
	if key := c.pool.conventions.sessionKey; key != "" {
		meta = map[string]any{key: c.Session}
	}
	return own.Call(ctx, tool.Name, given.raw, meta)
}

// resultOf words an outcome for the model, which must know whether the call ran.
func (c *call) resultOf(ctx context.Context, last outcome) (handlers.Result, error) {
	err, reply := last.err, last.reply
	refusal, refused := errors.AsType[*client.Refusal](err)
	switch {
	case err == nil && reply.Failed:
		return handlers.Result{}, c.withManual(cmp.Or(reply.Text, "The tool failed and did not say why."))
	case err == nil:
		c.noteSuccess()
		if reply.Text == "" && len(reply.Media) == 0 {
			reply.Text = "(no text)"
		}
		return handlers.Result{Text: reply.Text, Media: reply.Media}, nil
	case last.over == nil:
		// Nothing was sent, whatever the error is.
	case errors.Is(err, client.ErrBroken) || errors.Is(err, client.ErrUnanswered):
		return handlers.Result{}, fmt.Errorf("the call of %s failed: %s. It may have run, so it was not sent again; check before you repeat it", catalog.Alias(c.name), c.describe(err))
	case refused:
		return handlers.Result{}, c.withManual(refusal.Message)
	case errors.Is(err, errLogin):
		c.fail(err, 0)
	}
	return handlers.Result{}, c.notCalled(ctx, err)
}

// notCalled says why a call did not run, and what to do about it.
func (c *call) notCalled(ctx context.Context, err error) error {
	_, mistaken := errors.AsType[mistake](err)
	_, denied := errors.AsType[denial](err)
	switch {
	case mistaken || denied || ctx.Err() != nil:
		return err
	case errors.Is(err, errLogin):
		return fmt.Errorf("the MCP server %s needs a login. Ask the user to %s, then call again", catalog.Alias(c.name), c.loginHint())
	}
	return fmt.Errorf("the MCP server %s is not available, so nothing was called: %s. Tell the user. The next call tries again", catalog.Alias(c.name), c.describe(err))
}

// A server's resources are reached as two more of its tools. To the user's rules
// and to other plugins, they are calls of the host's own tools for resources.
const (
	listResources = "resources/list"
	readResource  = "resources/read"
)

func (c *call) isForResources() bool {
	known := c.snapshot().catalog
	if known == nil || !known.Resources || c.args.Tool != listResources && c.args.Tool != readResource {
		return false
	}
	_, isRealTool := known.Find(c.args.Tool)
	return !isRealTool
}

func (c *call) asResourceCall(given params) *handlers.InnerCall {
	tool, args := c.pool.conventions.listTool, map[string]any{"server": c.name}
	if c.args.Tool == readResource {
		tool, args["uri"] = c.pool.conventions.readTool, given.decoded["uri"]
	}
	return &handlers.InnerCall{Tool: tool, Args: []byte(catalog.JSON(args)), ReadOnly: true}
}

func (c *call) useResources(ctx context.Context, conn *client.Conn) (client.Reply, error) {
	usual := c.pool.conventions
	ofServer := usual.resourcePrefix + c.name
	given, _ := c.params() // malformed ones have no uri
	asked := handlers.Approval{Permission: usual.listPermission, Resource: ofServer + usual.listSuffix, Always: ofServer + usual.listSuffix}
	uri, _ := given.decoded["uri"].(string)
	if c.args.Tool == readResource {
		if uri == "" {
			return client.Reply{}, mistake("Not called: params.uri is required, as a string.")
		}
		asked = handlers.Approval{Permission: usual.readPermission, Resource: ofServer + ":" + uri, Always: ofServer + ":*"}
	}
	asked.Metadata = c.asResourceCall(given).Args
	if err := c.approve(ctx, asked, given); err != nil {
		return client.Reply{}, err
	}
	if c.args.Tool == readResource {
		return conn.ReadResource(ctx, uri)
	}
	return conn.ListResources(ctx)
}
