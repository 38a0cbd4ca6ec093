package ledger

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/opencode-tare/tare/bridge/report"
	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/tokens"
)

const (
	// exactBytes is how much of a request's changes is counted exactly. The rest,
	// which only a long session's first request after a restart has, is estimated.
	exactBytes     = 1 << 20
	largestResults = 8
	subjectLength  = 80
)

// A Request is how a request's history differs from that of the session's last.
type Request struct {
	handlers.Request
	// Messages follow the first Keep of the last request's.
	Keep     int
	Messages []handlers.Message
	// Edits are those that are new or changed, and Editor the feature behind them.
	Edits  []Edit
	Editor string
}

// An Edit comes with the part of the result that it removes, and what it puts there.
type Edit struct {
	handlers.Edit
	Removed, Inserted string
}

// history is the sizes of a session's messages. It holds none of their text.
type history []message

type message struct {
	id        string
	assistant bool
	rest      int
	results   []result
}

type result struct {
	Result // before any edit
	images int
	saved  int
	hidden bool
	// costOf is the feature without which the call would not have been made, and
	// cost is the call's size.
	costOf string
	cost   int
}

// advance applies a request's differences.
func (h history) advance(request Request, known head) history {
	budget := exactBytes
	count := func(text string) int {
		if budget -= len(text); budget < 0 {
			return tokens.Estimate(text)
		}
		return tokens.Count(text)
	}
	h = h[:request.Keep]
	for _, added := range request.Messages {
		sized := message{id: added.ID, assistant: added.Role == handlers.Assistant, rest: tokens.Estimate(added.Text) + added.Thinking/4}
		for _, call := range added.Calls {
			sized.rest += tokens.Estimate(string(call.Input))
			r := result{images: len(call.Media), costOf: known.costOf(call)}
			r.Result = Result{call.Tool, subjectOf(call.Input), tokens.Estimate(call.Output) + r.images*tokens.Image}
			if r.costOf != "" {
				r.cost = count(call.Tool+string(call.Input)) + count(call.Output) + r.images*tokens.Image
			}
			sized.results = append(sized.results, r)
		}
		h = append(h, sized)
	}
	for _, edit := range request.Edits {
		r := &h[edit.Message].results[edit.Call]
		r.saved, r.hidden = count(edit.Removed)-count(edit.Inserted), edit.Hidden
		if edit.DropMedia {
			r.saved += r.images * tokens.Image
		}
	}
	return h
}

// saved returns, by feature, how much longer the history would be without it.
func (h history) saved(editor string) map[string]int {
	saved, edited := map[string]int{}, 0
	for _, message := range h {
		for i := range message.results {
			r := &message.results[i]
			edited += r.saved
			if r.costOf != "" {
				saved[r.costOf] -= r.cost
			}
		}
	}
	if editor != "" {
		saved[editor] += edited
	}
	return saved
}

func (h history) hidden() (hidden Amount) {
	for _, message := range h {
		for i := range message.results {
			if r := &message.results[i]; r.hidden {
				hidden = Amount{hidden.Results + 1, hidden.Tokens + r.saved}
			}
		}
	}
	return hidden
}

// lastStep returns the id of the assistant's latest message.
func (h history) lastStep() string {
	for _, message := range slices.Backward(h) {
		if message.assistant {
			return message.id
		}
	}
	return ""
}

// causedBy names a feature if the history ends with a step that only called Tare.
func (h history) causedBy() string {
	if len(h) == 0 {
		return ""
	}
	results := h[len(h)-1].results
	if len(results) == 0 || slices.ContainsFunc(results, func(r result) bool { return r.costOf == "" }) {
		return ""
	}
	return results[0].costOf
}

// context says where the history's tokens go.
func (h history) context() Context {
	context := Context{Results: map[string]int{}, Largest: []Result{}, Hidden: h.hidden()}
	bySize := func(a, b Result) int { return cmp.Compare(b.Tokens, a.Tokens) }
	for _, message := range h {
		context.Rest += message.rest
		for _, r := range message.results {
			if r.hidden {
				r.Tokens = stubTokens
			} else {
				r.Tokens = max(r.Tokens-r.saved, 0)
			}
			context.Results[r.Tool] += r.Tokens
			if at, _ := slices.BinarySearchFunc(context.Largest, r.Result, bySize); at < largestResults && !r.hidden {
				context.Largest = slices.Insert(context.Largest, at, r.Result)
				context.Largest = context.Largest[:min(len(context.Largest), largestResults)]
			}
		}
	}
	return context
}

// stubTokens is about the size of what stands in for a hidden result.
const stubTokens = 25

// subjectOf returns what a call was about, for the user's eyes.
func subjectOf(input json.RawMessage) string {
	var args struct{ FilePath, Command, Pattern, URL, Query, Path, Description, Tool, Name, ID string }
	_ = json.Unmarshal(input, &args) // a field of another type stays empty
	subject := []rune(cmp.Or(args.FilePath, args.Command, args.Pattern, args.URL, args.Query, args.Path, args.Description, args.Tool, args.Name, args.ID))
	switch {
	case len(subject) <= subjectLength:
	case args.FilePath != "":
		subject = append([]rune("…"), subject[len(subject)-subjectLength:]...)
	default:
		subject = append(subject[:subjectLength], '…')
	}
	return report.Plain(string(subject))
}
