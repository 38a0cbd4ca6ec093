package ledger

import (
	"slices"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/cache"
	"github.com/opencode-tare/tare/handlers/lib/tokens"
)

const (
	// exactBytes is how much of a request's changes is counted exactly. The rest,
	// which only a long session's first request after a restart has, is estimated.
	exactBytes = 1 << 20
	// framing is about the tokens that a provider puts around a text, a call or a result.
	framing = 3
)

// A Request is how a request's history differs from that of the session's last.
type Request struct {
	handlers.Request
	// Messages follow the first Keep of the last request's.
	Keep     int
	Messages []handlers.Message
	// Stored are the messages as the host has them, if a plugin may have added to the first prompt.
	Stored []handlers.Message
	// Edits are those of results that are new or changed, and Editor the feature behind them.
	Edits  []Edit
	Editor string
	// Folded lists the index of every message that the request leaves out.
	Folded []int
	// Terms prices the request. Without them, the model's base price does.
	Terms cache.Terms
	Cache handlers.Cache
}

// An Edit comes with the part of the result that it removes, and what it puts there.
type Edit struct {
	handlers.Edit
	Removed, Inserted string
}

// history is the sizes of a session's messages. It holds none of their text.
type history []message

type message struct {
	id                         string
	assistant, summary, folded bool
	bytes                      int
	// ownTokens is all but the results: text, reasoning and calls.
	ownTokens int
	results   []result
}

type result struct {
	Result        // before any edit
	bytes, images int
	// savedTokens and removedBytes are what its edit takes off.
	savedTokens, removedBytes int
	hidden                    bool
	// chargedTo is the feature without which the call would not have been made,
	// and callTokens the size of the call itself.
	chargedTo  string
	callTokens int
}

// advance applies a request's differences.
func (h history) advance(request Request, known *head) history {
	budget := exactBytes
	count := func(text string) int {
		if budget -= len(text); budget < 0 {
			return tokens.Estimate(text)
		}
		return known.count(text)
	}
	h = h[:request.Keep]
	for _, added := range request.Messages {
		h = append(h, sizeOf(added, known, count))
	}
	for _, edit := range request.Edits {
		r := &h[edit.Message].results[edit.Call]
		r.savedTokens, r.hidden = count(edit.Removed)-count(edit.Inserted), edit.Hidden
		r.removedBytes = len(edit.Removed) - len(edit.Inserted)
		if edit.DropMedia {
			r.savedTokens += r.images * tokens.Image
		}
	}
	for i := range h {
		h[i].folded = false
	}
	for _, i := range request.Folded {
		h[i].folded = true
	}
	return h
}

func sizeOf(added handlers.Message, known *head, count func(string) int) message {
	m := message{id: added.ID, assistant: added.Role == handlers.Assistant, summary: added.Summary, bytes: added.Bytes()}
	if added.Text != "" {
		m.ownTokens += count(added.Text) + framing
	}
	for _, call := range added.Calls {
		r := result{bytes: len(call.Output), images: len(call.Media), chargedTo: known.chargedTo(call), callTokens: count(call.Tool+string(call.Input)) + framing}
		r.Result = Result{call.Tool, subjectOf(call.Input), count(call.Output) + r.images*tokens.Image + framing}
		m.ownTokens += r.callTokens
		m.results = append(m.results, r)
	}
	m.ownTokens += reasoningTokens(added, m.ownTokens)
	return m
}

// reasoningTokens sizes a step's reasoning, of which the loader sends only the length,
// as the reported output less the step's other tokens. It counts no more than that
// length could hold, because a provider may not carry the reasoning that it hides.
func reasoningTokens(step handlers.Message, otherTokens int) int {
	const usualBytesPerToken, leastBytesPerToken = 4, 2
	if step.Usage.Output <= otherTokens {
		return step.Thinking / usualBytesPerToken
	}
	return min(step.Usage.Output-otherTokens, step.Thinking/leastBytesPerToken)
}

// size returns the message's tokens as the host has it, and as it is sent.
func (m *message) size() (stock, sent int) {
	stock, sent = m.ownTokens, m.ownTokens
	for i := range m.results {
		stock += m.results[i].Tokens
		sent += m.results[i].Tokens - m.results[i].savedTokens
	}
	if m.folded {
		return stock, 0
	}
	return stock, sent
}

func (h history) size() (stock, sent int) {
	for i := range h {
		whole, edited := h[i].size()
		stock, sent = stock+whole, sent+edited
	}
	return stock, sent
}

func (h history) passages(can handlers.Capabilities) []Passage {
	passages := make([]Passage, len(h))
	for i := range h {
		m := &h[i]
		passages[i] = Passage{User: !m.assistant && !m.summary, Excerpt: m.ownTokens}
		passages[i].Tokens, _ = m.size()
		for _, r := range m.results {
			passages[i].Excerpt += Excerpted(can, r.Tokens, r.bytes)
		}
	}
	return passages
}

// saved returns, by feature, how much longer the history would be without it.
func (h history) saved(editor string) map[string]int {
	saved, edited := map[string]int{}, 0
	for i := range h {
		stock, sent := h[i].size()
		edited += stock - sent
		for j := range h[i].results {
			if r := &h[i].results[j]; r.chargedTo != "" {
				saved[r.chargedTo] -= r.callTokens + r.Tokens
			}
		}
	}
	if editor != "" {
		saved[editor] += edited
	}
	return saved
}

// An extent measures a history closely enough to tell whether a later one starts with it.
type extent struct {
	Messages int `json:"messages"`
	// Bytes is the size before Tare's edits, and Removed what they took off.
	Bytes   int `json:"bytes"`
	Removed int `json:"removed"`
	// Summary is the id of the compaction's summary, if the history has one.
	Summary string `json:"summary,omitempty"`
}

func (h history) extent() extent {
	e := extent{Messages: len(h)}
	for i := range h {
		m := &h[i]
		e.Bytes += m.bytes
		if m.summary {
			e.Summary = m.id
		}
		if m.folded {
			e.Removed += m.bytes
			continue
		}
		for j := range m.results {
			e.Removed += m.results[j].removedBytes
		}
	}
	return e
}

// newest returns the ids of the last message and of the assistant's last.
func (h history) newest() (messageID, stepID string) {
	if at := lastIndex(h, func(m message) bool { return m.assistant }); at >= 0 {
		stepID = h[at].id
	}
	if len(h) > 0 {
		messageID = h[len(h)-1].id
	}
	return messageID, stepID
}

// extraRequestOf names a feature if the history ends with a step that only called Tare.
func (h history) extraRequestOf() string {
	if len(h) == 0 {
		return ""
	}
	results := h[len(h)-1].results
	if len(results) == 0 || slices.ContainsFunc(results, func(r result) bool { return r.chargedTo == "" }) {
		return ""
	}
	return results[0].chargedTo
}
