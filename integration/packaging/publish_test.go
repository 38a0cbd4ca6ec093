package packaging

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/mod/semver"

	"github.com/opencode-tare/tare/integration/host"
	"github.com/opencode-tare/tare/integration/registry"
)

// publish runs the script on a release, and returns what the registry has received so far and with which credentials.
func publish(t *testing.T, h *host.Host, npm *registry.Registry, env ...string) (published []string) {
	if runtime.GOOS == "windows" {
		t.Skip("the script needs bash")
	}
	host.DependOn(t, ".ci")
	folder, _ := saveTarballs(t, registry.Release(t, ""))
	run(t, h, "env", append(env, filepath.Join(host.Checkout(), ".ci", "publish"), folder)...)
	for _, request := range npm.Asked() {
		if request.Method == http.MethodPut {
			published = append(published, request.URL.Path[1:]+" "+request.Header.Get("Authorization"))
		}
	}
	return published
}

// npm hides a new version until it has scanned it. Here that takes three looks.
func TestPublishingSendsTheLoaderOnceItsBinaryIsServedAndCanBeRepeated(t *testing.T) {
	t.Parallel()
	npm := registry.Start(t)
	var looks atomic.Int32
	routes := routesBefore(npm)
	routes.HandleFunc("GET /"+thisPlatform.Package(), func(w http.ResponseWriter, request *http.Request) {
		if len(npm.Packages()) == 0 || looks.Add(1) < 3 {
			http.NotFound(w, request)
			return
		}
		proxyTo(npm).ServeHTTP(w, request)
	})
	routes.HandleFunc("PUT /opencode-tare", func(w http.ResponseWriter, request *http.Request) {
		if looks.Load() < 3 {
			t.Error("the loader was published while its binary could not be installed")
		}
		proxyTo(npm).ServeHTTP(w, request)
	})
	scanning := httptest.NewServer(routes)
	defer scanning.Close()
	h := fresh(t, host.V1, "registry="+scanning.URL)
	want := []string{thisPlatform.Package() + " Bearer secret", "opencode-tare Bearer secret"}
	for _, call := range []string{"first", "second"} {
		if published := publish(t, h, npm, "NPM_TOKEN=secret"); !slices.Equal(published, want) {
			t.Errorf("after the %s call, %q is published, want %q", call, published, want)
		}
	}
}

func proxyTo(npm *registry.Registry) http.Handler {
	address, _ := url.Parse(npm.URL)
	return httputil.NewSingleHostReverseProxy(address)
}

// routesBefore passes to a registry whatever the test adds no route for.
func routesBefore(npm *registry.Registry) *http.ServeMux {
	routes := http.NewServeMux()
	routes.Handle("/", proxyTo(npm))
	return routes
}

// The workflow gives npm a statement of who it is, which the registry exchanges for a token.
func TestTheWorkflowPublishesWithoutASecret(t *testing.T) {
	t.Parallel()
	workflow, err := os.ReadFile(filepath.Join(host.Checkout(), ".github", "workflows", "release.yml"))
	if err != nil || strings.Contains(string(workflow), "secrets.") || !strings.Contains(string(workflow), "id-token: write") {
		t.Errorf("the workflow uses a secret, or cannot say who it is: %v", err)
	}

	npm := registry.Start(t, registry.Release(t, "")[1]) // which leaves the loader to publish
	routes := routesBefore(npm)
	routes.HandleFunc("GET /identity", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"value": "the-workflow"}`) })
	routes.HandleFunc("POST /-/npm/v1/oidc/token/exchange/package/{name}", func(w http.ResponseWriter, request *http.Request) {
		fmt.Fprintf(w, `{"token": "for-%s"}`, strings.TrimPrefix(request.Header.Get("Authorization"), "Bearer "))
	})
	trusting := httptest.NewServer(routes)
	defer trusting.Close()
	h := fresh(t, host.V1, "registry="+trusting.URL)
	if version := strings.TrimSpace(run(t, h, "npm", "--version")); semver.Compare("v"+version, "v11.5.1") < 0 {
		t.Skipf("npm %s has no trusted publishing", version)
	}
	published := publish(t, h, npm, "GITHUB_ACTIONS=true", "ACTIONS_ID_TOKEN_REQUEST_URL="+trusting.URL+"/identity", "ACTIONS_ID_TOKEN_REQUEST_TOKEN=x")
	if want := []string{"opencode-tare Bearer for-the-workflow"}; !slices.Equal(published, want) {
		t.Errorf("published %q, want %q", published, want)
	}
}
