package mcp

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/rs/zerolog"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/search"
	"github.com/opencode-tare/tare/handlers/lib/tokens"
	"github.com/opencode-tare/tare/handlers/opencode/hostconfig"
)

// A Finding is what `tare doctor` can say about one server.
type Finding struct {
	Server string `json:"server"`
	Slim   bool   `json:"slim"`
	Tools  int    `json:"tools"`
	// Tokens estimates what it adds to each request of OpenCode 1 unless it is slim.
	Tokens int `json:"tokens"`
	// Problem names a cause and its fix, or is empty.
	Problem string `json:"problem,omitempty"`
}

// Survey describes the enabled servers in the config files of either major,
// sorted by name. It starts those whose catalog is not cached, until ctx ends.
// The options are the feature's own.
func Survey(ctx context.Context, place handlers.Place, given any) []Finding {
	chosen, _ := given.(*options)
	filed := inFiles(hostconfig.Read(place, hostconfig.Either))
	entries := map[string]entry{}
	policies := hostconfig.Policies(place, 2)
	for name, w := range filed {
		if policies.Forbid(handlers.ServerPolicy, name) {
			continue
		}
		if e := w.entry(setting{major: 1, directory: place.Directory}); w.locatesServer() && !e.disabled {
			entries[name] = e
		}
	}
	var working sync.WaitGroup
	defer working.Wait()
	env := handlers.Env{Place: place, Major: 1, Log: zerolog.Nop(), Report: handlers.Unreported}
	env.Go = func(work func(context.Context)) { working.Go(func() { work(ctx) }) }
	servers := newPool(env, chosen).prepare(entries)

	findings := make([]Finding, len(servers))
	var listing sync.WaitGroup
	for i, s := range servers {
		listing.Go(func() {
			findings[i] = s.survey(ctx)
			findings[i].Slim = chosen.Enabled && chosen.Servers.includes(s.name, filed[s.name].Slim)
		})
	}
	listing.Wait()
	for _, name := range chosen.Servers {
		if _, found := filed[name]; !found && name != everyServer {
			problem := "The option mcp.servers names it, but no config file of this project does."
			if near := search.Nearest(name, slices.Sorted(maps.Keys(filed)), 1); len(near) > 0 {
				problem += fmt.Sprintf(" Did you mean %q?", near[0])
			}
			findings = append(findings, Finding{Server: plain(name), Slim: true, Problem: problem})
		}
	}
	return findings
}

// FullServers names the enabled servers in a project's config files that are not
// slim, in order. It starts none. The options are the feature's own.
func FullServers(place handlers.Place, given any) (names []string) {
	chosen, _ := given.(*options)
	for name, w := range inFiles(hostconfig.Read(place, hostconfig.Either)) {
		enabled := w.locatesServer() && !w.entry(setting{major: 1, directory: place.Directory}).disabled
		if slim := chosen.Enabled && chosen.Servers.includes(name, w.Slim); enabled && !slim {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func (s *server) survey(ctx context.Context) Finding {
	defer s.close()
	finding := Finding{Server: plain(s.name)}
	var err error
	if s.catalog = s.cache.load().Catalog; s.catalog == nil {
		err = s.connect(ctx)
	}
	switch {
	case errors.Is(err, errLogin) || errors.Is(err, errRenewLater): // the host may well have one
	case err != nil && ctx.Err() != nil:
		finding.Problem = "It had not listed its tools when the time was up."
	case err != nil:
		finding.Problem = "Its tools could not be listed: " + s.describe(err)
	default:
		listed := s.snapshot().catalog
		finding.Tools, finding.Tokens = len(listed.Tools), costOf(s.name, listed)+tokens.Estimate(listed.Instructions)
	}
	return finding
}
