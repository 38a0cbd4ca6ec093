package setup

import (
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/opencode-tare/tare/handlers/opencode/hostconfig"
)

const (
	newServer  = "{\n  \"$schema\": \"https://opencode.ai/config.json\",\n  \"plugin\": [\"TARE\"]\n}\n"
	newSidebar = "{\n  \"$schema\": \"https://opencode.ai/tui.json\",\n  \"plugin\": [\"TARE\"]\n}\n"
)

type files = map[string]string

func TestInstallEditsInPlaceIsSafeToRepeatAndIsUndone(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ before, changed files }{
		"no config": {files{}, files{serverFile: newServer}},
		"BOM, CRLF, tabs, comments and a trailing comma": {
			files{serverFile: "\ufeff// größe\r\n{\r\n\t\"model\": \"a/b\", // 模型\r\n}\r\n"},
			files{serverFile: "\ufeff// größe\r\n{\r\n\t\"model\": \"a/b\", // 模型\r\n\t\"plugin\": [\"TARE\"],\r\n}\r\n"},
		},
		"a list in the weaker file, which a second list would hide": {
			files{".config/opencode/opencode.json": `{"plugin": ["mine"]}`, serverFile: "{}"},
			files{".config/opencode/opencode.json": `{"plugin": ["TARE", "mine"]}`},
		},
		"a list in both files, of which OpenCode 2 starts with the weaker": {
			files{".config/opencode/opencode.json": `{"plugin": ["weak"]}`, serverFile: `{"plugin": ["strong"]}`},
			files{".config/opencode/opencode.json": `{"plugin": ["TARE", "weak"]}`, serverFile: `{"plugin": ["TARE", "strong"]}`},
		},
		"a config.json, which OpenCode 2 does not read": {
			files{".config/opencode/config.json": "{}"}, files{serverFile: newServer},
		},
		"only OpenCode 2's list, which OpenCode 1 does not read": {
			files{serverFile: `{"plugins": ["mine"]}`}, files{serverFile: `{"plugins": ["mine"], "plugin": ["TARE"]}`},
		},
		"a comment above the first plugin": {
			files{serverFile: "{\"plugin\": [ // all\n  // Mine.\n  \"mine\"\n]}"}, files{serverFile: "{\"plugin\": [ // all\n  \"TARE\",\n  // Mine.\n  \"mine\"\n]}"},
		},
		"an empty list": {files{serverFile: `{"plugin": []}`}, files{serverFile: `{"plugin": ["TARE"]}`}},
		"an old plugin alone, with a trailing comma": {
			files{serverFile: `{"plugin": [ "opencode-slim-mcp", ]}`}, files{serverFile: `{"plugin": [ "TARE", ]}`},
		},
		"the five old plugins": {
			files{
				serverFile: `{"plugin": [
  ["opencode-slim-system", {"exclude": ["websearch"] /* mine */}],
  "mine",
  ["@lifangjin/opencode-session-title-plugin@latest", {"debug": true}],
  "@felipegenef/opencode-lazy-skills",
  "opencode-slim-mcp"
], "plugins": [{"package": "@tarquinen/opencode-dcp@0.4.0"}]}`,
				sidebarFile:          `{"plugin": ["opencode-slim-system", "opencode-slim-mcp"]}`,
				".opencode/tui.json": `{"plugin": ["opencode-slim-system"]}`,
			},
			files{
				serverFile: `{"plugin": [
  ["TARE", {"title": {"debug": true}, "system": {"exclude": ["websearch"] /* mine */}}],
  "mine"
], "plugins": []}`,
				sidebarFile:          `{"plugin": ["TARE"]}`,
				".opencode/tui.json": `{"plugin": []}`,
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t, c.before)
			after := files{sidebarFile: newSidebar}
			maps.Copy(after, c.before)
			maps.Copy(after, c.changed)

			_, err := u.scope(false).Install(u.binary, Choices{Replace: true})
			u.check(err)
			u.expect("after a plan that was not applied", c.before)
			u.install(true)
			u.expect("after install", after)
			if again := u.install(true); again.Copy || again.HasEdits() || !u.hasCopy() {
				t.Errorf("a second install copies (%t) or changes %v", again.Copy, textsOf(again))
			}
			u.uninstall()
			u.expect("after uninstall", c.before)
			if u.hasCopy() {
				t.Error("the copy is still there")
			}
		})
	}
}

func TestAFileWithNoValueGetsOne(t *testing.T) {
	t.Parallel()
	for before, after := range (files{"": "{\"plugin\": [\"TARE\"]}\n", "// later": "// later\n{\"plugin\": [\"TARE\"]}\n"}) {
		u := newUser(t, files{serverFile: before})
		u.install(false)
		u.expect("after install", files{serverFile: after, sidebarFile: newSidebar})
		u.uninstall()
		u.expect("after uninstall", files{serverFile: before})
	}
}

