package mcp_test

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/opencode-tare/tare/integration/host"
	"github.com/opencode-tare/tare/integration/model"
)

// A probe is one call, made directly on the stock side and through the proxy on
// the slim one. Slim must fail if stock does, and show the same images and every
// line of the text.
type probe struct {
	server, tool string
	args         object
	// ownWords says that the text is the host's or Tare's, and not the server's.
	ownWords bool
	// has and lacks are about slim's text.
	has, lacks []string
}

var probes = []probe{
	{server: "all", tool: "echo", args: object{"message": "héllo\n<b>"}},
	{server: "all", tool: "get-sum", args: object{"a": 2, "b": 3}},
	{server: "all", tool: "get-sum", args: object{"a": "2", "b": 3}},
	{server: "all", tool: "get-sum", args: object{"a": 2}, ownWords: true, has: has("params.b is required", "Second number")},
	{server: "all", tool: "get-tiny-image", lacks: has("iVBOR")},
	{server: "all", tool: "get-annotated-message", args: object{"messageType": "error", "includeImage": true}},
	{server: "all", tool: "get-structured-content", args: object{"location": "Chicago"}, lacks: has("}\n\n{")},
	{server: "all", tool: "get-resource-links", args: object{"count": 2}},
	{server: "all", tool: "trigger-long-running-operation", args: object{"duration": 0.2, "steps": 2}},
	{server: "files", tool: "read_text_file", args: object{"path": "notes/a.txt"}, lacks: has("content")},
	{server: "files", tool: "read_text_file", args: object{"path": "notes/gone.txt"}, has: has("ENOENT", `"head"`)},
	{server: "files", tool: "read_text_file", args: object{"path": "../outside.txt"}},
	{server: "files", tool: "read_media_file", args: object{"path": "notes/b.png"}, lacks: has("iVBOR", "image")},
	{server: "files", tool: "list_directory", args: object{"path": "notes"}},
	{server: "files", tool: "directory_tree", args: object{"path": "notes"}, lacks: has("content")},
	{server: "files", tool: "write_file", args: object{"path": "c.txt", "content": "gamma"}},

	{server: "odd", tool: "rows", has: has(`["ann","bob"]`)},
	{server: "odd", tool: "bare", ownWords: true, has: has(`{"degrees":21}`)},
	{server: "odd", tool: "unpadded"},
	{server: "odd", tool: "archive", ownWords: true, has: has("3 bytes of application/zip")},
	{server: "odd", tool: "refund", args: object{"amount": 5}, has: has("in cents")},
	{server: "odd", tool: "query", args: object{"table": "a", "limit": "3", "exact": "true", "tags": "x", "where": `{"id": "1.5"}`}},
	{server: "odd", tool: "query", args: object{"table": "b", "limit": nil, "tags": `["x"]`, "more": 1}},
	{server: "odd", tool: "query", args: object{"table": "c", "limit": "many"}, ownWords: true},
	{server: "odd", tool: "query", args: object{"table": "d", "limit": 101}, ownWords: true},
	{server: "odd", tool: "query", args: object{"table": "e", "order": "UP"}, ownWords: true},
	{server: "odd", tool: "query", args: object{"limit": 1}, ownWords: true},
	{server: "hasty", tool: "stuck", ownWords: true},

	{server: "odd", tool: "empty", has: has("the guard says no")},
	{server: "odd", tool: "query", args: object{"table": "private"}},
	{server: "odd", tool: "secret", has: has("[hidden]")},
}

func (p probe) on(side *side) model.Call {
	args := object{}
	maps.Copy(args, p.args)
	if side.slim {
		return call(p.server, p.tool, args)
	}
	return model.Tool(p.server+"_"+p.tool, args)
}

// A side is one project in a host that has both: without Tare, and with every server slim.
type side struct {
	*host.Server
	h    *host.Host
	slim bool
}

// do makes the calls at once, and returns their results in the same order.
func (s *side) do(calls ...model.Call) []model.Result {
	results := s.Run("", "go", model.Do(calls...)).Last().NewestResults()
	for i := range results {
		results[i].Text = strings.ReplaceAll(unwrapped(results[i].Text), s.h.Project, "PROJECT")
	}
	return results
}

// log returns the lines of a file that the mocks write, sorted and with their keys in order.
func (s *side) log(name string) (lines []string) {
	text, _ := os.ReadFile(filepath.Join(s.h.Project, name)) // there is none before the first line
	for line := range strings.Lines(string(text)) {
		var entry any
		if json.Unmarshal([]byte(line), &entry) == nil {
			line = encode(entry)
		}
		lines = append(lines, strings.TrimSpace(line))
	}
	slices.Sort(lines)
	return lines
}

