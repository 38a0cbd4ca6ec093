package explain

import (
	"cmp"
	"encoding/json"
	"fmt"
	"iter"
	"path/filepath"
	"slices"
	"strings"

	"github.com/opencode-tare/tare/bridge/ledger"
	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/prune"
)

// An Explanation is a session request by request. It is what --json prints.
type Explanation struct {
	Session  string    `json:"session"`
	Title    string    `json:"title"`
	Paused   bool      `json:"paused"`
	Requests []Request `json:"requests"`
	// Items are out of the model's view now, or pinned in it.
	Items []prune.Item `json:"items"`
}

// A Request is one paid call of a model.
type Request struct {
	// Number counts the agent's steps from 1. A compaction or an analysis has a
	// Kind instead.
	Number int           `json:"number,omitempty"`
	Kind   handlers.Kind `json:"kind,omitempty"`
	// At is in Unix milliseconds.
	At      int64          `json:"at"`
	Usage   handlers.Usage `json:"usage"`
	Dollars float64        `json:"dollars"`
	// Saved is how many tokens longer stock OpenCode would have made it.
	Saved int `json:"saved"`
	// Prompt is the start of what the user had just written, if anything.
	Prompt string `json:"prompt,omitempty"`
	// Answer says in a few words what the model did.
	Answer string       `json:"answer,omitempty"`
	Miss   *ledger.Miss `json:"miss,omitempty"`
	// Why is the reason for its batch, which took Hidden out of view and brought Restored back.
	Why      string       `json:"why,omitempty"`
	Hidden   []prune.Item `json:"hidden,omitempty"`
	Restored []prune.Item `json:"restored,omitempty"`

	// isBooked says that the ledger has it, and isFirstWithTare that those before it were made without Tare.
	isBooked, isFirstWithTare bool
	history                   []handlers.Message
}

// Explain goes through the session's requests.
func (s *Session) Explain() Explanation {
	requests := []Request{}
	for step := range s.steps() {
		requests = append(requests, step)
	}
	for _, record := range s.records {
		if record.Kind != "" {
			requests = append(requests, Request{Kind: record.Kind, At: record.At, Usage: record.Usage, Dollars: record.Dollars, Saved: record.Saved.Tokens, Miss: record.Miss})
		}
	}
	slices.SortStableFunc(requests, func(a, b Request) int { return cmp.Compare(a.At, b.At) })
	return Explanation{Session: s.ID, Title: s.Title, Paused: s.journal.Paused(), Requests: requests, Items: s.journal.Now().Items()}
}

// steps goes through the agent's requests, each with what the model saw in it. It takes
// the figures from the ledger. A step that it lacks, because a fork copied it or it ran
// without Tare, has the host's cost and no saving.
func (s *Session) steps() iter.Seq2[Request, prune.Sight] {
	return func(yield func(Request, prune.Sight) bool) {
		var step Request
		var out []prune.Item // of view, since the last batch
		for request := range s.Requests() {
			sight, answer := s.journal.See(request.History, request.Unchanged), request.Step
			step = Request{
				Number: step.Number + 1, At: answer.Created, Usage: answer.Usage, Prompt: promptIn(request.History), Answer: s.gistOf(answer),
				Dollars: s.Details[answer.ID].Dollars, history: request.History,
			}
			if record, found := s.booked[answer.ID]; found {
				step.Dollars, step.Saved, step.Miss = record.Dollars, record.Saved.Tokens, record.Miss
				step.isBooked, step.isFirstWithTare = true, answer.Created == s.servedSince
			}
			if step.Why = sight.Why; step.Why != "" {
				outNow := slices.DeleteFunc(sight.Items(), func(item prune.Item) bool { return item.Cause == "" })
				step.Hidden, step.Restored = without(outNow, out), inView(without(out, outNow), sight)
				out = outNow
			}
			if !yield(step, sight) {
				return
			}
		}
	}
}

func without(items, others []prune.Item) []prune.Item {
	isOther := map[string]bool{}
	for _, other := range others {
		isOther[other.ID] = true
	}
	return slices.DeleteFunc(slices.Clone(items), func(item prune.Item) bool { return isOther[item.ID] })
}

// inView asks after each item, because one that is no longer listed may only have gone into a fold.
func inView(items []prune.Item, sight prune.Sight) (shown []prune.Item) {
	for _, item := range items {
		if now, found := sight.Item(item.ID); found && now.Cause == "" {
			shown = append(shown, now)
		}
	}
	return shown
}

func (s *Session) gistOf(answer handlers.Message) string {
	var calls []string
	for _, call := range answer.Calls {
		calls = append(calls, strings.TrimSpace(call.Tool+" "+inProject(subjectOf(call.Input), s.Directory)))
	}
	return startOf(cmp.Or(strings.Join(calls, ", "), answer.Text))
}

func promptIn(history []handlers.Message) string {
	if last := len(history) - 1; last >= 0 && history[last].Role == handlers.User && !history[last].Summary {
		return startOf(history[last].Text)
	}
	return ""
}

// startOf makes one line of a text, which fills the widest page.
func startOf(text string) string {
	return fmt.Sprintf("%.200s", strings.Join(strings.Fields(text), " "))
}

func subjectOf(input json.RawMessage) string {
	var args struct{ FilePath, Command, Pattern, Path, Description string }
	_ = json.Unmarshal(input, &args) // a field of another type stays empty
	return cmp.Or(args.FilePath, args.Command, args.Pattern, args.Path, args.Description)
}

func inProject(subject, directory string) string {
	if directory == "" {
		return subject
	}
	return strings.Replace(subject, directory+string(filepath.Separator), "", 1)
}
