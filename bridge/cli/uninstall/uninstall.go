// Package uninstall takes Tare out of OpenCode.
package uninstall

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/opencode-tare/tare/bridge/cli/internal/host"
	"github.com/opencode-tare/tare/bridge/cli/internal/interrupt"
	"github.com/opencode-tare/tare/bridge/cli/internal/outgrown"
	"github.com/opencode-tare/tare/bridge/cli/internal/setup"
	"github.com/opencode-tare/tare/handlers/opencode/hostconfig"
	"github.com/opencode-tare/tare/handlers/system"
)

// Command is tare uninstall.
type Command struct {
	Project bool   `help:"Take Tare out of the config of the project in the current folder, not out of your own."`
	DryRun  bool   `help:"Show the changes, and make none."`
	Compact *bool  `negatable:"" help:"First have OpenCode compact the sessions that fit their window only with Tare. That calls your model. In a terminal, the default is to ask."`
	Host    string `default:"opencode" help:"The OpenCode program that compacts them."`
}

func (Command) Help() string {
	return `Reverses each edit that tare install or tare doctor --fix made to OpenCode's config, keeping your later ones, and deletes the installed copy unless another config lists it. Your edited texts and the record of your savings stay. Before that it names the sessions that fit their model's window only with Tare, and offers to compact them.

Examples:
  tare uninstall
  tare uninstall --compact
  tare uninstall --project --dry-run`
}

func (c Command) Run(con *setup.Console) error {
	defer con.Flush()
	scope := setup.Scope{Place: con.Place, Project: c.Project}
	plan, err := scope.Uninstall()
	if err == nil && plan.HasEdits() {
		if err := c.offerCompaction(con); err != nil {
			return fmt.Errorf("%w\nTare is still installed. To uninstall it all the same, add --no-compact", err)
		}
		plan, err = scope.Uninstall() // that may have taken minutes, and OpenCode writes to its config too
	}
	if err != nil {
		return fmt.Errorf("nothing was changed: %w", err)
	}
	changed, err := con.CarryOut(plan, c.DryRun, "Tare is not installed here.")
	if changed && plan.Delete {
		err = system.FolderIn(con.Place.HostConfig).Unseed()
	}
	switch {
	case changed && plan.Remains:
		con.Tell("Tare's edits to your config are undone.")
	case changed:
		con.Tell("Tare is uninstalled. " + setup.RestartHint(hostconfig.Either, "to unload it"))
		con.Tell("Any prompt text that you edited is kept. So is the record of your savings, which you may delete: " + con.Place.State)
	}
	return err
}

// offerCompaction names the sessions that need Tare, and compacts them if the user wants that.
func (c Command) offerCompaction(con *setup.Console) (err error) {
	sessions := slices.DeleteFunc(outgrown.Find(con.Place), func(s outgrown.Session) bool { return c.Project && s.Project != con.Place.Worktree })
	if len(sessions) == 0 {
		return nil
	}
	con.Warning("These sessions fit their model's window only with Tare. Unless they are compacted first, OpenCode may be unable to go on with them.")
	for _, session := range sessions {
		con.TellAfter("- ", session.String()+".")
	}
	con.Tell("Compacting them takes " + outgrown.Cost(sessions) + ".")
	defer con.Line("")
	if c.DryRun {
		return nil
	}
	if !con.Agrees(c.Compact, "Compact them now?", false) { // Enter alone spends no money
		con.Tell("They are left as they are. To compact them later, install Tare again and run: tare uninstall --compact")
		return nil
	}
	interrupted := interrupt.During(func(ctx context.Context) { err = c.compact(ctx, con, sessions) })
	return cmp.Or(err, interrupted)
}

// compact goes on past a session that fails, such as one whose folder is gone.
func (c Command) compact(ctx context.Context, con *setup.Console, sessions []outgrown.Session) error {
	opencode, err := host.Find(ctx, c.Host)
	if err != nil {
		return err
	}
	var failures []error
	for _, session := range sessions {
		con.Tell("Compacting " + session.ID + "…")
		con.Flush()
		if err := session.Compact(ctx, con.Place, opencode); err != nil {
			failures = append(failures, fmt.Errorf("the session %s could not be compacted: %w", session.ID, err))
		}
		if ctx.Err() != nil {
			break
		}
	}
	return errors.Join(failures...)
}
