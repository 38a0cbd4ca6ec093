package cli

import (
	"fmt"

	"github.com/opencode-tare/tare/bridge/cli/install"
	"github.com/opencode-tare/tare/handlers"
)

type uninstallCommand struct {
	Project bool `help:"Take Tare out of the config of the project in the current folder, not out of your own."`
	DryRun  bool `help:"Show the changes, and make none."`
}

func (uninstallCommand) Help() string {
	return `Reverses each edit that tare install made to OpenCode's config, keeping your later ones, and deletes the installed copy unless another config lists it. Your edited texts and the record of your savings stay.

Examples:
  tare uninstall
  tare uninstall --project --dry-run`
}

func (c uninstallCommand) Run(place handlers.Place) error {
	plan, err := install.Scope{Place: place, Project: c.Project}.Uninstall()
	if err != nil {
		return fmt.Errorf("nothing was changed: %w", err)
	}
	return carryOut(plan, place, c.DryRun,
		"Tare is uninstalled. Restart OpenCode to unload it. Your edited texts and the record of your savings are kept.",
		"Tare is not installed here. Nothing was changed.")
}
