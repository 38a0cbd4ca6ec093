package setup

import "testing"

func TestCarryOverKeepsWhatTaresOptionsAlreadySet(t *testing.T) {
	for _, c := range []struct{ options, section, old, want string }{
		{"", "system", "", ""},
		{"", "system", "{}", ""},
		{"", "system", "{\n  // why\n  \"reset\": true\n}", "{\"system\": {\n  // why\n  \"reset\": true\n}}"},
		{`{"debug": true}`, "mcp", `{"a": 1, /* why */ "b": 2}`, `{"debug": true, "mcp": {"a": 1, /* why */ "b": 2}}`},
		{`{"mcp": {"a": 9}}`, "mcp", `{"a": 1, "b": 2}`, `{"mcp": {"a": 9, "b": 2}}`},
		{`{"exclude": []}`, "system", `{"exclude": ["x"], "reset": true}`, `{"exclude": [], "system": {"reset": true}}`},
		{`{"debug": false}`, "title", `{"debug": true}`, `{"debug": false, "title": {"debug": true}}`},
	} {
		if got := carryOver(c.options, c.section, c.old); got != c.want {
			t.Errorf("%s into %s: got %s, want %s", c.old, c.options, got, c.want)
		}
	}
}

func TestAnOutlineHoldsNoOtherSettings(t *testing.T) {
	got := outline(`{"provider": {"a": {"apiKey": "one"}}, "plugin": [["mine", {"key": "two"}], ["opencode-tare", {"debug": true}]], "b": "three"}`)
	if want := `{"provider": …, "plugin": [["mine", …], ["opencode-tare", {"debug": true}]], "b": …}`; got != want {
		t.Errorf("got %s", got)
	}
}
