package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/opencode-tare/tare/handlers/lib/report"
	"github.com/opencode-tare/tare/integration/host"
)

// firstModels each get another prompt from the hosts.
var firstModels = []string{"claude-sonnet-4-5", "gpt-5.2", "gemini-3-pro", "deepseek-v4"}

// measureFirst prints the tokens that real hosts send before any work is done.
func measureFirst(t host.T) {
	loaded := loadOf(t, *skillsFolder, *mcpFolder)
	fmt.Printf("Loaded: %d skills, and %d tools of %d MCP servers\n\n", len(loaded.skills), loaded.tools, len(loaded.servers))
	fmt.Println("| | Stock | Tare | Highest ratio |\n|---|---|---|---|")
	for _, version := range []host.Version{host.V1, host.V2} {
		for _, setup := range []struct {
			name string
			load load
		}{{"empty project", load{}}, {"loaded", loaded}} {
			stock, tare := firstRequests(t, version, setup.load, true), firstRequests(t, version, setup.load, false)
			highest := 0.0
			for i := range stock {
				highest = max(highest, float64(tare[i])/float64(stock[i]))
			}
			fmt.Printf("| OpenCode %d, %s | %s | %s | %.2f |\n", version.Major, setup.name, spread(stock), spread(tare), highest)
		}
	}
}

func spread(counts []int) string {
	return report.Count(slices.Min(counts)) + "–" + report.Count(slices.Max(counts))
}

// firstRequests returns the size of a new session's first request, for each model.
func firstRequests(t host.T, version host.Version, l load, stock bool) (sizes []int) {
	h := host.New(t, host.Options{Version: version, Stock: stock, Models: firstModels, Files: l.skills})
	servers, markers := map[string]any{}, []string{}
	for name, list := range l.servers {
		host.WriteFiles(t, h.Home, map[string]string{name + ".json": list})
		path := filepath.Join(h.Home, name)
		script := filepath.Join(host.Checkout(), "integration", "bench", "listed.mjs")
		servers[name] = map[string]any{"type": "local", "command": []string{"node", script, path + ".json", path + ".listed"}, "slim": true}
		markers = append(markers, path+".listed")
	}
	h.Configure(func(options *host.Options) { options.Config = map[string]any{"mcp": servers} })
	server := h.Serve()
	defer server.Stop()
	first := func(model string) int {
		return server.Start(host.Prompt{Text: "hello", Model: model}).Wait().First().Tokens
	}

	// OpenCode 2 connects its servers in the background, so its earliest sessions lack them.
	last := 0
	host.WaitFor(t, "the MCP servers' tools", func() bool {
		before := last
		if last = first(firstModels[0]); slices.ContainsFunc(markers, isMissing) {
			last = 0
		}
		return last > 0 && last == before
	})
	for _, model := range firstModels {
		sizes = append(sizes, first(model))
	}
	return sizes
}

func isMissing(path string) bool {
	_, err := os.Stat(path)
	return err != nil
}
