package stock

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/opencode-tare/tare/handlers"
)

// Fits reports whether a tool has the parameters of one of its recorded
// versions. A schema that the host did not reveal is taken to fit.
func Fits(major int, tool handlers.Definition) bool {
	names := slices.Sorted(maps.Keys(parametersOf(tool.Schema)))
	return len(tool.Schema) == 0 || slices.ContainsFunc(recordsOf(major, Tool, tool.Name), func(r record) bool {
		return slices.Equal(names, slices.Sorted(maps.Keys(r.Parameters)))
	})
}

// Parameters returns the paths of a built-in tool's parameters, such as
// "todos.status", in the recorded version nearest to the given one. With no
// version it returns those of every version of the major.
func Parameters(major int, version, tool string) (paths []string) {
	for _, r := range recordsOf(major, Tool, tool) {
		if version == "" || slices.Contains(r.Versions, baseline(major, version)) {
			paths = slices.AppendSeq(paths, maps.Keys(r.Parameters))
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// SlimSchema returns a tool's schema with each stock description replaced by the
// one given for its path, or dropped if none is. Keywords that say nothing go
// too. Everything else stays, in its order.
func SlimSchema(major int, tool handlers.Definition, descriptions map[string]string) json.RawMessage {
	root, err := hujson.Parse(slices.Clone(tool.Schema))
	if err != nil {
		return tool.Schema
	}
	known := recordsOf(major, Tool, tool.Name)
	walk(&root, "", func(path string, node *hujson.Object) {
		if value := member(node, "description"); value != nil {
			hash := descriptionHash(node)
			if slices.ContainsFunc(known, func(r record) bool { return r.Parameters[path] == hash }) {
				value.Value = hujson.String(descriptions[path])
			}
		}
		node.Members = slices.DeleteFunc(node.Members, saysNothing)
	})
	root.Minimize()
	return root.Pack()
}

// saysNothing finds, among others, the bounds that the host gives every integer.
func saysNothing(keyword hujson.ObjectMember) bool {
	value, _ := keyword.Value.Value.(hujson.Literal)
	switch nameOf(keyword) {
	case "$schema":
		return true
	case "description":
		return string(value) == `""`
	case "minimum", "maximum":
		return strings.TrimPrefix(string(value), "-") == "9007199254740991"
	}
	return false
}

// parametersOf returns the hash of each parameter's description, by its path.
func parametersOf(schema json.RawMessage) map[string]string {
	parameters := map[string]string{}
	root, _ := hujson.Parse(schema) // what is not JSON has no parameters
	walk(&root, "", func(path string, node *hujson.Object) {
		if path != "" && parameters[path] == "" {
			parameters[path] = descriptionHash(node)
		}
	})
	return parameters
}

func descriptionHash(node *hujson.Object) string {
	if value := member(node, "description"); value != nil {
		if text, ok := value.Value.(hujson.Literal); ok {
			return hashOf(masked(text.String()))
		}
	}
	return ""
}

// walk visits a schema and those within it. An array's items and a union's
// alternatives have the path of their parent.
func walk(schema *hujson.Value, path string, visit func(path string, node *hujson.Object)) {
	switch node := schema.Value.(type) {
	case *hujson.Array:
		for i := range node.Elements {
			walk(&node.Elements[i], path, visit)
		}
	case *hujson.Object:
		visit(path, node)
		for i := range node.Members {
			switch keyword := &node.Members[i]; nameOf(*keyword) {
			case "items", "anyOf", "oneOf", "allOf":
				walk(&keyword.Value, path, visit)
			case "properties":
				if properties, ok := keyword.Value.Value.(*hujson.Object); ok {
					for j, property := range properties.Members {
						walk(&properties.Members[j].Value, strings.TrimPrefix(path+"."+nameOf(property), "."), visit)
					}
				}
			}
		}
	}
}

func member(node *hujson.Object, name string) *hujson.Value {
	for i := range node.Members {
		if nameOf(node.Members[i]) == name {
			return &node.Members[i].Value
		}
	}
	return nil
}

func nameOf(m hujson.ObjectMember) string {
	name, _ := m.Name.Value.(hujson.Literal)
	return name.String()
}
