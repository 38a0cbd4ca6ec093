package system

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/opencode-tare/tare/handlers/lib/store"
	"github.com/opencode-tare/tare/seeds"
)

func newFolder(t *testing.T, files map[string]string) Folder {
	t.Helper()
	folder := FolderIn(filepath.Join(t.TempDir(), "my cönfig"))
	for name, text := range files {
		must(t, store.WriteFile(folder.Path(name), []byte(text), 0o600))
	}
	return folder
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expect(t *testing.T, folder Folder, files map[string]string) {
	t.Helper()
	for name, want := range files {
		if got, _ := os.ReadFile(folder.Path(name)); string(got) != want {
			t.Errorf("%s holds %q, not %q", name, got, want)
		}
	}
}

// formerDefault is what an earlier release seeded as tool/todowrite.txt.
const formerDefault = "Track work of three or more steps; send the whole list each time. Keep one item in_progress. " +
	"Mark each completed as soon as it is done and verified, never before."

func TestSeedUpdatesOnlyWhatWasNotEdited(t *testing.T) {
	kept := map[string]string{"tool/read.txt": "Mine.", "tool/edit.txt": "", "tool/grep.txt": "caf\xe9", "tool/todowrite.gpt.txt": formerDefault}
	folder := newFolder(t, kept)
	must(t, os.WriteFile(folder.Path("tool/todowrite.txt"), []byte("\ufeff"+formerDefault+"\r\n"), 0o600))
	must(t, os.WriteFile(folder.Path("tool/bash.txt"), []byte(strings.ReplaceAll(seeds.Default("tool/bash.txt"), "\n", "\r\n")), 0o600))
	if files, _ := folder.Read(1); files["tool/bash.txt"].Edited() {
		t.Error("other line endings pass for an edit")
	}
	var starts sync.WaitGroup
	for range 4 {
		starts.Go(func() { _ = folder.Seed(1) }) // on Windows one may lose the race, and then another has won it
	}
	starts.Wait()
	expect(t, folder, kept)
	expect(t, folder, map[string]string{"tool/todowrite.txt": seeds.Default("tool/todowrite.txt"), "prompt/default.txt": seeds.Default("prompt/default.txt"), "v2/tool/read.txt": ""})

	must(t, os.Remove(folder.Path("tool/read.txt")))
	must(t, folder.Seed(1))
	expect(t, folder, map[string]string{"tool/read.txt": seeds.Default("tool/read.txt")})
}

func TestALinkedFileStaysALink(t *testing.T) {
	folder := newFolder(t, map[string]string{"dotfiles/todowrite.txt": formerDefault, "tool/read.txt": "Mine."})
	if err := os.Symlink(folder.Path("dotfiles/todowrite.txt"), folder.Path("tool/todowrite.txt")); err != nil {
		t.Skip(err)
	}
	must(t, folder.Seed(1))
	expect(t, folder, map[string]string{"dotfiles/todowrite.txt": seeds.Default("tool/todowrite.txt")})
}

func TestResetLosesNothing(t *testing.T) {
	edited := map[string]string{"tool/read.txt": "Mine.\r\n", "prompt/gpt.txt": "caf\xe9", "v2/tool/shell.txt": "Mine too."}
	folder := newFolder(t, edited)
	backup, err := folder.Reset()
	must(t, err)
	must(t, folder.Seed(1))
	expect(t, Folder(backup), edited)
	expect(t, folder, map[string]string{"tool/read.txt": seeds.Default("tool/read.txt"), "prompt/gpt.txt": ""})
	if again, err := folder.Reset(); again != "" || err != nil {
		t.Errorf("with nothing edited, got the backup %q and %v", again, err)
	}
}

func TestARoundTripLosesNothing(t *testing.T) {
	edited := map[string]string{
		"prompt/default.txt": "", "prompt/gpt-5.2.txt": "  日本語 ${os} <b>\n\n", "tool/bash.gpt-5.2.txt": `"quoted" \n`,
		"tool/my tool.txt": "A plugin's.", "v2/prompt/default.txt": "Two.", "v2/prompt/kimi.txt": "Kimi.", "v2/tool/read.txt": "Read.",
	}
	texts, err := newFolder(t, edited).Export()
	must(t, err)
	source, err := json.Marshal(Pack(texts))
	must(t, err)
	unpacked, ignored, err := Unpack(string(source))
	must(t, err)
	if diff := cmp.Diff(texts, unpacked); diff != "" || len(ignored) > 0 {
		t.Errorf("ignored %v\n%s", ignored, diff)
	}
	target := newFolder(t, nil)
	_, _, err = target.Import(unpacked)
	must(t, err)
	expect(t, target, edited)
}

func TestImportMergesAndKeepsWhatItReplaces(t *testing.T) {
	folder := newFolder(t, map[string]string{"tool/read.txt": "Stays.", "tool/bash.txt": "Replaced.", "tool/grep.txt": "Same."})
	texts, ignored, err := Unpack(`{"version": 2, "when": 1, "prompt": "P", "tools": {"bash": "B", "bash.gpt": "G", "grep": "Same.",}} // note`)
	must(t, err)
	written, backup, err := folder.Import(texts)
	must(t, err)
	if len(written) != 3 || len(ignored) != 1 {
		t.Errorf("wrote %v and ignored %v", written, ignored)
	}
	expect(t, folder, map[string]string{"tool/read.txt": "Stays.", "tool/bash.txt": "B", "tool/bash.gpt.txt": "G", "prompt/default.txt": "P"})
	expect(t, Folder(backup), map[string]string{"tool/bash.txt": "Replaced.", "tool/grep.txt": ""})
}

var badBundles = map[string]string{
	`{"tools": {"ok": "x", "../../evil": "x"}}`:            `"tools.../../evil" is not a plain file name`,
	`{"v2": {"prompts": {"a\\b": "x"}}}`:                   `"v2.prompts.a\\b" is not a plain file name`,
	`{"tools": {"": "x"}}`:                                 "is empty",
	`{"tools": {"a\u001b[2J": "x"}}`:                       `"tools.a\x1b[2J"`,
	`{"tools": {"` + strings.Repeat("a", 201) + `": "x"}}`: "limit of 200",
	`{"tools": {"bash": 1}}`:                               `"tools.bash" must be a string`,
	`{"tools": {"bash": null}}`:                            `"tools.bash" must be a string`,
	`{"tools": ["bash"]}`:                                  `"tools" must be an object`,
	`{"prompt": "a\u0000"}`:                                "NUL",
	`{"prompt": "a", "prompts": {"default": "b"}}`:         "the same text",
	`{"version": 3, "prompt": "a"}`:                        `"version" is 3`,
	`{"tool": {"bash": "x"}}`:                              "holds no texts",
	`[]`:                                                   "a JSON object",
	`{"prompt": "cut of`:                                   "not JSON",
}

func TestABadBundleIsRefusedByName(t *testing.T) {
	for source, want := range badBundles {
		if texts, _, err := Unpack(source); err == nil || !strings.Contains(err.Error(), want) || texts != nil {
			t.Errorf("%.60s: got %v, want %s", source, err, want)
		}
	}
}

func FuzzUnpack(f *testing.F) {
	f.Add(`{"prompt": "p", "tools": {"bash.m": "b"}, "v2": {"prompts": {"m": "p"}}}`)
	for source := range badBundles {
		f.Add(source)
	}
	f.Fuzz(func(t *testing.T, source string) {
		texts, _, _ := Unpack(source)
		for name := range texts {
			if !filepath.IsLocal(name) || strings.Count(strings.TrimPrefix(name, "v2/"), "/") != 1 {
				t.Errorf("%q is outside the folders", name)
			}
		}
	})
}

func TestUnseedingLeavesOnlyWhatTheUserWrote(t *testing.T) {
	for _, own := range []map[string]string{{}, {"tool/bash.txt": "Mine.", "notes.md": "Mine too."}} {
		folder := newFolder(t, own)
		must(t, folder.Seed(1))
		must(t, folder.Seed(2))
		must(t, folder.Unseed())
		expect(t, folder, own)
		files, _ := folder.Read(1, 2)
		if _, err := os.Stat(string(folder)); len(files) != len(own)/2 || (err == nil) != (len(own) > 0) {
			t.Errorf("%d texts are left beside %v, and of the folder: %v", len(files), own, err)
		}
	}
}
