package bridge

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/store"
	"github.com/opencode-tare/tare/handlers/opencode/hostconfig"
)

// Where another plugin has a tool with the name of one of Tare's, Tare's gives way
// and takes a second name. OpenCode 1 shows such a clash only after it has fixed the
// names, so it is written down for the next start.
//
// The record belongs to the set of plugins. It therefore serves every project that
// has them, and lapses when one is removed.

const namesVersion = 1

// namesFile is where the names that these plugins have taken are kept.
func namesFile(place handlers.Place, plugins []string) string {
	var names []string
	for _, spec := range plugins {
		if plugin := hostconfig.PluginOf(spec, place.Directory); plugin.Local == "" {
			spec = plugin.Package // in any version
		}
		names = append(names, spec)
	}
	slices.Sort(names)
	key := store.Key(strings.Join(names, "\n"))
	return filepath.Join(place.State, "names", key+".json")
}

// takenNames returns the names that Tare's tools are known to have to give up.
func (p *plugin) takenNames(setup handlers.Setup) []string {
	taken, _ := store.Load[[]string](namesFile(p.env.Place, setup.Plugins), namesVersion) // without it, the clash shows again
	usersTools := hostconfig.ToolFiles(p.env.Place)
	for _, tool := range setup.Changes.Tools {
		if slices.Contains(usersTools, tool.Name) {
			taken = append(taken, tool.Name)
		}
	}
	return taken
}

type namesTakenParams struct {
	// Plugins is as in [handlers.Setup].
	Plugins []string `json:"plugins"`
	Clashes []clash  `json:"clashes"`
}

// A clash is a Tool of Tare's that was offered under a Name which another tool has too.
type clash struct {
	Tool string `json:"tool"`
	Name string `json:"name"`
}

func (p *plugin) namesTaken(ctx context.Context, params namesTakenParams) (any, error) {
	var names []string
	for _, c := range params.Clashes {
		names = append(names, c.Name)
		if tool, _ := p.toolNamed(c.Tool); tool.Lost != nil {
			tool.Lost(ctx)
		}
	}
	err := store.Update(namesFile(p.env.Place, params.Plugins), namesVersion, func(taken *[]string) { *taken = append(*taken, names...) })
	next := fmt.Sprintf("Restart OpenCode: from then on both work, with Tare's named like tare_%s.", names[0])
	if err != nil {
		next = "Tare could not note that for the next start: " + store.Advice(err)
	}
	p.ledger.Warn(fmt.Sprintf("Another plugin has a tool with the same name as Tare's: %s. Tare does without its own for now, and hides nothing that needs it. %s", strings.Join(names, ", "), next))
	return nil, nil
}
