package system

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/handlerstest"
	"github.com/opencode-tare/tare/handlers/lib/store"
	"github.com/opencode-tare/tare/seeds"
)

// The host's words are not in this repository, so what needs them is tested in integration/system.

const unknown = "Some other plugin's description."

type fixture struct {
	t        testing.TB
	env      handlers.Env
	recorder *handlerstest.Recorder
	folder   Folder
}

func newFixture(t testing.TB, major int) fixture {
	env, recorder := handlerstest.Env(t, nil)
	env.Major = major
	return fixture{t, env, recorder, FolderIn(env.HostConfig)}
}

func (f fixture) write(path, text string) {
	if err := store.WriteFile(path, []byte(text), 0o600); err != nil {
		f.t.Fatal(err)
	}
}

// describe starts the feature anew, and returns what it makes of a tool.
func (f fixture) describe(options Options, tool, description string) string {
	options.Enabled = true
	hooks, err := start(f.env, &options)
	if err != nil {
		f.t.Fatal(err)
	}
	definition := handlers.Definition{Name: tool, Description: description}
	request := handlers.Request{Model: handlers.Model{ModelRef: handlers.ModelRef{ID: "vendor/gpt-5.2"}}}
	if err := hooks.Define(f.t.Context(), request, &definition); err != nil {
		f.t.Fatal(err)
	}
	f.recorder.Wait()
	return definition.Description
}

func (f fixture) expectWarning(part string) {
	f.t.Helper()
	warnings := f.recorder.Reports().Warnings
	if !slices.ContainsFunc(warnings, func(warning string) bool { return strings.Contains(warning, part) }) {
		f.t.Errorf("no warning says %q: %q", part, warnings)
	}
}

func TestEachSourceOutranksThoseBefore(t *testing.T) {
	f := newFixture(t, 2)
	directory := filepath.Join(f.env.Directory, "texts")
	options := Options{ToolsDir: "texts"}
	if got := f.describe(Options{}, "read", unknown); got != unknown {
		t.Errorf("a default replaced a text that is not the host's: %q", got)
	}
	for _, path := range []string{
		f.folder.Path("v2/tool/read.txt"), f.folder.Path("v2/tool/read.gpt-5.2.txt"),
		filepath.Join(directory, "read.txt"), filepath.Join(directory, "read.gpt-5.2.txt"), filepath.Join(directory, "v2", "read.txt"),
	} {
		if f.write(path, path+"\r\n"); f.describe(options, "read", unknown) != path {
			t.Errorf("%s did not win", path)
		}
	}
	options.Tools = map[string]string{"read": "Inline.", "read.other": "Another model's.", "pty": "A plugin's tool."}
	if got := f.describe(options, "read", unknown) + f.describe(options, "pty", unknown); got != "Inline.A plugin's tool." {
		t.Errorf("got %q", got)
	}
	if options.Exclude = []string{"read"}; f.describe(options, "read", unknown) != unknown {
		t.Error("an excluded tool was changed")
	}
}

func TestOneMajorsFilesNeverDescribeTheOthersTools(t *testing.T) {
	f := newFixture(t, 2)
	f.write(f.folder.Path("tool/read.txt"), "Takes filePath.")
	f.write(filepath.Join(f.env.Home, "copies", "read.txt"), seeds.Default("tool/read.txt"))
	for _, directory := range []string{"", f.folder.Tools(1) + "/", "~/copies"} {
		if got := f.describe(Options{ToolsDir: directory}, "read", unknown); got != unknown {
			t.Errorf("with toolsDir %q, got %q", directory, got)
		}
	}
}

func TestAnOverrideKeepsTheListOfAgents(t *testing.T) {
	const list = "Available subagents:\n- a: b"
	if got := newFixture(t, 2).describe(Options{Tools: map[string]string{"subagent": "Mine."}}, "subagent", unknown+"\n\n"+list); got != "Mine.\n"+list {
		t.Errorf("got %q", got)
	}
}

func TestAnUnusableTextGivesWayAndIsNamed(t *testing.T) {
	f := newFixture(t, 1)
	f.write(f.folder.Path("tool/bash.txt"), "In ${directory}, echo ${HOME} and $1.")
	f.write(f.folder.Path("tool/bash.gpt-5.2.txt"), "caf\xe9")
	got := f.describe(Options{ToolsDir: "missing", Tools: map[string]string{"bash": "Use ${tmp}.", "bash.gpt-5.2": " "}}, "bash", unknown)
	if want := "In " + f.env.Directory + ", echo ${HOME} and $1."; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	f.expectWarning("tools.bash is not used, because OpenCode gives no value for ${tmp}")
	f.expectWarning("bash.gpt-5.2.txt: not UTF-8")
	f.expectWarning(`"toolsDir" is not used`)
}

