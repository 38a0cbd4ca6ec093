package reference

import (
	_ "embed"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/opencode-tare/tare/bridge/config"
	"github.com/opencode-tare/tare/handlers"
)

//go:embed introduction.md
var introduction string

// somewhere stands for any user's folders.
var somewhere = handlers.Place{Home: "~", HostConfig: "~/.config/opencode", Directory: "PROJECT", Worktree: "PROJECT"}

// Page returns the manual's page of options, in Markdown.
func Page(features []handlers.Feature) []byte {
	top, sections := outline(features)
	page := fmt.Appendf(nil, "%s\n## Top level\n\n%s", introduction, table(top))
	for i, section := range sections {
		page = fmt.Appendf(page, "\n## `%s`\n\n%s", section.Key, table(section.Members()))
		if features[i].LegacyFiles == nil {
			continue
		}
		page = append(page, "\nThese keys are also read from the following files, of which a later one wins:\n\n"...)
		for _, path := range slices.Compact(features[i].LegacyFiles(somewhere)) {
			page = fmt.Appendf(page, "- `%s`\n", filepath.ToSlash(path))
		}
	}
	return page
}

func table(options []config.Field) string {
	return "| Key | Value | Default | Meaning |\n|---|---|---|---|\n" + rows("", options)
}

var plainText = strings.NewReplacer("|", `\|`, "<", `\<`, "*", `\*`)

func rows(prefix string, options []config.Field) string {
	var text strings.Builder
	for _, o := range options {
		if o.Members() != nil {
			fmt.Fprintf(&text, "| `%s%s` | object | | %s |\n%s", prefix, o.Key, plainText.Replace(o.Doc), rows(prefix+o.Key+".", o.Members()))
			continue
		}
		initial := strings.ReplaceAll(string(defaultJSON(o)), `","`, `", "`)
		fmt.Fprintf(&text, "| `%s%s` | %s | `%s` | %s |\n", prefix, o.Key, inWords(schemaOf(o)), initial, plainText.Replace(o.Doc))
	}
	return text.String()
}

func inWords(schema object) string {
	if forms, several := schema["anyOf"].([]object); several {
		return inWords(forms[0]) + ", or " + inWords(forms[1])
	}
	if enum, found := schema["enum"].([]string); found {
		return "`\"" + strings.Join(enum, "\"` or `\"") + "\"`"
	}
	if types, several := schema["type"].([]string); several {
		return strings.Join(types, " or ")
	}
	for key, container := range map[string]string{"items": "list", "additionalProperties": "object"} {
		if inner, found := schema[key].(object); found {
			if _, choices := inner["enum"]; choices {
				return container + " of " + inWords(inner)
			}
			return container + " of " + inWords(inner) + "s"
		}
	}
	return fmt.Sprint(schema["type"])
}
