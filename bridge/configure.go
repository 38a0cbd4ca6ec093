package bridge

import (
	"context"
	"fmt"
	"slices"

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
