// Package update asks the user's npm registry, once per start, whether a newer
// release exists. It only reports: the sidebar shows the notice.
package update

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/mod/semver"

	"github.com/opencode-tare/tare/handlers"
)

const packageName = "opencode-tare"

// timeLimit is a variable so that a test need not wait it out.
var timeLimit = 5 * time.Second

// Feature describes the feature to the bridge.
var Feature = handlers.Declare(handlers.Spec[options]{
	Name:     "update",
	Defaults: func() *options { return &options{Enabled: true} },
	Start:    start,
})

type options struct {
	Enabled bool `json:"enabled" top:"updateCheck" doc:"Ask your npm registry once per start whether a newer release exists."`
}

// status is the feature's entry in the status file.
type status struct {
	Latest    string `json:"latest"`
	Available bool   `json:"available"`
	Steps     string `json:"steps,omitempty"`
}

func start(env handlers.Env, chosen *options) (handlers.Hooks, error) {
	if chosen.Enabled {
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
	source, err := env.Host.Registry(ctx)
	if err != nil {
		return err
	}
	if source.URL == "" {
		return errors.New("no registry is configured")
	}
	latest, err := registry(source).latest(ctx)
	if err != nil {
		return err
	}
	found := status{Latest: latest, Available: semver.Compare("v"+latest, "v"+env.Version) > 0}
	if found.Available {
		binary, _ := os.Executable() // unknown, it is taken for a package's
		found.Steps = steps(env, binary)
	}
	env.Report.Status(found)
	return nil
}

// steps says how to update the copy that is running. A restart is never enough,
// because both hosts keep the package that they first fetched.
func steps(env handlers.Env, binary string) string {
	cached := filepath.Join(env.HostCache, "packages", packageName+"@latest")
	_, missing := os.Stat(cached)
	restart := "restart OpenCode."
	if env.Can().RunAsService {
		restart = "run `opencode service stop` and start OpenCode again."
	}
	switch {
	case strings.HasPrefix(binary, filepath.Join(filepath.Dir(env.HostData), packageName)+string(filepath.Separator)):
		return fmt.Sprintf("To update, run `npx %s@latest install`, then %s", packageName, restart)
	case env.Can().RunAsService:
		return "To update, run `opencode plugin update`, then " + restart + " If your config names a version of " + packageName + ", change that instead."
	case missing == nil:
		return fmt.Sprintf("To update, close OpenCode and delete the folder %s. If your config names a version of %s, change that instead.", cached, packageName)
	default:
		return fmt.Sprintf("To update, change the version of %s in opencode.jsonc and tui.json, then %s", packageName, restart)
	}
}
