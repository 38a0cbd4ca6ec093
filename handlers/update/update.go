// Package update asks the user's npm registry, once per start, whether a newer
// release exists. It only reports: the sidebar shows the notice.
package update

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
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

// maxMetadata has room for thousands of releases.
const maxMetadata = 16 << 20

// ourRepository matches the ways in which npm writes this project's address.
var ourRepository = regexp.MustCompile(`^((git\+)?(https|ssh|git)://(git@)?github\.com/|github:)opencode-tare/tare(\.git)?$`)

// A registry is asked for the latest release.
type registry handlers.Registry

// client takes the way that npm would.
func (r registry) client() *http.Client {
	transport := &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: r.Insecure}}
	if proxy, err := url.Parse(r.Proxy); err == nil && r.Proxy != "" {
		transport.Proxy = http.ProxyURL(proxy)
	}
	if trusted := x509.NewCertPool(); trusted.AppendCertsFromPEM([]byte(r.CA)) {
		transport.TLSClientConfig.RootCAs = trusted
	}
	return &http.Client{Transport: transport}
}

// latest fetches the whole of the package's metadata: the short form lacks the
// repository, and not every registry serves a single tag.
func (r registry) latest(ctx context.Context) (string, error) {
	address, err := url.JoinPath(r.URL, packageName)
	if err != nil {
		return "", errors.New("the registry's address is not a URL") // the cause would quote its password
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return "", err
	}
	request.Close = true // an idle binary holds no connection
	request.Header.Set("Accept", "application/json")
	if r.Authorization != "" {
		request.Header.Set("Authorization", r.Authorization)
	}
	response, err := r.client().Do(request)
	if err != nil {
		return "", errors.Unwrap(err) // without the address, whose path may hold a token
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("the registry answered %s", response.Status)
	}
	return latestIn(io.LimitReader(response.Body, maxMetadata))
}

// latestIn returns the release tagged latest, if it is this project's. On a
// private registry the name could belong to anyone.
func latestIn(metadata io.Reader) (string, error) {
	var all struct {
		Tags     struct{ Latest string } `json:"dist-tags"`
		Versions map[string]struct {
			Name       string
			Repository json.RawMessage
		}
	}
	if err := json.NewDecoder(metadata).Decode(&all); err != nil {
		return "", fmt.Errorf("the registry's answer is not package metadata: %w", err)
	}
	latest := all.Tags.Latest
	if !semver.IsValid("v" + latest) {
		return "", fmt.Errorf("the latest release, %q, is not a version", latest)
	}
	release := all.Versions[latest]
	var repository struct{ URL string }
	if json.Unmarshal(release.Repository, &repository) != nil {
		_ = json.Unmarshal(release.Repository, &repository.URL) // npm also takes a bare address
	}
	if release.Name != packageName || !ourRepository.MatchString(repository.URL) {
		return "", errors.New("the package of this name is another project's")
	}
	return latest, nil
}
