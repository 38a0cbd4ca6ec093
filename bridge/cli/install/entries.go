package install

import "github.com/opencode-tare/tare/handlers/opencode/hostconfig"

// Entry is hostconfig.Plugin, for package trial.
type Entry = hostconfig.Plugin

// Entries is hostconfig.PluginsIn, for package trial.
func Entries(file, text string) []Entry { return hostconfig.PluginsIn(file, text) }
