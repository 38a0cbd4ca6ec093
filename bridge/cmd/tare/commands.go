package main

import "github.com/alecthomas/kong"

// commands is the command line. Each command has a file of its own.
type commands struct {
	Version kong.VersionFlag `help:"Print the version."`
}
