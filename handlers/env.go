package handlers

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"sync"

	"github.com/adrg/xdg"
	"github.com/rs/zerolog"
)

// Env is the world as one feature sees it.
type Env struct {
	Place
	// Major is 1 or 2, and HostVersion the whole version, or "" if unknown.
	// What differs between them is asked of [Env.Can].
	Major       int
	HostVersion string
	// Version is Tare's own.
	Version string
	Host    Host
	// Transcript reads a session from the host, so that any call can load the one
	// that it needs. It is nil outside a host.
	Transcript func(ctx context.Context, session string) (Transcript, error)
	// Log writes debug lines only when the debug option is on; a feature with a
	// debug option of its own lowers the level of its copy. It must never be
	// given a key, a header or an environment value.
	Log    zerolog.Logger
	Report Reporter
	Topics *Topics
	// Go runs work in the background, where a panic ends only that work. The
	// context is cancelled when the binary is about to exit.
	Go func(func(context.Context))
}

// A Reporter takes what one feature has to tell the user. What hooks save, and
// what tools cost, is measured by the bridge and needs no report.
type Reporter interface {
	// Warn shows a message once and keeps it in the status file. The message
	// names the cause and the fix.
	Warn(message string)
	// Status replaces the feature's entry in the status file with value as JSON.
	Status(value any)
	// Waiting says how much of a session's history waits to be hidden.
	Waiting(session string, results, tokens int)
	// Obeyed says that the request being made carries out an order of the user's.
	Obeyed(session string)
	// Charge books a model call that only Tare made.
	Charge(session string, model Model, usage Usage)
}

// Unreported is the Reporter of a command that runs a feature outside a host.
var Unreported Reporter = unreported{}

type unreported struct{}

func (unreported) Warn(string)                 {}
func (unreported) Status(any)                  {}
func (unreported) Waiting(string, int, int)    {}
func (unreported) Obeyed(string)               {}
func (unreported) Charge(string, Model, Usage) {}

// Topics lets the feature that adds a skill tell the feature that searches
// skills what else should lead to it. The zero value is ready for use.
type Topics struct{ passages sync.Map }

// Set gives a skill passages of text, which may depend on an agent's rules.
func (t *Topics) Set(skill string, passages func(Rules) []string) {
	t.passages.Store(skill, passages)
}

// Get returns a skill's passages for an agent with the given rules.
func (t *Topics) Get(skill string, rules Rules) []string {
	stored, _ := t.passages.Load(skill)
	if passages, ok := stored.(func(Rules) []string); ok {
		return passages(rules)
	}
	return nil
}

// Place is where a project and the user's files are.
type Place struct {
	// Directory is where the host was started, and Worktree the root of the
	// repository around it, or Directory again.
	Directory, Worktree string
	Home                string
	// HostConfig, HostData and HostCache are OpenCode's own folders.
	HostConfig, HostData, HostCache string
	// State and Cache are Tare's.
	State, Cache string
}

// StateVariable moves Tare's state alone, where XDG_STATE_HOME would move the
// host's too. It keeps a trial out of the user's savings.
const StateVariable = "TARE_STATE"

// Locate returns the Place of a project. OpenCode uses the XDG layout on every
// platform, so the library's platform-specific folders are of no use here.
func Locate(directory, worktree string) Place {
	base := func(variable string, fallback ...string) string {
		if folder := os.Getenv(variable); folder != "" {
			return folder
		}
		return filepath.Join(xdg.Home, filepath.Join(fallback...))
	}
	cache := base("XDG_CACHE_HOME", ".cache")
	return Place{
		Directory:  directory,
		Worktree:   worktree,
		Home:       xdg.Home,
		HostConfig: filepath.Join(base("XDG_CONFIG_HOME", ".config"), "opencode"),
		HostData:   filepath.Join(base("XDG_DATA_HOME", ".local", "share"), "opencode"),
		HostCache:  filepath.Join(cache, "opencode"),
		State:      cmp.Or(os.Getenv(StateVariable), filepath.Join(base("XDG_STATE_HOME", ".local", "state"), "opencode-tare")),
		Cache:      filepath.Join(cache, "opencode-tare"),
	}
}

// PlaceOf returns the Place of a folder, in the repository around it.
func PlaceOf(directory string) Place {
	for folder := directory; folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		if _, err := os.Stat(filepath.Join(folder, ".git")); err == nil {
			return Locate(directory, folder)
		}
	}
	return Locate(directory, directory)
}

// Logs returns the folder of the host's logs, where Tare's go too.
func (p Place) Logs() string { return filepath.Join(p.HostData, "log") }
