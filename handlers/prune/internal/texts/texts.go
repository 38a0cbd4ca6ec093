// Package texts holds what pruning says to the model, and shortens what it quotes.
package texts

import (
	"bytes"
	"embed"
	"encoding/json"
	"regexp"
	"strings"
	"sync"
	"text/template"
)

//go:embed *.tmpl
var files embed.FS

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{"ids": listIDs, "join": strings.Join}).ParseFS(files, "*.tmpl"))
})

// Facts fill in a text that needs more than one.
type Facts map[string]any

// Fill returns the text with the given name.
func Fill(name string, data any) string {
	var filled strings.Builder
	if err := templates().ExecuteTemplate(&filled, name, data); err != nil {
		panic(err) // the templates are embedded
	}
	return filled.String()
}

func listIDs(ids []string) string { return "#" + strings.Join(ids, ", #") }

// WithLine appends a line to a text.
func WithLine(text, line string) string {
	if text == "" || strings.HasSuffix(text, "\n") {
		return text + line
	}
	return text + "\n" + line
}

// LineCount counts the lines of a text, whether or not its last one is closed.
func LineCount(text string) int { return strings.Count(strings.TrimSuffix(text, "\n"), "\n") + 1 }

// escapes are a terminal's control sequences and its title and link commands.
var escapes = regexp.MustCompile(`\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()][0-9A-B])`)

// WithoutColour removes a terminal's escape sequences.
func WithoutColour(text string) string {
	if !strings.Contains(text, "\x1b") {
		return text
	}
	return escapes.ReplaceAllString(text, "")
}

// FirstLine returns at most limit characters of the first line, without control codes.
func FirstLine(text string, limit int) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	isBlank := func(r rune) bool { return r <= ' ' || 0x7f <= r && r < 0xa0 }
	line = strings.Join(strings.FieldsFunc(WithoutColour(line), isBlank), " ")
	for at := range line {
		if limit--; limit < 0 {
			return line[:at] + "…"
		}
	}
	return line
}

// Opening returns at most limit characters of a text, on one line.
func Opening(text string, limit int) string {
	const longestCharacter = 4
	start := strings.ToValidUTF8(text[:min(len(text), longestCharacter*(limit+1))], "")
	return FirstLine(strings.ReplaceAll(start, "\n", " "), limit)
}

// Compacted puts indented JSON on one line. It keeps the order of keys, and
// every digit of a number. Any other text stays as it is.
func Compacted(output string) string {
	var compact bytes.Buffer
	trimmed := strings.TrimSpace(output)
	if !strings.Contains(trimmed, "\n") || !strings.ContainsAny(trimmed[:1], "{[") || json.Compact(&compact, []byte(trimmed)) != nil {
		return output
	}
	return compact.String()
}
