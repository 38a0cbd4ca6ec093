package released

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/opencode-tare/tare/bridge/ledger"
	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/mcp"
	"github.com/opencode-tare/tare/handlers/system"
	"github.com/opencode-tare/tare/integration/host"
)

const (
	// recordedIn is the home that the files name. Nothing is written there.
	recordedIn      = "/tmp/tare-fixture"
	recordedProject = recordedIn + "/project"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func textOf(path ...string) string { return string(must(os.ReadFile(filepath.Join(path...)))) }

// restore copies the release's files into a new home, and makes that the user's.
func restore(t *testing.T, fixtures string) (home string) {
	home = must(filepath.EvalSymlinks(t.TempDir()))
	if err := os.CopyFS(home, os.DirFS(fixtures)); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"config", "data", "state", "cache"} {
		t.Setenv("XDG_"+strings.ToUpper(name)+"_HOME", filepath.Join(home, name))
	}
	for _, name := range []string{"OPENCODE_CONFIG", "OPENCODE_CONFIG_DIR", "OPENCODE_CONFIG_CONTENT"} {
		t.Setenv(name, "")
	}
	return home
}

func placeIn(home string) handlers.Place {
	place := handlers.Locate(recordedProject, recordedProject)
	place.Home = home
	return place
}

func skipOnWindows(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the file names paths of another system")
	}
}

func tare(t *testing.T, home string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), host.Binary(t), args...)
	cmd.Dir, cmd.Env = home, append(os.Environ(), "HOME="+home, "USERPROFILE="+home)
	cmd.Stderr = t.Output()
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("tare %s: %v", args, err)
	}
	return string(output)
}

// assertHolds fails unless every value of the released JSON is in today's, which may have more.
func assertHolds(t *testing.T, released, today string) {
	t.Helper()
	var want, got any
	if json.Unmarshal([]byte(released), &want) != nil || json.Unmarshal([]byte(today), &got) != nil {
		t.Fatalf("not JSON: %s", today)
	}
	added := cmp.FilterPath(func(path cmp.Path) bool {
		old, _ := path.Last().Values()
		_, isKey := path.Last().(cmp.MapIndex)
		return isKey && !old.IsValid()
	}, cmp.Ignore())
	if diff := cmp.Diff(want, got, added, cmpopts.EquateApprox(1e-12, 0)); diff != "" {
		t.Errorf("-released +today:\n%s", diff)
	}
}

func TestTheReleasedFilesOpen(t *testing.T) {
	host.Binary(t) // built before the tests move the cache folder
	for _, release := range must(os.ReadDir("testdata")) {
		fixtures := filepath.Join("testdata", release.Name())
		for _, kind := range []struct {
			// A release that wrote no such file is passed over.
			path  string
			opens func(*testing.T, string)
		}{
			{"state/opencode-tare/totals", totalsOpen},
			{"state/opencode-tare/sessions", accountsOpen},
			{"state/opencode-tare/status", statusOpens},
			{"state/opencode-tare/mcp", catalogOpens},
			{"state/opencode-tare/system", reasonsOpen},
			{"state/opencode-tare/install.json", installationIsUndone},
			{"config/opencode/slim-system", textsOpen},
			{"texts.json", exportedTextsOpen},
		} {
			if _, err := os.Stat(filepath.Join(fixtures, kind.path)); err == nil {
				t.Run(release.Name()+"/"+filepath.Base(kind.path), func(t *testing.T) { kind.opens(t, fixtures) })
			}
		}
	}
}

func totalsOpen(t *testing.T, fixtures string) {
	assertHolds(t, textOf(fixtures, "stats.json"), tare(t, restore(t, fixtures), "stats", "--json"))
}

// The first release stored no id in an account, and no requests.
func accountsOpen(t *testing.T, fixtures string) {
	place := placeIn(restore(t, fixtures))
	for _, file := range must(filepath.Glob(filepath.Join(place.State, "sessions", "*.requests-1"))) {
		var stored struct{ Data map[string]any }
		if err := json.Unmarshal([]byte(textOf(strings.TrimSuffix(file, ".requests-1")+".json")), &stored); err != nil {
			t.Fatal(err)
		}
		id := stored.Data["id"].(string)
		delete(stored.Data, "last")
		delete(stored.Data, "missStreak")
		assertHolds(t, string(must(json.Marshal(stored.Data))), string(must(json.Marshal(must(ledger.LoadSession(place, id))))))
		lines := strings.ReplaceAll(strings.TrimSpace(textOf(file)), "\n", ",")
		assertHolds(t, "["+lines+"]", string(must(json.Marshal(must(ledger.Records(place, id))))))
	}
}