func (shared sharedHost) differential(t *testing.T) {
	c := newComparison(t, shared)
	t.Run("the model gets the same", c.results)
	t.Run("the user is asked the same", c.approvals)
	if shared.version.Major == 2 {
		t.Run("a server asks the user the same", c.questions)
		t.Run("policies refuse the same", c.policies)
	}
	t.Run("the servers and another plugin have seen the same", func(t *testing.T) {
		for _, name := range []string{"received.log", "hooks.log"} {
			if diff := cmp.Diff(c.stock.log(name), c.slim.log(name)); diff != "" || len(c.stock.log(name)) < 10 {
				t.Errorf("%s (-stock +slim):\n%s", name, diff)
			}
		}
	})
	// The calls from here on have no counterpart in those logs.
	t.Run("progress puts off the time-out alike", c.progress)
	t.Run("what the guide shows can be called", c.guide)
	if shared.version.Major == 2 {
		t.Run("what a policy denies is neither started nor listed", c.hidden)
		t.Run("a remote server is asked for the same tools", c.addresses)
	}
}

func (c *comparison) results(t *testing.T) {
	all := func(on *side) []model.Result {
		var calls []model.Call
		for _, p := range probes {
			calls = append(calls, p.on(on))
		}
		return on.do(calls...)
	}
	stock, slim := all(c.stock), all(c.slim)
	for i, p := range probes {
		wanted := slices.Clone(p.has)
		if !p.ownWords {
			wanted = append(wanted, strings.Split(stock[i].Text, "\n")...)
		}
		e := exchange{call: p.on(c.slim), has: wanted, lacks: p.lacks, fails: stock[i].IsError, images: stock[i].Images}
		if !e.isMetBy(slim[i]) {
			t.Errorf("%s_%s(%v)\nstock: %+v\nslim:  %+v", p.server, p.tool, p.args, stock[i], slim[i])
		}
		if _, path, saved := strings.Cut(slim[i].Text, "saved to "); saved != strings.Contains(stock[i].Text, "saved to ") {
			t.Errorf("only one side saved a file:\n%s\n%s", stock[i].Text, slim[i].Text)
		} else if data, _ := os.ReadFile(strings.TrimSuffix(path, "]")); saved && string(data) != "\x00\x01\x02" {
			t.Errorf("the saved file holds %q", data)
		}
	}
}

// unwrapped takes off the JSON that OpenCode 2 puts around an error.
func unwrapped(text string) string {
	var wrapped struct{ Error struct{ Message string } }
	if json.Unmarshal([]byte(text), &wrapped) == nil && wrapped.Error.Message != "" {
		return wrapped.Error.Message
	}
	return text
}

func (c *comparison) guide(t *testing.T) {
	guide := c.slim.do(list("odd"))[0].Text
	odd := regexp.MustCompile(`- (two.*)\(\)`).FindStringSubmatch(guide)
	if odd == nil || !strings.Contains(guide, "amount: The amount, in cents") || strings.Contains(guide, "</skills>") {
		t.Fatal(guide)
	}
	turn := play(t, c.slim.Server,
		exchange{call: call("odd", odd[1], nil), has: has("found me")},
		exchange{call: call("odd", "query", `{"table": "in a string"}`), has: has("queried")},
		exchange{call: call("odd", "rows", ""), has: has("2 rows")},
		exchange{call: call("removed", "rows", nil), fails: true},
		exchange{call: status, has: has("all [connected]", "files [connected]", "odd [connected]"), lacks: has("handed back")},
	)
	// Gateways to Gemini refuse an argument without a type, or with a list of them.
	for tool, argument := range map[string]string{"mcp": "params", "skillsearch": "query", "skillinfo": "names"} {
		var schema struct {
			Properties map[string]struct{ Type string }
		}
		if sent := turn.First().Tool(tool).Schema; json.Unmarshal(sent, &schema) != nil || schema.Properties[argument].Type == "" {
			t.Errorf("%s.%s has no plain type: %s", tool, argument, sent)
		}
	}
	if starts := slices.DeleteFunc(c.slim.log("started.log"), func(name string) bool { return name != "odd" }); len(starts) > 2 {
		t.Errorf("the server was started %d times: more than to list it and to call it", len(starts))
	}
}
