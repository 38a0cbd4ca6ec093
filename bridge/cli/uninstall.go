package cli

import (
	"fmt"

	"github.com/opencode-tare/tare/bridge/cli/install"
	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/opencode/hostconfig"
)

type uninstallCommand struct {
	Project bool `help:"Take Tare out of the config of the project in the current folder, not out of your own."`
	DryRun  bool `help:"Show the changes, and make none."`
}

func (uninstallCommand) Help() string {
	return `Reverses each edit that tare install or tare doctor --fix made to OpenCode's config, keeping your later ones, and deletes the installed copy unless another config lists it. Your edited texts and the record of your savings stay.

Examples:
  tare uninstall
  tare uninstall --project --dry-run`
}

func (c uninstallCommand) Run(place handlers.Place) error { return c.run(newConsole(place)) }

func (c uninstallCommand) run(con *console) error {
	defer con.flush()
	plan, err := install.Scope{Place: con.place, Project: c.Project}.Uninstall()
	if err != nil {
		return fmt.Errorf("nothing was changed: %w", err)
	}
	changed, err := con.carryOut(plan, c.DryRun, "Tare is not installed here.")
	switch {
	case changed && plan.Remains:
		con.say("Tare's edits to your config are undone.")
	case changed:
		con.say("Tare is uninstalled. " + restartHint(hostconfig.Either, "to unload it"))
		con.say("The record of your savings is kept, and so is any prompt text that you edited.")
	}
	return err
}
