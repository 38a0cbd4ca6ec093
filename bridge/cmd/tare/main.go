// Command tare is the binary behind the OpenCode plugin, and its command line.
package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/alecthomas/kong"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/report"
	jsloader "github.com/opencode-tare/tare/js-loader"
)

// errFindings makes the process exit with 1 and no message, for a command that
// has already printed what is wrong.
var errFindings = errors.New("findings")

func main() {
	var cli commands
	parser := kong.Must(&cli,
		kong.Name("tare"),
		kong.Description("Tare makes the same work in OpenCode cost less."),
		kong.Vars{"version": jsloader.Version()},
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
	)
	command, err := parser.Parse(withFlagsForWords(os.Args[1:]))
	if err != nil {
		fmt.Fprintf(os.Stderr, "tare: %s\nSee tare --help.\n", report.Plain(err.Error()))
		os.Exit(2)
	}
	if err := command.Run(here()); err != nil {
		if !errors.Is(err, errFindings) {
			fmt.Fprintf(os.Stderr, "tare: %s\n", report.PlainLines(err.Error()))
		}
		os.Exit(1)
	}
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
	return placeOf(directory)
}

// placeOf returns the Place of a folder, in the repository around it.
func placeOf(directory string) handlers.Place {
	for folder := directory; folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		if _, err := os.Stat(filepath.Join(folder, ".git")); err == nil {
			return handlers.Locate(directory, folder)
		}
	}
	return handlers.Locate(directory, directory)
}
