package catalog

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

const order = `{"type": "object", "required": ["size", "items", "rush"], "properties": {
	"size": {"type": "string", "enum": ["S", "L"]},
	"dryRun": {"type": "boolean"},
	"rush": {"type": "boolean", "default": false},
	"note": {"anyOf": [{"type": "string"}, {"type": "null"}]},
	"tags": {"type": "array", "items": {"type": ["string", "integer"]}},
	"items": {"type": "array", "items": {"$ref": "#/$defs/item"}},
	"other": true
}, "$defs": {"item": {"type": "object", "additionalProperties": false, "required": ["count"], "properties": {"count": {"type": "integer"}}}}}`

func TestASignatureHasRequiredFieldsFirstAndEnums(t *testing.T) {
	const want = `order(items: {count: integer}[], rush: boolean, size: "S"|"L", dryRun?: boolean, note?: string|null, other?: any, tags?: (string|integer)[])`
	if got := (Tool{Name: "order", Schema: json.RawMessage(order)}).Signature(); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestCheckRefusesOnlyWhatIsPlainlyWrong(t *testing.T) {
	for args, want := range map[string]string{
		`{"size": "S", "items": [{"count": 2.0}], "note": 5, "tags": [1, "a"], "dryRun": null, "extra": 1}`: "",
		`{"size": "M"}`: "params.items is required; params.size is not one of the values in the schema",
		`{"size": "S", "items": [{"count": 1.5, "x": 1}]}`: "params.items[0].count must be of type integer; params.items[0].x is not in the schema",
		`{"size": "S", "items": [], "dry_run": true}`:      "params.dry_run is spelled dryRun",
	} {
		if got := strings.Join((Tool{Schema: json.RawMessage(order)}).Check(parse([]byte(args))), "; "); got != want {
			t.Errorf("%s: %q, not %q", args, got, want)
		}
	}
}

func TestAGuideOfAnySizeFitsWhatTheHostsLetThrough(t *testing.T) {
	for tools, want := range map[int]string{10: "): Does a thing. …", 200: "integer)[])\n", 1000: "- tool_999", 20_000: "- and 18600 more"} {
		listed := Catalog{Instructions: strings.Repeat("Mind the gap.\n", 9000)}
		for i := range tools {
			listed.Tools = append(listed.Tools, Tool{fmt.Sprint("tool_", i), "Does a thing. " + strings.Repeat("Really ", 99), json.RawMessage(order)})
		}
		if guide := listed.Guide("box"); len(guide) > 48_000 || strings.Count(guide, "\n") > 1900 || !strings.Contains(guide, want) {
			t.Errorf("%d tools: %d bytes, ending in %q", tools, len(guide), guide[len(guide)-300:])
		}
	}
}

func FuzzSchema(f *testing.F) {
	f.Add(order, `{"items": [{}]}`)
	f.Add(`{"properties": {"a": {"$ref": "#/properties/b"}, "b": {"anyOf": [{"$ref": "#/properties/b"}, {"$ref": "#/properties/b"}]}}}`, `{"a": {}}`)
	f.Add(`{"required": [{}, 1], "properties": {"a": {"type": 1, "enum": [[]], "items": [], "allOf": [0]}}, "additionalProperties": {}}`, `{"a": [1], "</skill>": 1}`)
	f.Fuzz(func(t *testing.T, schema, args string) {
		tool := Tool{Name: args, Description: args, Schema: json.RawMessage(schema)}
		tool.Check(parse([]byte(args)))
		if guide := (&Catalog{Instructions: args, Tools: []Tool{tool}}).Guide(args); strings.Contains(guide, "</skill") || strings.Contains(guide, "\x1b") {
			t.Errorf("%q", guide)
		}
	})
}
