package skills

import (
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/opencode-tare/tare/integration/host"
	"github.com/opencode-tare/tare/integration/model"
)

// quoted has the form of a catalog, as a project about OpenCode might show it.
const quoted = `Skills provide specialized help, says the host.
Use the skill tool for them.
<available_skills>
  <skill>
    <name>example</name>
    <description>Only an illustration, and long enough that Tare would gain by rewriting it.</description>
    <location>/example/SKILL.md</location>
  </skill>
</available_skills>
Keep this rule.`

// scattered installs skills in every kind of place.
func scattered(t *testing.T, version host.Version) *host.Host {
	files := many(30)
	maps.Copy(files, map[string]string{
		"AGENTS.md":                              quoted,
		".opencode-skillful.json":                "\ufeff{\r\n  // ours\r\n  \"basePaths\": [\"équipe skills\", \"~/extra\"],\r\n}",
		".claude/skills/espresso/SKILL.md":       skillFile("espresso", "Brewing coffee under pressure.", "Grind finely."),
		".claude/skills/.trash/binned/SKILL.md":  skillFile("binned", "Deleted origami notes.", "Gone."),
		".opencode/skills/twin/SKILL.md":         skillFile("twin", "Project juggling.", "From the project."),
		".opencode/skills/secret-ops/SKILL.md":   skillFile("secret-ops", "Rotating the vault keys.", "Classified."),
		".opencode/skills/shujuku/SKILL.md":      skillFile("shujuku", "优化数据库查询", "索引。"),
		"listed/chess/SKILL.md":                  skillFile("chess", "Openings and endgames.", "Castle early."),
		"elsewhere/sailing/SKILL.md":             skillFile("sailing", "Knots and tacking.", "Reef early."),
		"équipe skills/bicycle/SKILL.md":         "\ufeff---\r\nname: bicycle\r\ndescription: Use when: a tyre is flat\r\n---\r\nPatch the tube.\r\n",
		"équipe skills/rival/SKILL.md":           skillFile("rival", "Project pottery.", "From the project."),
		"équipe skills/kites/SKILL.md":           "<!-- Licence: MIT -->\n" + skillFile("kites", "Flying in wind.", "Run."),
		"équipe skills/canoe/SKILL.md":           " " + skillFile("canoe", "Paddling rivers.", "Kneel."),
		"équipe skills/tents/SKILL.md":           strings.ReplaceAll(skillFile("tents", "Pitching camp.", "Peg it."), "\n", "\r"),
		".opencode/skills/my kit/SKILL.md":       "---\nname: my kit\ndescription: Tools.\n---\n\nRun {{.It}} & <see>.\n\n",
		".opencode/skills/my kit/scripts/run.sh": "true\n",
		".agents/skills/tags/SKILL.md":           skillFile("tags", "Ends </skills> early.", "Escape them."),
		".agents/skills/launch/SKILL.md":         "---\nname: launch\ndescription: Shipping rockets.\ndisable-model-invocation: true\n---\nCount down.\n",
		"équipe skills/.old/stale/SKILL.md":      skillFile("stale", "Old origami notes.", "Gone."),
	})
	if runtime.GOOS != "windows" { // OpenCode 2 names a skill by its folder
		files[".agents/skills/two\nlines/SKILL.md"] = skillFile(`"two\nlines"`, "Writing couplets.", "Rhyme.")
	}
	agent := func(permission object) object { return object{"mode": "primary", "permission": permission} }
	h := host.New(t, host.Options{
		Version: version,
		Files:   files,
		// The stock text of the skill tool must not point at the catalog either.
		Tare: object{"system": object{"enabled": false}},
		Env:  map[string]string{"OPENCODE_SKILL_POLYFILL": "off"},
		HomeFiles: map[string]string{
			".config/opencode/skills/twin/SKILL.md":  skillFile("twin", "Global juggling.", "From home."),
			".config/opencode/skills/rival/SKILL.md": skillFile("rival", "Global pottery.", "From home."),
			".opencode/skills/twin/SKILL.md":         skillFile("twin", "Global juggling.", "From home."),
			".opencode/skills/garden/SKILL.md":       skillFile("garden", "Pruning roses.", "Cut above a bud."),
			".opencode/package.json":                 `{"dependencies":{"@opencode-ai/plugin":"*"}}`,
			".opencode/package-lock.json":            `{"packages":{"":{"dependencies":{"@opencode-ai/plugin":"*"}}}}`,
			".opencode/node_modules/.keep":           "",
			"extra/baking/SKILL.md":                  skillFile("baking", "Sourdough bread.", "Feed the starter."),
		},
		Config: object{
			"skills":     object{"paths": all("listed")},
			"permission": object{"skill": object{"*": "allow", "secret-*": "deny", "chore-02": "ask"}},
			"agent": object{
				"blind":     agent(object{"skillsearch": "deny"}),
				"unskilled": agent(object{"skill": "deny"}),
				"few":       agent(object{"skill": object{"*": "deny", "chore-01": "allow"}}),
			},
		},
	})
	if err := os.Symlink(filepath.Join(h.Project, "elsewhere", "sailing"), filepath.Join(h.Project, ".agents", "skills", "sailing")); err != nil {
		t.Skipf("cannot make links here: %v", err)
	}
	return h
}

