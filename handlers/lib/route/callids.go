package route

import (
	"math/bits"
	"regexp"
	"strings"

	"github.com/opencode-tare/tare/handlers"
)

// Some providers make a call's id from what the request holds, such as the number of
// calls or messages in it. A fold lowers that number, so the next ids are ones that
// the history has already:
//
//	before the fold   bash:0  read:1  bash:2  bash:3    next: bash:4
//	after it          bash:0                  bash:3    next: bash:2, bash:3
//
// The host stores those, and a provider that minds refuses every later request.
// Unfolding would not help then, so such a history must never fold.
//
// The schemes are many, and what they share is that one step's id differs from the
// next's in only a few characters. Random ids differ in most.

// counterDigits is how many characters of an id a counter changes at most.
const counterDigits = 4

// endsInCounter judges an id that has no other to be compared with.
var endsInCounter = regexp.MustCompile(`(?:^|[^0-9A-Za-z])[A-Za-z]{0,8}\d{1,4}$`)

// CallIDs follows the ids in a growing history. The zero value has seen none.
type CallIDs struct {
	seen    int
	tallies map[handlers.ModelRef]tally
}

// A tally compares each step of one model with the one before.
type tally struct {
	last  string
	pairs int
	// counted has a bit for each of the latest judgedPairs, set where a counter would explain the difference.
	counted uint64
}

const judgedPairs = 64

// Follow takes in a history that starts with so many messages of the last.
func (c *CallIDs) Follow(messages []handlers.Message, unchanged int) {
	if unchanged < c.seen || c.tallies == nil {
		*c = CallIDs{tallies: map[handlers.ModelRef]tally{}}
	}
	for ; c.seen < len(messages); c.seen++ {
		message := &messages[c.seen]
		if len(message.Calls) == 0 {
			continue
		}
		id := strings.Replace(message.Calls[0].ID, message.Calls[0].Tool, "", 1)
		t, known := c.tallies[message.Model]
		if known {
			t.pairs, t.counted = min(t.pairs+1, judgedPairs), t.counted<<1
			if changed := difference(t.last, id); changed > 0 && changed <= counterDigits {
				t.counted |= 1
			}
		}
		t.last = id
		c.tallies[message.Model] = t
	}
}

// AreCounted reports whether any model in the history numbers its calls. Ids that
// start afresh in each step do not count: they repeat with or without a fold.
func (c *CallIDs) AreCounted() bool {
	for _, t := range c.tallies {
		if t.pairs == 0 && endsInCounter.MatchString(t.last) || t.counted != 0 && 3*bits.OnesCount64(t.counted) >= t.pairs {
			return true
		}
	}
	return false
}

// CountsCalls is [CallIDs.AreCounted] for a history that is judged only once.
func CountsCalls(messages []handlers.Message) bool {
	var ids CallIDs
	ids.Follow(messages, 0)
	return ids.AreCounted()
}

// difference returns how long the longer text is without the start and the end that both share.
func difference(a, b string) int {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return max(len(a), len(b))
}
