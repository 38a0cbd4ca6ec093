package mcp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/search"
	"github.com/opencode-tare/tare/handlers/mcp/internal/catalog"
)

// This file finds the tool that a call names and reads its params, or tells the
// model how to get them right.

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

// maxSchema bounds a schema, or a server's error, in a result.
const maxSchema = 40_000

// params are the arguments for a server's tool.
type params struct {
	raw     json.RawMessage
	decoded map[string]any
	// misspelt is found before anything is dropped to fit the schema.
	misspelt []string
}

// params reads them from an object, or from a string that holds one, and puts them
// into the form in which the host would send them.
func (c *call) params() (params, error) {
	given := c.args.Params
	var text string
	if json.Unmarshal(given, &text) == nil {
		given = []byte(text)
	}
	read := params{raw: bytes.TrimSpace(given)}
	if len(read.raw) > 0 {
		if err := catalog.Decode(read.raw, &read.decoded); err != nil {
			return params{}, fmt.Errorf("params must be a JSON object (%w)", err)
		}
	}
	if len(read.decoded) == 0 {
		if stray := strayKeys(c.Args); len(stray) > 0 {
			return params{}, fmt.Errorf("the tool's arguments go inside params, not in %s", strings.Join(stray, ", "))
		}
		return params{raw: []byte("{}"), decoded: map[string]any{}}, nil
	}
	tool, _ := c.tool()
	read.misspelt = tool.Check(read.decoded).Misspelt
	if c.pool.can.CheckArguments && c.InnerArgs == nil { // what a plugin has set stays
		if fitted := tool.Fit(read.decoded); !reflect.DeepEqual(fitted, read.decoded) {
			read.raw, read.decoded = []byte(catalog.JSON(fitted)), fitted
		}
	}
	return read, nil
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

// checkedParams refuses what the host would, and leaves the rest to the server.
//
// It goes further in one case. A model that has not read the signature may guess
// dry_run for dryRun, which a server would ignore, and then do the real thing.
func (c *call) checkedParams(tool catalog.Tool) (params, error) {
	given, err := c.params()
	faults := given.misspelt
	if err != nil {
		faults = []string{err.Error()}
	} else if c.pool.can.CheckArguments {
		faults = append(faults, tool.Check(given.decoded).Invalid...)
	}
	if len(faults) > 0 {
		return params{}, mistake("Not called: " + strings.Join(faults, "; ") + ".\n" + manualOf(tool))
	}
	return given, nil
}

// withManual adds to a server's error all that the model would have known of the
// tool, were it not slim. No wording tells whether the arguments were the cause.
func (c *call) withManual(failure string) error {
	failure = catalog.Shorten(failure, maxSchema)
	if tool, known := c.tool(); known && tool.TakesParams() {
		given, _ := c.params() // they were sent
		if faults := tool.Check(given.decoded).Invalid; len(faults) > 0 {
			failure += "\nBy the schema, " + catalog.Inert(strings.Join(faults, "; ")) + "."
		}
		failure += "\n\n" + manualOf(tool)
	}
	return errors.New(failure)
}

// manualOf returns a tool's whole description and schema.
func manualOf(tool catalog.Tool) string {
	var schema bytes.Buffer
	_ = json.Compact(&schema, tool.Schema) // it may have none
	return strings.TrimSpace(fmt.Sprintf("%s\n\nSchema of the params of %s: %s",
		catalog.Inert(tool.Description), catalog.Alias(tool.Name), catalog.Shorten(catalog.Literal(schema.String()), maxSchema)))
}

// A mistake tells the model how to make its call right.
type mistake string

func (m mistake) Error() string { return catalog.Inert(catalog.Shorten(string(m), 2*maxSchema)) }
