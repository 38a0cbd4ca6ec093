package system

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/opencode/stock"
	"github.com/opencode-tare/tare/handlers/system"
	"github.com/opencode-tare/tare/integration/host"
	"github.com/opencode-tare/tare/integration/internal/published"
	"github.com/opencode-tare/tare/integration/model"
	"github.com/opencode-tare/tare/seeds"
)

const folder = ".config/opencode/slim-system/"

// readFile returns "" for a missing file.
func readFile(root, name string) string {
	data, _ := os.ReadFile(filepath.Join(root, filepath.FromSlash(name)))
	return string(data)
}

// neighbour is a plugin that puts its text before and after the host's, adds to one
// tool's description, and gives another a parameter.
const neighbour = `const text = %q;
const widen = (schema) => ({ ...schema, properties: { ...schema.properties, mood: { type: "string" } } });
export default {
  id: "neighbour",
  server: async () => ({
    "experimental.chat.system.transform": async (_, { system }) => { system[0] = text + "\n" + system[0]; system.push("Last words."); },
    "tool.definition": async ({ toolID }, tool) => {
      if (toolID === "glob") tool.description += "\nSkip vendor folders.";
      if (toolID === "task") tool.jsonSchema = widen(tool.jsonSchema);
    },
  }),
  async setup(ctx) {
    await ctx.session.hook("context", ({ system, tools }) => {
      system[0] = { ...system[0], text: text + "\n" + system[0].text };
      system.push({ type: "text", text: "Last words." });
      tools.subagent = { ...tools.subagent, input: widen(tools.subagent.input) };
      tools.glob = { ...tools.glob, description: tools.glob.description + "\nSkip vendor folders." };
    });
  },
};`

// Each check has a project of its own on one server.
func TestDefaultsAndTheUsersChanges(t *testing.T) {
	models := []string{"claude-sonnet-4-5", "gpt-5.2", "gemini-3-pro", "deepseek-v4"}
	host.Each(t, func(t *testing.T, version host.Version) {
		h := host.New(t, host.Options{
			Version: version, Models: append([]string{"plain", "vendor/special"}, models...),
			Config: object{"permission": object{"question": "deny"}},
		})
		server := h.Serve()
		before := withoutTare(t, h, server, append([]string{"plain"}, models...))
		checkAGreetingStaysWithinItsBudget(t, version, before, firstRequests(server, models))
		if version.Major == 1 {
			checkWindowsPowerShellKeepsItsRules(t, server)
		}
		checkTheUsersWordsWin(t, h, server, before["plain"])
	})
}

// Every feature is on, so their tools count too.
func checkAGreetingStaysWithinItsBudget(t *testing.T, version host.Version, before, after map[string]*model.Request) {
	budget := map[int]float64{1: 0.40, 2: 0.70}[version.Major]
	for id := range after {
		t.Logf("%s: %d tokens of %d", id, after[id].Tokens, before[id].Tokens)
		if float64(after[id].Tokens) > budget*float64(before[id].Tokens) {
			t.Errorf("%s is over %.2f of stock", id, budget)
		}
	}
}

