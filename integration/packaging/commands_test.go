package packaging

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/opencode-tare/tare/integration/host"
	"github.com/opencode-tare/tare/integration/model"
	"github.com/opencode-tare/tare/integration/registry"
	"github.com/opencode-tare/tare/integration/terminal"
	jsloader "github.com/opencode-tare/tare/js-loader"
)

var thisPlatform = jsloader.Platform{OS: runtime.GOOS, Arch: runtime.GOARCH}

func TestNpmInstallOfTheTarballs(t *testing.T) {
	t.Parallel()
	_, tarballs := saveTarballs(t, registry.Release(t, ""))
	h := fresh(t, host.V1, "registry="+registry.Start(t).URL)
	host.WriteFiles(t, h.Project, map[string]string{"package.json": "{}"})
	run(t, h, "npm", append([]string{"install", "--ignore-scripts"}, tarballs...)...)
	command := func(name string) string { return filepath.Join(h.Project, "node_modules", ".bin", name) }

	expectText(t, "tare --version", run(t, h, command("tare"), "--version"), jsloader.Version())
	expectText(t, "tare version", run(t, h, command("tare"), "version"), jsloader.Version())
	expectText(t, "tare help", run(t, h, command("tare"), "help", "install"), "Usage: tare install")
	for _, name := range []string{"export", "import", "dump", "check"} {
		expectText(t, "opencode-slim-"+name, run(t, h, command("opencode-slim-"+name), "--help"), "Usage: tare "+name)
	}
	host.WriteFiles(t, h.Project, map[string]string{"my texts.json": `{"version": 2, "tools": {"glob": "Mine."}}`})
	run(t, h, command("opencode-slim-import"), "my texts.json")
	expectText(t, "opencode-slim-export", run(t, h, command("opencode-slim-export")), `"Mine."`)
	misuse := exec.Command(command("tare"), "no-such-command")
	misuse.Env = h.Env()
	if exit, _ := errors.AsType[*exec.ExitError](misuse.Run()); exit == nil || exit.ExitCode() != 2 {
		t.Errorf("the binary's exit code 2 came out as %v", exit)
	}

	// The desktop app runs plugins under Node.
	host.WriteFiles(t, h.Project, map[string]string{"desktop.mjs": `
		import plugin from "opencode-tare/server";
		const answer = (data) => async () => ({ data });
		const client = { _client: { get: answer({ version: "1.19.5" }) }, tool: { list: answer([]) }, app: { log: console.error } };
		const hooks = await plugin.server({ client, directory: process.cwd(), worktree: process.cwd() }, { updateCheck: false });
		await hooks.config({});
		const tool = { description: "The host's own text." };
		await hooks["tool.definition"]({ toolID: "glob" }, tool);
		console.log(tool.description);
		await hooks.dispose();`})
	expectText(t, "the description under Node", run(t, h, "node", "desktop.mjs"), "Mine.")

	h.Configure(func(o *host.Options) { o.Config = map[string]any{"plugin": []string{"./node_modules/opencode-tare"}} })
	expectSlimmedRun(t, h)
}

// With no npm settings, the download and the installed copy both use the registry stamped in at release.
func TestNpxInstallWithoutOptionalPackagesOrSettings(t *testing.T) {
	t.Parallel()
	release := registry.Release(t, "")
	h := fresh(t, host.V2)
	prefix := t.TempDir()
	run(t, h, "npm", "install", "--prefix", prefix, "--omit=optional", "--registry", registry.Start(t, release[0]).URL, "opencode-tare")
	output := run(t, h, filepath.Join(prefix, "node_modules", ".bin", "opencode-tare"), "install", "--project")
	if len(downloaded(h)) != 1 {
		t.Errorf("the cache holds %v:\n%s", downloaded(h), output)
	}
	manifest, _ := os.ReadFile(filepath.Join(h.Home, ".local", "share", "opencode-tare", "package.json"))
	expectText(t, "the installed package.json", string(manifest), registry.Default().URL)
	expectNothingPersonalToCommit(t, h)
	remove(t, prefix)
	remove(t, filepath.Join(h.Home, ".cache"))
	expectSlimmedRun(t, h)
}

func TestGoInstallIsAWholeInstallation(t *testing.T) {
	if testing.Short() {
		t.Skip("builds the binary")
	}
	host.DependOn(t, "bridge", "handlers", "seeds", "js-loader")
	bin := t.TempDir()
	runIn(t, host.Checkout(), []string{"GOBIN=" + bin}, "go", "install", "-buildvcs=false", mainPackage)
	tare := filepath.Join(bin, filepath.Base(thisPlatform.Binary()))
	const config = "\ufeff{\r\n  // mine\r\n  \"plugin\": [\r\n    [\"opencode-slim-system\", {\"tools\": {\"glob\": \"Carried over.\"}}],\r\n  ],\r\n}\r\n"
	host.Each(t, func(t *testing.T, version host.Version) {
		h := fresh(t, version)
		folder := filepath.Join(h.Home, "Zoë's data #1")
		h.Configure(func(o *host.Options) { o.Env = map[string]string{"XDG_DATA_HOME": folder} })
		file := filepath.Join(h.Home, ".config", "opencode", "opencode.jsonc")
		host.WriteFiles(t, filepath.Dir(file), map[string]string{"opencode.jsonc": config})

		expectText(t, "the dry run", run(t, h, tare, "install", "--dry-run"), "+ ", "still lists opencode-slim-system", "Nothing was changed")
		if text, _ := os.ReadFile(file); string(text) != config {
			t.Fatalf("the dry run wrote %q", text)
		}
		expectText(t, "the install", run(t, h, tare, "install", "--replace"), `-     ["opencode-slim-system"`, "tui.json", "is installed")
		expectText(t, "a second install", run(t, h, tare, "install"), "already installed")

		w := terminal.Open(t, h)
		expectSidebar(t, h, w)
		w.Close()
		if !slices.ContainsFunc(h.Model.Requests(), func(r *model.Request) bool {
			return r.Kind == model.Main && r.Tool("glob").Description == "Carried over."
		}) {
			t.Error("the old plugin's option did not reach the model")
		}

		run(t, h, tare, "uninstall")
		text, _ := os.ReadFile(file)
		expectText(t, "the config after uninstalling", string(text), config[strings.Index(config, "// mine"):])
		if _, err := os.Stat(filepath.Join(folder, "opencode-tare")); err == nil {
			t.Error("the copy is still there")
		}
	})
}

func TestInstallServesTheOldestSupportedHost(t *testing.T) {
	t.Parallel()
	h := fresh(t, host.V1Old)
	mustRun(t, h.Tare("install"))
	expectSlimmedRun(t, h)
}

func TestInstallAsksInATerminalBeforeReplacing(t *testing.T) {
	t.Parallel()
	for answer, stays := range map[string]bool{"n": true, "": false} {
		h := fresh(t, host.V1)
		host.WriteFiles(t, h.Home, map[string]string{".config/opencode/opencode.json": `{"plugin": ["opencode-slim-mcp"]}`})
		w := terminal.OpenCommand(t, h, h.Tare("install"))
		w.Await(`opencode-slim-mcp, in`, `Replace them.*\[Y/n\]`)
		w.Tmux("send-keys", answer, "Enter")
		var config []byte
		host.WaitFor(t, "the install", func() bool {
			config, _ = os.ReadFile(filepath.Join(h.Home, ".config", "opencode", "opencode.json"))
			return strings.Contains(string(config), "opencode-tare")
		})
		if strings.Contains(string(config), "opencode-slim-mcp") != stays {
			t.Errorf("the answer %q led to %s", answer, config)
		}
	}
}
