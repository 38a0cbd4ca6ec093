package client

import (
	"encoding/json"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func TestEachKindOfContentReachesTheModelInAFormThatItTakes(t *testing.T) {
	for _, test := range []struct {
		result, text string
		files        int
	}{
		{`{"content": [{"type": "text", "text": "a"}, {"type": "text", "text": "b"}], "structuredContent": {"c": 1}}`, "a\n\nb", 0},
		{`{"content": [{"type": "image", "mimeType": "image/PNG", "data": "AAAA"}], "structuredContent": {"c": "<"}}`, `{"c":"<"}`, 1},
		{`{"content": [{"type": "image", "mimeType": "image/svg+xml", "data": "PHN2Zy8+"}]}`, "<svg/>", 0},
		{`{"content": [{"type": "audio", "mimeType": "audio/wav", "data": "AAAA"}]}`, "[A sound cannot be shown: 3 bytes of audio/wav]", 0},
		{`{"content": [{"type": "resource", "resource": {"uri": "a:b", "text": "words"}}]}`, "words", 0},
		{`{"content": [{"type": "resource", "resource": {"uri": "a:b", "mimeType": "application/pdf", "blob": "AAAA"}}]}`, "", 1},
		{`{"content": [{"type": "resource_link", "uri": "a:b", "name": "n"}]}`, "Resource a:b (n)", 0},
	} {
		var result mcp.CallToolResult
		if err := json.Unmarshal([]byte(test.result), &result); err != nil {
			t.Fatal(err)
		}
		if got := replyOf(&result); got.Text != test.text || len(got.Media) != test.files {
			t.Errorf("%s: %+v", test.result, got)
		}
	}
}