func TestAFolderThatCannotBeWrittenCostsNothing(t *testing.T) {
	f := newFixture(t, 1)
	f.write(string(f.folder), "a file in the folder's place")
	if got := f.describe(Options{Tools: map[string]string{"read": "Inline."}}, "read", unknown); got != "Inline." {
		t.Errorf("got %q", got)
	}
}

func TestResetSaysWhereTheEditsWent(t *testing.T) {
	f := newFixture(t, 1)
	f.write(f.folder.Path("tool/read.txt"), "Mine.")
	if got := f.describe(Options{Reset: true}, "read", unknown); got != unknown {
		t.Errorf("got %q", got)
	}
	f.expectWarning(f.folder.Path("backup"))
}

func TestDisabledDoesNothing(t *testing.T) {
	f := newFixture(t, 1)
	hooks, _ := start(f.env, &Options{})
	f.recorder.Wait()
	if _, err := os.Stat(string(f.folder)); hooks.Define != nil || hooks.System != nil || err == nil {
		t.Error("it has hooks, or has seeded the folder")
	}
}

func TestFindingsNameTextsThatDoNotFit(t *testing.T) {
	f := newFixture(t, 1)
	for name, text := range map[string]string{
		"tool/bash.txt": "Always give a `description` and a `timeout`.", "tool/glob.txt": "${intro}", "tool/grep.txt": "\n",
		"tool/read.txt": "Give the path as filePath.", "tool/shell.txt": "Runs.", "tool/pty.txt": "A plugin's.",
	} {
		f.write(f.folder.Path(name), text)
	}
	f.describe(Options{}, "edit", unknown)
	findings := Findings(f.env.Place, 1, "1.19.9")
	want := []string{"bash.txt names description,", "no value for ${intro}", "grep.txt is empty", "describes shell", "Not shortened: tool edit"}
	if !slices.EqualFunc(findings, want, func(finding Finding, part string) bool { return strings.Contains(finding.Problem, part) }) {
		t.Errorf("got %+v", findings)
	}
	f.describe(Options{}, "pty", unknown)
	if later := Findings(f.env.Place, 1, "1.15.13"); !slices.Equal(later, findings[1:4]) {
		t.Errorf("on a host whose bash takes a description, after a run with nothing left alone: %+v", later)
	}
}

const catalog = `# Code Mode

An introduction that Tare does not know.

## Tools

- github (1 tool)
  - tools.github.models({
  a: string,
}): Promise<void> // Another server's.
- opencode (9 tools, 3 shown) // Remark.
  - tools.opencode.models({
  /**
   * - a comment
   */
}): Promise<{
}> // Long.
  - tools.opencode.newer({
  b: string,
}): Promise<void> // Unknown to Tare.
  - tools.opencode.worktree_list(): Promise<void> // Long.

Instructions from: AGENTS.md
  - tools.opencode.models() // quoted`

func TestOnlyTheHostsOwnCodeModeToolsAreShortened(t *testing.T) {
	update := catalogUpdate + " More.\n\n"
	prompt := handlers.Prompt{Entries: []string{catalog, "Quoted:\n" + catalog}, Updates: []string{update + catalog, "Quoted:\n\n" + catalog}}
	slimCodeMode(&prompt)
	got := prompt.Entries[0]
	before, _, _ := strings.Cut(catalog, " // Remark.")
	_, after, _ := strings.Cut(catalog, "}> // Long.\n")
	after = strings.Replace(after, "(): Promise<void> // Long.", "", 1)
	if !strings.HasPrefix(got, before) || !strings.HasSuffix(got, after) || strings.Contains(got, "a comment") ||
		!strings.Contains(got, "search(") || !strings.Contains(got, ownTool+"models //") {
		t.Errorf("got:\n%s", got)
	}
	if prompt.Updates[0] != update+got || !strings.HasSuffix(prompt.Entries[1], catalog) || !strings.HasSuffix(prompt.Updates[1], catalog) {
		t.Errorf("an update was missed, or a quotation changed: %+v", prompt)
	}
}

func FuzzSlimCatalog(f *testing.F) {
	f.Add(catalog)
	f.Add("# Code Mode\n## \n\n")
	f.Fuzz(func(t *testing.T, text string) {
		const rules = "\n\n\n\nThe user's rules."
		if got := slimCatalog(text + rules); !strings.HasSuffix(got, rules) {
			t.Errorf("got %q", got)
		}
	})
}

// What a start costs in the background, with the folder already seeded.
func BenchmarkStart(b *testing.B) {
	f := newFixture(b, 1)
	f.describe(Options{}, "pty", unknown)
	for b.Loop() {
		f.describe(Options{}, "pty", unknown)
	}
}
