package normal

import (
	"slices"
	"strings"
	"testing"

	"github.com/opencode-tare/tare/handlers"
)

func additionsOf(call handlers.Call, foreignTools ...string) []string {
	message := handlers.Message{Role: handlers.Assistant, Calls: []handlers.Call{call}}
	return Of(Setup{RecallTool: "recall", ForeignTools: foreignTools}, []handlers.Message{message}).Results[0].Additions
}

func TestAnyTextAroundAResultOfKnownFormIsAnAddition(t *testing.T) {
	const (
		before = "Mind these:\n1: one\n2: two\n3: three\n4: four\n5: five\n6: six"
		after  = "Use tabs.\n/src/rules.md has more."
		errors = "\n\nLSP errors detected in this file, please fix:\n<diagnostics file=\"a\">\nERROR [1:1] two\nlines\n</diagnostics>"
	)
	for _, c := range []struct{ tool, output string }{
		{"grep", "Found 2 matches\n/a b/c.go:\n  Line 3: [x]\n\n\nC:\\d.go:\n  Line 1: y\n\n(Results truncated. Narrow it.)"},
		{"grep", "No matches found"},
		{"glob", "/a.md\n/b.md\n\n...12 lines truncated...\n\nThe tool call succeeded but was cut."},
		{"glob", "No files found"},
		{"edit", "Edit applied successfully." + errors},
		{"edit", "Edited a.go (2 replacements)"},
		{"write", "Wrote file successfully." + errors},
		{"write", "Created file successfully: a.go"},
		{"apply_patch", "Success. Updated the following files:\nA a.go\nM b/c.go" + errors},
		{"read", "<path>/a</path>\n<type>file</type>\n<content>\n1: <path>\n2: b\n\n(End of file - total 2 lines)\n</content>"},
		{"read", "<path>/a</path>\n<type>directory</type>\n<entries>\nb\n</entries>"},
		{"read", "Read file /a, lines 7-8\n7: a\n8: Read file b"},
	} {
		if found := additionsOf(handlers.Call{Tool: c.tool, Output: c.output}); found != nil {
			t.Errorf("%q alone has the additions %q", c.output, found)
		}
		wrapped := handlers.Call{Tool: c.tool, Output: before + "\n" + c.output + "\n" + after}
		if found := additionsOf(wrapped); !slices.Equal(found, []string{before, after}) {
			t.Errorf("around %q stand %q", c.output, found)
		}
	}
}

func TestAPluginsToolIsNotHeldToTheHostsForm(t *testing.T) {
	if found := additionsOf(handlers.Call{Tool: "grep", Output: "Found 1 matches\na.go:3:func main() {"}, "grep"); found != nil {
		t.Errorf("found %q", found)
	}
}

func TestAMarkedPassageAtEitherEndOfAnyResultIsAnAddition(t *testing.T) {
	page := strings.Repeat("A line of the page.\n", 300)
	const reminder = "<system-reminder>\nUse tabs.\n\nAlways.\n</system-reminder>"
	for _, c := range []struct {
		before, after string
		want          []string
	}{
		{"[Rule: one]\n[Rule: two]\n", "[Rule: three]\n", []string{"[Rule: one]\n[Rule: two]", "[Rule: three]"}},
		{"[Rule: one] ", "\n[Usage Reminder]\n\nUse tabs.", []string{"[Rule: one]", "[Usage Reminder]\n\nUse tabs."}},
		{"[Rule: a.md]\nUse tabs.\n\n", "", []string{"[Rule: a.md]\nUse tabs."}},
		{reminder + "\n", "", []string{reminder}},
		{"", reminder, []string{reminder}},
		{reminder + "\n", "[Rule: one]", []string{reminder, "[Rule: one]"}},
		{"[INFO] started\n", "[General]\n[Next page](url)\n[Output truncated. Go on with offset: 9]", nil},
		{"A title\n[Figure: far from the end]\n", "", nil},
	} {
		for _, tool := range []string{"webfetch", "shop_get_file", "bash"} {
			if found := additionsOf(handlers.Call{Tool: tool, Output: c.before + page + c.after}); !slices.Equal(found, c.want) {
				t.Errorf("%s between %q and %q: found %q", tool, c.before, c.after, found)
			}
		}
	}
}