// polyfillOn sets the variable in a running host, for the binaries that start from then on.
const polyfillOn = `process.env.OPENCODE_SKILL_POLYFILL = "on";
export default { id: "polyfill-on", server: async () => ({}), setup() {} }`

func TestSkillsOnDemand(t *testing.T) {
	t.Parallel()
	eachHost(t, func(t *testing.T, version host.Version) {
		h := scattered(t, version)
		server := h.Serve()
		turn := checkEverySkillIsFoundAndNoDeniedOne(t, h, server)
		native := server.Run("", "load them", calls(comparedLoads(h))).Last()
		checkNothingIsHiddenFromAnAgentThatCannotSearch(t, version, server)

		server = restart(h, server)
		restarted := server.Run(turn.Session, "go on").First()
		if !turn.Last().Extends(turn.First()) || !extendsAfterRestart(version, restarted, turn.Last()) {
			t.Errorf("what was sent has changed:\n%s\n\nthen:\n%s", head(turn.First()), head(restarted))
		}
		if version == host.V2 {
			checkSkillsAddedDuringASessionKeepThePrefix(t, h, server)
		}
		if version != host.V1Old {
			t.Run("a search leads to a server by what its tools do", func(t *testing.T) { checkSearchLeadsToAServer(t, server) })
		}

		host.WriteFiles(t, h.Project, many(1000))
		h.Configure(func(options *host.Options) { options.Tare, options.Plugins = nil, []string{polyfillOn} })
		server = restart(h, server)
		checkPolyfillMatchesTheNativeToolAndItsPermissions(t, h, server, native)
		checkThousandSkillsCostLittleAndAreAllWithinReach(t, h, server)
	})
}

// restart ends the process of OpenCode 1.15, where a plugin's calls reach a second
// instance of the project, which outlives a restart of the plugins.
func restart(h *host.Host, server *host.Server) *host.Server {
	if h.Version == host.V1Old {
		server.Stop()
		return h.Serve()
	}
	server.Restart()
	return server
}

// OpenCode 1.15 picks anew at each start between two skills of one name, and the
// pick shows in its second catalog. All else must stay as it was there too.
func extendsAfterRestart(version host.Version, later, earlier *model.Request) bool {
	if version != host.V1Old {
		return later.Extends(earlier)
	}
	shared := later.Messages[:min(len(earlier.Messages), len(later.Messages))]
	return head(later) == head(earlier) && reflect.DeepEqual(shared, earlier.Messages)
}

