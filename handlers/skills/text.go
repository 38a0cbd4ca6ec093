package skills

import (
	"bytes"
	"context"
	"embed"
	"encoding/json"
	"regexp"
	"strings"
	"sync"
	"text/template"
	"unicode"

	"github.com/opencode-tare/tare/handlers"
)

//go:embed text
var texts embed.FS

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{"join": strings.Join}).ParseFS(texts, "text/*.tmpl"))
})

// say fills one of the templates.
func say(name string, data any) string {
	var text strings.Builder
	if err := templates().ExecuteTemplate(&text, name, data); err != nil {
		panic(err) // the templates are embedded
	}
	return strings.TrimSpace(text.String())
}

// definition reads one of the embedded definitions.
func definition(file string) handlers.Definition {
	var compact bytes.Buffer
	var read handlers.Definition
	raw, _ := texts.ReadFile("text/" + file + ".json")
	_ = json.Compact(&compact, raw) // either failure leaves no JSON
	if err := json.Unmarshal(compact.Bytes(), &read); err != nil {
		panic(err) // the files are embedded
	}
	return read
}

func tool(name, file string, run func(context.Context, handlers.Invocation) (handlers.Result, error)) handlers.Tool {
	read := definition(file)
	return handlers.Tool{Name: name, Description: read.Description, Schema: read.Schema, ReadOnly: true, Run: run}
}

// showName writes a name that would not stand as one item of a list as a JSON
// string, which is how the model must pass it anyway: "two\nlines".
func showName(name string) string {
	if name == oneLine(name) && !strings.ContainsAny(name, `,<"`) && !strings.Contains(name, ": ") {
		return name
	}
	quoted, _ := json.Marshal(name) // a string always encodes
	return string(quoted)
}

func showNames(names []string) []string {
	shown := make([]string, len(names))
	for i, name := range names {
		shown[i] = showName(name)
	}
	return shown
}

// ownTag matches the tags around the note.
var ownTag = regexp.MustCompile(`(?i)<( ?/? ?skills\b)`)

// showDescription keeps a description from ending the note, or starting another.
func showDescription(text string) string {
	return ownTag.ReplaceAllString(oneLine(text), "&lt;$1")
}

// oneLine keeps a skill's text from passing for another entry of a list.
func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
}
