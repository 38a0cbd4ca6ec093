package replay

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/opencode-tare/tare/bridge/ledger"
	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/report"
	"github.com/opencode-tare/tare/handlers/opencode/sessions"
)

const exportOf1 = `{"info": {"id": "ses_a", "title": "Café", "directory": "/p"}, "messages": [
  {"info": {"id": "1", "role": "user", "time": {"created": 1000}, "summary": {"diffs": []}}, "parts": [{"type": "text", "text": "look"}]},
  {"info": {"id": "2", "role": "assistant", "providerID": "a", "modelID": "claude", "time": {"created": 2000, "completed": 3000}}, "parts": [
    {"type": "tool", "tool": "read", "callID": "c", "state": {"status": "completed", "input": {"path": "x"}, "output": "alpha", "time": {"end": 3000}}}]}
]}`

const exportOf2 = `{"info": {"id": "ses_a", "title": "Café", "location": {"directory": "/p"}}, "messages": [
  {"id": "0", "type": "model-switched"},
  {"id": "1", "type": "user", "time": {"created": 1000}, "text": "look"},
  {"id": "2", "type": "assistant", "model": {"providerID": "a", "id": "claude"}, "time": {"created": 2000, "completed": 3000}, "content": [
    {"type": "tool", "name": "read", "id": "c", "state": {"status": "completed", "input": {"path": "x"}, "content": [{"type": "text", "text": "alpha"}]}}]}
]}`

func TestBothMajorsExportsAreReadAsPeopleSaveThem(t *testing.T) {
	want := []handlers.Message{
		{ID: "1", Role: handlers.User, Created: 1000, Text: "look"},
		{ID: "2", Role: handlers.Assistant, Created: 2000, Completed: 3000, Model: handlers.ModelRef{Provider: "a", ID: "claude"},
			Calls: []handlers.Call{{ID: "c", Tool: "read", Input: []byte(`{"path":"x"}`), Output: "alpha", Ended: 3000}}},
	}
	for major, export := range map[int]string{1: exportOf1, 2: exportOf2} {
		for form, text := range map[string]string{
			"clean":           export,
			"BOM and CRLF":    "\uFEFF" + strings.ReplaceAll(export, "\n", "\r\n"),
			"with its stderr": "Exporting session: ses_a\n" + export,
			"edited by hand":  "// kept for later\n" + strings.Replace(export, "\n]}", ",\n]}", 1),
		} {
			got, err := sessions.Parse([]byte(text))
			if diff := cmp.Diff(want, got.Messages); err != nil || diff != "" || got.Major != major || got.Title != "Café" || got.Directory != "/p" {
				t.Errorf("OpenCode %d, %s: %v, major %d, %q in %q\n%s", major, form, err, got.Major, got.Title, got.Directory, diff)
			}
		}
	}
}

func TestAnythingElseIsCalledNoExport(t *testing.T) {
	for _, text := range []string{"", "hello", "[]", `{"plugin": []}`, `{"info": 1}`, exportOf1[:200], strings.Repeat("[", 1e6)} {
		if _, err := sessions.Parse([]byte(text)); !errors.Is(err, sessions.ErrNotExport) {
			t.Errorf("%.20q: %v", text, err)
		}
	}
}

// hiding returns a feature that hides the first result once the history has the given length.
func hiding(from int) func(handlers.Env) (handlers.Hooks, error) {
	return func(handlers.Env) (handlers.Hooks, error) {
		return handlers.Hooks{History: func(_ context.Context, history handlers.History) ([]handlers.Edit, error) {
			if len(history.Messages) < from {
				return nil, nil
			}
			return []handlers.Edit{{Message: 1, Text: "[gone]", Cause: "cold"}}, nil
		}}, nil
	}
}

func TestRewritesAndRecallsAreCharged(t *testing.T) {
	session := sessions.Session{Entry: sessions.Entry{ID: "ses_a", Major: 1}, Messages: []handlers.Message{{ID: "go", Role: handlers.User, Text: "go"}}}
	for step, input := range []string{`{}`, `{}`, `{}`, `{}`, `{"pattern": "onlyInResult0"}`, `{}`} {
		session.Messages = append(session.Messages, handlers.Message{ID: fmt.Sprint(step), Role: handlers.Assistant, Calls: []handlers.Call{
			{Tool: "grep", Input: []byte(input), Output: strings.Repeat(fmt.Sprintf("onlyInResult%d\n", step), 500)},
		}})
	}
	for provider, rewrites := range map[string]bool{"claude": true, "gpt": true, "uncached": false} {
		got, err := NewRun(Setup{Start: hiding(4), Provider: provider, Price: 3}).Play(session)
		if err != nil {
			t.Fatal(err)
		}
		if got.Requests != 6 || got.Recalls != 1 || got.Saved[causeRecall].Dollars >= 0 || got.Saved["cold"].Tokens <= 0 || got.Saved[causeRewrite].Dollars < 0 != rewrites {
			t.Errorf("%s: %+v", provider, got)
		}
		unexplained := got.Stock.Dollars - got.Tare.Dollars
		for _, saved := range got.Saved {
			unexplained -= saved.Dollars
		}
		if math.Abs(unexplained) > 1e-9 {
			t.Errorf("%s: the causes leave $%g unexplained", provider, unexplained)
		}
	}
}

