package packaging

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/opencode-tare/tare/integration/host"
	"github.com/opencode-tare/tare/integration/internal/published"
	"github.com/opencode-tare/tare/integration/model"
	"github.com/opencode-tare/tare/integration/registry"
	"github.com/opencode-tare/tare/integration/terminal"
	"github.com/opencode-tare/tare/integration/testprogram"
	jsloader "github.com/opencode-tare/tare/js-loader"
)

// expectSidebar sends a prompt from the terminal interface.
func expectSidebar(t *testing.T, h *host.Host, w *terminal.Window) {
	t.Helper()
	before := len(h.Model.Requests(model.Main))
	h.Model.Script(model.Say("Greetings."))
	w.Ask("greet me")
	w.Await("Greetings.", "Tare "+regexp.QuoteMeta(jsloader.Version()), "shorter texts")
	expectSlimmed(t, h, h.Model.Requests(model.Main)[before])
}

func downloaded(h *host.Host) []string {
	files, _ := filepath.Glob(filepath.Join(h.Home, ".cache", "opencode-tare", "opencode-tare-*", "*"))
	return files
}

// newerVersion is the only other release that the tests make, since each is a build.
const newerVersion = "0.10.0"

// The host's own install leaves the optional packages out, so the loader must
// download. The stages share a home, and each is one start of the host.
func TestTheBinaryIsDownloaded(t *testing.T) {
	host.Each(t, func(t *testing.T, version host.Version) {
		npm := registry.Start(t, registry.Release(t, "")...)
		newer := registry.Release(t, newerVersion)
		h := fresh(t, version, "registry="+npm.URL, "omit=optional")
		listByName(t, h)

		anAlteredDownloadIsReportedOnceAndNeverRun(t, h, npm, newer[1])
		// The host has pinned "latest" by now, and the binary must stay with that loader.
		npm.Publish(newer...)
		server := theHostIsUsableWhileTheBinaryDownloads(t, h, npm)
		if files := downloaded(h); len(files) != 1 || !strings.Contains(files[0], jsloader.Version()) {
			t.Errorf("the loader of %s downloaded %v", jsloader.Version(), files)
		}
		aNewerDoctorShowsWhatRuns(t, h, newer[1])
		server.Stop()

		npm.BeforeSending(func(p registry.Package) registry.Package {
			t.Errorf("%s was fetched again", p.Name)
			return p
		})
		expectSlimmedRun(t, h)
	})
}

// The other binary would work, were it run.
func anAlteredDownloadIsReportedOnceAndNeverRun(t *testing.T, h *host.Host, npm *registry.Registry, other registry.Package) {
	npm.BeforeSending(func(p registry.Package) registry.Package {
		if p.Name == other.Name {
			return other
		}
		return p
	})
	w := terminal.Open(t, h)
	h.Model.Script(model.Say("Greetings."))
	if h.Version.Major == 1 { // which shows messages from the first prompt on
		w.Ask("greet me")
		w.Await("could not download")
	} else {
		w.Await("could not download")
		w.Ask("greet me")
	}
	w.Await("Greetings.")
	// OpenCode 2 gives plugins no log.
	if h.Version.Major == 1 && h.TimesLogged("does not match this release's hash") != 1 {
		t.Errorf("the log does not have the message once:\n%s", h.Log())
	}
	w.Close()
	for _, request := range h.Model.Requests() {
		if request.Kind == model.Main && isSlimmed(h.Version, request) || len(downloaded(h)) > 0 {
			t.Errorf("the binary was kept or run: %v", downloaded(h))
		}
	}
}

func theHostIsUsableWhileTheBinaryDownloads(t *testing.T, h *host.Host, npm *registry.Registry) *host.Server {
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
	hello := func() *model.Request { return server.Run("", "hello", model.Say("Hello.")).First() }
	without := hello()
	if isSlimmed(h.Version, without) {
		t.Error("a request was slimmed before there was a binary")
	}
	letGo()
	var with *model.Request
	host.WaitFor(t, "the running host to use the binary", func() bool {
		if len(downloaded(h)) != 1 {
			return false
		}
		with = hello()
		return isSlimmed(h.Version, with)
	})
	if with.Tokens >= without.Tokens {
		t.Errorf("a request has %d tokens with the binary, and %d without", with.Tokens, without.Tokens)
	}
	return server
}

func aNewerDoctorShowsWhatRuns(t *testing.T, h *host.Host, newer registry.Package) {
	name := thisPlatform.Binary()
	doctor := h.Command("doctor")
	doctor.Path = filepath.Join(t.TempDir(), filepath.Base(name))
	testprogram.Write(t, doctor.Path, string(newer.Files[name]))
	published.AwaitStatus(t, h)
	report, _ := doctor.CombinedOutput() // its exit code depends on other findings
	agree := fmt.Sprintf("Tare %s, whose plugin and binary agree", jsloader.Version())
	expectText(t, "doctor's report", strings.Join(strings.Fields(string(report)), " "), "Running now: "+agree, "this command is "+newerVersion)
}
