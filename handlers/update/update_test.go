package update

import (
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/mod/semver"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/handlerstest"
)

const ours = `{"url": "git+https://github.com/opencode-tare/tare.git"}`

func TestMain(m *testing.M) {
	timeLimit = time.Hour // so that no test depends on speed
	m.Run()
}

func metadata(latest, name, repository string) string {
	return fmt.Sprintf(`{"dist-tags": {"latest": %q}, "versions": {%[1]q: {"name": %q, "repository": %s}}}`, latest, name, repository)
}

// run starts the feature at version 1.9.0, and returns its reports once it is done.
func run(t *testing.T, enabled bool, source any, failure error) handlerstest.Reports {
	t.Helper()
	env, recorder := handlerstest.Env(t, handlerstest.Services{"registry": func(json.RawMessage) (any, error) { return source, failure }})
	env.Version = "1.9.0"
	if _, err := Feature.Start(env, &options{Enabled: enabled}); err != nil {
		t.Fatal(err)
	}
	recorder.Wait()
	if warnings := recorder.Reports().Warnings; len(warnings) > 0 {
		t.Errorf("the check is not silent: %q", warnings)
	}
	return recorder.Reports()
}

func serve(t *testing.T, handle http.HandlerFunc) *httptest.Server {
	t.Helper()
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	return server
}

func TestOnlyANewerReleaseOfThisProjectIsAnnounced(t *testing.T) {
	for _, c := range []struct {
		name, answer     string
		known, available bool
	}{
		{"numbers are not compared as text", metadata("1.10.0", packageName, ours), true, true},
		{"the same", metadata("1.9.0", packageName, ours), true, false},
		{"older", metadata("1.8.11", packageName, ours), true, false},
		{"a preview of the same", metadata("1.9.0-rc.1", packageName, ours), true, false},
		{"a bare address", metadata("2.0.0", packageName, `"github:opencode-tare/tare"`), true, true},
		{"another project", metadata("2.0.0", packageName, `{"url": "https://github.com/someone/tare"}`), false, false},
		{"a similar address", metadata("2.0.0", packageName, `"https://github.com/opencode-tare/tare-fork"`), false, false},
		{"no repository", metadata("2.0.0", packageName, `null`), false, false},
		{"another name", metadata("2.0.0", "tare", ours), false, false},
		{"no version", metadata("2.0.0 run this", packageName, ours), false, false},
		{"a login page", "<html>", false, false},
		{"too large", strings.Repeat(" ", maxMetadata) + metadata("2.0.0", packageName, ours), false, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			server := serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, c.answer) })
			got, known := run(t, true, registry{URL: server.URL + "/"}, nil).Status.(status)
			if known != c.known || got.Available != c.available || (got.Steps != "") != c.available {
				t.Errorf("status = %+v, reported: %v", got, known)
			}
		})
	}
}

func TestThePrivateRegistryIsAskedOnceAndOnlyIfEnabled(t *testing.T) {
	var asked atomic.Int32
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if asked.Add(1); r.URL.Path == "/team/npm/opencode-tare" && r.Header.Get("Authorization") == "Bearer token" {
			fmt.Fprint(w, metadata("2.0.0", packageName, ours))
		}
	})
	source := registry{URL: server.URL + "/team/npm/", Authorization: "Bearer token"}
	if run(t, false, source, nil); asked.Load() != 0 {
		t.Error("a disabled check asked the registry")
	}
	if got := run(t, true, source, nil).Status; got == nil || asked.Load() != 1 {
		t.Errorf("status = %v after %d requests", got, asked.Load())
	}
}

func TestFailuresAreSilent(t *testing.T) {
	defer func(usual time.Duration) { timeLimit = usual }(timeLimit)
	timeLimit = 500 * time.Millisecond
	hangsUp := serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	stalls := serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	for name, source := range map[string]any{
		"no registry":   nil,
		"offline":       registry{URL: hangsUp.URL},
		"no answer":     registry{URL: stalls.URL},
		"not published": registry{URL: serve(t, http.NotFound).URL},
	} {
		if got := run(t, true, source, nil).Status; got != nil {
			t.Errorf("%s: status = %v", name, got)
		}
	}
	if got := run(t, true, nil, errors.New("bad npm settings")).Status; got != nil {
		t.Errorf("bad settings: status = %v", got)
	}
}

func TestStepsFitTheInstallation(t *testing.T) {
	place := handlerstest.Place(t)
	expect := func(major int, binary, want string) {
		t.Helper()
		if got := steps(handlers.Env{Place: place, Major: major}, binary); !strings.Contains(got, want) {
			t.Errorf("OpenCode %d, %s: %q lacks %q", major, binary, got, want)
		}
	}
	copied := filepath.Join(place.Home, ".local", "share", "opencode-tare", "node_modules", "tare")
	downloaded := filepath.Join(place.Cache, "tare")
	expect(1, downloaded, "change the version")
	expect(2, downloaded, "opencode plugin update")

	cached := filepath.Join(place.HostCache, "packages", "opencode-tare@latest")
	if err := os.MkdirAll(cached, 0o700); err != nil {
		t.Fatal(err)
	}
	expect(1, downloaded, "delete the folder "+cached)
	expect(1, copied, "npx opencode-tare@latest install")
	expect(2, copied, "opencode service stop")
}

func FuzzLatestIn(f *testing.F) {
	f.Add(metadata("2.0.0", packageName, ours))
	f.Add(metadata("2.0.0-\x1b[2J", packageName, `"github:opencode-tare/tare"`))
	f.Fuzz(func(t *testing.T, answer string) {
		if latest, err := latestIn(strings.NewReader(answer)); err == nil && !semver.IsValid("v"+latest) {
			t.Errorf("accepted %q", latest)
		}
	})
}

func TestTheCheckTakesNpmsProxyAndCertificates(t *testing.T) {
	answer := func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, metadata("2.0.0", packageName, ours)) }
	private := httptest.NewTLSServer(http.HandlerFunc(answer))
	defer private.Close()
	ca := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: private.Certificate().Raw}))
	for source, reached := range map[registry]bool{
		{URL: private.URL}:                 false,
		{URL: private.URL, CA: ca}:         true,
		{URL: private.URL, Insecure: true}: true,
		{URL: serve(t, http.NotFound).URL, Proxy: serve(t, answer).URL}: true,
	} {
		if got, _ := run(t, true, source, nil).Status.(status); got.Available != reached {
			t.Errorf("%+v: got %+v", source, got)
		}
	}
}
