package skills

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/handlerstest"
)

var (
	allTools = []string{loadTool, searchTool, infoTool}
	build    = handlers.Request{Agent: "build", Kind: handlers.Main, Tools: allTools}
)

// A fixture is the started feature, in front of a host with a list of skills.
type fixture struct {
	testing.TB
	handlers.Hooks
	env      handlers.Env
	recorder *handlerstest.Recorder
	skills   []handlers.Skill
	services handlerstest.Services
}

func newFixture(t testing.TB, version string, skills ...handlers.Skill) *fixture {
	f := &fixture{TB: t, skills: skills}
	f.services = handlerstest.Services{"skills": func(json.RawMessage) (any, error) { return f.skills, nil }}
	f.env, f.recorder = handlerstest.Env(t, f.services)
	f.env.HostVersion, f.env.Major = version, int(version[0]-'0')
	return f
}

// start returns the skills that the feature adds to the host.
func (f *fixture) start(basePaths ...string) []handlers.Skill {
	var err error
	if f.Hooks, err = start(f.env, &Options{Enabled: true, BasePaths: basePaths}); err != nil {
		f.Fatal(err)
	}
	var setup handlers.Setup
	if err := f.Configure(f.Context(), &setup); err != nil {
		f.Fatal(err)
	}
	return setup.Changes.Skills
}

// call returns a tool's text, or its error's after "error: ".
func (f *fixture) call(request handlers.Request, name, args string) string {
	at := slices.IndexFunc(f.Tools, func(tool handlers.Tool) bool { return tool.Name == name })
	result, err := f.Tools[at].Run(f.Context(), handlers.Invocation{Request: request, Args: json.RawMessage(args)})
	if err != nil {
		return "error: " + err.Error()
	}
	return result.Text
}

// system returns the entries and then the updates, as they are sent.
func (f *fixture) system(request handlers.Request, entries []string, updates ...string) []string {
	prompt := handlers.Prompt{Request: request, Entries: slices.Clone(entries), Updates: slices.Clone(updates)}
	if err := f.System(f.Context(), &prompt); err != nil {
		f.Fatal(err)
	}
	return slices.Concat(prompt.Entries, prompt.Updates)
}

func write(t testing.TB, text string, path ...string) string {
	t.Helper()
	file := filepath.Join(path...)
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}

// invent makes skills with varied words, in names and descriptions of the usual length.
func invent(count int) []handlers.Skill {
	syllables := strings.Fields("ba ser con ti lo der ma nu pe ro stan vi gra fo ke ly de ploy re port")
	word := func(n int) string { return syllables[n%20] + syllables[n/20%20] + syllables[n/400%20] }
	skills := make([]handlers.Skill, count)
	for i := range skills {
		description := "Use when working with code files"
		for j := range 45 {
			description += " " + word((i*131+j*j*17)%(40+j*j*4))
		}
		name := word(i%40) + "-" + word(i)
		skills[i] = handlers.Skill{Name: name, Description: description, Path: "/skills/" + name + "/SKILL.md"}
	}
	return skills
}

func entriesOf(major int, skills []handlers.Skill) string {
	var text strings.Builder
	for _, s := range skills {
		if major == 1 {
			fmt.Fprintf(&text, "  <skill>\n    <name>%s</name>\n    <description>%s</description>\n    <location>%s</location>\n  </skill>\n", s.Name, s.Description, s.Path)
		} else {
			fmt.Fprintf(&text, "  <skill>\n    <id>%s</id>\n    <name>A Title</name>\n    <description>%s</description>\n  </skill>\n", s.Name, s.Description)
		}
	}
	return text.String()
}

const introduction = "Skills provide specialized help.\nUse the skill tool for them.\n"

func catalogOf(major int, skills []handlers.Skill) string {
	return introduction + "<available_skills>\n" + entriesOf(major, skills) + "</available_skills>"
}
