package mcp

import (
	"context"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/mcp/internal/catalog"
	"github.com/opencode-tare/tare/handlers/mcp/internal/client"
)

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
	asked := approval{Permission: usual.listPermission, Resource: ofServer + usual.listSuffix, Always: ofServer + usual.listSuffix}
	uri, _ := given.decoded["uri"].(string)
	if c.args.Tool == readResource {
		if uri == "" {
			return client.Reply{}, mistake("Not called: params.uri is required, as a string.")
		}
		asked = approval{Permission: usual.readPermission, Resource: ofServer + ":" + uri, Always: ofServer + ":*"}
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
