package client

import (
	"encoding/base64"
	"fmt"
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
	Text   string           `json:"text"`
	Media  []handlers.Media `json:"media"`
	Failed bool             `json:"failed"`
}

func replyOf(result *mcp.CallToolResult) Reply {
	reply := Reply{Failed: result.IsError}
	var texts []string
	hasText := false
	addData := func(name, mime string, data []byte) {
		mime, _, _ = strings.Cut(strings.ToLower(mime), ";")
		switch {
		case slices.Contains(attachable, mime) && len(data) > 0 && len(data) <= maxAttachment:
			reply.Media = append(reply.Media, handlers.Media{Mime: mime, URL: "data:" + mime + ";base64," + base64.StdEncoding.EncodeToString(data)})
		case len(data) > 0 && utf8.Valid(data) && !slices.Contains(data, 0):
			texts = append(texts, string(data))
		default:
			texts = append(texts, fmt.Sprintf("[%s cannot be shown: %d bytes of %s]", name, len(data), mime))
		}
	}
	for _, content := range result.Content {
		switch content := content.(type) {
		case *mcp.TextContent:
			texts, hasText = append(texts, content.Text), hasText || content.Text != ""
		case *mcp.ImageContent:
			addData("An image", content.MIMEType, content.Data)
		case *mcp.AudioContent:
			addData("A sound", content.MIMEType, content.Data)
		case *mcp.ResourceLink:
			texts = append(texts, catalog.OneLine(fmt.Sprintf("Resource %s (%s) %s", content.URI, content.Name, content.Description)))
		case *mcp.EmbeddedResource:
			if resource := content.Resource; resource != nil && resource.Blob != nil {
				addData(resource.URI, resource.MIMEType, resource.Blob)
			} else if resource != nil {
				texts = append(texts, resource.Text)
			}
		}
	}
	// The protocol has servers repeat structured content as text, so both would be paid for twice.
	if !hasText && result.StructuredContent != nil {
		texts = append(texts, catalog.JSON(result.StructuredContent))
	}
	reply.Text = strings.Join(texts, "\n\n")
	return reply
}
