package model

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"sync"

	"github.com/opencode-tare/tare/handlers/lib/tokens"
)

const (
	// ImageTokens is about what providers charge for a screenshot.
	ImageTokens = 1500
	// framingTokens stands for the role and delimiters around each block.
	framingTokens = 3
	// minimumCached is the shortest prefix that a provider caches.
	minimumCached = 1024
	// prefixIncrement is the granularity of a hit on a shared prefix.
	prefixIncrement = 128
	// lookback is how many blocks Anthropic searches from a breakpoint.
	lookback = 20
)

// A block is the unit of caching: a tool, a system entry or a part of a message.
type block struct {
	// label holds what identifies the block without being counted, such as role and call id.
	label      string
	text       string
	images     int
	breakpoint bool
	thinking   bool
	signature  string

	// prefix and total cover the prompt up to and including this block.
	prefix string
	total  int
}

func digest(parts ...string) string {
	hash := sha256.New()
	for _, part := range parts {
		hash.Write([]byte(part))
		hash.Write([]byte{0})
	}
	return hex.EncodeToString(hash.Sum(nil)[:12])
}

// counted spares counting a history again on each step.
var counted sync.Map

func count(text string) int {
	if n, ok := counted.Load(text); ok {
		return n.(int)
	}
	n := tokens.Count(text)
	counted.Store(text, n)
	return n
}

// measure chains the blocks' hashes and sizes. Each model has a cache of its own.
func (r *Request) measure() {
	prefix := r.Model
	for i := range r.blocks {
		b := &r.blocks[i]
		prefix = digest(prefix, b.label, b.text)
		r.Tokens += count(b.text) + b.images*ImageTokens + framingTokens
		b.prefix, b.total = prefix, r.Tokens
	}
}

// cache is a provider's prompt cache. Nothing in it expires by itself, so that a
// slow machine gets the same bill as a fast one.
type cache struct {
	// written holds the prefixes that ended at a breakpoint.
	written map[string]bool
	// followers holds, for each prefix seen, the blocks that came after it.
	followers map[string][]block
}

func newCache() cache {
	return cache{written: map[string]bool{}, followers: map[string][]block{}}
}

// charge splits a prompt into plain, read and written tokens, and remembers it.
func (c cache) charge(r *Request) Usage {
	if r.Wire == Anthropic {
		return c.chargeBreakpoints(r)
	}
	return c.chargeSharedPrefix(r)
}

func (c cache) chargeBreakpoints(r *Request) Usage {
	var read, cached int
	var marked []string
	for i, b := range r.blocks {
		if !b.breakpoint || b.total < minimumCached {
			continue
		}
		for _, candidate := range r.blocks[max(0, i+1-lookback) : i+1] {
			if c.written[candidate.prefix] {
				read = max(read, candidate.total)
			}
		}
		cached = b.total
		marked = append(marked, b.prefix)
	}
	for _, prefix := range marked {
		c.written[prefix] = true
	}
	return Usage{Input: r.Tokens - cached, CacheRead: read, CacheWrite: cached - read}
}

func (c cache) chargeSharedPrefix(r *Request) Usage {
	read := 0
	before := block{prefix: r.Model}
	for _, b := range r.blocks {
		seen := c.followers[before.prefix]
		if slices.ContainsFunc(seen, func(other block) bool { return other.prefix == b.prefix }) {
			read = b.total
		} else {
			if shared := longestSharedOpening(b, seen); shared != "" {
				read = min(before.total+count(shared), b.total)
			}
			c.followers[before.prefix] = append(seen, b)
		}
		before = b
	}
	if read -= read % prefixIncrement; read < minimumCached {
		read = 0
	}
	return Usage{Input: r.Tokens - read, CacheRead: read}
}

func longestSharedOpening(b block, others []block) string {
	shared := ""
	for _, other := range others {
		if common := commonPrefix(other.text, b.text); other.label == b.label && len(common) > len(shared) {
			shared = common
		}
	}
	return shared
}

func commonPrefix(a, b string) string {
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return a[:n]
}
