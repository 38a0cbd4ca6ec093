// Package catalog holds what a server offers, and says it briefly to a model.
package catalog

import (
	"encoding/json"
	"slices"
	"strings"
)

// A Catalog is what one server offers. It is not changed once it is in use.
type Catalog struct {
	Instructions string `json:"instructions,omitempty"`
	// Resources says that the server has some to list and read.
	Resources bool `json:"resources,omitempty"`
	// Tools are sorted by name, so that the server's own order changes nothing.
	Tools []Tool `json:"tools"`
}

// A Tool is one of a server's.
type Tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Schema      json.RawMessage `json:"inputSchema,omitempty"`
	// ReadOnly is the server's word that the tool changes nothing.
	ReadOnly bool `json:"readOnly,omitempty"`
}

// Sort puts the tools in order, and keeps the first of those that share a name.
func (c *Catalog) Sort() {
	slices.SortStableFunc(c.Tools, func(a, b Tool) int { return strings.Compare(a.Name, b.Name) })
	c.Tools = slices.CompactFunc(c.Tools, func(a, b Tool) bool { return a.Name == b.Name })
}

// Find returns the tool with the given name or alias.
func (c *Catalog) Find(name string) (Tool, bool) {
	at, found := slices.BinarySearchFunc(c.Tools, name, func(tool Tool, name string) int { return strings.Compare(tool.Name, name) })
	if !found {
		at = slices.IndexFunc(c.Tools, func(tool Tool) bool { return Alias(tool.Name) == name })
	}
	if at < 0 {
		return Tool{}, false
	}
	return c.Tools[at], true
}
