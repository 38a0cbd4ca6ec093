package prune

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/opencode/hostconfig"
)

var (
	haiku   = priced("anthropic", "claude-haiku-4-5", handlers.Price{Input: 1, Output: 5})
	copilot = priced("github-copilot", "gpt-5.2", handlers.Price{})
)

func analysingWhenIdle(o *Options) { o.Strategies.OnIdle = []string{"ai-analysis"} }

func TestNothingIsSpentAfterATurnUnlessTheUserAsks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		if asked := analysed(newChat(t, claude), 500, "[]"); len(asked) > 0 {
			t.Errorf("by default the end of a turn asks %v", asked)
		}
	})
}

// analysed ends a turn of two reads, and returns the models that were asked. Those
// that do not fail give the answer, with ID replaced by the first read's.
func analysed(c *chat, lines int, answer string, failing ...handlers.Model) (asked []string) {
	c.step(read("/a", "alpha", lines), read("/b", "beta", lines))
	c.idle(3)
	c.services["models"] = func(json.RawMessage) (any, error) {
		return []handlers.Model{claude, haiku, gpt, copilot, priced("anthropic", "embed", handlers.Price{Input: 0.1})}, nil
	}
	c.services["generate"] = func(raw json.RawMessage) (any, error) {
		var params struct {
			Model  handlers.ModelRef
			Prompt string
		}
		if err := json.Unmarshal(raw, &params); err != nil || strings.Contains(params.Prompt, "item 99") || !strings.Contains(params.Prompt, "do the work") {
			c.t.Errorf("the prompt is not the task and excerpts: %.500q", params.Prompt)
		}
		asked = append(asked, params.Model.ID)
		if slices.ContainsFunc(failing, func(m handlers.Model) bool { return m.ModelRef == params.Model }) {
			return nil, errors.New("no credit")
		}
		return handlers.Generation{Text: strings.ReplaceAll(answer, "ID", idIn(c.sent[0]))}, nil
	}
	c.finish()
	c.hooks.Events[handlers.Idle](c.t.Context(), handlers.Event{Session: c.Session})
	c.recorder.Wait()
	return asked
}

func TestOnlyAWellFormedAnswerPrunes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for answer, want := range map[string]string{
			`["ID"]`: "hs", "```json\n[\"#ID\"]\n```": "hs", `[ID]`: "hs",
			`[]`: "ss", `["ID","123456789"]`: "ss", `Keep ["ID"]`: "ss", `["ID"`: "ss", ``: "ss",
		} {
			c := newChat(t, claude, analysingWhenIdle, immediately)
			analysed(c, 500, answer)
			c.restart()
			expectShape(t, answer, c.say("go on"), want)
			if charges := c.recorder.Reports().Charges; len(charges) != 1 || charges[0].Input == 0 {
				t.Errorf("%s: charged %v", answer, charges)
			}
		}
	})
}

func TestWhichModelsAreAsked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for name, test := range map[string]struct {
			own           handlers.Model
			model, small  string
			strict, quiet bool
			lines         int
			failing       []handlers.Model
			want          string
			toasts        int
		}{
			"the session's":        {own: claude, lines: 500, want: "claude-sonnet-4-5"},
			"too little to gain":   {own: claude, lines: 100},
			"the configured one":   {own: claude, lines: 500, model: "openai/gpt-5.2", want: "gpt-5.2"},
			"an unknown one":       {own: claude, lines: 500, model: "x/y", want: "claude-sonnet-4-5", toasts: 1},
			"fallback":             {own: claude, lines: 500, model: "openai/gpt-5.2", small: "anthropic/claude-haiku-4-5", failing: []handlers.Model{gpt, claude}, want: "gpt-5.2 claude-sonnet-4-5 claude-haiku-4-5", toasts: 2},
			"strict and quiet":     {own: claude, lines: 500, small: "anthropic/claude-haiku-4-5", strict: true, quiet: true, failing: []handlers.Model{claude}, want: "claude-sonnet-4-5"},
			"none that is unnamed": {own: claude, lines: 500, failing: []handlers.Model{claude}, want: "claude-sonnet-4-5", toasts: 1},
			"per-request billing":  {own: copilot, lines: 500},
			"that, with a model":   {own: copilot, lines: 500, model: "anthropic/claude-haiku-4-5", failing: []handlers.Model{haiku}, want: "claude-haiku-4-5", toasts: 1},
		} {
			c := newChat(t, test.own, analysingWhenIdle, func(o *Options) {
				o.Model, o.StrictModelSelection, o.ShowModelErrorToasts = test.model, test.strict, !test.quiet
			})
			t.Setenv(hostconfig.Inline, `{"small_model": "`+test.small+`"}`)
			asked := strings.Join(analysed(c, test.lines, "[]", test.failing...), " ")
			if toasts := c.shownToasts(); asked != test.want || len(toasts) != test.toasts {
				t.Errorf("%s: asked %q, with the toasts %q", name, asked, toasts)
			}
		}
	})
}

func TestTheSameResultsAreNotPaidForTwice(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newChat(t, claude, analysingWhenIdle)
		analysed(c, 500, "[]")
		if got := c.run(pruneTool, object{}).Output; !strings.HasPrefix(got, "Nothing was marked") {
			t.Errorf("prune without ids says %q", got)
		}
	})
}
