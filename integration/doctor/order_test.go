package doctor_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/mcp/mcptest"
	"github.com/opencode-tare/tare/handlers/opencode/hostconfig"
	"github.com/opencode-tare/tare/integration/host"
	"github.com/opencode-tare/tare/integration/internal/published"
	"github.com/opencode-tare/tare/integration/model"
)

// guard notes each call that it sees in order.log, under its name, and refuses one tool.
const guard = `import { appendFileSync } from "node:fs";
const see = (directory, tool) => {
  appendFileSync(directory + "/order.log", "NAME " + tool + "\n");
  if (tool === "big_wipe") throw new Error("NAME says no");
};
export default {
  id: "NAME",
  server: async ({ directory }) => ({ "tool.execute.before": async ({ tool }) => see(directory, tool) }),
  async setup(ctx) { await ctx.tool.hook("execute.before", ({ tool }) => see(ctx.location.directory, tool)) },
}`

func writeGuard(t *testing.T, root, path string) {
	name := filepath.Base(path)
	files := map[string]string{path: strings.ReplaceAll(guard, "NAME", name)}
	if filepath.Ext(name) == "" {
		manifest := fmt.Sprintf(`{"name": %q, "type": "module", "exports": {"./server": "./server.js"}}`, name)
		files = map[string]string{path + "/server.js": files[path], path + "/package.json": manifest}
	}
	host.WriteFiles(t, root, files)
}

// sawCall names the guards that saw a call of a tool, in the order in which they did.
func sawCall(h *host.Host, tool string) (names []string) {
	log, _ := os.ReadFile(filepath.Join(h.Project, "order.log")) // then none saw it
	for line := range strings.Lines(string(log)) {
		if name, found := strings.CutSuffix(line, " "+tool+"\n"); found {
			names = append(names, name)
		}
	}
	return names
}

func TestInstallPutsTareFirstAndTheDoctorKnowsTheHostsOrder(t *testing.T) {
	host.Each(t, func(t *testing.T, version host.Version) {
		command, _ := json.Marshal(mcptest.New(t).Command(40))
		global := map[string]string{
			"opencode.json":  `{"$schema": "x", "plugin": ["./weak"]}`,
			"opencode.jsonc": `{"$schema": "x", "plugin": [ /* mine */ "./strong"], "mcp": {"big": {"type": "local", "command": ` + string(command) + `, "codemode": false}}}`,
		}
		path := filepath.Dir(version.Executable(t)) + string(os.PathListSeparator) + os.Getenv("PATH")
		h := host.New(t, host.Options{Version: version, Stock: true, Env: map[string]string{"PATH": path}, Files: map[string]string{".opencode/keep": ""}, Config: object{"plugin": []string{"./team"}}})
		folder := filepath.Join(h.Home, ".config", "opencode")
		host.WriteFiles(t, folder, global)
		writeGuard(t, folder, "weak")
		writeGuard(t, folder, "strong")
		writeGuard(t, h.Project, "team")
		if output, err := h.Tare("install", "--slim").CombinedOutput(); err != nil || strings.Contains(string(output), "not the first") {
			t.Fatalf("%v\n%s", err, output)
		}

		server := h.Serve()
		call := func(tool string) model.Call { return model.Tool("mcp", model.Args{"server": "big", "tool": tool}) }
		turn := server.Run("", "go", model.Do(call("publish")), model.Do(call("wipe")))
		if results := turn.Last().Results(); turn.Last().Tool("big_echo") != nil || !strings.Contains(results[0].Text, "published") || !strings.Contains(results[1].Text, "says no") {
			t.Errorf("the tools are %v, and the results %+v", turn.Last().ToolNames(), results)
		}
		if got, want := sawCall(h, "big_publish"), map[int][]string{1: {"strong", "team"}, 2: {"weak", "strong", "team"}}[version.Major]; !slices.Equal(got, want) {
			t.Errorf("%v saw the real call, not %v", got, want)
		}
		published.AwaitStatus(t, h)
		examine(t, h, 0, "order ok: .*first", `mcp-server ok: .*"big" is slim`)

		// Plugin folders, and a second mention of a plugin, are where the majors differ most.
		writeGuard(t, folder, "plugins/loose.js")
		writeGuard(t, h.Project, ".opencode/plugin/local.js")
		writeGuard(t, h.Project, ".opencode/dotted")
		again, _ := json.Marshal(filepath.Join(folder, "strong"))
		host.WriteFiles(t, h.Project, map[string]string{".opencode/opencode.json": `{"plugin": ["./dotted", ` + string(again) + `]}`})
		server.Restart()
		server.Run("", "go", model.Do(h.Glob("*")))
		place := handlers.Place{Directory: h.Project, Worktree: h.Project, Home: h.Home, HostConfig: folder}
		loaded, _ := hostconfig.Plugins(place, version.Major, hostconfig.Read(place, version.Major))
		var expected []string
		for _, plugin := range slices.DeleteFunc(loaded, hostconfig.Plugin.IsTare) {
			expected = append(expected, plugin.Name())
		}
		if got := sawCall(h, "glob"); !slices.Equal(got, expected) {
			t.Errorf("the hooks ran as %v, and Tare expects %v", got, expected)
		}
		if version.Major == 2 {
			host.WaitFor(t, "the host to run the server", func() bool { return server.Run("", "go").First().Tool("big_echo") != nil })
			host.WaitFor(t, "the binary to say so", func() bool { return strings.Contains(fmt.Sprint(published.Status(h).Warnings), "big is left") })
			examine(t, h, 1, `order advice: .*after loose.js, local.js\.`, `running problem: .*big is left to OpenCode.*loose.js comes before Tare`)
		}
		server.Stop()

		if output, err := h.Tare("uninstall").CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		for name, before := range global {
			if now, _ := os.ReadFile(filepath.Join(folder, name)); string(now) != before {
				t.Errorf("%s is left as %s", name, now)
			}
		}
	})
}