func checkTheUsersWordsWin(t *testing.T, h *host.Host, server *host.Server, before *model.Request) {
	major, other := h.Version.Major, 3-h.Version.Major
	host.WaitFor(t, "the title call", func() bool { return len(h.Model.Requests(model.Title)) > 0 })
	whole := before.SystemText()
	prompt := strings.TrimSpace(whole[:stock.PromptEnd(whole)])
	opening, _, _ := strings.Cut(prompt, "\n")
	// These quote whole stock texts, with every marker in them.
	rules := "Never do this:\n" + h.Model.Requests(model.Title)[0].SystemText() + "\nNor this:\n" + whole + "\nThe end."
	custom := prompt + "\nAnd speak like a pirate."
	quotation := opening + "\nYou are powered by the model named in the settings.\n# Your Model\nis no secret."
	host.WriteFiles(t, h.Home, map[string]string{
		folder + seeds.PromptName(major, "special"):    "\ufeffOnly for ${os}.\r\nKeep ${HOME}, 日本語.\r\n",
		folder + seeds.ToolName(major, "read"):         "Edited.",
		folder + seeds.ToolName(major, "read.special"): "Edited for one model.",
		folder + seeds.ToolName(major, "grep"):         "Outranked.",
		folder + seeds.ToolName(other, "edit"):         "For the other major.",
		"my têxts/grep.txt":                            "From toolsDir.",
		"my têxts/write.txt":                           "Outranked.",
	})
	server = server.Open("customised", func(o *host.Options) {
		// These are slim-system's keys, at the top level as it had them.
		o.Tare = object{"exclude": []string{"webfetch"}, "tools": object{"write": "Inline."}, "toolsDir": "~/my têxts"}
		o.Plugins = []string{fmt.Sprintf(neighbour, quotation)}
		o.Config = object{"agent": object{"pirate": object{"mode": "primary", "prompt": custom}}}
	})
	host.WriteFiles(t, h.Project, map[string]string{"AGENTS.md": rules})
	after := firstRequests(server, []string{"plain", "vendor/special"})
	plain, special := after["plain"], after["vendor/special"]
	pirate := server.Start(host.Prompt{Text: "ahoy", Agent: "pirate"}).Wait().First()

	for name, request := range map[string]*model.Request{defaultPrompt(major): plain, custom: pirate, "Only for ": special} {
		text := request.SystemText()
		if !strings.HasPrefix(text, quotation+"\n"+name) || !strings.Contains(text, rules) || !strings.HasSuffix(text, "Last words.") {
			t.Errorf("the prompt that should start %.30q is:\n%s", name, text)
		}
	}
	if text := special.SystemText(); !strings.Contains(text, ".\nKeep ${HOME}, 日本語.\n") || strings.Contains(text, "${os}") {
		t.Errorf("the model's own prompt is:\n%.600s", text)
	}
	const numbering = " Only every tenth line may be numbered."
	builtIn := func(name string) string { return strings.TrimSpace(seeds.Default(seeds.ToolName(major, name))) }
	for name, want := range map[string]string{
		"write": "Inline.", "grep": "From toolsDir.", "read": "Edited." + numbering, "edit": builtIn("edit"),
		"webfetch": before.Tool("webfetch").Description,
	} {
		if got := plain.Tool(name).Description; got != want {
			t.Errorf("%s is described as %q, not %q", name, got, want)
		}
	}
	if got := plain.Tool("glob").Description; !strings.HasPrefix(got, builtIn("glob")) || !strings.HasSuffix(got, "\nSkip vendor folders.") {
		t.Errorf("glob is described as %q", got)
	}
	if got, want := plain.Tool("webfetch").Schema, before.Tool("webfetch").Schema; string(got) != string(want) {
		t.Errorf("an excluded tool's schema became %s", got)
	}
	widened := h.Subagent("", "").Name
	if got, want := plain.Tool(widened).Description, before.Tool(widened).Description; got != want {
		t.Errorf("a tool with a parameter that our text knows nothing of is described as %q", got)
	}
	host.WaitFor(t, "a finding for tare doctor", func() bool {
		place := handlers.Place{Worktree: h.Project, HostConfig: t.TempDir(), State: published.Place(h).State}
		findings := system.Findings(place, major, h.Version.Number)
		return len(findings) == 1 && strings.Contains(findings[0].Problem, widened+" has other parameters")
	})
	if got := special.Tool("read").Description; got != "Edited for one model."+numbering {
		t.Errorf("the session's model was not followed: %q", got)
	}
	if name := seeds.ToolName(major, "glob"); readFile(h.Home, folder+name) != seeds.Default(name) {
		t.Errorf("%s was not seeded", name)
	}
}

func checkWindowsPowerShellKeepsItsRules(t *testing.T, server *host.Server) {
	server = server.Open("windows", func(o *host.Options) { o.Config = object{"shell": fakeShell(t, "powershell")} })
	got := server.Run("", "hello").First().Tool("bash").Description
	for _, want := range []string{"powershell on ", "has no &&", "if ($?)", "Get-ChildItem", "force-push"} {
		if !strings.Contains(got, want) {
			t.Errorf("%q is missing", want)
		}
	}
	if strings.Contains(got, "with &&") || strings.Contains(got, "example") || t.Failed() {
		t.Errorf("the description is:\n%s", got)
	}
}