func TestAFoldedStepCostsNothingUntilItIsQuotedOrComesBack(t *testing.T) {
	folding := func(handlers.Env) (handlers.Hooks, error) {
		return handlers.Hooks{History: func(_ context.Context, history handlers.History) ([]handlers.Edit, error) {
			if steps := len(history.Messages) - 1; steps < 2 || steps > 3 {
				return nil, nil
			}
			return []handlers.Edit{{Message: 1, Fold: true, Cause: "folded"}, {Message: 1, Text: "overruled by the fold"}}, nil
		}}, nil
	}
	for quoted, recalls := range map[string]int{"onlyInTheText": 1, "onlyInTheCall": 1, "onlyInTheResult": 1, "nowhereInTheSession": 0, "alsoInThePrompt": 0} {
		session := sessions.Session{Entry: sessions.Entry{Major: 1}, Messages: []handlers.Message{
			{Role: handlers.User, Text: "see alsoInThePrompt"},
			{Role: handlers.Assistant, Text: "onlyInTheText", Calls: []handlers.Call{{Input: []byte(`{"path":"onlyInTheCall"}`), Output: "onlyInTheResult alsoInThePrompt"}}},
		}}
		for _, input := range []string{`{}`, `{}`, `{"pattern":"` + quoted + `"}`, `{}`} {
			session.Messages = append(session.Messages, handlers.Message{Role: handlers.Assistant, Calls: []handlers.Call{{Input: []byte(input)}}})
		}
		got, err := NewRun(Setup{Start: folding, Provider: "claude", Price: 3}).Play(session)
		if err != nil || got.Recalls != recalls {
			t.Fatalf("%s: %d recalls, %v", quoted, got.Recalls, err)
		}
		stock, tare := got.Context.Stock, got.Context.Tare
		if step := stock[1] - stock[0]; stock[2]+ownTools-tare[2] != step || got.Saved["folded"].Tokens != 2*step || tare[4] < stock[4]+ownTools {
			t.Errorf("%s: stock sends %v, and Tare %v", quoted, stock, tare)
		}
	}
}

func TestEachProviderKeepsItsCacheForItsOwnTime(t *testing.T) {
	session := sessions.Session{Entry: sessions.Entry{Major: 1}}
	for step := range 400 {
		pauses := time.Duration(step/100) * time.Hour
		session.Messages = append(session.Messages, handlers.Message{Role: handlers.Assistant, Text: "so", Created: int64(step)*1000 + pauses.Milliseconds()})
	}
	for provider, want := range map[string][2]int{"gpt": {4, 4}, "gpt-24h": {1, 1}, "gpt-leaky": {35, 75}, "uncached": {400, 400}} {
		got, _ := NewRun(Setup{Start: hiding(math.MaxInt), Provider: provider, Price: 1e6}).Play(session)
		misses := 0
		for i, dollars := range got.Cost.Stock {
			if dollars >= float64(got.Context.Stock[i]) {
				misses++
			}
		}
		if misses < want[0] || misses > want[1] {
			t.Errorf("%s missed its cache %d times", provider, misses)
		}
	}
}

func TestASanitizedExportIsRefusedByName(t *testing.T) {
	for _, export := range []string{exportOf1, exportOf2} {
		session, _ := sessions.Parse([]byte(strings.Replace(export, "look", "[redacted:text:prt_01a]", 1)))
		session.Messages = append([]handlers.Message{{Role: handlers.User, Text: "/moved/here"}}, session.Messages...)
		if _, err := NewRun(Setup{Start: hiding(0), Price: 3}).PlayRecorded(session, ledger.Account{}); !errors.Is(err, ErrSanitized) {
			t.Errorf("OpenCode %d: %v", session.Major, err)
		}
	}
}

func TestASimulatedStockCompactsWhenItsWindowFills(t *testing.T) {
	session := longSession(1000, 1000) // about 500,000 tokens
	for session.Major = 1; session.Major <= 2; session.Major++ {
		got, err := NewRun(Setup{Start: hiding(math.MaxInt), Provider: "claude", Price: 3}).Play(session)
		sizes := got.Context.Stock
		if err != nil || slices.Max(sizes) > 370_000 || sizes[len(sizes)-1] > 250_000 || got.Saved[causeCompaction].Dollars >= 0 {
			t.Errorf("OpenCode %d: up to %d tokens, %+v, %v", session.Major, slices.Max(sizes), got.Saved, err)
		}
	}
}

func FuzzWhatIsReadCanBePlayed(f *testing.F) {
	f.Add(exportOf1)
	f.Add(exportOf2)
	f.Add(`{"info": {"id": "x"}, "messages": [{"type": "compaction", "status": "completed"}, {"type": "assistant", "content": [{"type": "tool"}]}]}`)
	f.Add(`{"info": {"id": "x"}, "messages": [{"type": "assistant", "cost": 1e308, "tokens": {"input": 1e99, "output": -1}, "content": [{"type": "tool"}]},
		{"type": "assistant", "cost": 1e-320, "tokens": {"cache": {"read": 1}}, "content": [{"type": "tool"}]}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		session, err := sessions.Parse([]byte(text))
		if err != nil {
			return
		}
		setup := Setup{Start: hiding(math.MaxInt), Price: 3}
		if got, err := NewRun(setup).Play(session); err == nil && !(got.Ratio >= 1 && got.Ratio < 1.1) {
			t.Errorf("with no edit and the stock prompt the ratio is %v", got.Ratio)
		}
		if got, err := NewRun(setup).PlayRecorded(session, ledger.Account{}); err == nil {
			summary := Summarize([]Outcome{got}, 3)
			overview(summary, Situation{})
			if err := report.JSON(io.Discard, summary); err != nil {
				t.Error(err)
			}
		}
	})
}
