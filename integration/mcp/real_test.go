package mcp_test

import (
	"encoding/json"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/opencode-tare/tare/integration/host"
	"github.com/opencode-tare/tare/integration/model"
)

// onLoopback keeps a server, which has no option for it, from listening to the network.
const onLoopback = `data:text/javascript,import {Server} from "node:net"; const {listen} = Server.prototype;
	Server.prototype.listen = function (port, ...rest) { return listen.call(this, port, "127.0.0.1", ...rest) }`

// listen starts server-everything on a transport, and returns its address.
func listen(t *testing.T, script, transport string) string {
	port := host.FreePort(t)
	cmd := exec.Command("node", "--import", onLoopback, script, transport)
	cmd.Env = []string{"PORT=" + port} // one of its tools shows the environment
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Kill() // it may have ended
		_ = cmd.Wait()
	})
	host.WaitFor(t, transport+" to listen", func() bool {
		conn, err := net.Dial("tcp", "127.0.0.1:"+port)
		return err == nil && conn.Close() == nil
	})
	return "http://127.0.0.1:" + port
}

// The proxy must not read only one page, ignore isError, print images as JSON, or miss a JSONC file.
func TestRealServersWorkThroughTheProxy(t *testing.T) {
	t.Parallel()
	official := officialServers(t)
	everything := official["everything"]
	streamable, sse := listen(t, everything, "streamableHttp"), listen(t, everything, "sse")
	for _, version := range []host.Version{host.V1, host.V2, host.V1Old} {
		t.Run(version.String(), func(t *testing.T) {
			t.Parallel()
			h := host.New(t, host.Options{Version: version, Wire: model.Anthropic, Files: map[string]string{"notes/a.txt": "alpha"}})
			command, _ := json.Marshal([]string{"node", everything, "stdio"})
			host.WriteFiles(t, h.Home, map[string]string{
				".config/opencode/greeting":       "from a file\n",
				".config/opencode/opencode.jsonc": "{\r\n// mine\r\n\"mcp\": {\"local\": {\"type\": \"local\", \"command\": " + string(command) + `, "slim": {env:SLIM}, "environment": {"GREETING": "{file:./greeting}"},},},}`,
			})
			h.Configure(func(o *host.Options) {
				o.Env = map[string]string{"SLIM": "true"}
				// Pruning would turn the second server's answers into pointers to the first's.
				o.Tare = object{"mcp": object{"servers": []string{"files"}}, "prune": object{"protectedTools": []string{"mcp"}}}
				o.Config = object{"mcp": object{
					"http":  object{"type": "remote", "url": streamable + "/mcp", "slim": true},
					"sse":   object{"type": "remote", "url": sse + "/sse", "slim": true},
					"files": object{"type": "local", "command": []string{"node", official["filesystem"], "."}},
				}}
			})

			var exchanges []exchange
			for _, server := range []string{"local", "http", "sse"} {
				exchanges = append(exchanges,
					exchange{call: call(server, "get-sum", object{"a": 2, "b": 3}), has: has("5")},
					exchange{call: call(server, "get-tiny-image", nil), images: 1, lacks: has("base64", "iVBOR")},
					exchange{call: call(server, "trigger-long-running-operation", `{"duration": 0.2, "steps": 2}`), has: has("completed")},
					exchange{call: call(server, "resources/read", object{"uri": "demo://resource/dynamic/text/1"}), has: has("Resource 1")},
				)
			}
			exchanges = append(exchanges, []exchange{
				{waits: true, call: h.Skill("mcp-local"), has: has("get-sum(a: number, b: number)", `"New York"|`, "resources/list()", "The server's instructions")},
				{call: call("local", "get-env", nil), has: has(`"GREETING": "from a file"`, `"SLIM": "true"`)},
				{call: call("local", "get-structured-content", object{"location": "Chicago"}), has: has("temperature")},
				{call: call("local", "get-resource-links", object{"count": 1}), has: has("Resource demo://resource/")},
				{call: call("local", "resources/list", nil), has: has("demo://resource/static/", "{resourceId}")},
				{call: call("local", "get-sum", object{"a": 2}), fails: true, has: has("params.b is required", "Second number")},
				{call: call("local", "getsum", nil), fails: true, has: has("get-sum(a: number, b: number)")},
				{call: model.Tool("mcp", model.Args{"server": "local", "tool": "echo", "describe": true}), has: has(`"required":["message"]`)},
				{call: call("files", "write_file", object{"path": filepath.Join(h.Project, "notes", "b.txt"), "content": "beta"}), has: has("b.txt")},
				{call: call("files", "read_text_file", object{"path": "notes/a.txt"}), has: has("alpha")},
				{call: call("files", "read_text_file", object{"path": "notes/gone.txt"}), fails: true, has: has("ENOENT")},
				{waits: true, call: status, has: has("files [connected]", "http [connected]", "local [connected]", "sse [connected]")},
			}...)
			turn := h.Run("go", steps(exchanges)...)
			verify(t, turn, exchanges)

			if written, err := os.ReadFile(filepath.Join(h.Project, "notes", "b.txt")); string(written) != "beta" {
				t.Errorf("the file holds %q: %v", written, err)
			}
			if head := string(turn.First().Body); strings.Contains(head, "get-sum") || strings.Contains(head, "read_text_file") {
				t.Error("the first request holds a slim server's tools")
			}
			if first, last := turn.First(), turn.Last(); first.SystemText() != last.SystemText() || first.Tool("mcp").Description != last.Tool("mcp").Description {
				t.Error("the head of the request changed within the session")
			}
		})
	}
}
