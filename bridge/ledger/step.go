package ledger

import (
	"cmp"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/cache"
)

// A step is one request and what Tare changed in it. Sizes are in tokens. The
// exported fields are stored, so that the next step can be compared with this
// one after a restart.
type step struct {
	Model handlers.Model `json:"model"`
	// At is when the request was made, in Unix milliseconds.
	At    int64          `json:"at"`
	Usage handlers.Usage `json:"usage"`
	// Head is the size of the tools and the system prompt, as sent.
	Head int `json:"head"`
	// HeadSaved and HistorySaved are by feature: how much longer stock OpenCode
	// would have made that part. HeadSaved is nil if the request is not credited.
	HeadSaved    map[string]int `json:"headSaved"`
	HistorySaved map[string]int `json:"historySaved"`
	extent
	Conditions Conditions `json:"conditions,omitzero"`

	kind  handlers.Kind
	terms cache.Terms
	// newestMessage and newestStep are the ids of the history's last message, and
	// of the assistant's last.
	newestMessage, newestStep string

	// The rest says how the request differs from the one before it.
	appendedTokens int
	compacted      bool
	// rewrittenBy is the feature that changed what was already sent.
	rewrittenBy string
	// alteredByOthers says that the host or another plugin did.
	alteredByOthers bool
	// headChange has the cause and the detail of a miss, should there be one.
	headChange *Miss
	// extraRequestOf is the feature whose tools were all that the previous step called,
	// so that stock OpenCode would not have made this request at all.
	extraRequestOf string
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

// compare notes how the step's history differs from that of the step before.
func (s *step) compare(before step, h history, editor string) {
	if before.Bytes == 0 {
		return // the session's first step, or one that the first release stored
	}
	if s.Summary != "" && s.Summary != before.Summary {
		s.compacted = true
		return
	}
	if len(h) < before.Messages {
		s.alteredByOthers = true // an undo
		return
	}
	repeated := h[:before.Messages].extent()
	s.alteredByOthers = repeated.Bytes != before.Bytes
	if repeated.Removed != before.Removed {
		s.rewrittenBy = editor
	}
	s.appendedTokens = h[before.Messages:].tokensSent()
}

// expired reports whether the pause before the step outlasted the cache. A read
// of more than the head, which other sessions keep warm, disproves that.
func (s *step) expired() bool {
	expected := s.Conditions.Cache
	return expected.Idle > expected.Lifetime && s.Usage.CacheRead <= s.Head+s.Head/2
}

func usesCache(usage handlers.Usage) bool { return usage.CacheRead+usage.CacheWrite > 0 }

// inherit takes over the changes of a request that got no answer, since this is
// the first to meet the cache with them.
func (s *step) inherit(failed step) {
	s.compacted = s.compacted || failed.compacted && failed.kind == handlers.Main
	s.alteredByOthers = s.alteredByOthers || failed.alteredByOthers
	s.rewrittenBy, s.headChange = cmp.Or(s.rewrittenBy, failed.rewrittenBy), cmp.Or(s.headChange, failed.headChange)
}
