package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/opencode-tare/tare/handlers/mcp/internal/catalog"
)

// Limits on a list, far above any real one.
const (
	maxPages = 1_000
	maxItems = 20_000
)

func (c *Conn) toList() terms { return terms{limit: c.timeouts.List, harmless: true} }

// Catalog lists what the server offers.
func (c *Conn) Catalog(ctx context.Context) (*catalog.Catalog, error) {
	hello := c.session.InitializeResult()
	listed := &catalog.Catalog{Instructions: hello.Instructions}
	if hello.Capabilities == nil {
		return listed, nil
	}
	listed.Resources = hello.Capabilities.Resources != nil
	if hello.Capabilities.Tools == nil {
		return listed, nil
	}
	err := c.pages(ctx, func(ctx context.Context, cursor string) (string, int, error) {
		page, err := c.session.ListTools(ctx, &mcp.ListToolsParams{Cursor: cursor})
		if err != nil {
			return "", 0, err
		}
		for _, tool := range page.Tools {
			listed.Tools = append(listed.Tools, catalog.Tool{
				Name:        tool.Name,
				Description: tool.Description,
				Schema:      json.RawMessage(catalog.JSON(tool.InputSchema)),
				ReadOnly:    tool.Annotations != nil && tool.Annotations.ReadOnlyHint,
			})
		}
		return page.NextCursor, len(listed.Tools), nil
	})
	return listed, err
}

// CountPrompts counts the first page of the server's prompts. Many announce prompts and have none.
func (c *Conn) CountPrompts(ctx context.Context) (count int, err error) {
	if offered := c.session.InitializeResult().Capabilities; offered == nil || offered.Prompts == nil {
		return 0, nil
	}
	err = c.request(ctx, c.toList(), func(ctx context.Context) error {
		page, err := c.session.ListPrompts(ctx, nil)
		if err == nil {
			count = len(page.Prompts)
		}
		return err
	})
	if _, refused := errors.AsType[*Refusal](err); refused {
		return 0, nil // the host gets none either
	}
	return count, err
}

// pages reads a list to its end. The SDK's iterators never end on a repeated cursor.
func (c *Conn) pages(ctx context.Context, read func(ctx context.Context, cursor string) (next string, total int, err error)) error {
	seen := map[string]bool{}
	for cursor, total := "", 0; !seen[cursor]; {
		seen[cursor] = true
		err := c.request(ctx, c.toList(), func(ctx context.Context) (err error) {
			cursor, total, err = read(ctx, cursor)
			return err
		})
		if err != nil {
			return err
		}
		if len(seen) > maxPages || total > maxItems {
			return &Refusal{Message: fmt.Sprintf("its list is longer than the limit of %d pages or %d entries", maxPages, maxItems)}
		}
	}
	return nil
}

// Call calls a tool, once.
func (c *Conn) Call(ctx context.Context, tool string, args json.RawMessage, meta map[string]any) (Reply, error) {
	token := strconv.FormatInt(c.calls.Add(1), 10)
	params := &mcp.CallToolParams{Meta: meta, Name: tool, Arguments: args}
	params.SetProgressToken(token)
	var result *mcp.CallToolResult
	err := c.request(ctx, terms{limit: c.timeouts.Call}, func(ctx context.Context) (err error) {
		if c.timeouts.Progress {
			c.progress.Store(token, recordOf(ctx))
			defer c.progress.Delete(token)
		}
		result, err = c.session.CallTool(ctx, params)
		return err
	})
	if err != nil {
		return Reply{}, err
	}
	return ReplyOf(result, c.save), nil
}

// ListResources lists the server's resources and their templates, one a line.
func (c *Conn) ListResources(ctx context.Context) (Reply, error) {
	var lines []string
	add := func(uri, name, description string) {
		lines = append(lines, catalog.OneLine(fmt.Sprintf("%s (%s) %s", uri, name, description)))
	}
	err := c.pages(ctx, func(ctx context.Context, cursor string) (string, int, error) {
		page, err := c.session.ListResources(ctx, &mcp.ListResourcesParams{Cursor: cursor})
		if err != nil {
			return "", 0, err
		}
		for _, resource := range page.Resources {
			add(resource.URI, resource.Name, resource.Description)
		}
		return page.NextCursor, len(lines), nil
	})
	if err != nil {
		return Reply{}, err
	}
	_ = c.pages(ctx, func(ctx context.Context, cursor string) (string, int, error) { // many servers lack the method
		page, err := c.session.ListResourceTemplates(ctx, &mcp.ListResourceTemplatesParams{Cursor: cursor})
		if err != nil {
			return "", 0, err
		}
		for _, template := range page.ResourceTemplates {
			add(template.URITemplate, template.Name, template.Description)
		}
		return page.NextCursor, len(lines), nil
	})
	return Reply{Text: strings.Join(lines, "\n")}, nil
}

// ReadResource reads one resource.
func (c *Conn) ReadResource(ctx context.Context, uri string) (Reply, error) {
	var result *mcp.ReadResourceResult
	err := c.request(ctx, terms{limit: c.timeouts.Call, harmless: true}, func(ctx context.Context) (err error) {
		result, err = c.session.ReadResource(ctx, &mcp.ReadResourceParams{URI: uri})
		return err
	})
	if err != nil {
		return Reply{}, err
	}
	var content []mcp.Content
	for _, resource := range result.Contents {
		content = append(content, &mcp.EmbeddedResource{Resource: resource})
	}
	return ReplyOf(&mcp.CallToolResult{Content: content}, c.save), nil
}
