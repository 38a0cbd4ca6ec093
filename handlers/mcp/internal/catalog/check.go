package catalog

import (
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
)

const maxFaults = 10

// Check returns what is plainly wrong with a call's arguments. It is no full
// validation: whatever a server might accept is left for the server to judge.
func (t Tool) Check(args map[string]any) []string {
	c := checker{root: parse(t.Schema)}
	c.check(c.root, args, "params")
	return c.faults[:min(len(c.faults), maxFaults)]
}

// Undeclared reports whether an argument is not among the schema's properties.
func (t Tool) Undeclared(args map[string]any) bool {
	root := parse(t.Schema)
	declared := root.follow(root).properties()
	return slices.ContainsFunc(slices.Collect(maps.Keys(args)), func(name string) bool { return declared[name] == nil })
}

type checker struct {
	root   node
	faults []string
}

func (c *checker) fault(format string, args ...any) {
	c.faults = append(c.faults, fmt.Sprintf(format, args...))
}

func (c *checker) check(n node, value any, path string) {
	if value == nil { // many servers take null for "not given"
		return
	}
	n = n.follow(c.root)
	if kinds := n.types(); len(kinds) > 0 && !slices.ContainsFunc(kinds, func(kind string) bool { return fits(value, kind) }) {
		c.fault("%s must be of type %s", path, strings.Join(kinds, " or "))
		return
	}
	switch value := value.(type) {
	case map[string]any:
		c.checkObject(n, value, path)
	case []any:
		if n["prefixItems"] == nil {
			for i, item := range value {
				c.check(asNode(n["items"]), item, fmt.Sprintf("%s[%d]", path, i))
			}
		}
	default:
		if choices := n.choices(); len(choices) > 0 && !slices.ContainsFunc(choices, func(choice any) bool { return reflect.DeepEqual(choice, value) }) {
			c.fault("%s is not one of the values in the schema", path)
		}
	}
}

func (c *checker) checkObject(n node, object map[string]any, path string) {
	declared := n.properties()
	for _, required := range n.list("required") {
		name, ok := required.(string)
		_, given := object[name]
		_, hasDefault := asNode(declared[name])["default"]
		if ok && !given && !hasDefault {
			c.fault("%s.%s is required", path, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(object)) {
		if schema, known := declared[name]; known {
			c.check(asNode(schema), object[name], path+"."+name)
			continue
		}
		// A server that ignores dry_run, because it calls it dryRun, would do harm.
		fields := n.fields()
		meant := slices.IndexFunc(fields, func(field string) bool { return folded(field) == folded(name) })
		switch {
		case n["patternProperties"] != nil:
		case meant >= 0:
			c.fault("%s.%s is spelled %s", path, name, fields[meant])
		case n["additionalProperties"] == false:
			c.fault("%s.%s is not in the schema", path, name)
		}
	}
}

var separators = strings.NewReplacer("_", "", "-", "")

func folded(name string) string { return strings.ToLower(separators.Replace(name)) }

func fits(value any, kind string) bool {
	var ok bool
	switch kind {
	case "string":
		_, ok = value.(string)
	case "boolean":
		_, ok = value.(bool)
	case "number", "integer":
		var number float64
		number, ok = value.(float64)
		ok = ok && (kind == "number" || number == math.Trunc(number))
	case "array":
		_, ok = value.([]any)
	case "object":
		_, ok = value.(map[string]any)
	default:
		ok = kind != "null" // a type that JSON Schema lacks
	}
	return ok
}
