package doctor

import (
	"strings"
	"testing"

	"github.com/opencode-tare/tare/bridge/config"
	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/handlerstest"
	"github.com/opencode-tare/tare/handlers/skills"
	"github.com/opencode-tare/tare/handlers/system"
	"github.com/opencode-tare/tare/seeds"
)

func TestDoctorNamesWhatLeadsNowhere(t *testing.T) {
	for _, c := range []struct{ options, file, want string }{
		{`{"exclude": ["bash", "shell"], "tools": {"read.gpt-5": "Reads."}}`, "tool/bash.gpt-5.2.txt", ""},
		{`{}`, "prompt/gpt-5.txt", ""},
		{`{}`, "tool/bash.txt.bak", ""},
		{`{}`, "README.md", ""},
		{`{"toolsDir": "~/gone"}`, "", `problem: "toolsDir" is not used`},
		{`{"toolsDir": "gone", "system": {"enabled": false}}`, "", ""},
		{`{"toolsDir": "~/.config/opencode/slim-system/mine"}`, "mine/reed.txt", `problem: Did you mean "read"?`},
		{`{"skills": {"basePaths": ["~/gone"]}}`, "", `problem: "~/gone" does not exist`},
		{`{"skills": {"basePaths": ["gone"]}}`, "", `advice: "gone" is not in this project`},
		{`{"skills": {"basePaths": ["~/.config"]}}`, "", ""},
		{`{"exclude": ["web_search"]}`, "", `problem: Did you mean "websearch"?`},
		{`{"exclude": ["deploy"]}`, "", `advice: exclude names "deploy"`},
		{`{"tools": {"Bash": "Runs."}}`, "", `problem: Did you mean "bash"?`},
		{`{}`, "tool/bassh.txt", `problem: Did you mean "bash"?`},
		{`{}`, "v2/tool/deploy.txt", `advice: deploy.txt names "deploy"`},
		{`{}`, "tool/bash.md", "problem: does not end in .txt"},
		{`{}`, "tool/bash.TXT", "problem: does not end in .txt"},
		{`{}`, "prompt/default", "problem: does not end in .txt"},
		{`{}`, "prompt/defualt.txt", "problem: default.txt"},
		{`{}`, "tools/bash.txt", "problem: does not read"},
		{`{}`, "bash.txt", "problem: does not read"},
	} {
		place := handlerstest.Place(t)
		folder := system.FolderIn(place.HostConfig)
		handlerstest.WriteFiles(t, string(folder), map[string]string{"tool/glob.txt": seeds.Default("tool/glob.txt")})
		if c.file != "" {
			handlerstest.WriteFiles(t, string(folder), map[string]string{c.file: "Mine."})
		}
		exam := &examination{place: place, options: config.Load([]handlers.Feature{system.Feature, skills.Feature}, place, []byte(c.options))}
		exam.checkNames()

		level, part, _ := strings.Cut(c.want, ": ")
		matches := func(f Finding) bool {
			return string(f.Level) == level && strings.Contains(f.Message+" "+f.Fix, part)
		}
		if len(exam.findings) != min(len(c.want), 1) || c.want != "" && !matches(exam.findings[0]) {
			t.Errorf("%+v: found %+v", c, exam.findings)
		}
	}
}
