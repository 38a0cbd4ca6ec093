package sessions

import (
	"bytes"
	"encoding/json"
	"math"
	"strconv"
	"unicode/utf16"

	"github.com/opencode-tare/tare/handlers"
)

// A builder turns the host's records, in order, into a Session. It does in Go what
// js-loader/src/v*/history.js does in the host, and a test compares the two.
type builder struct {
	Session
	// tails holds, by the message that asks for a compaction, the first one to keep.
	tails map[string]string
	// hostGoesOn says that the next message in the user's role will be the host's.
	hostGoesOn bool
}

func newBuilder(entry Entry) *builder {
	return &builder{Session: Session{Entry: entry, Details: map[string]Detail{}}, tails: map[string]string{}}
}

func (b *builder) add(message handlers.Message, detail Detail) {
	// Only a file that was edited lacks an id, or repeats one.
	for b.has(message.ID) {
		message.ID += "_" + strconv.Itoa(len(b.Messages))
	}
	b.Messages, b.Details[message.ID] = append(b.Messages, message), detail
}

func (b *builder) has(id string) bool {
	_, found := b.Details[id]
	return found
}

func (b *builder) addOverhead(charge Charge) {
	if charge.Usage != (handlers.Usage{}) {
		b.Overhead = append(b.Overhead, charge)
	}
}

type times struct{ Created, Completed, End, Compacted float64 }

// tokens is how both majors record usage.
type tokens struct {
	Input, Output, Reasoning float64
	Cache                    struct{ Read, Write float64 }
}

// maxTokens is beyond any window, and keeps the sums of a damaged record in range.
const maxTokens = 1 << 30

func (t tokens) usage() handlers.Usage {
	whole := func(count float64) int { return int(math.Round(min(max(count, 0), maxTokens))) }
	return handlers.Usage{Input: whole(t.Input), Output: whole(t.Output + t.Reasoning), CacheRead: whole(t.Cache.Read), CacheWrite: whole(t.Cache.Write)}
}

// dollars is a recorded cost.
type dollars float64

// plausible returns zero for a cost that only a damaged record can have.
func (d dollars) plausible() float64 {
	if d < 1e-9 || d > 1e6 {
		return 0
	}
	return float64(d)
}

func addText(message *handlers.Message, text string) {
	if message.Text != "" {
		message.Text += "\n"
	}
	message.Text += text
}

// addReasoning measures in UTF-16 units, as JavaScript does.
func addReasoning(message *handlers.Message, detail *Detail, text string) {
	message.Thinking += max(len(utf16.Encode([]rune(text))), 1)
	detail.Reasoning += text
}

// compact takes out an export's indentation, which a request does not have.
func compact(input json.RawMessage) json.RawMessage {
	var dense bytes.Buffer
	if json.Compact(&dense, input) != nil {
		return nil // the call has no input
	}
	return dense.Bytes()
}
