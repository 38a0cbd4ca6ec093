package mcp

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/opencode-tare/tare/handlers/lib/tokens"
	"github.com/opencode-tare/tare/handlers/mcp/internal/catalog"
	"github.com/opencode-tare/tare/handlers/mcp/internal/client"
	"github.com/opencode-tare/tare/handlers/mcp/mcptest"
)

// largeCatalog has tools of about the size that public servers' have.
func largeCatalog(tools int) *catalog.Catalog {
	properties := object{}
	for _, name := range []string{"owner", "project", "title", "body", "branch", "label"} {
		properties[name] = object{"type": "string", "description": "The " + name + " of the record, exactly as the service spells it in its own pages."}
	}
	schema := json.RawMessage(catalog.JSON(object{"type": "object", "properties": properties, "required": []string{"owner"}}))
	listed := &catalog.Catalog{}
	for i := range tools {
		listed.Tools = append(listed.Tools, catalog.Tool{Name: fmt.Sprintf("update_record_%04d", i), Description: "Updates one record of a project, and returns it as it is stored afterwards.", Schema: schema})
	}
	return listed
}

// BenchmarkWarmStart reports what a server adds to the host's start, and to
// each request while it is idle, beside what it would cost without Tare.
func BenchmarkWarmStart(b *testing.B) {
	for _, tools := range []int{10, 1000} {
		b.Run(fmt.Sprint(tools, " tools"), func(b *testing.B) {
			p, _ := withBox(b)
			listed := largeCatalog(tools)
			p.start().stop()
			p.pool.find("box").remember(record{Catalog: listed})
			b.ReportAllocs()
			for b.Loop() {
				p.start()
			}
			idle := tokens.Count(catalog.JSON(p.changes.Tools) + p.changes.Skills[0].Name + p.changes.Skills[0].Description)
			b.ReportMetric(float64(idle), "idle-tokens")
			b.ReportMetric(float64(tokens.Count(catalog.JSON(listed.Tools))), "stock-tokens")
			b.ReportMetric(float64(tokens.Count(p.changes.Skills[0].Content)), "skill-tokens")
		})
	}
}

// BenchmarkCall calls a server of 1,000 tools over a bare connection and through
// the mcp tool. integration/mcp measures the same in the real hosts.
func BenchmarkCall(b *testing.B) {
	command := mcptest.New(b).Command(1000)
	p := newProject(b, object{"box": object{"type": "local", "command": command, "slim": true}}).start()
	b.Run("direct", func(b *testing.B) {
		box := p.pool.find("box")
		conn, err := client.Dial(b.Context(), box.target, client.Options{Timeouts: box.timeouts})
		if err != nil {
			b.Fatal(err)
		}
		defer conn.Close()
		for b.Loop() {
			if reply, err := conn.Call(b.Context(), "echo", json.RawMessage(`{"text": "a"}`), nil); reply.Text != "echo a" {
				b.Fatal(err)
			}
		}
	})
	b.Run("proxied", func(b *testing.B) {
		p.expect("echo", `{"text": "a"}`, "echo a")
		for b.Loop() {
			p.expect("echo", `{"text": "a"}`, "echo a")
		}
	})
}
