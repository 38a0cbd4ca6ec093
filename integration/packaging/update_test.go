package packaging

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/opencode-tare/tare/integration/host"
	"github.com/opencode-tare/tare/integration/internal/published"
	"github.com/opencode-tare/tare/integration/registry"
	"github.com/opencode-tare/tare/integration/terminal"
	jsloader "github.com/opencode-tare/tare/js-loader"
)

// One packed package must load in both majors, from a registry that has nothing else.
// Both keep the package that they first fetched, so an update's notice that says
// only "restart" would come back for ever.
func TestByNameWithTheSidebarAndThenAnUpdate(t *testing.T) {
	host.Each(t, func(t *testing.T, version host.Version) {
		current, next := registry.Release(t, ""), registry.Release(t, newerVersion)
		npm := registry.Start(t, current...)
		h := fresh(t, version, "registry="+npm.URL)
		if version.Major == 1 {
			h.Exec("plugin", "opencode-tare", "--global")
		} else {
			listByName(t, h)
			expectSlimmedRun(t, h)
		}
		npm.Publish(next...)
		const dialog = "Tare 0.10.0 is available"

		w := terminal.Open(t, h)
		steps := map[int]string{1: `(?s)delete.*folder.*opencode.*packages`, 2: `(?s)opencode.*plugin.*update`}[version.Major]
		w.Await(dialog, steps)
		w.Dismiss(dialog)
		w.Close()

		w = terminal.Open(t, h)
		w.Await("is on")
		expectSidebar(t, h, w)
		if screen := w.Await(regexp.QuoteMeta("Tare "+jsloader.Version()) + ` +⬆ 0\.10\.0`); strings.Contains(screen, dialog) {
			t.Errorf("the dialog came again:\n%s", screen)
		}
		expectDoctor(t, h, "Running now: Tare "+jsloader.Version()+", whose plugin and binary agree")
		w.Close()
		if files := downloaded(h); len(files) > 0 {
			t.Errorf("it downloaded %v, though the host installed the platform package", files)
		}

		if version.Major == 2 {
			// The command sees only what the service has loaded so far, so that must have served a prompt, as a user's has.
			service := h.Serve()
			service.Run("", "before the update")
			expectText(t, "the update", service.Exec("plugin", "update"), "Updated")
			service.Stop()
		} else if err := os.RemoveAll(filepath.Join(h.Home, ".cache", "opencode", "packages", "opencode-tare@latest")); err != nil {
			t.Fatal(err)
		}
		h.Serve().Run("", "after the update")
		expectDoctor(t, h, "Running now: Tare 0.10.0, whose plugin and binary agree")
	})
}

func expectDoctor(t *testing.T, h *host.Host, want string) {
	t.Helper()
	published.AwaitStatus(t, h)
	cmd := h.Tare("doctor", "--skip-servers")
	cmd.Env = append(cmd.Env, "PATH="+filepath.Dir(h.Version.Executable(t)))
	if output, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(output), want) {
		t.Errorf("tare doctor does not say %q: %v\n%s", want, err, output)
	}
}
