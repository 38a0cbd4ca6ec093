package replay

import (
	"fmt"
	"strings"
	"testing"

	"github.com/opencode-tare/tare/bridge/ledger"
	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/opencode/sessions"
	"github.com/opencode-tare/tare/handlers/prune"
)

// BenchmarkOneLongSession shows whether the time for a step grows with the session.
// In one that is never compacted it must, as the planner weighs all that a request still carries.
func BenchmarkOneLongSession(b *testing.B) {
	start := func(env handlers.Env) (handlers.Hooks, error) {
		return prune.Feature.Start(env, prune.Feature.Options())
	}
	for _, test := range []struct{ steps, window int }{{1000, 400}, {4000, 400}, {1000, 1000}, {4000, 4000}} {
		steps, session := test.steps, longSession(test.steps, test.window)
		b.Run(fmt.Sprint(steps, " steps, ", test.window, " in a window"), func(b *testing.B) {
			for b.Loop() {
				run := NewRun(Setup{Start: start, Price: 3})
				if got, err := run.PlayRecorded(session, ledger.Account{}); err != nil || got.Saved["folded"].Tokens == 0 {
					b.Fatalf("%v, %v", got.Saved, err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*steps), "µs/step")
		})
	}
}

// longSession reads a new file in each step, in turns of twenty. It is compacted after each window of steps.
func longSession(steps, window int) sessions.Session {
	session := sessions.Session{Entry: sessions.Entry{ID: "ses_long", Major: 1, Directory: "/p"}}
	for i := range steps {
		at := int64(1_800_000_000_000 + 5000*i)
		if i > 0 && i%window == 0 {
			session.Messages = append(session.Messages, handlers.Message{ID: fmt.Sprint("s", i), Role: handlers.User, Created: at - 2, Summary: true, Text: "so far"})
		}
		if i%20 == 0 {
			session.Messages = append(session.Messages, handlers.Message{ID: fmt.Sprint("u", i), Role: handlers.User, Created: at - 1, Text: "go on"})
		}
		step := handlers.Message{ID: fmt.Sprint("a", i), Role: handlers.Assistant, Created: at, Model: handlers.ModelRef{Provider: "anthropic", ID: "claude-sonnet-4-5"}}
		step.Usage = handlers.Usage{CacheRead: 7000 + 500*(i%window), CacheWrite: 500, Output: 40}
		if i%20 == 19 {
			step.Text = "done"
		} else {
			step.Calls = []handlers.Call{{
				ID: fmt.Sprintf("toolu_%x_", i*2654435761), Tool: "read", Input: fmt.Appendf(nil, `{"filePath":"/p/some_module_%d.go"}`, i), Ended: at + 1,
				Output: strings.Repeat(fmt.Sprintln("a line that is kept in good order by module", i), 40),
			}}
		}
		session.Messages = append(session.Messages, step)
	}
	return session
}
