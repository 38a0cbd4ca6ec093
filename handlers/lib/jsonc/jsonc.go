// Package jsonc adds items to and removes them from JSONC text, in the layout
// that they find there. Every other byte stays, comments included.
//
// Each edit takes a text and a value parsed from it, and returns the new text.
// The value's offsets do not fit that text, so parse again before the next edit.
package jsonc

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/opencode-tare/tare/handlers/lib/userfile"
)

const blanks = " \t\r\n"

// bareVariable matches an {env:…} or {file:…} that stands for a whole value. The
// hosts fill those in before they parse.
var bareVariable = regexp.MustCompile(`[:,\[]\s*\{(?:env|file):[\w./~-]+\}`)

// Parse parses a text that holds an object. It returns the text with what it
// lacked to be one: braces if it held no value, or the end of its last comment.
func Parse(text string) (string, *hujson.Value, error) {
	// The parser knows one line end and no variables, and the offsets must not move.
	plain := strings.NewReplacer("\r\n", " \n", "\r", "\n").Replace(text)
	root, err := userfile.Parse(bareVariable.ReplaceAllStringFunc(plain, func(match string) string {
		brace := strings.IndexByte(match, '{')
		return match[:brace] + strings.Repeat("1", len(match)-brace)
	}))
	if err != nil {
		return "", nil, err
	}
	if root.Value.Kind() != '{' {
		return "", nil, errors.New("the file must hold an object, in braces")
	}
	return text + strings.ReplaceAll(root.String()[len(text):], "\n", lineEnd(text)), &root, nil
}

// An Item is an element of an array, or a member of an object.
type Item struct {
	// Key is empty in an array.
	Key   string
	Value *hujson.Value
	// start is where its key or value begins, and lead the space and comments before that.
	start, lead int
	// comma is where the comma after it is, or -1.
	comma int
}

// Text returns the item as it is written, with its key.
func (i Item) Text(text string) string { return text[i.start:i.Value.EndOffset] }

// Items lists what an array or object holds. Any other value, or nil, holds nothing.
func Items(container *hujson.Value) []Item {
	if container == nil {
		return nil
	}
	var items []Item
	add := func(key string, first, value *hujson.Value, followed bool) {
		item := Item{key, value, first.StartOffset, first.StartOffset - len(first.BeforeExtra), -1}
		if followed || value.AfterExtra != nil { // which is how hujson marks a trailing comma
			item.comma = value.EndOffset + len(value.AfterExtra)
		}
		items = append(items, item)
	}
	switch parsed := container.Value.(type) {
	case *hujson.Array:
		for i := range parsed.Elements {
			add("", &parsed.Elements[i], &parsed.Elements[i], i+1 < len(parsed.Elements))
		}
	case *hujson.Object:
		for i := range parsed.Members {
			member := &parsed.Members[i]
			add(String(&member.Name), &member.Name, &member.Value, i+1 < len(parsed.Members))
		}
	}
	return items
}

// Member returns the index and value of an object's member, or -1 and nil. Of
// two with one key the last counts, as it does for the hosts.
func Member(object *hujson.Value, key string) (int, *hujson.Value) {
	for i, item := range slices.Backward(Items(object)) {
		if item.Key == key {
			return i, item.Value
		}
	}
	return -1, nil
}

// String returns a string's content, and "" for any other value or nil.
func String(value *hujson.Value) string {
	if value == nil || value.Value.Kind() != '"' {
		return ""
	}
	return value.Value.(hujson.Literal).String()
}

// Source returns a value as it is written.
func Source(text string, value *hujson.Value) string { return text[value.StartOffset:value.EndOffset] }

// Quote writes a string as JSON.
func Quote(content string) string { return string(hujson.String(content)) }

