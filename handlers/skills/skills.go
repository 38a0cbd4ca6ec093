// Package skills loads skills on demand. It swaps the host's catalog for a short
// note, and gives the model tools to search it instead.
//
// The host still finds and loads the skills. What the model is sent depends only
// on the host's own text and the agent, so it is the same after a restart.
package skills

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/rs/zerolog"
	"golang.org/x/mod/semver"

	"github.com/opencode-tare/tare/handlers"
)

// The tools' usual names. The first is the host's own, and also its permission.
const (
	loadTool   = "skill"
	searchTool = "skillsearch"
	infoTool   = "skillinfo"
)

const (
	legacyFile       = ".opencode-skillful.json"
	polyfillVariable = "OPENCODE_SKILL_POLYFILL"
	// firstWithSkills is the first OpenCode with a skill tool of its own.
	firstWithSkills = "1.0.190"
)

// Options are the section "skills" of the plugin's options.
type Options struct {
	Enabled   bool     `json:"enabled" doc:"Send only the names of skills, and let the model look up the rest."`
	BasePaths []string `json:"basePaths" doc:"More folders to find skills in. ~ is your home folder, and a relative path starts at the project."`
	Debug     bool     `json:"debug" doc:"Log each skill that Tare finds, and each search."`
}

// Feature describes the feature to the bridge.
var Feature = handlers.Declare(handlers.Spec[Options]{
	Name:     "skills",
	Defaults: func() *Options { return &Options{Enabled: true, BasePaths: []string{}} },
	LegacyFiles: func(place handlers.Place) []string {
		var files []string
		for _, folder := range []string{place.HostConfig, place.Home, place.Worktree, place.Directory} {
			files = append(files, filepath.Join(folder, legacyFile))
		}
		return files
	},
	Start: start,
})

type feature struct {
	env     handlers.Env
	library *library
	indexes indexes
}

func start(env handlers.Env, opts *Options) (handlers.Hooks, error) {
	if !opts.Enabled {
		return handlers.Hooks{}, nil
	}
	if opts.Debug {
		env.Log = env.Log.Level(zerolog.DebugLevel)
	}
	f := &feature{env: env, library: &library{env: env}}
	hooks := handlers.Hooks{
		Configure: func(_ context.Context, setup *handlers.Setup) error {
			setup.Changes.Skills = append(setup.Changes.Skills, f.library.scan(opts.BasePaths)...)
			return nil
		},
		Define: f.define,
		System: f.system,
		Tools: []handlers.Tool{
			tool(searchTool, "skillsearch", f.search),
			tool(infoTool, "skillinfo", f.describe),
		},
	}
	if wantsPolyfill(env) {
		polyfill := tool(loadTool, fmt.Sprintf("skill-%d", env.Major), f.load)
		polyfill.Replaces, polyfill.StandIn = true, true
		hooks.Tools = append(hooks.Tools, polyfill)
		return hooks, nil
	}
	hooks.Filters = map[string]func(context.Context, handlers.Invocation, string) (string, error){loadTool: f.filter}
	if !env.Can().FilterFailures {
		hooks.Guards = map[string]func(context.Context, handlers.Invocation) error{loadTool: f.guard}
	}
	return hooks, nil
}

func wantsPolyfill(env handlers.Env) bool {
	switch value := os.Getenv(polyfillVariable); strings.ToLower(strings.TrimSpace(value)) {
	case "on":
		return true
	case "off":
		return false
	case "":
	default:
		env.Report.Warn(fmt.Sprintf(`%s is %q, and is ignored. Set it to "on" or "off".`, polyfillVariable, value))
	}
	return olderThan(env, firstWithSkills)
}

// olderThan takes an unknown version and a development build (0.0.0) to be current.
func olderThan(env handlers.Env, version string) bool {
	own := "v" + env.HostVersion
	return semver.Major(own) == "v1" && semver.Compare(own, "v"+version) < 0
}
