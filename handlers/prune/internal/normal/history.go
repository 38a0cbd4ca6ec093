// Package normal is the first stage of the history path. It turns the host's
// calls into plain facts: a kind, the files and lines that a call touches, and
// its outcome. No later stage decodes arguments or asks which host it runs in.
//
// It also names things. A name depends on nothing that a fork or a restart
// changes, so that the journal and the model can hold on to it:
//
//	name    of            made from                             used by
//	ID      a result      its call's id and its content         the model
//	Digest  a step        its calls' ids and arguments          the two below
//	Key     a result      its step, its place and its content   the journal's entries
//	Anchor  any message   the last step, and the count since    the journal's batches
//
// So in the history "user, step A, step B, answer, user" the anchors are +1, A+0,
// B+0, B+1 and B+2. If the user takes the last message back and sends another, it
// is B+2 again, and the batch that was made there holds.
package normal

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"slices"
	"strconv"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/tokens"
)

// An id is digits, which cost a token for three. It is longer only where the
// short one is taken.
const (
	IDLength     = 9
	LongIDLength = 15
)

// Setup is what normalising needs to know besides the messages.
type Setup struct {
	// Directory is where relative paths start.
	Directory string
	// RecallTool and PruneTool are the names that the model knows Tare's tools by,
	// and ProxyTool that of the tool which calls slim MCP servers.
	RecallTool, PruneTool, ProxyTool string
	// ForeignTools are other plugins', whatever their names suggest.
	ForeignTools []string
	// ProtectsTool and ProtectsFile apply the user's options. Either may be nil.
	ProtectsTool, ProtectsFile func(name string) bool
}

// A History is a conversation as far as it has been added.
type History struct {
	Setup
	Messages []*Message
	Results  []*Result
	// Steps counts the assistant's messages, which is pruning's clock.
	Steps int
	// Turns holds the steps after which the user spoke anew.
	Turns []int
	// Thinking says that some step has reasoning.
	Thinking bool

	ByKey, ByID map[string]*Result
	// ByContent holds the results that tell the model the same, oldest first.
	ByContent map[string][]*Result
	// twins counts the steps by their name, and compactedAt is the summary's time.
	twins       map[string]int
	compactedAt int64
	// lastStep is the name of the newest step, and sinceStep counts the messages after it.
	lastStep  string
	sinceStep int
	digestSum uint64
}

// A Message is one of the history's.
type Message struct {
	handlers.Message
	// Index is its place in History.Messages, and Step the clock once it is added.
	Index, Step int
	Results     []*Result
	// Tokens is the size of all but its results.
	Tokens int
	// Digest names a step by its calls, and is empty for any other message.
	Digest string
	// Anchor names the point in the history that ends with this message. A batch
	// holds only in a history that passes through its anchor, so an undo lifts it
	// and a fork keeps it. Text is left out, since hosts add passing reminders to
	// it, and so are results, which hosts clear.
	Anchor string

	// digestSum adds up the digests of all steps so far. The difference between
	// two of them stands for the steps in between, whatever came before.
	digestSum uint64
}

// IsStep reports whether the message is the assistant's and makes calls.
func (m *Message) IsStep() bool { return len(m.Results) > 0 }

// New returns an empty history.
func New(setup Setup) *History {
	return &History{
		Setup: setup, ByKey: map[string]*Result{}, ByID: map[string]*Result{}, ByContent: map[string][]*Result{}, twins: map[string]int{},
	}
}

// Of returns the history of the given messages.
func Of(setup Setup, messages []handlers.Message) *History {
	h := New(setup)
	for _, message := range messages {
		h.Add(message)
	}
	return h
}

// Last returns the newest message.
func (h *History) Last() *Message { return h.Messages[len(h.Messages)-1] }

// StepBeforeLatestTurns returns the last step before so many of the latest turns,
// the running one included.
func (h *History) StepBeforeLatestTurns(count int) int {
	switch {
	case count == 0:
		return h.Steps
	case count > len(h.Turns):
		return 0
	default:
		return h.Turns[len(h.Turns)-count]
	}
}

