package packaging

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/opencode-tare/tare/integration/host"
	"github.com/opencode-tare/tare/integration/model"
	"github.com/opencode-tare/tare/integration/registry"
	"github.com/opencode-tare/tare/integration/terminal"
	jsloader "github.com/opencode-tare/tare/js-loader"
)

// expectSidebar sends a prompt from the terminal interface.
func expectSidebar(t *testing.T, h *host.Host) *terminal.Window {
	t.Helper()
	w := terminal.Open(t, h)
	h.Model.Script(model.Say("Greetings."))
	w.Ask("greet me")
	w.Await("Greetings.", "Tare "+regexp.QuoteMeta(jsloader.Version()), "slimmed")
	requests := h.Model.Requests()
	expectSlimmed(t, h, requests[slices.IndexFunc(requests, func(r *model.Request) bool { return r.Kind == model.Main })])
	return w
}

func downloaded(h *host.Host) []string {
	files, _ := filepath.Glob(filepath.Join(h.Home, ".cache", "opencode-tare", "opencode-tare-*", "*"))
	return files
}

// One packed package must load in both majors, from a registry that has nothing else.
func TestByNameWithTheSidebar(t *testing.T) {
	host.Each(t, func(t *testing.T, version host.Version) {
		npm := registry.Start(t, registry.Release(t, "")...)
		h := fresh(t, version, "registry="+npm.URL)
		if version.Major == 1 {
			h.Exec("plugin", "opencode-tare", "--global")
		} else {
			listByName(t, h)
		}
		expectSidebar(t, h)
		if files := downloaded(h); len(files) > 0 {
			t.Errorf("it downloaded %v, though the host installed the platform package", files)
		}
	})
}

// withoutPlatformPackage returns a host whose own install leaves the optional packages out.
func withoutPlatformPackage(t *testing.T, version host.Version) (*host.Host, *registry.Registry) {
	npm := registry.Start(t, registry.Release(t, "")...)
	h := fresh(t, version, "registry="+npm.URL, "omit=optional")
	listByName(t, h)
	return h, npm
}

func TestTheHostIsUsableWhileTheBinaryDownloads(t *testing.T) {
	host.Each(t, func(t *testing.T, version host.Version) {
		h, npm := withoutPlatformPackage(t, version)
		held := make(chan struct{})
		letGo := sync.OnceFunc(func() { close(held) })
		defer letGo()
		npm.BeforeSending(func(p registry.Package) registry.Package {
			if p.Name != jsloader.Name {
				<-held
			}
			return p
		})
		server := h.Serve()
		if isSlimmed(t, version, server.Run("", "hello", model.Say("Hello.")).First()) {
			t.Error("a request was slimmed before there was a binary")
		}
		letGo()
		host.WaitFor(t, "the running host to use the binary", func() bool {
			return len(downloaded(h)) == 1 && isSlimmed(t, version, server.Run("", "hello", model.Say("Hello.")).First())
		})
		server.Stop()

		npm.BeforeSending(func(p registry.Package) registry.Package {
			t.Errorf("%s was fetched again", p.Name)
			return p
		})
		expectSlimmedRun(t, h)
	})
}

func TestAnAlteredDownloadIsReportedOnceAndNeverRun(t *testing.T) {
	host.Each(t, func(t *testing.T, version host.Version) {
		h, npm := withoutPlatformPackage(t, version)
		other := registry.Release(t, newerVersion)[1] // it would work, were it run
		npm.BeforeSending(func(p registry.Package) registry.Package {
			if p.Name == other.Name {
				return other
			}
			return p
		})
		w := terminal.Open(t, h)
		h.Model.Script(model.Say("Greetings."))
		if version.Major == 1 { // which shows messages from the first prompt on
			w.Ask("greet me")
			w.Await("could not download")
		} else {
			w.Await("could not download")
			w.Ask("greet me")
		}
		w.Await("Greetings.")
		for _, request := range h.Model.Requests() {
			if request.Kind == model.Main && isSlimmed(t, version, request) || len(downloaded(h)) > 0 {
				t.Errorf("the binary was kept or run: %v", downloaded(h))
			}
		}
		if version.Major == 1 { // OpenCode 2 gives plugins no log
			w.Close()
			if told := strings.Count(h.Log(), "does not match this release's hash"); told != 1 {
				t.Errorf("the log has the message %d times:\n%s", told, h.Log())
			}
		}
	})
}

const newerVersion = "99.0.0"

// The host pins "latest" at the first install. The binary must stay with that
// loader, and doctor must show what runs, not what is installed elsewhere.
func TestACachedLoaderKeepsItsOwnBinaryAndDoctorShowsItsVersion(t *testing.T) {
	host.Each(t, func(t *testing.T, version host.Version) {
		h, npm := withoutPlatformPackage(t, version)
		start := func() *host.Server {
			server := h.Serve()
			host.WaitFor(t, "a slimmed request", func() bool {
				return isSlimmed(t, version, server.Run("", "hello", model.Say("Hello.")).First())
			})
			return server
		}
		start().Stop()
		newer := registry.Release(t, newerVersion)
		npm.Publish(newer...)
		remove(t, filepath.Join(h.Home, ".cache", "opencode-tare"))
		start()
		if files := downloaded(h); len(files) != 1 || !strings.Contains(files[0], jsloader.Version()) {
			t.Errorf("the loader of %s downloaded %v", jsloader.Version(), files)
		}

		name := thisPlatform.Binary()
		newerTare := filepath.Join(t.TempDir(), filepath.Base(name))
		if err := os.WriteFile(newerTare, newer[1].Files[name], 0o700); err != nil {
			t.Fatal(err)
		}
		doctor := h.Command("doctor")
		doctor.Path = newerTare
		report, _ := doctor.CombinedOutput() // its exit code depends on other findings
		agree := fmt.Sprintf("loader %[1]s and binary %[1]s agree", jsloader.Version())
		expectText(t, "doctor's report", string(report), "Loaded now: "+agree, "this command is "+newerVersion)
	})
}
