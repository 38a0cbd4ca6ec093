package catalog

import (
	_ "embed"
	"regexp"
	"strings"
	"text/template"
	"unicode"
	"unicode/utf8"
)

//go:embed guide.txt
var guideText string

var guideTemplate = template.Must(template.New("guide").Parse(guideText))

// These keep a guide within the 2,000 lines and 50 KB at which the hosts cut a result.
const (
	maxInstructions     = 12_000
	maxInstructionLines = 400
	maxToolBytes        = 32_000
	maxToolLines        = 1_400
	maxSummary          = 200
	maxLine             = 2_000
)

// Guide tells a model how to use the catalog's tools. A large catalog loses
// first its summaries, then its signatures.
func (c *Catalog) Guide(server string) string {
	var lines []string
	for _, form := range []func(Tool) string{Tool.summarised, Tool.Signature, func(t Tool) string { return t.Name }} {
		if lines = fitting(c.Tools, form); len(lines) == len(c.Tools) {
			break
		}
	}
	instructions := strings.Split(strings.TrimSpace(c.Instructions), "\n")
	if len(instructions) > maxInstructionLines {
		instructions = append(instructions[:maxInstructionLines], "…")
	}
	var guide strings.Builder
	_ = guideTemplate.Execute(&guide, map[string]any{ // a Builder takes any write
		"Server":       JSON(server),
		"Instructions": Shorten(strings.Join(instructions, "\n"), maxInstructions),
		"Lines":        lines,
		"More":         len(c.Tools) - len(lines),
		"Resources":    c.Resources,
	})
	return Inert(strings.TrimSpace(guide.String()))
}

func fitting(tools []Tool, form func(Tool) string) []string {
	var lines []string
	size := 0
	for _, tool := range tools[:min(len(tools), maxToolLines)] {
		line := Shorten(OneLine(form(tool)), maxLine)
		if size += len(line) + len("- \n"); size > maxToolBytes {
			break
		}
		lines = append(lines, line)
	}
	return lines
}

// summarised adds as many of the description's sentences as fit.
func (t Tool) summarised() string {
	summary := OneLine(t.Description)
	if summary == "" {
		return t.Signature()
	}
	if len(summary) > maxSummary {
		summary = Shorten(summary, maxSummary)
		if end := strings.LastIndex(summary, ". "); end > 0 {
			summary = summary[:end+1] + " …"
		}
	}
	return t.Signature() + ": " + summary
}

// wrapperTag finds the tags that Tare and the hosts put around a skill.
var wrapperTag = regexp.MustCompile(`(?i)<(\s*/?\s*(?:mcp_|skill|available_skills|system))`)

// Inert keeps a server's text from closing what encloses it, and from
// controlling a terminal.
func Inert(text string) string {
	text = strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' || unicode.Is(unicode.Bidi_Control, r) {
			return -1
		}
		return r
	}, text)
	return wrapperTag.ReplaceAllString(text, "&lt;$1")
}

// OneLine joins a text's words with single spaces.
func OneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// Shorten cuts a text to about limit bytes, and marks the cut.
func Shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return text[:Boundary(text, limit)] + "…"
}

// Boundary returns the start of the character that holds the byte at an offset.
func Boundary(text string, offset int) int {
	for back := 1; back < utf8.UTFMax && offset > 0 && !utf8.RuneStart(text[offset]); back++ {
		offset--
	}
	return offset
}