// A window of the release can run beside today's, whose doctor then reads its status.
func statusOpens(t *testing.T, fixtures string) {
	place := placeIn(restore(t, fixtures))
	file := must(filepath.Glob(filepath.Join(place.State, "status", "*", "*.json")))[0]
	var stored struct{ Data json.RawMessage }
	if err := json.Unmarshal([]byte(textOf(file)), &stored); err != nil {
		t.Fatal(err)
	}
	if err := os.Rename(file, filepath.Join(filepath.Dir(file), strconv.Itoa(os.Getpid())+".json")); err != nil {
		t.Fatal(err)
	}
	running := ledger.Running(place)
	if len(running) != 1 {
		t.Fatalf("found %d statuses", len(running))
	}
	assertHolds(t, string(stored.Data), string(must(json.Marshal(running[0]))))
}

// The server's script is not there, so its tools can only come from the catalog.
func catalogOpens(t *testing.T, fixtures string) {
	skipOnWindows(t)
	found := mcp.NewInventory(placeIn(restore(t, fixtures)), 1, mcp.Feature.Options().(*mcp.Options)).Servers
	if len(found) != 1 || found[0].Tools != 14 || found[0].Problem != "" {
		t.Errorf("found %+v", found)
	}
}

func reasonsOpen(t *testing.T, fixtures string) {
	var problems string
	for _, finding := range system.Findings(placeIn(restore(t, fixtures)), 1, "1.19.5") {
		problems += finding.Problem + "\n"
	}
	if !strings.Contains(problems, "Not shortened: ") || !strings.Contains(problems, "webfetch") {
		t.Errorf("found only:\n%s", problems)
	}
}

var edited = []string{"tool/bash.txt", "prompt/claude.txt", "v2/tool/shell.txt"}

// The defaults that the release seeded must not pass for the user's edits, or they would never be updated.
func textsOpen(t *testing.T, fixtures string) {
	files := must(system.FolderIn(placeIn(restore(t, fixtures)).HostConfig).Read(1, 2))
	if len(files) <= len(edited) {
		t.Fatalf("found %d texts", len(files))
	}
	for name, file := range files {
		if want := slices.Contains(edited, name); file.Edited() != want {
			t.Errorf("%s: edited is %v", name, !want)
		}
	}
}

func exportedTextsOpen(t *testing.T, fixtures string) {
	home := restore(t, fixtures)
	if err := os.RemoveAll(filepath.Join(home, "config")); err != nil {
		t.Fatal(err)
	}
	tare(t, home, "import", "texts.json")
	for _, name := range edited {
		if diff := cmp.Diff(textOf(fixtures, "config/opencode/slim-system", name), textOf(home, "config/opencode/slim-system", name)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func installationIsUndone(t *testing.T, fixtures string) {
	skipOnWindows(t)
	for _, upgraded := range []bool{false, true} {
		home := restore(t, fixtures)
		for _, name := range []string{"config/opencode/opencode.jsonc", "config/opencode/tui.json", "state/opencode-tare/install.json"} {
			moved := strings.ReplaceAll(textOf(home, name), recordedIn, home)
			if err := os.WriteFile(filepath.Join(home, name), []byte(moved), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		if upgraded {
			tare(t, home, "install")
		}
		tare(t, home, "uninstall")
		if diff := cmp.Diff(textOf(fixtures, "before-install.jsonc"), textOf(home, "config/opencode/opencode.jsonc")); diff != "" {
			t.Errorf("upgraded %v: %s", upgraded, diff)
		}
		if _, err := os.Stat(filepath.Join(home, "config/opencode/tui.json")); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("upgraded %v: tui.json is left: %v", upgraded, err)
		}
	}
}
