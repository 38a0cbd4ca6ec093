//go:build omo

package guest

import (
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/opencode-tare/tare/integration/host"
	"github.com/opencode-tare/tare/integration/model"
)

// installed returns the address of a file in a package from npm.
func installed(t *testing.T, spec, file string) string {
	name, _, _ := strings.Cut(spec, "@")
	entry := filepath.Join(host.Install(t, spec), name, file)
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(entry), "/")}).String()
}

// eachOrder runs a test for both orders, in parallel.
func eachOrder(t *testing.T, version host.Version, plugin string, test func(*testing.T, host.Options)) {
	for name, options := range bothOrders(version, plugin) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, options)
		})
	}
}

func TestNeighbourVibeGuardHidesAllThatItDoesAlone(t *testing.T) {
	const config = `{"enabled": true, "patterns": {"regex": [
		{"pattern": "BEGIN KEY\\n(?:\\d+: .*\\n)+?\\d+: END KEY", "category": "KEY"}, {"pattern": "s3cr3t\\w{200}", "category": "TOKEN"}]}}`
	plugin := fmt.Sprintf(`import { VibeGuardPrivacy as server } from %q; export default { id: "vibeguard", server };`,
		installed(t, "opencode-vibeguard@0.1.0", "src/index.js"))
	eachOrder(t, host.V1, plugin, func(t *testing.T, options host.Options) {
		options.Files = filesWithSecrets()
		options.Files["vibeguard.config.json"] = config
		checkNothingGetsPast(t, host.New(t, host.Options{}).Serve(), options, "__VG_")
	})
}

func TestNeighbourOhMyOpenCodeSlimWorksAsItDoesAlone(t *testing.T) {
	plugin := fmt.Sprintf("export { default } from %q;", installed(t, "oh-my-opencode-slim@2.2.24", "dist/server/index.js"))
	host.Each(t, func(t *testing.T, version host.Version) {
		h, server := serveSlimOffline(t, host.Options{Version: version, Stock: true, Plugins: []string{plugin}})
		alone := orchestrate(h, server)
		server.Stop()
		wantIn(t, "alone, its delegation", firstSeen(alone)["task"], "There are two.")

		eachOrder(t, version, plugin, func(t *testing.T, options host.Options) {
			h, server := serveSlimOffline(t, options)
			beside := orchestrate(h, server)
			compareSlimsWords(t, alone, beside)
			compareResults(t, firstSeen(alone), firstSeen(beside))
			t.Logf("the first request has %d tokens against %d", beside.First().Tokens, alone.First().Tokens)

			later := server.Start(host.Prompt{Text: "go on", Session: beside.Session, Agent: "orchestrator"}, laterWork(h, 40)...).Wait()
			if strings.Contains(string(later.Last().Body), "line 450 holds") {
				t.Error("the read was never pruned")
			}
			if count := rewritesIn(later.Main); count > 2 {
				t.Errorf("%d of %d requests changed old results", count, len(later.Main))
			}
		})
	})
}

func serveSlimOffline(t *testing.T, options host.Options) (*host.Host, *host.Server) {
	const offline = `{"autoUpdate": false, "disabled_mcps": ["context7", "gh_grep"], "companion": {"enabled": false},
		"multiplexer": {"type": "none"}, "interview": {"autoOpenBrowser": false, "dashboard": false}}`
	options.Files, options.HomeFiles = projectFiles(), map[string]string{".config/opencode/oh-my-opencode-slim.json": offline}
	h := host.New(t, options)
	t.Cleanup(func() {
		if refused := h.Refused(); len(refused) > 0 {
			t.Errorf("the session tried to reach %v", refused)
		}
	})
	return h, h.Serve()
}

// orchestrate has its main agent read, delegate and write. After the delegation it
// ends each request with the state of its jobs.
func orchestrate(h *host.Host, server *host.Server) host.Turn {
	h.Model.Route(model.Asked("count the files"), model.Say("There are two."))
	return server.Start(host.Prompt{Text: "tidy the project", Agent: "orchestrator"},
		model.Do(withID("shell", h.Shell("echo beta"))),
		model.Do(withID("read", h.Read("src/long.js")), withID("chore", h.Skill("chore-07"))),
		model.Do(withID("task", h.Subagent("explorer", "count the files"))),
		model.Do(withID("overwrite", h.Write("src/long.js", "gamma\n"))),
	).Wait()
}

// compareSlimsWords wants its prompt, its tools word for word, and its account of the delegation.
func compareSlimsWords(t *testing.T, alone, beside host.Turn) {
	was, is := alone.Last(), beside.Last()
	_, prompt, _ := strings.Cut(was.SystemText(), "<Role>")
	prompt, _, _ = strings.Cut(prompt, "</Communication>")
	if prompt == "" || !strings.Contains(steady(is.SystemText()), steady(prompt)) {
		t.Errorf("its prompt changed:\n%.3000s", cmp.Diff(steady(was.SystemText()), steady(is.SystemText())))
	}
	for _, tool := range was.Tools {
		other := is.Tool(tool.Name)
		isItsOwn := slices.ContainsFunc([]string{"task_", "ast_grep", "wait_for"}, func(start string) bool { return strings.HasPrefix(tool.Name, start) })
		if other == nil || isItsOwn && other.Description != tool.Description {
			t.Errorf("%s is gone or changed", tool.Name)
		}
	}
	wantIn(t, "the state of its jobs", string(is.Body), "exp-1 / ", "Objective: Scripted task")
}
