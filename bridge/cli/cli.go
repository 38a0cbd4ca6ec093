// Package cli is the command line. Each command has a folder here, and internal has what
// several of them share.
//
// A command is a struct in [Commands], whose fields are its flags. The parser calls its
// methods: Help for the text under --help, Validate if it has one, and then Run. Run may
// take the [handlers.Place] of the current folder, the list of features and a [setup.Console].
package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/alecthomas/kong"

	"github.com/opencode-tare/tare/bridge/cli/check"
	"github.com/opencode-tare/tare/bridge/cli/doctor"
	"github.com/opencode-tare/tare/bridge/cli/explain"
	"github.com/opencode-tare/tare/bridge/cli/install"
	"github.com/opencode-tare/tare/bridge/cli/internal/setup"
	"github.com/opencode-tare/tare/bridge/cli/logs"
	"github.com/opencode-tare/tare/bridge/cli/replay"
	"github.com/opencode-tare/tare/bridge/cli/serve"
	"github.com/opencode-tare/tare/bridge/cli/stats"
	"github.com/opencode-tare/tare/bridge/cli/texts"
	"github.com/opencode-tare/tare/bridge/cli/trial"
	"github.com/opencode-tare/tare/bridge/cli/uninstall"
	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/report"
	jsloader "github.com/opencode-tare/tare/js-loader"
)

// Commands is the command line.
type Commands struct {
	Version   kong.VersionFlag        `help:"Print the version."`
	Install   install.Command         `cmd:"" help:"Register Tare with OpenCode."`
	Uninstall uninstall.Command       `cmd:"" help:"Take Tare out of OpenCode, keeping your edited texts."`
	Doctor    doctor.Command          `cmd:"" help:"Find what keeps Tare from saving, and say how to fix it."`
	Stats     stats.Command           `cmd:"" help:"Show what you spend in OpenCode, and what Tare saved."`
	Explain   explain.Command         `cmd:"" help:"Show a session request by request: what was hidden, why, and at what cost."`
	Overrule  explain.OverruleCommand `cmd:"" help:"Pause Tare's shortening of a session, or bring back what it hid."`
	Replay    replay.Command          `cmd:"" help:"Show what Tare would have saved on past sessions."`
	Trial     trial.Command           `cmd:"" help:"Run your tasks with your own model, without Tare and with it, and compare."`
	Export    texts.ExportCommand     `cmd:"" help:"Print your prompt and tool texts as JSON."`
	Import    texts.ImportCommand     `cmd:"" help:"Merge exported prompt and tool texts into yours."`
	Dump      texts.DumpCommand       `cmd:"" help:"Print Tare's default prompt and tool texts as JSON."`
	Check     check.Command           `cmd:"" help:"Check that Tare's prompt and tool texts still fit your OpenCode."`
	Logs      logs.Command            `cmd:"" help:"Show the newest log."`
	Serve     serve.Command           `cmd:"" help:"Serve the plugin on standard input and output. OpenCode runs this itself."`
	Screen    explain.ScreenCommand   `cmd:"" hidden:"" help:"Lay out the sidebar and /tare for the plugin."`
}

// Run carries out a command line, and returns the exit code.
func Run(args []string, features []handlers.Feature) int {
	parser := kong.Must(&Commands{},
		kong.Name("tare"),
		kong.Description("Tare makes the same work in OpenCode cost less."),
		kong.Vars{"version": jsloader.Version()},
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
	)
	command, err := parser.Parse(withFlagsForWords(args))
	if err != nil {
		fmt.Fprintf(os.Stderr, "tare: %s\nSee tare --help.\n", report.Plain(err.Error()))
		return 2
	}
	place := here()
	if err := command.Run(place, features, setup.NewConsole(place)); err != nil {
		if !errors.Is(err, report.ErrShown) {
			fmt.Fprintf(os.Stderr, "tare: %s\n", report.PlainLines(err.Error()))
		}
		return 1
	}
	return 0
}

// withFlagsForWords lets "tare help install" stand for "tare install --help",
// and "tare version" for "tare --version".
func withFlagsForWords(args []string) []string {
	switch {
	case len(args) == 0:
		return []string{"--help"}
	case args[0] == "help" || args[0] == "version":
		return slices.Concat(args[1:], []string{"--" + args[0]})
	default:
		return args
	}
}

// here returns the Place of the current folder, for the commands' Run methods.
func here() handlers.Place {
	directory, err := os.Getwd()
	if err == nil {
		directory, err = filepath.EvalSymlinks(directory) // as the hosts see it
	}
	if err != nil {
		directory = "."
	}
	return handlers.PlaceOf(directory)
}
