package skills

import (
	"testing"

	"github.com/opencode-tare/tare/integration/host"
	"github.com/opencode-tare/tare/integration/model"
)

func TestPolyfillMatchesTheNativeToolAndItsPermissions(t *testing.T) {
	eachHost(t, func(t *testing.T, version host.Version) {
		files := many(30)
		files[".opencode/skills/my kit/SKILL.md"] = "---\nname: my kit\ndescription: Tools.\n---\n\nRun {{.It}} & <see>.\n\n"
		files[".opencode/skills/my kit/scripts/run.sh"] = "true\n"
		h := host.New(t, host.Options{
			Version: version,
			Files:   files,
			Env:     map[string]string{"OPENCODE_SKILL_POLYFILL": "off"},
			Config:  object{"permission": object{"skill": object{"*": "allow", "chore-01": "deny", "chore-02": "ask"}}},
		})
		probes := []probe{{call: h.Skill("my kit"), has: all("run.sh")}, {call: h.Skill("chore-00")}}
		native := h.Run("load them", calls(probes)).Last()
		for _, result := range native.NewestResults() {
			probes[result.CallID[len(result.CallID)-1]-'0'].is = result.Text
		}

		h.Configure(func(options *host.Options) { options.Env["OPENCODE_SKILL_POLYFILL"] = "on" })
		server := h.Serve()
		probes = append(probes, probe{call: h.Skill("chore-01"), has: all("No skill is named"), not: all("Steps.")})
		polyfilled := server.Run("", "load them", calls(probes)).Last()
		checkProbes(t, polyfilled, probes)
		check(t, "the head", head(polyfilled), nil, all(filler))
		if description := native.Tool("skill").Description; polyfilled.Tool("skill").Description == description {
			t.Errorf("the native tool was not replaced: %s", description)
		}

		asking := server.Start(host.Prompt{Text: "ask first"}, model.Do(h.Skill("chore-02")))
		if permission := server.Answer(asking.Session, "once"); permission != "skill" {
			t.Errorf("asked for %q", permission)
		}
		check(t, "the approved skill", asking.Wait().Last().NewestResults()[0].Text, all("Steps."), nil)
	})
}