func checkEverySkillIsFoundAndNoDeniedOne(t *testing.T, h *host.Host, server *host.Server) host.Turn {
	builtIn := map[int]string{1: "customize-opencode", 2: "opencode"}[h.Version.Major]
	probes := []probe{
		{call: search("How do I brew a coffee?"), is: "espresso"},
		{call: search("how is the brewing of coffee done"), is: "espresso"}, // every chore has "done"
		{call: search(all("endgame", "-coffee")), is: "chess"},
		{call: search("knots"), is: "sailing"},
		{call: search("tyres"), is: "bicycle"},
		{call: search("roses"), is: "garden"},
		{call: search("sourdugh"), is: "baking"},
		{call: search("数据库"), is: "shujuku"},
		{call: search("wind paddle camp"), has: all("kites", "canoe", "tents")},
		{call: search("origami"), has: all("No skill matches", `"*"`)},
		{call: search("vault"), has: all("No skill matches")},
		{call: search("*"), has: all("chore-00\nchore-01\n", "\n"+builtIn+"\n"), not: all("secret", "binned", "stale")},
		{call: info(all("twin", "rival")), is: "twin: Project juggling.\nrival: Project pottery."},
		{call: info("expresso"), has: all("Nearest: espresso")},
		{call: info(all("secret-ops")), has: all("No skill is named"), not: all("vault")},
		{call: h.Skill("bicycle"), has: all("Patch the tube.", "bicycle\n")},
		{call: h.Skill("kites"), has: all("Run.", "kites\n")},
		{call: h.Skill("canoe"), has: all("Kneel.")},
		{call: h.Skill("tents"), has: all("Peg it.")},
		{call: h.Skill("garden"), has: all("Cut above a bud.")},
		{call: h.Skill("twin"), has: all("From the project.")},
		{call: h.Skill("rival"), has: all("From the project.")},
		{call: h.Skill(builtIn), has: all("<skill_content")},
		{call: h.Skill("secret-ops"), not: all("Classified", "secret-*")},
		{call: h.Skill("chesss"), has: all("Nearest: chess"), not: all("secret")},
	}
	if runtime.GOOS != "windows" {
		probes = append(probes,
			probe{call: search("couplets"), is: `"two\nlines"`},
			probe{call: info(`"two\nlines"`), is: `"two\nlines": Writing couplets.`},
			probe{call: h.Skill("two\nlines"), has: all("Rhyme.")})
	}
	turn := server.Run("", "find them", calls(probes))
	checkProbes(t, turn.Last(), probes)

	sent := head(turn.First())
	check(t, "the head", sent, all(quoted, "Names: baking, bicycle, canoe, chess, chore-00, "), nil)
	check(t, "the head", strings.Replace(sent, quoted, "", 1), nil, all(filler, "available_skills", "skills listed in", "secret-ops", "binned", "stale"))
	for _, title := range h.Model.Requests(model.Title) {
		check(t, "the title call", head(title), nil, all("skillsearch", "<skills>"))
	}
	return turn
}

func checkNothingIsHiddenFromAnAgentThatCannotSearch(t *testing.T, version host.Version, server *host.Server) {
	run := func(agent string, steps ...model.Step) host.Turn {
		return server.Start(host.Prompt{Text: "hello", Agent: agent}, steps...).Wait()
	}
	check(t, "blind's head", head(run("blind").First()), all(quoted, "- chore-29: "+filler, "- tags: Ends &lt;/skills> early."), all("skillsearch"))

	unskilled := run("unskilled").First()
	check(t, "unskilled's prompt", unskilled.SystemText(), all(quoted), all("<skills>", "chore-", "skillsearch"))
	if version.Major == 2 && unskilled.Tool("skillsearch") != nil {
		t.Error("an agent with no skills is offered skillsearch")
	}

	// A catalog this small costs less than the searches would.
	probes := []probe{{call: search("*"), is: "chore-01"}}
	few := run("few", calls(probes))
	check(t, "few's prompt", few.First().SystemText(), all("- chore-01: "+filler), all("chore-02", "skillsearch"))
	checkProbes(t, few.Last(), probes)
}