func TestUTF16StaysUTF16(t *testing.T) {
	t.Parallel()
	const before = "\xff\xfe{\x00}\x00"
	u := newUser(t, files{serverFile: before})
	u.install(false)
	if got := u.files()[serverFile]; !strings.HasPrefix(got, "\xff\xfe{\x00\"\x00p\x00") {
		t.Errorf("got %q", got)
	}
	u.uninstall()
	u.expect("after uninstall", files{serverFile: before})
}

func TestAnEarlierEntryBecomesTheOnlyAndFirstOneAndKeepsItsOptions(t *testing.T) {
	t.Parallel()
	u := newUser(t, files{
		serverFile:                  `{"plugin": ["mine", ["opencode-tare@0.0.1", {"debug": true /* why */}]], "plugins": ["opencode-tare"]}`,
		".config/opencode/cli.json": `{"plugins": ["opencode-tare"]}`,
	})
	u.install(false)
	u.expect("after install", files{
		serverFile:                  `{"plugin": [["TARE", {"debug": true /* why */}], "mine"], "plugins": []}`,
		".config/opencode/cli.json": `{"plugins": []}`,
		sidebarFile:                 newSidebar,
	})
}

func TestAProjectsEntryGoesAsEarlyAsItCanAndWhatIsStillBeforeItIsNamed(t *testing.T) {
	t.Parallel()
	u := newUser(t, files{"project/opencode.jsonc": `{"plugin": ["team"]}`, serverFile: `{"plugin": ["mine"]}`, ".config/opencode/plugins/loose.ts": ""})
	notes := strings.Join(u.apply(u.scope(true).Install(u.binary, Choices{})).Notes, "\n")
	if u.files()["project/opencode.json"] != newServer || !strings.Contains(notes, "loads after mine. ") || !strings.Contains(notes, "run: tare install") {
		t.Errorf("the files are %v, and the notes:\n%s", u.files(), notes)
	}
}

func TestSlimServersJoinTheOptionsAndLeaveThemAgain(t *testing.T) {
	t.Parallel()
	for options, want := range map[string]string{
		``:                                   `, {"mcp": {"servers": ["a", "b \"c\""]}}`,
		`, {"debug": true /* why */}`:        `, {"debug": true, /* why */ "mcp": {"servers": ["a", "b \"c\""]}}`,
		`, {"mcp": {"servers": ["z", "a"]}}`: `, {"mcp": {"servers": ["z", "a", "b \"c\""]}}`,
		`, {"mcp": {"servers": "all"}}`:      `, {"mcp": {"servers": "all"}}`,
		`, {"mcp": 3}`:                       `, {"mcp": 3}`,
	} {
		before := files{serverFile: `{"plugin": ["mine", ["opencode-tare"` + options + `]]}`}
		u := newUser(t, before)
		u.install(false)
		u.apply(u.scope(false).Install(u.binary, Choices{Slim: []string{"a", `b "c"`}}))
		u.install(false)
		u.expect("after install", files{serverFile: `{"plugin": [["TARE"` + want + `], "mine"]}`, sidebarFile: newSidebar})
		u.uninstall()
		u.expect("after uninstall", before)
	}
}

func TestAFixKeepsTheWayThatTareWasInstalledAndIsUndone(t *testing.T) {
	t.Parallel()
	const odd = `"mcp": {"a": {"command": "x"}}`
	before := files{serverFile: `{"plugin": ["mine", /* ours */ ["opencode-tare@1", {"debug": "{env:DEBUG}"}]], ` + odd + `}`}
	u := newUser(t, before)
	fix := func() *Plan {
		loaded, _ := hostconfig.Plugins(u.place, 1, hostconfig.Read(u.place, 1))
		return u.apply(Fix(u.place, 1, hostconfig.Tare(loaded), []string{"a"}))
	}
	fix()
	u.expect("after the fix", files{
		serverFile:  `{"plugin": [["opencode-tare@1", {"debug": "{env:DEBUG}", "mcp": {"servers": ["a"]}}], "mine" /* ours */], "mcp": {"a": {"type": "local", "command": ["x"]}}}`,
		sidebarFile: strings.Replace(newSidebar, "TARE", "opencode-tare@1", 1),
	})
	if again := fix(); again.HasEdits() || u.hasCopy() {
		t.Errorf("a second fix changes %v, or there is a copy", textsOf(again))
	}
	u.edit(serverFile, `"{env:DEBUG}"`, "true")
	u.uninstall()
	u.expect("after uninstall", files{serverFile: strings.Replace(before[serverFile], `"{env:DEBUG}"`, "true", 1)})
}

func TestOldPluginsThatStayAreNamed(t *testing.T) {
	t.Parallel()
	u := newUser(t, files{serverFile: `{"plugin": ["opencode-slim-mcp"]}`, "project/opencode.json": `{"plugin": ["opencode-slim-system"]}`})
	notes := strings.Join(u.install(false).Notes, "\n")
	u.expect("after install", files{
		serverFile: `{"plugin": ["TARE", "opencode-slim-mcp"]}`, sidebarFile: newSidebar,
		"project/opencode.json": `{"plugin": ["opencode-slim-system"]}`,
	})
	for _, want := range []string{"opencode-slim-mcp", "opencode-slim-system", "tare install --project --replace"} {
		if !strings.Contains(notes, want) {
			t.Errorf("no %q in:\n%s", want, notes)
		}
	}
}

