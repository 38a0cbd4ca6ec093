package title

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/handlerstest"
	"github.com/opencode-tare/tare/handlers/lib/tokens"
)

const own = "Name this conversation.\n"

var padded = []string{"Memory: 日本語のテキストを覚えている。", "Before.\n" + own + "After."}

// run starts the feature, and returns a function that shows it a prompt and the toasts so far.
func run(t *testing.T, options Options) (show func(session string, kind handlers.Kind, entries ...string) handlers.Prompt, toasts *[]string) {
	toasts = new([]string)
	env, recorder := handlerstest.Env(t, handlerstest.Services{
		"agents": func(json.RawMessage) (any, error) { return []handlers.Agent{{Name: "title", Prompt: own}}, nil },
		"toast": func(params json.RawMessage) (any, error) {
			var toast handlers.Toast
			err := json.Unmarshal(params, &toast)
			*toasts = append(*toasts, toast.Message)
			return nil, err
		},
	})
	hooks, err := start(env, &options)
	if err != nil {
		t.Fatal(err)
	}
	return func(session string, kind handlers.Kind, entries ...string) handlers.Prompt {
		prompt := handlers.Prompt{Request: handlers.Request{Session: session, Kind: kind}, Entries: slices.Clone(entries)}
		prompt.Model.ID = "gpt-4"
		if err := hooks.System(t.Context(), &prompt); err != nil {
			t.Fatal(err)
		}
		recorder.Wait()
		return prompt
	}, toasts
}

func TestOnlyTitleCallsAreFiltered(t *testing.T) {
	show, _ := run(t, Options{Enabled: true})
	if got := show("s", handlers.Main, padded...); !slices.Equal(got.Entries, []string{"", own}) || got.Kind != handlers.Title || !got.Final {
		t.Errorf("got %+v", got)
	}
	for text, kind := range map[string]handlers.Kind{
		"Code.\nYou are powered by the model named m.\nHere:\n<env>\n</env>\nInstructions from: AGENTS.md\n" + own: handlers.Main,
		"Summarise.\nMemory: " + own: handlers.Compaction,
		"Some plugin's side call.":   handlers.Main,
	} {
		if got := show("s", kind, text); got.Entries[0] != text || got.Kind != kind || got.Final {
			t.Errorf("%q became %+v", text, got)
		}
	}
}

func TestDisabledOnlyDetects(t *testing.T) {
	show, toasts := run(t, Options{Notify: true})
	if got := show("s", handlers.Main, padded...); !slices.Equal(got.Entries, padded) || got.Kind != handlers.Title || got.Final || len(*toasts) > 0 {
		t.Errorf("got %+v and %q", got, *toasts)
	}
}

func TestTheToastComesOnceAMinutePerSession(t *testing.T) {
	before := strings.Join(padded, "\n")
	saved := tokens.CountFor("gpt-4", before) - tokens.CountFor("gpt-4", own)
	if saved == tokens.Count(before)-tokens.Count(own) {
		t.Fatal("the sample does not tell the encodings apart")
	}
	synctest.Test(t, func(t *testing.T) {
		show, toasts := run(t, Options{Enabled: true, Notify: true})
		for i, step := range []struct {
			wait    time.Duration
			session string
			entries []string
			toasts  int
		}{
			{0, "a", []string{own}, 0}, {0, "a", padded, 1}, {59 * time.Second, "a", padded, 1}, {0, "b", padded, 2}, {time.Second, "a", padded, 3},
		} {
			time.Sleep(step.wait)
			if show(step.session, handlers.Main, step.entries...); len(*toasts) != step.toasts {
				t.Fatalf("step %d: got %q", i, *toasts)
			}
		}
		if want := fmt.Sprintf("Saved %d tokens on the title", saved); (*toasts)[0] != want {
			t.Errorf("got %q, want %q", (*toasts)[0], want)
		}
	})
	show, toasts := run(t, Options{Enabled: true})
	if show("a", handlers.Main, padded...); len(*toasts) > 0 {
		t.Errorf("with notify off, got %q", *toasts)
	}
}