// Insert adds an item at an index, or at the end if there are not that many.
func Insert(text string, container *hujson.Value, index int, item string) string {
	items := Items(container)
	if index >= len(items) {
		return Append(text, container, item)
	}
	next := items[max(index, 0)]
	at := next.start
	// Comments on the lines above an item are about that item.
	if above := commentLine.FindStringIndex(text[next.lead:next.start]); above != nil {
		at = next.lead + above[1] - len("//")
		if strings.Count(text[next.lead:at], "/*") > strings.Count(text[next.lead:at], "*/") {
			at = next.start // it is within a comment that began earlier
		}
	}
	return splice(text, at, at, item+","+separator(text, next))
}

var commentLine = regexp.MustCompile(`[\r\n][ \t]*/[/*]`)

// Append adds an item at the end.
func Append(text string, container *hujson.Value, item string) string {
	closing := container.EndOffset - 1
	// Going after the last comment leaves that with the item that it is about.
	end := len(strings.TrimRight(text[:closing], blanks))
	closesOnOwnLine := strings.ContainsAny(text[end:closing], "\r\n")
	if closesOnOwnLine {
		end += strings.IndexAny(text[end:], "\r\n")
	}
	items := Items(container)
	if len(items) == 0 {
		if closesOnOwnLine {
			item = lineEnd(text) + indentAt(text, closing) + indentStep(text) + item
		}
		return splice(text, end, end, item)
	}
	last := items[len(items)-1]
	gap := separator(text, last)
	if !strings.ContainsAny(gap, "\r\n") && closesOnOwnLine { // the line may end in a comment
		gap = lineEnd(text) + indentAt(text, last.start)
	}
	if last.comma >= 0 {
		return splice(text, end, end, gap+item+",")
	}
	return splice(splice(text, end, end, gap+item), last.Value.EndOffset, last.Value.EndOffset, ",")
}

// Remove takes an item out, with its comma, and its line if nothing else is on it.
func Remove(text string, container *hujson.Value, index int) string {
	items := Items(container)
	item := items[index]
	if item.comma >= 0 {
		text = splice(text, item.comma, item.comma+1, "")
	}
	from := len(strings.TrimRight(text[:item.start], " \t"))
	to := len(text) - len(strings.TrimLeft(text[item.Value.EndOffset:], " \t"))
	startsLine, endsLine := isLineEnd(text[from-1]), isLineEnd(text[to])
	switch {
	case startsLine && endsLine:
		from = len(strings.TrimSuffix(strings.TrimSuffix(text[:from], "\n"), "\r"))
	case index+1 < len(items) && !endsLine, startsLine && text[to] == '/':
		from = item.start // what follows takes its place
	case startsLine && index > 0 && strings.Trim(text[item.lead:from], blanks) == "":
		from, to = item.lead, item.Value.EndOffset // the closing bracket moves up
	default:
		to = item.Value.EndOffset
	}
	text = splice(text, from, to, "")
	if item.comma < 0 && index > 0 {
		text = splice(text, items[index-1].comma, items[index-1].comma+1, "")
	}
	return text
}

func splice(text string, from, to int, insert string) string { return text[:from] + insert + text[to:] }

func isLineEnd(c byte) bool { return c == '\n' || c == '\r' }

// separator returns what sets an item apart from the one before.
func separator(text string, item Item) string {
	switch lead := text[item.lead:item.start]; {
	case strings.ContainsAny(lead, "\r\n"):
		return lineEnd(lead) + indentAt(text, item.start)
	case strings.Contains(text, `": `) || strings.Contains(text, ", "):
		return " "
	default:
		return "" // the text is minified
	}
}

func lineEnd(text string) string {
	switch first := strings.IndexAny(text, "\r\n"); {
	case first < 0:
		return "\n"
	case strings.HasPrefix(text[first:], "\r\n"):
		return "\r\n"
	default:
		return text[first : first+1]
	}
}

func indentAt(text string, offset int) string {
	line := text[strings.LastIndexAny(text[:offset], "\r\n")+1 : offset]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

// indentStep returns the indent of the first indented key.
func indentStep(text string) string {
	for line := range strings.Lines(text) {
		if rest := strings.TrimLeft(line, " \t"); rest != line && strings.HasPrefix(rest, `"`) {
			return line[:len(line)-len(rest)]
		}
	}
	return "  "
}
