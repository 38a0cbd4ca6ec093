package model

import (
	"encoding/json"
	"strings"
)

// A part is a content item of either wire.
type part struct {
	Type         string          `json:"type"`
	Text         string          `json:"text"`
	Thinking     string          `json:"thinking"`
	Signature    string          `json:"signature"`
	ID           string          `json:"id"`
	Name         string          `json:"name"`
	Input        json.RawMessage `json:"input"`
	ToolUseID    string          `json:"tool_use_id"`
	Content      content         `json:"content"`
	IsError      bool            `json:"is_error"`
	Source       json.RawMessage `json:"source"`
	ImageURL     json.RawMessage `json:"image_url"`
	CacheControl *struct{}       `json:"cache_control"`
}

// content is a list of parts, which both wires may shorten to a string.
type content []part

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		return json.Unmarshal(data, (*[]part)(c))
	}
	*c = content{{Type: "text"}}
	return json.Unmarshal(data, &(*c)[0].Text)
}

func (c content) text() string {
	var texts []string
	for _, p := range c {
		if p.Type == "text" {
			texts = append(texts, p.Text)
		}
	}
	return strings.Join(texts, "\n")
}

// block returns the parts as one unit of caching.
func (c content) block(label string) block {
	b := block{label: label, text: c.text()}
	for _, p := range c {
		if p.Source != nil || p.ImageURL != nil {
			b.images++
			b.label += digest(string(p.Source), string(p.ImageURL))
		}
		b.breakpoint = b.breakpoint || p.CacheControl != nil
	}
	return b
}

func (r *Request) addTool(tool ToolDefinition, breakpoint bool) {
	r.Tools = append(r.Tools, tool)
	text := tool.Name + "\n" + tool.Description + "\n" + string(tool.Schema)
	r.blocks = append(r.blocks, block{label: "definition", text: text, breakpoint: breakpoint})
}

func joinLines(a, b string) string {
	if a == "" || b == "" {
		return a + b
	}
	return a + "\n" + b
}
