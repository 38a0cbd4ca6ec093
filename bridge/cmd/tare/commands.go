package main

import "github.com/alecthomas/kong"

// commands is the command line. Each command has a file of its own.
type commands struct {
	Version kong.VersionFlag `help:"Print the version."`
	Stats   statsCommand     `cmd:"" help:"Show what Tare has saved, by day, project and feature."`
	Logs    logsCommand      `cmd:"" help:"Show the newest log."`
	Serve   serveCommand     `cmd:"" help:"Serve the plugin on standard input and output."`
}
