// Package update asks the user's npm registry, once per start, whether a newer
// release exists. It only reports: the sidebar shows the notice.
package update

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/mod/semver"

	"github.com/opencode-tare/tare/handlers"
)

const (
	packageName = "opencode-tare"
	timeLimit   = 5 * time.Second
)

// Feature describes the feature to the bridge.
var Feature = handlers.Feature{
	Name:    "update",
	Options: func() any { return &options{Enabled: true} },
	Start:   start,
}

type options struct {
	Enabled bool `json:"enabled" top:"updateCheck" doc:"Ask your npm registry once per start whether a newer release exists."`
}

// status is the feature's entry in the status file.
type status struct {
	Latest    string `json:"latest"`
	Available bool   `json:"available"`
	Steps     string `json:"steps,omitempty"`
}

func start(env handlers.Env, given any) (handlers.Hooks, error) {
	if chosen, ok := given.(*options); ok && chosen.Enabled {
		env.Go(func(ctx context.Context) {
			// Being offline is no fault, so a failure is only for the debug log.
			if err := check(ctx, env); err != nil {
				env.Log.Debug().Err(err).Msg("no update check")
			}
		})
	}
	return handlers.Hooks{}, nil
}

func check(ctx context.Context, env handlers.Env) error {
	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	var source registry
	if err := env.Host(ctx, "registry", nil, &source); err != nil {
		return err
	}
	if source.URL == "" {
		return errors.New("no registry is configured")
	}
	latest, err := source.latest(ctx)
	if err != nil {
		return err
	}
	found := status{Latest: latest, Available: semver.Compare("v"+latest, "v"+env.Version) > 0}
	if found.Available {
		found.Steps = steps(env)
	}
	env.Report.Status(found)
	return nil
}

func steps(env handlers.Env) string {
	_, _ = os.Stat(filepath.Join(env.HostCache))
	return fmt.Sprint("TODO")
}
