package trial

import (
	"strings"
	"testing"

	"github.com/opencode-tare/tare/bridge/cli/internal/host"
	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/handlerstest"
	"github.com/opencode-tare/tare/handlers/lib/report"
	"github.com/opencode-tare/tare/handlers/opencode/sessions"
)

func plannedIn(place handlers.Place) *Trial {
	trial := &Trial{Plan: Plan{
		Place: place, Host: Host{Program: host.Program{Version: "2.2.5", Major: 2}}, Arms: [2]Arm{{Name: "stock"}, {Name: "Tare"}},
		Tasks: []Task{{Turns: make([]Turn, 4)}}, Repeat: 3, Budget: Budget{Amount: 5},
	}}
	trial.StartAgain()
	return trial
}

func TestTheAnnouncementListsTheRulesThatNeedLeave(t *testing.T) {
	t.Setenv("OPENCODE_PERMISSION", `{"webfetch": "ask"}`)
	c := newCheckout(t, files{
		"opencode.json": `{"permission": {"bash": {"git push *": "ask", "rm *": "deny", "make": "ask"},
			"edit": {"~/work/app/secrets/*": "deny", "~/work/app2/*": "deny", "~/work/app/docs/*": "allow"}},
			"agents": {"plan": {"permissions": [{"action": "shell", "resource": "npm publish", "effect": "ask"}]}}}`,
		".opencode/opencode.json":   `{"permission": {"bash": {"make": "allow"}}}`,
		".opencode/agent/review.md": "---\r\ndescription: Use when: reviewing\r\npermission:\r\n  edit: ask\r\n---\r\nReview.",
	})
	trial, page := plannedIn(c.Place), report.NewPage(false, 80)
	trial.Announce(page, trial.Rules())
	handlerstest.Golden(t, "announce", page.String())
}

func TestTheForecastGoesByPastSessionsOfTheSameModel(t *testing.T) {
	session := func(parent, model string, dollars float64) sessions.Session {
		step := handlers.Message{ID: "step", Created: 1, Completed: 60_001, Model: handlers.ModelRef{Provider: "a", ID: model}, Usage: handlers.Usage{CacheRead: 50_000}}
		return sessions.Session{Entry: sessions.Entry{Parent: parent}, Messages: []handlers.Message{{Role: handlers.User}, step}, Details: map[string]sessions.Detail{"step": {Dollars: dollars}}}
	}
	past := [][]sessions.Session{{session("", "small", 0.1), session("parent", "small", 0.05)}, {session("", "large", 1.85)}}
	for model, want := range map[string]string{
		"a/small": "Going by 1 past session of yours, the 24 turns will take about $3.60 (2,400,000 tokens) and 24 minutes, plus set-ups and checks.",
		"":        "$24.00 (1,800,000 tokens) and 24 minutes, plus set-ups and checks. The budget would then end after about 1 of the 6 runs.",
	} {
		if got := plannedIn(handlers.Place{}).forecast(sampleOf(past, model)); !strings.HasSuffix(got, want) {
			t.Errorf("%q gave %s", model, got)
		}
	}
	unpriced := sampleOf([][]sessions.Session{{session("", "plan", 0)}}, "")
	if got := plannedIn(handlers.Place{}).forecast(unpriced); !strings.HasSuffix(got, "give --budget 2M.") {
		t.Errorf("sessions without a price gave %s", got)
	}
}
