package ledger

import (
	"cmp"
	"math"

	"github.com/opencode-tare/tare/handlers"
)

// A Twin is the session that stock OpenCode would have had beside one of Tare's.
// It takes the same steps, and sends all of each. So its window fills sooner, and
// it then pays for a summary and goes on with a short history. In thousands of
// tokens, with room for 90:
//
//	request     18   19   20   21   22
//	Tare's      60   64   31   35   39    a batch at 20
//	unedited    84   88   92   96  100
//	the twin's  84   88   12   16   20    a compaction at 20, and an Offset of -80
//
// A saving is the twin's bill less Tare's. From request 20 that is a loss, until
// the twin has grown again. The zero value is a twin that has made no request.
type Twin struct {
	// Size is that of its latest request, and Offset what that had beyond the unedited one.
	Size   int `json:"size"`
	Offset int `json:"offset,omitempty"`
	// Unseen is the least that a request has had beside the parts that Tare can count.
	Unseen int `json:"unseen,omitempty"`
	// Apart says that the real session has just been compacted, and the twin has not. Grown
	// is what the twin then has of messages that the real one has lost.
	Apart bool `json:"apart,omitempty"`
	Grown int  `json:"grown,omitempty"`
}

// A Round is one request of the real session, as its Twin needs to know it.
type Round struct {
	Can handlers.Capabilities
	// CompactAt is the route's, and zero if that is not known.
	CompactAt int
	// Usage is the real request's, and LastOutput the output of the one before.
	Usage      handlers.Usage
	LastOutput int
	// Unedited is its size with none of Tare's changes. Head is the system prompt and
	// tools in that, and Unseen what the provider counted beyond them and the history.
	Unedited, Head, Unseen int
	// Recounted says that the history has been rewritten, so that Unedited is counted
	// anew. The twin then grows by Appended, the size of the new messages.
	Recounted bool
	Appended  int
	// Found is what the twin finds in the cache unless it compacts, and HeadHit the
	// share of its head that it finds if it does.
	Found   int
	HeadHit float64
	// History is called only for a compaction.
	History func() []Passage
}

// A Passage is the size of one message: whole, and in an excerpt.
type Passage struct {
	User            bool
	Tokens, Excerpt int
}

// What the hosts do, in tokens. Their settings for the tail are rarely changed, and not read.
const (
	// summaryTokens is a usual summary, and instructionTokens the request for it.
	summaryTokens, instructionTokens = 1000, 700
	// A compaction keeps a tail of the latest messages, between these sizes.
	leastTail, mostTail = 2000, 15_000
	// largestWindow stands in for an unknown one. A provider refuses more, and the host then compacts.
	largestWindow = 1_000_000
	// nearlyFull is the share of the room from which a compaction is taken to be the
	// host's own, since the host goes by an estimate. One below it was asked for.
	nearlyFull = 0.85
)

// Excerpted returns the tokens that are left of a result when a host writes the history
// out as text: OpenCode 1 for its summariser, and OpenCode 2 for the tail that it keeps.
func Excerpted(can handlers.Capabilities, tokens, bytes int) int {
	kept := 2000
	if can.CompactInPlace {
		kept = 1250
	}
	return min(tokens, tokens*kept/max(bytes, 1))
}

// Follow returns what the twin's request uses. If it compacts first, summary is
// the usage of that.
func (t *Twin) Follow(r Round) (request, summary handlers.Usage) {
	first, limit := t.Size == 0, cmp.Or(r.CompactAt, largestWindow)
	if unseen := max(r.Unseen, 0); first || unseen < t.Unseen {
		t.Unseen = unseen
	}
	head := r.Head + t.Unseen
	emptied := head + summaryTokens

	size := r.Unedited + t.Offset
	if t.Apart || r.Recounted && t.Offset != 0 {
		size = t.Size + t.Grown + r.Appended
	}
	size = max(size, min(emptied, r.Unedited)) // an undo may reach back past its compaction

	// OpenCode 1 goes by the last request and its answer, and OpenCode 2 by the one to come.
	reached, found := t.Size+r.LastOutput, r.Found
	if r.Can.CompactInPlace {
		reached = size
	}
	switch {
	case emptied >= limit:
		size = min(size, max(limit, r.Usage.Prompt())) // stock cannot work here, so nothing is claimed for its trying
	case first && size > limit && r.Usage.Prompt() < limit:
		size = emptied + (size-emptied)%(limit-emptied) // a fork or an older session, which has compacted before
	case !first && reached >= limit:
		asked, tail := compaction(r, size-head, limit)
		if r.Can.CompactInPlace {
			summary = split(r.Usage, size+instructionTokens, found)
		} else {
			summary = split(r.Usage, asked+instructionTokens, 0)
		}
		summary.Output = summaryTokens
		size, found = min(emptied+tail, size), int(math.Round(r.HeadHit*float64(head)))
	}
	*t = Twin{Size: size, Offset: size - r.Unedited, Unseen: t.Unseen}
	return split(r.Usage, size, found), summary
}

// Shares reports whether the twin is compacted when the real session is: because the
// user asked for it, or because both windows are full. reached is the size that
// the real session has come to, and growth how much of it is new since the last request.
func (t *Twin) Shares(reached, growth, compactAt int) bool {
	asked := compactAt == 0 || float64(reached) < nearlyFull*float64(compactAt)
	return t.Size == 0 || asked || t.Size+growth >= min(compactAt, reached)
}

// compaction returns the size of the excerpt that OpenCode 1 has summed up, and of the
// tail that either host keeps, for a twin whose history has the given size.
func compaction(r Round, size, limit int) (excerpt, tail int) {
	history := r.History()
	start, covered := len(history), 0
	for ; start > 0 && covered < size-summaryTokens; start-- {
		covered += history[start-1].Tokens
	}
	held := history[start:]

	if r.Can.CompactInPlace {
		// The tail is an excerpt of whole turns, and never of all of them.
		isUser, fits := func(p Passage) bool { return p.User }, newestWithin(held, mostTail, func(p Passage) int { return p.Excerpt })
		from := lastIndex(held[:min(fits+1, len(held))], isUser)
		if from <= 0 {
			from = lastIndex(held, isUser)
		}
		if from <= 0 {
			return 0, 0
		}
		return 0, together(held[from:]).Excerpt
	}
	from := newestWithin(held, min(max(limit/4, leastTail), mostTail), func(p Passage) int { return p.Tokens })
	tail = together(held[from:]).Tokens
	// The real session may have been compacted since, so what is left of it serves as a sample.
	sample := together(held)
	return int(float64(size-tail) * share(sample.Excerpt, sample.Tokens)), tail
}

// newestWithin returns where the longest end of a history starts that fits a budget.
func newestWithin(history []Passage, budget int, size func(Passage) int) int {
	return 1 + lastIndex(history, func(p Passage) bool { budget -= size(p); return budget < 0 })
}

func together(history []Passage) (all Passage) {
	for _, passage := range history {
		all.Tokens, all.Excerpt = all.Tokens+passage.Tokens, all.Excerpt+passage.Excerpt
	}
	return all
}

// split returns the usage of a request of which so much is cached. The rest is
// divided between plain input and cache writes as in the real one.
func split(ours handlers.Usage, size, found int) handlers.Usage {
	usage := handlers.Usage{Output: ours.Output, CacheRead: min(max(found, 0), size)}
	fresh := size - usage.CacheRead
	if usage.Input = fresh; ours.CacheWrite > 0 {
		usage.Input = min(ours.Input, fresh)
		usage.CacheWrite = fresh - usage.Input
	}
	return usage
}
