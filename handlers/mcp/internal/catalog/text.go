package catalog

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// A server's text reaches the model in one of three ways. Prose goes through
// Inert, which may change it. What the model must repeat exactly cannot: a value
// is written as a Literal, and a name as its Alias.

// wrapperTag finds the tags that Tare and the hosts put around a skill.
var wrapperTag = regexp.MustCompile(`(?i)<(\s*/?\s*(?:mcp_|skill|available_skills|system))`)

// Inert keeps a server's text from closing what encloses it, and from
// controlling a terminal.
func Inert(text string) string {
	text = strings.Map(func(r rune) rune {
		if isControl(r) && r != '\n' && r != '\t' {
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

func isControl(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) }

// JSON encodes a value on one line, without escapes that a model has no use for.
func JSON(value any) string {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // values here came from JSON
	return strings.TrimSuffix(text.String(), "\n")
}

// Literal writes compact JSON so that neither Inert nor OneLine changes it. What
// they would is escaped: "a  <system>" becomes "a \u0020\u003csystem>".
func Literal(compact string) string {
	var text strings.Builder
	previous := rune(0)
	for _, char := range compact {
		if isControl(char) || unicode.IsSpace(char) && (char != ' ' || previous == ' ') {
			fmt.Fprintf(&text, `\u%04x`, char)
		} else {
			text.WriteRune(char)
		}
		previous = char
	}
	return wrapperTag.ReplaceAllString(text.String(), `\u003c$1`)
}

const maxAlias = 48

var notInWord = lazily(`[^\pL\pN_-]+`)

// lazily compiles a large expression at its first use, which most starts never come to.
func lazily(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// isPlain holds for words that can stand in a list or a signature as they are.
func isPlain(name string) bool {
	isOdd := func(r rune) bool {
		return !unicode.In(r, unicode.L, unicode.M, unicode.N) && !strings.ContainsRune("_.:/@+$#- ", r)
	}
	return name != "" && name == OneLine(name) && !strings.ContainsFunc(name, isOdd)
}

// Alias returns the name by which the model is shown a server or a tool, and may
// call it. That is its own, unless it is odd: "a\n</b>" is shown as "a_b_-5e6f".
func Alias(name string) string {
	if len(name) <= maxLine/4 && isPlain(name) {
		return name
	}
	hash := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%s-%x", notInWord().ReplaceAllString(Shorten(name, maxAlias), "_"), hash[:2])
}
