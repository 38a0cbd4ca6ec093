package client

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/mcp/internal/catalog"
)

const maxAttachment = 10 << 20

// attachable lists what the hosts attach. A provider refuses a whole request
// for a file of another type.
var attachable = []string{"image/png", "image/jpeg", "image/gif", "image/webp", "application/pdf"}

// A Reply is a server's result in the forms that a model takes.
type Reply struct {
	Text   string
	Media  []handlers.Media
	Failed bool
}

// A Saver writes data to a file that the model may read, and returns its path.
type Saver func(data []byte, mime string) (string, error)

// ReplyOf converts a result. Without a Saver, data that cannot be shown is only named.
func ReplyOf(result *mcp.CallToolResult, save Saver) Reply {
	b := replyBuilder{save: save}
	for _, content := range result.Content {
		switch content := content.(type) {
		case *mcp.TextContent:
			b.texts = append(b.texts, content.Text)
		case *mcp.ImageContent:
			b.addData("An image", content.MIMEType, content.Data)
		case *mcp.AudioContent:
			b.addData("A sound", content.MIMEType, content.Data)
		case *mcp.ResourceLink:
			b.texts = append(b.texts, strings.TrimSpace(fmt.Sprintf("Resource %s (%s) %s", content.URI, content.Name, content.Description)))
		case *mcp.EmbeddedResource:
			if resource := content.Resource; resource != nil && resource.Blob != nil {
				b.addData(resource.URI, resource.MIMEType, resource.Blob)
			} else if resource != nil {
				b.texts = append(b.texts, resource.Text)
			}
		}
	}
	if news := beyond(b.texts, b.files, result.StructuredContent); news != "" {
		b.texts = append(b.texts, news)
	}
	return Reply{Text: strings.Join(b.texts, "\n\n"), Media: b.media, Failed: result.IsError}
}

type replyBuilder struct {
	save  Saver
	texts []string
	media []handlers.Media
	// files holds the base64 of all data, attached or not.
	files []string
}

func (b *replyBuilder) addData(name, mime string, data []byte) {
	mime, _, _ = strings.Cut(strings.ToLower(mime), ";")
	encoded := base64.StdEncoding.EncodeToString(data)
	b.files = append(b.files, encoded)
	switch {
	case len(data) > 0 && len(data) <= maxAttachment && slices.Contains(attachable, mime):
		b.media = append(b.media, handlers.Media{Mime: mime, URL: "data:" + mime + ";base64," + encoded})
	case len(data) > 0 && utf8.Valid(data) && !slices.Contains(data, 0):
		b.texts = append(b.texts, string(data))
	default:
		note := fmt.Sprintf("%s cannot be shown: %d bytes of %s", name, len(data), mime)
		if b.save != nil && len(data) > 0 {
			if path, err := b.save(data, mime); err == nil {
				note += ", saved to " + path
			}
		}
		b.texts = append(b.texts, "["+note+"]")
	}
}

// A result may hold its data twice: as content, and as structured content. The
// protocol has servers repeat the one in the other, and sending both would cost
// double. But many put only a summary in the text. So the model gets what the
// structured content adds:
//
//	content            structured content                   added
//	{"n": 1}           {"n": 1}                             nothing
//	hello              {"result": "hello"}                  nothing
//	an image           {"content": [the same image]}        nothing
//	2 rows             {"rows": [7, 8]}                     {"rows":[7,8]}
//	a long page        {"page": a long page, "more": true}  {"more":true,"page":"[as above]"}

// Repeats shorter than this cost less than the mark that would replace them.
const shortestRepeat = 40

// said is what the model already has of a result.
type said struct {
	// texts holds compact JSON, and files base64 without its padding.
	texts, files map[string]bool
}

// beyond returns as JSON what structured content adds to the texts and to the
// files, which are given in base64, or "".
func beyond(texts, files []string, structured any) string {
	if catalog.JSON(structured) == "null" {
		return ""
	}
	known := said{texts: map[string]bool{}, files: map[string]bool{}}
	for _, text := range append(slices.Clone(texts), strings.Join(texts, "\n")) {
		known.texts[catalog.JSON(text)] = true
		if value, found := jsonWithin(text); found {
			known.texts[catalog.JSON(value)] = true
		}
	}
	for _, file := range files {
		known.files[strings.TrimRight(file, "=")] = true
	}
	if known.covers(structured) {
		return ""
	}
	return catalog.JSON(known.markRepeats(structured))
}

// jsonWithin decodes a text that is JSON, or the first object or array in it, as
// after "Found 2 rows:".
func jsonWithin(text string) (value any, found bool) {
	if !json.Valid([]byte(text)) {
		start := strings.IndexAny(text, "{[")
		if start < 0 {
			return nil, false
		}
		text = text[start:]
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	err := decoder.Decode(&value)
	return value, err == nil
}

// covers reports whether a value says nothing new.
func (s said) covers(value any) bool {
	if s.texts[catalog.JSON(value)] || s.isFile(value) {
		return true
	}
	switch value := value.(type) {
	case []any:
		return len(value) > 0 && !slices.ContainsFunc(value, func(item any) bool { return !s.covers(item) })
	case map[string]any:
		// One member is a wrapper, such as "result". What is left of a copy of a
		// content item, without its labels, is one too.
		payload := maps.Clone(value)
		if isContentItem(value) {
			delete(payload, "type")
			delete(payload, "mimeType")
			delete(payload, "uri")
		}
		return len(payload) == 1 && s.covers(slices.Collect(maps.Values(payload))[0])
	}
	return false
}

func isContentItem(object map[string]any) bool {
	kind, _ := object["type"].(string)
	return object["mimeType"] != nil || slices.Contains([]string{"text", "resource"}, kind)
}

func (s said) isFile(value any) bool {
	text, _ := value.(string)
	return text != "" && s.files[strings.TrimRight(withoutDataURL(text), "=")]
}

// markRepeats returns a copy of a value with a mark for each long part that is no news.
func (s said) markRepeats(value any) any {
	if encoded := catalog.JSON(value); len(encoded) >= shortestRepeat && (s.texts[encoded] || s.isFile(value)) {
		return "[as above]"
	}
	switch value := value.(type) {
	case []any:
		marked := make([]any, len(value))
		for i, item := range value {
			marked[i] = s.markRepeats(item)
		}
		return marked
	case map[string]any:
		marked := map[string]any{}
		for key, item := range value {
			marked[key] = s.markRepeats(item)
		}
		return marked
	}
	return value
}
