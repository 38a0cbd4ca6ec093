package hostconfig

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/store"
)

// tree writes files below a new folder, and returns the Place of repo/sub in it.
func tree(t *testing.T, files map[string]string) (root string, place handlers.Place) {
	t.Helper()
	for _, name := range []string{"OPENCODE_CONFIG", "OPENCODE_CONFIG_DIR", Inline, "OPENCODE_DISABLE_PROJECT_CONFIG", "OPENCODE_CONFIG_PROJECT_DISABLE"} {
		t.Setenv(name, "")
	}
	root = t.TempDir()
	for name, text := range files {
		if err := store.WriteFile(filepath.Join(root, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	at := func(name string) string { return filepath.Join(root, name) }
	return root, handlers.Place{Directory: at("repo/sub"), Worktree: at("repo"), Home: at("home"), HostConfig: at("global")}
}

func TestEachMajorHasItsOwnFilesAndOrder(t *testing.T) {
	files := map[string]string{"repo/.git": ""}
	for name := range strings.FieldsSeq(`global/config.json global/opencode.jsonc named.json extra/opencode.json opencode.json repo/opencode.json
		repo/sub/opencode.json repo/sub/opencode.jsonc repo/.opencode/opencode.json repo/sub/.opencode/opencode.json home/.opencode/opencode.json`) {
		files[name] = "{}"
	}
	root, place := tree(t, files)
	check := func(major int, want string) {
		t.Helper()
		var got []string
		for _, file := range Read(place, major) {
			if name, ours := strings.CutPrefix(file.Path, root+string(filepath.Separator)); ours || name == Inline {
				got = append(got, filepath.ToSlash(name))
			}
		}
		if diff := cmp.Diff(strings.Fields(want), got); diff != "" {
			t.Errorf("major %d: %s", major, diff)
		}
	}
	const direct = " repo/opencode.json repo/sub/opencode.json repo/sub/opencode.jsonc "
	check(1, "global/config.json global/opencode.jsonc"+direct+"repo/sub/.opencode/opencode.json repo/.opencode/opencode.json home/.opencode/opencode.json")
	check(2, "global/opencode.jsonc opencode.json"+direct+"repo/.opencode/opencode.json repo/sub/.opencode/opencode.json")

	t.Setenv("OPENCODE_CONFIG", filepath.Join(root, "named.json"))
	t.Setenv("OPENCODE_CONFIG_DIR", filepath.Join(root, "extra"))
	t.Setenv(Inline, "{}")
	t.Setenv("OPENCODE_DISABLE_PROJECT_CONFIG", "true")
	check(1, "global/config.json global/opencode.jsonc named.json home/.opencode/opencode.json extra/opencode.json "+Inline)
	check(2, "extra/opencode.json named.json "+Inline)
	check(Either, "global/config.json global/opencode.jsonc home/.opencode/opencode.json extra/opencode.json named.json "+Inline)
}

func TestVariablesAreFilledIn(t *testing.T) {
	_, place := tree(t, map[string]string{
		"global/opencode.jsonc": "\ufeff{\r\n// {file:missing}\r\n\"on\": {env:TARE_ON}, \"near\": \"{file:./clé}\", \"far\": \"{file:~/key}{env:TARE_UNSET}\",}",
		"global/clé":            "a \"quoted\"\nword\n",
		"home/key":              "k",
	})
	t.Setenv("TARE_ON", "true")
	var got map[string]any
	if err := json.Unmarshal(Read(place, 1)[0].JSON, &got); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(map[string]any{"on": true, "near": "a \"quoted\"\nword", "far": "k"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestABadFileIsNamedAndTheRestAreRead(t *testing.T) {
	_, place := tree(t, map[string]string{"global/config.json": `{"a": "{file:gone}"}`, "global/opencode.json": "{nope", "global/opencode.jsonc": ""})
	files := Read(place, 1)
	for _, bad := range files[:2] {
		if bad.Err == nil || !strings.Contains(bad.Err.Error(), bad.Path) {
			t.Errorf("%s: %v", bad.Path, bad.Err)
		}
	}
	if files[2].Err != nil {
		t.Error(files[2].Err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(`{"a": "{env:TARE_UNSET}", /* b */ "c": [1,],}`)
	f.Add("// only a comment")
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "file:") {
			t.Skip("would read a file that the test did not write")
		}
		if standard, err := parse(text, "", ""); err == nil && !json.Valid(standard) {
			t.Errorf("%q became %q", text, standard)
		}
	})
}
