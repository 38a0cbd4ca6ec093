package route

import (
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

// judgedPairs is how many of a model's latest steps are compared, in every request.
const judgedPairs = 64

// endsInCounter judges an id that has no other to be compared with.
var endsInCounter = regexp.MustCompile(`(?:^|[^0-9A-Za-z])[A-Za-z]{0,8}\d{1,4}$`)

// CountsCalls reports whether any model in a history numbers its calls. Ids that
// start afresh in each step do not count: they repeat with or without a fold.
func CountsCalls(messages []handlers.Message) bool {
	type tally struct {
		last           string
		pairs, counted int
	}
	tallies := map[handlers.ModelRef]*tally{}
	var model handlers.ModelRef
	var t *tally
	for i := len(messages) - 1; i >= 0; i-- {
		message := &messages[i]
		if len(message.Calls) == 0 {
			continue
		}
		if t == nil || message.Model != model {
			model, t = message.Model, tallies[message.Model]
		}
		if t != nil && t.pairs == judgedPairs {
			continue
		}
		id := strings.Replace(message.Calls[0].ID, message.Calls[0].Tool, "", 1)
		if t == nil {
			t = &tally{last: id}
			tallies[model] = t
			continue
		}
		if changed := difference(t.last, id); changed > 0 && changed <= counterDigits {
			t.counted++
		}
		t.last, t.pairs = id, t.pairs+1
	}
	for _, t := range tallies {
		if t.pairs == 0 && endsInCounter.MatchString(t.last) || t.counted > 0 && 3*t.counted >= t.pairs {
			return true
		}
	}
	return false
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
