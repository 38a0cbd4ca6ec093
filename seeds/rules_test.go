package seeds

import (
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/opencode-tare/tare/handlers/opencode/stock"
)

var quoted = regexp.MustCompile("`([^`]+)`")

// The table in the manual is the list, so that neither it nor a text can drop a rule alone.
func TestTheTextsKeepTheDocumentedRules(t *testing.T) {
	page, err := os.ReadFile("../docs/system.md")
	if err != nil {
		t.Fatal(err)
	}
	_, section, _ := strings.Cut(string(page), "## Kept rules\n")
	section, _, _ = strings.Cut(section, "\n## ")
	checked := 0
	for row := range strings.Lines(section) {
		cells := strings.Split(row, "|")
		if len(cells) != 6 {
			continue
		}
		for major := 1; major <= 2; major++ {
			for _, id := range quoted.FindAllStringSubmatch(cells[1+major], -1) {
				name := ToolName(major, id[1])
				if id[1] == "prompt" {
					name = PromptName(major, DefaultPrompt)
				}
				for _, words := range quoted.FindAllStringSubmatch(cells[4], -1) {
					if checked++; !strings.Contains(Default(name), words[1]) {
						t.Errorf("%s lacks %q", name, words[1])
					}
				}
			}
		}
	}
	if checked < 60 {
		t.Errorf("only %d phrases were found in the table", checked)
	}
}

func TestThereIsATextForEachBuiltInToolAndNoOther(t *testing.T) {
	for major := 1; major <= 2; major++ {
		want := []string{PromptName(major, DefaultPrompt)}
		for _, tool := range stock.Tools(major) {
			want = append(want, ToolName(major, tool))
		}
		if got := slices.Sorted(maps.Keys(Defaults(major))); !slices.Equal(got, want) {
			t.Errorf("got %v\nwant %v", got, want)
		}
		for tool, descriptions := range parameters()[major] {
			for path := range descriptions {
				if !slices.Contains(stock.Parameters(major, "", tool), path) {
					t.Errorf("OpenCode %d's %s has no parameter %s", major, tool, path)
				}
			}
		}
	}
}