func TestUninstallKeepsLaterEditsAndTexts(t *testing.T) {
	t.Parallel()
	u := newUser(t, files{".config/opencode/slim-system/tool/bash.txt": "mine"})
	u.install(false)
	u.write(serverFile, `{"plugin": ["`+filepath.ToSlash(Folder(u.place))+`", "later"]}`)
	u.uninstall()
	u.expect("after uninstall", files{".config/opencode/slim-system/tool/bash.txt": "mine", serverFile: `{"plugin": ["later"]}`})
}

func TestTheCopyStaysWhileAnotherProjectListsIt(t *testing.T) {
	t.Parallel()
	before := files{"project/.opencode/opencode.json": "{}"}
	u := newUser(t, before)
	u.apply(u.scope(true).Install(u.binary, Choices{}))
	u.expect("after install --project", files{
		"project/.opencode/opencode.json": "{}", "project/.opencode/opencode.jsonc": newServer, "project/.opencode/tui.jsonc": newSidebar,
	})

	elsewhere := u.scope(false)
	elsewhere.Place.Directory, elsewhere.Place.Worktree = u.place.Home, u.place.Home
	u.apply(elsewhere.Install(u.binary, Choices{}))
	if plan := u.apply(elsewhere.Uninstall()); !u.hasCopy() || !strings.Contains(strings.Join(plan.Notes, ""), "still lists Tare. Remove it") {
		t.Errorf("the project lost its copy, or nothing says why it stays: %v", plan.Notes)
	}
	u.apply(u.scope(true).Uninstall())
	u.expect("after both are uninstalled", before)
	if u.hasCopy() {
		t.Error("the copy is still there")
	}
}

func TestTheConfigFolderFromTheEnvironmentIsUsed(t *testing.T) {
	u := newUser(t, nil)
	t.Setenv("OPENCODE_CONFIG_DIR", u.path("dots"))
	u.install(false)
	u.expect("after install", files{"dots/opencode.jsonc": newServer, "dots/tui.json": newSidebar})
}

func TestLinksAndModesSurvive(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("links need a privilege there, and files have no mode")
	}
	u := newUser(t, files{"dots/config": "{}", ".opencode/keep": "", ".config/opencode/keep": ""})
	u.check(os.Chmod(u.path("dots/config"), 0o640))
	u.check(os.Symlink("../../dots/config", u.path(serverFile)))
	u.check(os.Symlink("../../dots/not-yet", u.path(sidebarFile)))
	u.check(os.Symlink(u.path(sidebarFile), u.path(".opencode/tui.json")))
	for range 2 { // the second time, the mirror must not count as a second entry
		u.install(false)
		u.expect("after install", files{"dots/config": `{"plugin": ["TARE"]}`, "dots/not-yet": newSidebar, ".opencode/keep": "", ".config/opencode/keep": ""})
	}
	if info, err := os.Stat(u.path(serverFile)); err != nil || info.Mode().Perm() != 0o640 {
		t.Errorf("the mode is %v, %v", info.Mode(), err)
	}
}

func TestABrokenFileIsNamedAndNothingChanges(t *testing.T) {
	t.Parallel()
	for text, cause := range (files{
		"{\n\"a\" 1}": "line 2", `[]`: "must hold an object", `{"plugin": "x"}`: "must be a list", "{} // \xe9": "UTF-8",
	}) {
		u := newUser(t, files{sidebarFile: text})
		_, err := u.scope(false).Install(u.binary, Choices{Replace: true})
		if err == nil || !strings.Contains(err.Error(), cause) || !strings.Contains(err.Error(), u.path(sidebarFile)) {
			t.Errorf("%q: got %v, want the file and %q", text, err, cause)
		}
	}
}

func TestAReadOnlyFileIsNotReplaced(t *testing.T) {
	t.Parallel()
	if os.Geteuid() == 0 {
		t.Skip("root can write anything")
	}
	u := newUser(t, files{sidebarFile: "{}"})
	u.check(os.Chmod(u.path(sidebarFile), 0o444))
	plan, err := u.scope(false).Install(u.binary, Choices{})
	u.check(err)
	if err := plan.Apply(); err == nil || u.hasCopy() {
		t.Errorf("got %v", err)
	}
	u.expect("after the refusal", files{sidebarFile: "{}"})
}

func TestAnUpdateReplacesTheBinaryAndRemovesOldFiles(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	u.install(false)
	stale := filepath.Join(Folder(u.place), "src", "gone.js")
	u.check(os.WriteFile(stale, nil, 0o600))
	u.check(os.WriteFile(u.binary, []byte("newer"), 0o700))
	u.write(".local/state/opencode-tare/install.json", "{damaged")
	u.install(false)
	binary, _ := os.ReadFile(Binary(u.place))
	if _, err := os.Stat(stale); err == nil || string(binary) != "newer" {
		t.Errorf("the old file gives %v, and the binary is %q", err, binary)
	}
}
