package cli

import (
	"fmt"
	"os"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/opencode-tare/tare/bridge/cli/install"
	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/report"
	jsloader "github.com/opencode-tare/tare/js-loader"
)

type installCommand struct {
	Project bool  `help:"Register for the project in the current folder only, in a config file that git ignores."`
	DryRun  bool  `help:"Show the changes, and make none."`
	Replace *bool `negatable:"" help:"Replace the plugins whose work Tare does, and carry their options over. In a terminal, the default is to ask."`
}

func (installCommand) Help() string {
	return `Copies the plugin and this binary to your data folder, and lists the copy last in OpenCode's config, for OpenCode 1 and 2. MCP entries that OpenCode 1 would refuse are rewritten. Your comments and layout stay. Run it again from a newer version to update.

Examples:
  tare install
  tare install --dry-run --replace
  tare install --project`
}

func (c installCommand) Run(place handlers.Place) error {
	scope := install.Scope{Place: place, Project: c.Project}
	binary, err := os.Executable()
	if err != nil {
		return err
	}
	old, err := scope.Old()
	if err != nil {
		return fmt.Errorf("nothing was changed: %w", err)
	}
	replace := c.Replace != nil && *c.Replace
	if c.Replace == nil && len(old) > 0 && report.CanAsk() {
		replace = askToReplace(old)
	}
	plan, err := scope.Install(binary, replace)
	if err != nil {
		return fmt.Errorf("nothing was changed: %w", err)
	}
	return carryOut(plan, place, c.DryRun,
		fmt.Sprintf("Tare %s is installed. Restart OpenCode to load it.\nThe tare command is at %s", jsloader.Version(), install.Binary(place)),
		fmt.Sprintf("Tare %s is already installed. Nothing was changed.", jsloader.Version()))
}

func askToReplace(old []install.Entry) bool {
	fmt.Println("Tare does the work of these plugins:")
	for _, entry := range old {
		fmt.Printf("  %s, in %s\n", entry.Package, report.Plain(entry.File))
	}
	return report.Ask("Replace them, and carry their options over?", true)
}

// carryOut applies a plan and shows it, ending with done, or with idle if there was nothing to do.
func carryOut(plan *install.Plan, place handlers.Place, dryRun bool, done, idle string) error {
	if !dryRun {
		if err := plan.Apply(); err != nil {
			return err
		}
	}
	style, changes := report.StyleFor(os.Stdout), plan.Changes()
	if plan.Copy {
		fmt.Printf("%s\n  %s\n", style.Bold(report.Plain(install.Folder(place))), style.Good("+ the plugin and its binary"))
	}
	for _, change := range changes {
		printChange(style, change)
	}
	if plan.Delete {
		fmt.Printf("%s\n  %s\n", style.Bold(report.Plain(install.Folder(place))), style.Bad("- the plugin and its binary"))
	}
	for _, note := range plan.Notes {
		fmt.Println(style.Warn("Note:"), report.Plain(note))
	}
	switch {
	case len(changes) == 0 && !plan.Copy && !plan.Delete:
		fmt.Println(idle)
	case dryRun:
		fmt.Println("This was a dry run. Nothing was changed.")
	default:
		fmt.Println(done)
	}
	return nil
}

// printChange shows only the lines that change, and of those no other settings,
// which may hold API keys.
func printChange(style report.Style, change install.Change) {
	fmt.Println(style.Bold(report.Plain(change.Path)))
	tidy := strings.NewReplacer("\r\n", "\n", "\r", "\n", "\t", "  ")
	shown := func(text string) []byte { return []byte(tidy.Replace(install.Outline(text))) }
	_, hunks, _ := strings.Cut(string(diff.Diff("", shown(change.Before), "", shown(change.After))), "\n@@")
	for line := range strings.SplitSeq(hunks, "\n") {
		if added, ok := strings.CutPrefix(line, "+"); ok {
			fmt.Println(" ", style.Good("+ "+report.Plain(added)))
		} else if removed, ok := strings.CutPrefix(line, "-"); ok {
			fmt.Println(" ", style.Bad("- "+report.Plain(removed)))
		}
	}
}
