package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/opencode-tare/tare/bridge/cli/install"
	"github.com/opencode-tare/tare/bridge/cli/outgrown"
	"github.com/opencode-tare/tare/bridge/cli/trial"
	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/opencode/hostconfig"
	"github.com/opencode-tare/tare/handlers/system"
)

type uninstallCommand struct {
	Project bool   `help:"Take Tare out of the config of the project in the current folder, not out of your own."`
	DryRun  bool   `help:"Show the changes, and make none."`
	Compact *bool  `negatable:"" help:"First have OpenCode compact the sessions that fit their window only with Tare. That calls your model. In a terminal, the default is to ask."`
	Host    string `default:"opencode" help:"The OpenCode program that compacts them."`
}

func (uninstallCommand) Help() string {
	return `Reverses each edit that tare install or tare doctor --fix made to OpenCode's config, keeping your later ones, and deletes the installed copy unless another config lists it. Your edited texts and the record of your savings stay. Before that it names the sessions that fit their model's window only with Tare, and offers to compact them.

Examples:
  tare uninstall
  tare uninstall --compact
  tare uninstall --project --dry-run`
}

func (c uninstallCommand) Run(place handlers.Place) error { return c.run(newConsole(place)) }

func (c uninstallCommand) run(con *console) error {
	defer con.flush()
	scope := install.Scope{Place: con.place, Project: c.Project}
	plan, err := scope.Uninstall()
	if err == nil && len(plan.Changes()) > 0 {
		if err := c.offerCompaction(con); err != nil {
			return fmt.Errorf("%w\nTare is still installed. To uninstall it all the same, add --no-compact", err)
		}
		plan, err = scope.Uninstall() // that may have taken minutes, and OpenCode writes to its config too
	}
	if err != nil {
		return fmt.Errorf("nothing was changed: %w", err)
	}
	changed, err := con.carryOut(plan, c.DryRun, "Tare is not installed here.")
	if changed && plan.Delete {
		err = system.FolderIn(con.place.HostConfig).Unseed()
	}
	switch {
	case changed && plan.Remains:
		con.say("Tare's edits to your config are undone.")
	case changed:
		con.say("Tare is uninstalled. " + restartHint(hostconfig.Either, "to unload it"))
		con.say("Any prompt text that you edited is kept. So is the record of your savings, which you may delete: " + con.place.State)
	}
	return err
}

// offerCompaction names the sessions that need Tare, and compacts them if the user wants that.
func (c uninstallCommand) offerCompaction(con *console) (err error) {
	sessions := slices.DeleteFunc(outgrown.Find(con.place), func(s outgrown.Session) bool { return c.Project && s.Project != con.place.Worktree })
	if len(sessions) == 0 {
		return nil
	}
	con.Warning("These sessions fit their model's window only with Tare. Unless they are compacted first, OpenCode may be unable to go on with them.")
	for _, session := range sessions {
		con.sayAfter("- ", session.String()+".")
	}
	con.say("Compacting them takes " + outgrown.Cost(sessions) + ".")
	defer con.Line("")
	if c.DryRun {
		return nil
	}
	wanted := c.Compact != nil && *c.Compact
	if c.Compact == nil && con.canAsk() {
		wanted = con.confirm("Compact them now?", false) // Enter alone spends no money
	}
	if !wanted {
		con.say("They are left as they are. To compact them later, install Tare again and run: tare uninstall --compact")
		return nil
	}
	interruptibly(func(ctx context.Context) { err = c.compact(ctx, con, sessions) })
	return err
}

// compact goes on past a session that fails, such as one whose folder is gone.
func (c uninstallCommand) compact(ctx context.Context, con *console, sessions []outgrown.Session) error {
	host, err := trial.FindHost(ctx, con.place, c.Host)
	if err != nil {
		return err
	}
	var failures []error
	for _, session := range sessions {
		con.say("Compacting " + session.ID + "…")
		con.flush()
		if err := session.Compact(ctx, con.place, host.Path, host.Major); err != nil {
			failures = append(failures, fmt.Errorf("the session %s could not be compacted: %w", session.ID, err))
		}
		if ctx.Err() != nil {
			break
		}
	}
	return errors.Join(failures...)
}
