// Package title tests the title filter in real hosts.
package title

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/opencode-tare/tare/integration/host"
	"github.com/opencode-tare/tare/integration/model"
)

type object = map[string]any

// memory is a plugin that adds its text to every call, in each way that it can.
const memory = `const text = "Remembered: the user likes tea. ".repeat(200);
export default {
  id: "memory",
  server: async () => ({
    "experimental.chat.system.transform": async (_, { system }) => {
      system[0] = text + "\n" + system[0] + "\n" + text;
      system.push(text);
    },
  }),
  async setup(ctx) {
    for (const hook of ["context", "title"]) {
      await ctx.session.hook(hook, ({ system }) => {
        system[0] = { ...system[0], text: text + "\n" + system[0].text + "\n" + text };
        system.push({ type: "text", text });
      });
    }
  },
};`

// greet starts a session, and returns its title call and its first step.
func greet(t *testing.T, h *host.Host, server *host.Server) (title, first *model.Request, session string) {
	t.Helper()
	before := len(h.Model.Requests(model.Title))
	turn := server.Run("", "hello")
	host.WaitFor(t, "the title call", func() bool { return len(h.Model.Requests(model.Title)) > before })
	return h.Model.Requests(model.Title)[before], turn.First(), turn.Session
}

// Each case has a project of its own on one server.
func TestATitleCallCarriesOnlyItsOwnPrompt(t *testing.T) {
	host.Each(t, func(t *testing.T, version host.Version) {
		h := host.New(t, host.Options{Version: version, Plugins: []string{memory}, HomeFiles: map[string]string{
			".agents/skills/tea/SKILL.md": "---\nname: tea\ndescription: Say hello with tea.\n---\nBoil water.\n",
		}})
		server := h.Serve()
		stockTitle, stockFirst, _ := greet(t, h, server.Open("stock", func(o *host.Options) { o.Stock, o.Plugins = true, nil }))
		title, first, session := greet(t, h, server)
		if diff := cmp.Diff(stockTitle.System, title.System); diff != "" {
			t.Errorf("the title call's prompt is not the host's:\n%s", diff)
		}
		// A part added to the first message would end up in the title.
		if diff := cmp.Diff(stockTitle.Messages, title.Messages) + cmp.Diff(stockFirst.Messages, first.Messages); diff != "" {
			t.Errorf("the first message changed:\n%s", diff)
		}
		// The title call shares the session's id and runs beside its first step. It must use up nothing of that step's.
		if got := strings.Count(first.SystemText(), "Remembered"); got != 600 {
			t.Errorf("the first step has %d of the plugin's 600 sentences", got)
		}
		if second := server.Run(session, "again").First(); !second.Extends(first) {
			t.Errorf("the step beside the title call differs from a later one:\n%s", cmp.Diff(first.System, second.System))
		}
		checkTheUsersOwnTitlePromptIsKept(t, server)
	})
}

func checkTheUsersOwnTitlePromptIsKept(t *testing.T, shared *host.Server) {
	const own = "Nenne das Gespräch in drei Wörtern."
	h, server := shared.Beside(t, host.Options{Plugins: []string{memory}, Config: object{"agent": object{"title": object{"prompt": own}}}})
	server.Run("", "hello")
	var sent string
	host.WaitFor(t, "the title call", func() bool {
		for _, request := range h.Model.Requests() {
			if len(request.Tools) == 0 {
				sent = request.SystemText()
			}
		}
		return sent != ""
	})
	if sent != own {
		t.Errorf("the title call's prompt is %.300q", sent)
	}
}
