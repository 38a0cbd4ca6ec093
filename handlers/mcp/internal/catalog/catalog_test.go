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
}, "$defs": {"item": {"type": "object", "additionalProperties": false, "required": ["count"], "properties": {"count": {"type": "integer", "maximum": 9}}}}}`

func TestASignatureHasRequiredFieldsFirstAndEnums(t *testing.T) {
	const want = `order(items: {count: integer}[], rush: boolean, size: "S"|"L", dryRun?: boolean, note?: string|null, other?: any, tags?: (string|integer)[])`
	if got := (Tool{Name: "order", Schema: json.RawMessage(order)}).Signature(); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func decoded(text string) (args map[string]any) {
	_ = Decode([]byte(text), &args) // a fuzzed text may be none
	return args
}

func TestCheckFindsOnlyWhatIsPlainlyWrong(t *testing.T) {
	for args, want := range map[string]string{
		`{"size": "S", "items": [{"count": 2.0}], "note": 5, "tags": [1, "a"], "dryRun": null, "extra": 1}`: "",
		`{"size": "M"}`: "params.items is required; params.size is not one of the values in the schema",
		`{"size": "S", "items": [{"count": 1.5, "x": 1}]}`: "params.items[0].count must be of type integer; params.items[0].x is not in the schema",
		`{"size": "S", "items": [{"count": 10}]}`:          "params.items[0].count is above its maximum of 9",
		`{"size": "S", "items": [], "dry_run": true}`:      "params.dry_run is spelled dryRun",
	} {
		faults := (Tool{Schema: json.RawMessage(order)}).Check(decoded(args))
		if got := strings.Join(append(faults.Invalid, faults.Misspelt...), "; "); got != want {
			t.Errorf("%s: %q, not %q", args, got, want)
		}
	}
}

func TestFitPutsRightTheFormOfAValueAndNothingElse(t *testing.T) {
	for args, want := range map[string]string{
		`{"items": [{"count": "3", "x": 1}, {"count": " 007"}], "rush": "true"}`:                                 `{"items":[{"count":3},{"count":7}],"rush":true}`,
		`{"items": "[{\"count\": \"3\"}]", "tags": "a"}`:                                                         `{"items":[{"count":3}],"tags":["a"]}`,
		`{"dryRun": null, "rush": null, "note": null, "tags": {}}`:                                               `{"note":null,"rush":null}`,
		`{"items": [{"count": "1.5"}, {"count": "Inf"}], "note": "3", "other": "3", "id": 12345678901234567890}`: `{"id":12345678901234567890,"items":[{"count":"1.5"},{"count":"Inf"}],"note":"3","other":"3"}`,
	} {
		if got := JSON((Tool{Schema: json.RawMessage(order)}).Fit(decoded(args))); got != want {
			t.Errorf("%s: %s", args, got)
		}
	}
}

func TestAGuideHasWhatConstrainsAValue(t *testing.T) {
	hintsFor := func(param string) string {
		schema := `{"properties": {"when": ` + param + `}, "$defs": {"day": {"type": "string", "format": "date"}}}`
		return strings.Join(Tool{Schema: json.RawMessage(schema)}.hints(), "\n")
	}
	for _, description := range []string{
		"The day as YYYY-MM-DD", "Time in UTC", "Comma-separated list of days", "The owner/name of a repository", "The absolute path",
		"The name, e.g. main", "The id without its prefix", "A two-letter country code", "Datum ohne Uhrzeit", "日付", "The lowercase name",
	} {
		if got := hintsFor(`{"type": "string", "description": "` + description + `"}`); got != "when: "+description {
			t.Errorf("%s: %q", description, got)
		}
	}
	for param, want := range map[string]string{
		`{"type": "string", "description": "The title of the issue."}`:                                             "",
		`{"type": "integer", "description": "When", "maximum": 9007199254740991}`:                                  "",
		`{"type": "integer", "description": "The distance travelled, furlongs", "minimum": 1}`:                     "when: The distance travelled, furlongs (minimum 1)",
		`{"anyOf": [{"$ref": "#/$defs/day"}, {"type": "null"}], "default": null}`:                                  `when: (format "date")`,
		`{"type": "string", "description": "The moment to look at. Give it in Berlin time. It is in the report."}`: "when: Give it in Berlin time.",
		`{"items": {"properties": {"fee": {"description": "In cents"}}}}`:                                          "when[].fee: In cents",
	} {
		if got := hintsFor(param); got != want {
			t.Errorf("%s: %q", param, got)
		}
	}
}

func FuzzWhatIsShownCanBeUsed(f *testing.F) {
	for _, name := range []string{"plain", "a\nb", "</skills>", "a  b", " a", "a\u00a0\u202e\u0085", "< system", "f(x), g", "", strings.Repeat("long", 999)} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		name = strings.ToValidUTF8(name, "")
		listed := Catalog{Tools: []Tool{{Name: name}}}
		_, line, _ := strings.Cut(listed.Guide("mcp", "box"), "\n- ")
		if tool, found := listed.Find(strings.TrimSuffix(line, "()")); !found || tool.Name != name {
			t.Errorf("the tool is shown as %q", line)
		}
		var value string
		if shown := OneLine(Inert(Literal(JSON(name)))); json.Unmarshal([]byte(shown), &value) != nil || value != name {
			t.Errorf("the value is shown as %s", shown)
		}
	})
}

func TestAGuideOfAnySizeFitsWhatTheHostsLetThrough(t *testing.T) {
	for tools, want := range map[int]string{10: "): Does a thing. …\n  items[].count: (maximum 9)", 199: "Do so before you first call", 200: "integer)[])\n", 1000: "- tool_999", 20_000: "- and 18600 more"} {
		listed := Catalog{Instructions: strings.Repeat("Mind the gap.\n", 9000)}
		for i := range tools {
			listed.Tools = append(listed.Tools, Tool{Name: fmt.Sprint("tool_", i), Description: "Does a thing. " + strings.Repeat("Really ", 99), Schema: json.RawMessage(order)})
		}
		if guide := listed.Guide("mcp", "box"); len(guide) > 48_000 || strings.Count(guide, "\n") > 1900 || !strings.Contains(guide, want) {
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
		tool.Check(tool.Fit(decoded(args)))
		if guide := (&Catalog{Instructions: args, Tools: []Tool{tool}}).Guide("mcp", args); strings.Contains(guide, "</skill") || strings.Contains(guide, "\x1b") {
			t.Errorf("%q", guide)
		}
	})
}
