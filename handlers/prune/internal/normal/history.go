// Package normal is the first stage of the history path. It turns the host's
// calls into plain facts: a kind, the files and lines that a call touches, and
// its outcome. No later stage decodes arguments or asks which host it runs in.
//
// It also names things, so that the journal and the model can hold on to them. A
// name depends on nothing that a fork, a restart or another plugin changes: not on
// the host's ids of messages, and not on any text.
//
//	name    of           made from                                  used by
//	Name    a message    its time, its role and its first call      the journal's folds
//	Anchor  a message    the Name of the assistant's latest         the journal's batches
//	Key     a result     its step's Name, its place and its call    the journal's entries
//	ID      a result     its Key                                    the model
//
// So in the history "user, step A, answer B, user" the last two both have the anchor
// B. A batch that was made there holds if the user takes the last message back and
// sends another, and also if a plugin added that message for one request only.
package normal

import (
	"crypto/sha256"
	"encoding/hex"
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
	// ByContent holds the results that tell the model the same, and ByFile those that
	// show one file and no other, oldest first.
	ByContent, ByFile map[string][]*Result
	// twins counts the messages by their name, and anchor is that of the newest.
	twins  map[string]int
	anchor string
	former formerNamer
	// original is the history that this one rewords, if any.
	original *History
}

// A Message is one of the history's.
type Message struct {
	handlers.Message
	// Index is its place in History.Messages, and Step the clock once it is added.
	Index, Step int
	Results     []*Result
	// Tokens is the size of all but its results.
	Tokens int
	Name   string
	// Anchor names the point in the history that a request which ends with this
	// message is made at. A batch holds only in a history that passes through its
	// anchor, so an undo lifts it and a fork keeps it.
	Anchor string
	Former FormerPoint
	// Withheld says that the model may not be told what the message holds. It then
	// has no text and no results.
	Withheld bool
}

// Anchors returns the names that batches at this point may be recorded under.
func (m *Message) Anchors() []string { return []string{m.Former.Anchor, m.Anchor} }

// IsStep reports whether the message is the assistant's and makes calls.
func (m *Message) IsStep() bool { return len(m.Results) > 0 }

// New returns an empty history.
func New(setup Setup) *History {
	return &History{
		Setup: setup, ByKey: map[string]*Result{}, ByID: map[string]*Result{}, ByContent: map[string][]*Result{}, ByFile: map[string][]*Result{},
		twins: map[string]int{}, former: formerNamer{longIDs: map[string]string{}},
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

	m.Name = h.nameOf(given)
	if given.Role == handlers.Assistant {
		h.anchor = m.Name
	}
	m.Anchor = h.anchor
	for place, call := range given.Calls {
		r := h.describe(call)
		r.Message, r.Place, r.Index = m, place, len(h.Results)
		m.Results, h.Results = append(m.Results, r), append(h.Results, r)
		h.ByContent[r.Content] = append(h.ByContent[r.Content], r)
		if len(r.Reads) == 1 {
			h.ByFile[r.Reads[0].File] = append(h.ByFile[r.Reads[0].File], r)
		}
		m.Tokens += tokens.Estimate(string(call.Input))
		h.identify(r)
	}
	h.nameFormerly(m)
	return m
}

func (h *History) nameOf(message handlers.Message) string {
	firstCall := ""
	if len(message.Calls) > 0 {
		firstCall = message.Calls[0].ID
	}
	return h.counted(Digest(strconv.FormatInt(message.Created, 10), string(message.Role), firstCall))
}

// counted tells a name from its twins, which only a history with coarse times has.
func (h *History) counted(name string) string {
	earlier := h.twins[name]
	if h.twins[name]++; earlier > 0 {
		name += "." + strconv.Itoa(earlier)
	}
	return name
}

func (h *History) endsWithAnswer() bool {
	return len(h.Messages) > 0 && h.Last().Role == handlers.Assistant && !h.Last().IsStep()
}

// identify gives a result its key and its id.
func (h *History) identify(r *Result) {
	r.Key = Digest(r.Message.Name, strconv.Itoa(r.Place), r.Call.ID)
	h.ByKey[r.Key] = r
	if r.Fixed {
		return
	}
	r.LongID = Digits(r.Key)
	if r.ID = r.LongID[:IDLength]; h.ByID[r.ID] != nil {
		r.ID = r.LongID
	}
	h.ByID[r.ID], h.ByID[r.LongID] = r, r
}

// Reworded returns the same history, under the same names, with what reword makes
// of each message. A message for which it fails is withheld.
func (h *History) Reworded(reword func(*Message) (handlers.Message, bool)) *History {
	other := New(h.Setup)
	other.original = h
	for _, m := range h.Messages {
		message, known := reword(m)
		if known = known && len(message.Calls) == len(m.Calls); !known {
			message = m.Message
			message.Text, message.Calls = "", nil
		}
		twin := other.Add(message)
		twin.Name, twin.Anchor, twin.Withheld = m.Name, m.Anchor, !known
		for place, r := range twin.Results {
			r.Key, r.ID, r.LongID = m.Results[place].Key, m.Results[place].ID, m.Results[place].LongID
		}
	}
	other.ByKey, other.ByID = other.twinsOf(h.ByKey), other.twinsOf(h.ByID)
	return other
}

func (h *History) twinsOf(originals map[string]*Result) map[string]*Result {
	twins := make(map[string]*Result, len(originals))
	for name, r := range originals {
		if m := h.Messages[r.Message.Index]; !m.Withheld {
			twins[name] = m.Results[r.Place]
		}
	}
	return twins
}

// Counterparts returns this history's messages in the place of those of one that it rewords.
func (h *History) Counterparts(messages []*Message) (own []*Message) {
	for _, m := range messages {
		own = append(own, h.Messages[m.Index])
	}
	return own
}

// StepsID returns the id that opens a run of steps, or any one message. It is nine
// digits for the run's two ends and then its length, so it needs no record to be understood.
func StepsID(run []*Message) string {
	return Digits(Digest(run[0].Name, run[len(run)-1].Name))[:IDLength] + strconv.Itoa(len(run))
}

// StepsOf returns the messages that an id from StepsID opens.
func (h *History) StepsOf(id string) []*Message {
	if h.original != nil {
		return h.Counterparts(h.original.StepsOf(id))
	}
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
		if run := messages[first : first+count]; StepsID(run) == id || hadID(run, id) {
			return run
		}
	}
	return nil
}

// Digest names a list of texts in 16 hex digits.
func Digest(parts ...string) string {
	hash := sha256.New()
	for _, part := range parts {
		hash.Write([]byte(part))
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
