package bridge

import (
	"slices"
	"sync/atomic"

	"github.com/opencode-tare/tare/bridge/ledger"
	"github.com/opencode-tare/tare/handlers/lib/cache"
)

// A forgotten session costs only time: the host is asked about it again, the loader
// sends its history again, and its book goes on from its files. The histories are by
// far the largest part, so fewer of them are kept, and the older ones stay under a size.
const (
	maxSessions    = 256
	maxMirrors     = 32
	maxMirrorBytes = 12 << 20
)

// A session is all that the server keeps of one conversation.
type session struct {
	// facts are what the host has said of it.
	facts sessionFacts
	// mirrored is its history, and nil until that is first sent or once it is forgotten.
	mirrored atomic.Pointer[mirror]
	// cache follows what its provider holds, and book what it has spent and saved.
	cache  *cache.Session
	book   *ledger.Book
	latest attempt
}

// session returns the session with an id, which may be a new one.
func (p *plugin) session(id string) *session {
	return p.sessions.Use(id, func() *session { return &session{cache: p.learned.Follow(), book: p.ledger.Book(id)} })
}

// mirror returns the session's history, which may be an empty one.
func (s *session) mirror() *mirror {
	for {
		if m := s.mirrored.Load(); m != nil {
			return m
		}
		s.mirrored.CompareAndSwap(nil, &mirror{})
	}
}

// trimMirrors spares the latest few sessions whatever their size, so that a
// parent and its subagents do not push each other out.
func (p *plugin) trimMirrors() {
	const spared = 4
	kept, older := 0, int64(0)
	for _, id := range slices.Backward(p.sessions.Keys()) {
		s, found := p.sessions.Peek(id)
		if !found {
			continue
		}
		if m := s.mirrored.Load(); m != nil {
			if kept++; kept > spared {
				older += m.bytes.Load()
			}
			if kept > maxMirrors || older > maxMirrorBytes {
				s.mirrored.Store(nil)
			}
		}
	}
}
