// Package catalog holds what a server offers, and says it briefly to a model.
package catalog

import (
	"encoding/json"
	"maps"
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

// A node is a JSON Schema, read leniently: servers send all dialects, and some
// that are none. A keyword of an unexpected form counts as absent.
type node map[string]any

func parse(schema json.RawMessage) node {
	var root node
	_ = json.Unmarshal(schema, &root) // what is not an object demands nothing
	return root
}

func asNode(value any) node {
	object, _ := value.(map[string]any)
	return object
}

func (n node) list(keyword string) []any {
	list, _ := n[keyword].([]any)
	return list
}

func (n node) properties() node { return asNode(n["properties"]) }

func (n node) requires(name string) bool { return slices.Contains(n.list("required"), any(name)) }

// fields returns the names of the properties, the required ones first.
func (n node) fields() []string {
	var required, optional []string
	for _, name := range slices.Sorted(maps.Keys(n.properties())) {
		if n.requires(name) {
			required = append(required, name)
		} else {
			optional = append(optional, name)
		}
	}
	return append(required, optional...)
}

func (n node) types() []string {
	var names []string
	for _, kind := range append(slices.Clone(n.list("type")), n["type"]) {
		if name, ok := kind.(string); ok {
			names = append(names, name)
		}
	}
	return names
}

func (n node) choices() []any {
	if only, ok := n["const"]; ok {
		return []any{only}
	}
	return n.list("enum")
}

func (n node) alternatives() []any { return slices.Concat(n.list("anyOf"), n.list("oneOf")) }

// follow returns what a reference within root points to, or else n itself.
func (n node) follow(root node) node {
	if all := n.list("allOf"); len(all) == 1 && n["type"] == nil {
		n = asNode(all[0])
	}
	reference, _ := n["$ref"].(string)
	path, local := strings.CutPrefix(reference, "#/")
	if !local {
		return n
	}
	for step := range strings.SplitSeq(path, "/") {
		root = asNode(root[step])
	}
	return root
}
