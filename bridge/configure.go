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

// A configuration is what the loader is to change as the host starts.
type configuration struct {
	handlers.Changes
	// SideAgent is set if a feature will call Host.Generate.
	SideAgent *sideAgent `json:"sideAgent,omitempty"`
	// TakenNames are those that Tare's tools must leave to other plugins on OpenCode 1.
	TakenNames []string `json:"takenNames,omitempty"`
}

// A sideAgent answers Host.Generate on a host that calls a model only within a
// session. Each question gets a child session, which is deleted afterwards.
type sideAgent struct {
	Name string `json:"name"`
	// Settings are the agent's entry in the host's configuration.
	Settings map[string]any `json:"settings"`
	// SessionTitle also marks a session that a host which exited left behind.
	SessionTitle string `json:"sessionTitle"`
	// LimitMS ends a call, since the host retries a failing provider without end.
	LimitMS int `json:"limitMS"`
}

var tareAgent = sideAgent{
	Name: "tare",
	Settings: map[string]any{
		"mode":       "primary", // even a hidden subagent is listed in the task tool
		"hidden":     true,
		"prompt":     "Answer as the message asks.",
		"permission": map[string]string{"*": "deny"},
	},
	SessionTitle: "Tare: pruning analysis",
	LimitMS:      90_000,
}

// configure gathers what the features ask of the host's configuration.
func (p *plugin) configure(ctx context.Context, setup handlers.Setup) (configuration, error) {
	if setup.Permissions != nil {
		setup.Agents = hostconfig.Agents(setup.Permissions)
	}
	for _, f := range p.features {
		trial := setup
		trial.Changes.Tools = slices.Concat(setup.Changes.Tools, f.Tools)
		if f.Configure != nil {
			if err := survive(f.log, func() error { return f.Configure(ctx, &trial) }); err != nil {
				p.ledger.Warn(fmt.Sprintf("The %s feature could not be set up: %v", f.name, err))
				continue
			}
		}
		tools := trial.Changes.Tools[len(setup.Changes.Tools):]
		for _, tool := range tools {
			p.tools.Store(tool.Name, tool)
		}
		p.ledger.Added(f.name, tools, trial.Changes.Skills[len(setup.Changes.Skills):])
		setup = trial
	}
	p.inStandby(func(folder standbyFolder) error {
		store.Sweep(string(folder), standbyTools)
		return folder.keepTools(setup.Changes.Tools)
	})
	wanted := configuration{Changes: setup.Changes, TakenNames: p.takenNames(setup)}
	if wanted.Generate {
		wanted.SideAgent = &tareAgent
	}
	return wanted, nil
}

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