// Add appends a message.
func (h *History) Add(given handlers.Message) *Message {
	if given.Role == handlers.Assistant {
		h.Steps++
	} else if h.endsWithAnswer() {
		h.Turns = append(h.Turns, h.Steps)
	}
	h.Thinking = h.Thinking || given.Thinking > 0
	m := &Message{Message: given, Index: len(h.Messages), Step: h.Steps, Tokens: tokens.Estimate(given.Text) + given.Thinking/4}
	h.Messages = append(h.Messages, m)

	var calls []string
	for place, call := range given.Calls {
		r := h.describe(call)
		r.Message, r.Place, r.Index = m, place, len(h.Results)
		m.Results, h.Results = append(m.Results, r), append(h.Results, r)
		h.ByContent[r.Content] = append(h.ByContent[r.Content], r)
		m.Tokens += tokens.Estimate(string(call.Input))
		calls = append(calls, call.ID, r.Signature)
	}
	h.sinceStep++
	if m.IsStep() {
		m.Digest = Digest(calls...)
		h.lastStep, h.sinceStep = h.nameOf(m), 0
		h.digestSum += numberOf(m.Digest)
	}
	m.digestSum = h.digestSum
	if given.Summary {
		h.compactedAt = given.Created
	}
	m.Anchor = h.lastStep + "+" + strconv.Itoa(h.sinceStep)
	for _, r := range m.Results {
		h.identify(r)
	}
	return m
}

// nameOf tells a step from its twins, which have the same calls because the
// provider reuses ids. A compaction starts their count anew, so the steps after one
// are also told from those that it took away.
func (h *History) nameOf(step *Message) string {
	name := step.Digest
	if h.compactedAt > 0 && step.Created > h.compactedAt {
		name += "@" + strconv.FormatInt(h.compactedAt, 36)
	}
	earlier := h.twins[name]
	if h.twins[name]++; earlier > 0 {
		name += "." + strconv.Itoa(earlier)
	}
	return name
}

func (h *History) endsWithAnswer() bool {
	return len(h.Messages) > 0 && h.Last().Role == handlers.Assistant && !h.Last().IsStep()
}

// identify gives a result its key and its id. Where a provider reuses call ids,
// only results with the same content share an id, so either can answer a recall.
func (h *History) identify(r *Result) {
	r.Key = Digest(h.lastStep, strconv.Itoa(r.Place), r.Content)
	h.ByKey[r.Key] = r
	if r.Fixed {
		return
	}
	r.LongID = Digits(Digest(r.Call.ID, r.Content))
	r.ID = r.LongID[:IDLength]
	if holder := h.ByID[r.ID]; holder != nil && holder.LongID != r.LongID {
		r.ID = r.LongID
	}
	h.ByID[r.ID], h.ByID[r.LongID] = r, r
}

// StepsID returns the id that opens a run of steps, or any one message. It is nine
// digits for what the run did and then its length, so it needs no record to be understood.
func StepsID(run []*Message) string {
	isFixed := func(r *Result) bool { return r.Fixed }
	cleared := slices.ContainsFunc(slices.Concat(run[0].Results, run[len(run)-1].Results), isFixed)
	return stepsID(run, !cleared)
}

// stepsID goes by all calls, and by the results at both ends where the host still
// shows them, since a provider that reuses call ids makes many steps alike.
func stepsID(run []*Message, withResults bool) string {
	first, last := run[0], run[len(run)-1]
	parts := []string{strconv.FormatUint(last.digestSum-first.digestSum, 16)}
	for _, end := range []*Message{first, last} {
		parts = append(parts, cmp.Or(end.Digest, end.Text))
		for _, r := range end.Results {
			if withResults {
				parts = append(parts, r.Content)
			}
		}
	}
	return Digits(Digest(parts...))[:IDLength] + strconv.Itoa(len(run))
}

// StepsOf returns the messages that an id from StepsID opens.
func (h *History) StepsOf(id string) []*Message {
	count, err := strconv.Atoi(id[min(len(id), IDLength):])
	if err != nil || count < 1 {
		return nil
	}
	messages := h.Messages
	if count > 1 {
		// In the host's store, a summary can stand among the steps of one run.
		messages = slices.DeleteFunc(slices.Clone(messages), func(m *Message) bool { return !m.IsStep() })
	}
	for first := len(messages) - count; first >= 0; first-- {
		if run := messages[first : first+count]; stepsID(run, true) == id || stepsID(run, false) == id {
			return run
		}
	}
	return nil
}

// Digest names a list of texts in 16 hex digits.
func Digest(parts ...string) string {
	hash := sha256.New()
	for _, part := range parts {
		_, _ = io.WriteString(hash, part) // a hash takes everything
		hash.Write([]byte{0})
	}
	return hex.EncodeToString(hash.Sum(nil)[:8])
}

// Digits turns a digest into a long id, whose first digit is not zero.
func Digits(digest string) string {
	const lowest = 1e14
	return strconv.FormatUint(lowest+numberOf(digest)%(9*lowest), 10)
}

func numberOf(digest string) uint64 {
	number, _ := strconv.ParseUint(digest, 16, 64) // Digest made it
	return number
}
