package mcp

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/search"
	"github.com/opencode-tare/tare/handlers/mcp/internal/catalog"
)

// This file finds the tool that a call names.

const maxNearest = 5

// listed returns the catalog's tool of the name that is called.
func (c *call) listed() (catalog.Tool, bool) {
	if known := c.snapshot().catalog; known != nil {
		return known.Find(c.args.Tool)
	}
	return catalog.Tool{}, false
}

// permission returns the name that the host, its rules and its plugins know the tool by.
func (c *call) permission() string {
	tool, _ := c.listed()
	return handlers.MCPToolName(c.name, cmp.Or(tool.Name, c.args.Tool))
}

func (c *call) isDenied() bool {
	return c.args.Tool != "" && !c.isForResources() && denies(c.Rules, c.permission())
}

// tool returns the tool that is called, unless it is unknown or denied.
func (c *call) tool() (catalog.Tool, bool) {
	tool, known := c.listed()
	return tool, known && !c.isDenied()
}

// isSettled reports whether the cached catalog is enough to answer what is called.
func (c *call) isSettled() bool {
	_, known := c.listed()
	return known || c.isDenied() || c.isForResources() || c.args.Tool == "" && c.snapshot().catalog != nil
}

// lookUp starts the server only if the cache does not settle what is called.
func (c *call) lookUp(ctx context.Context) error {
	if c.isSettled() {
		return nil
	}
	err := c.withConnection(ctx, forCall, func(conn connection) error { return c.relistIfUnknown(ctx, conn) })
	if err != nil {
		return c.notCalled(ctx, err)
	}
	return nil
}

// relistIfUnknown looks for a tool that the server has added without saying so.
func (c *call) relistIfUnknown(ctx context.Context, conn connection) error {
	if c.isSettled() {
		return nil
	}
	return c.list(ctx, conn)
}

func (c *call) unknownTool() error {
	text := fmt.Sprintf("%s has no tool %q.", catalog.Alias(c.name), c.args.Tool)
	visible := visibleTo(c.name, cmp.Or(c.snapshot().catalog, &catalog.Catalog{}), c.Rules)
	var names []string
	for _, tool := range visible.Tools {
		names = append(names, tool.Name)
	}
	nearest := search.Nearest(strings.TrimPrefix(c.args.Tool, c.name+"_"), names, maxNearest)
	if len(nearest) == 0 {
		return mistake(text + " " + c.guide(c.Request))
	}
	text += " The nearest are:"
	for _, name := range nearest {
		tool, _ := visible.Find(name)
		text += "\n- " + catalog.OneLine(tool.Signature())
	}
	return mistake(text)
}
