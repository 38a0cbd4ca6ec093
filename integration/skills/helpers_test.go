package skills

import (
	"fmt"
	"strings"
	"testing"

	"github.com/opencode-tare/tare/integration/host"
	"github.com/opencode-tare/tare/integration/model"
)

type object = map[string]any

// filler is in the description of every skill that many makes.
const filler = "Explains at some length"

func eachHost(t *testing.T, test func(*testing.T, host.Version)) {
	for _, version := range []host.Version{host.V1, host.V2, host.V1Old} {
		t.Run(version.String(), func(t *testing.T) {
			t.Parallel()
			test(t, version)
		})
	}
}

func skillFile(name, description, body string) string {
	return fmt.Sprintf("---\nname: %s\ndescription: %s\n---\n%s\n", name, description, body)
}

// many returns enough skills to be worth hiding.
func many(count int) map[string]string {
	files := map[string]string{}
	for i := range count {
		name := fmt.Sprintf("chore-%02d", i)
		files[".agents/skills/"+name+"/SKILL.md"] = skillFile(name, filler+" how this chore is done, when it is due and what to check afterwards.", "Steps.")
	}
	return files
}

func search(query any) model.Call { return model.Tool("skillsearch", model.Args{"query": query}) }
func info(names any) model.Call   { return model.Tool("skillinfo", model.Args{"names": names}) }

// A probe is a call, and what its result must and must not hold.
type probe struct {
	call     model.Call
	is       string
	has, not []string
}

// calls returns the step that makes every probe's call.
func calls(probes []probe) model.Step {
	var step model.Step
	for i, p := range probes {
		p.call.ID = fmt.Sprint("probe_", i)
		step.Calls = append(step.Calls, p.call)
	}
	return step
}

func checkProbes(t *testing.T, request *model.Request, probes []probe) {
	t.Helper()
	results := map[string]string{}
	for _, result := range request.NewestResults() {
		results[result.CallID] = result.Text
	}
	for i, p := range probes {
		what, got := fmt.Sprint(p.call.Name, p.call.Args), results[fmt.Sprint("probe_", i)]
		if got == "" || (p.is != "" && got != p.is) {
			t.Errorf("%s gave %q, want %q", what, got, p.is)
		}
		check(t, what, got, p.has, p.not)
	}
}

func check(t *testing.T, what, text string, has, not []string) {
	t.Helper()
	var faults []string
	for _, part := range has {
		if !strings.Contains(text, part) {
			faults = append(faults, fmt.Sprintf("lacks %q", part))
		}
	}
	for _, part := range not {
		if strings.Contains(text, part) {
			faults = append(faults, fmt.Sprintf("holds %q", part))
		}
	}
	if len(faults) > 0 {
		t.Errorf("%s %s:\n%s", what, strings.Join(faults, " and "), text)
	}
}

func all(parts ...string) []string { return parts }

// head returns all that a request says before the conversation.
func head(request *model.Request) string {
	text := request.SystemText()
	for _, tool := range request.Tools {
		// OpenCode 1.15 appends a second catalog to the skill tool, where no plugin can reach it.
		description, _, _ := strings.Cut(tool.Description, "\nLoad a specialized skill that provides")
		text += fmt.Sprintf("\n%s: %s %s", tool.Name, description, tool.Schema)
	}
	return text
}
