package normal

import (
	"cmp"
	"strconv"
)

// Releases up to 19f04e8 named things by their text. Their journals and the ids in
// their sessions still use those names, so each thing also answers to its former one:
//
//	name    of            made from
//	ID      a result      its call's id and its content
//	Digest  a step        its calls' ids and arguments
//	Key     a result      its step, its place and its content
//	Anchor  any message   the last step, and the count of messages since
//
// Nothing here may change, and neither may a result's Content and Signature.

// A FormerPoint holds a message's former names.
type FormerPoint struct {
	Digest, Anchor string
	// digestSum adds up the digests of all steps so far.
	digestSum uint64
}

// A FormerName holds a result's.
type FormerName struct{ Key, ID string }

type formerNamer struct {
	// lastStep is the name of the newest step, and sinceStep counts the messages after it.
	lastStep    string
	sinceStep   int
	digestSum   uint64
	compactedAt int64
	// longIDs holds the long form of each short id.
	longIDs map[string]string
}

func (h *History) nameFormerly(m *Message) {
	n := &h.former
	n.sinceStep++
	if m.IsStep() {
		var calls []string
		for _, r := range m.Results {
			calls = append(calls, r.Call.ID, r.Signature)
		}
		m.Former.Digest = Digest(calls...)
		n.lastStep, n.sinceStep = h.formerNameOf(m), 0
		n.digestSum += numberOf(m.Former.Digest)
	}
	if m.Summary {
		n.compactedAt = m.Created
	}
	m.Former.Anchor, m.Former.digestSum = n.lastStep+"+"+strconv.Itoa(n.sinceStep), n.digestSum
	for _, r := range m.Results {
		r.Former.Key = Digest(n.lastStep, strconv.Itoa(r.Place), r.Content)
		h.ByKey[r.Former.Key] = r
		if !r.Fixed {
			h.identifyFormerly(r)
		}
	}
}

// formerNameOf told a step from those with the same calls, before and after a compaction.
func (h *History) formerNameOf(step *Message) string {
	name := step.Former.Digest
	if at := h.former.compactedAt; at > 0 && step.Created > at {
		name += "@" + strconv.FormatInt(at, 36)
	}
	return h.counted(name)
}

func (h *History) identifyFormerly(r *Result) {
	long := Digits(Digest(r.Call.ID, r.Content))
	r.Former.ID = long[:IDLength]
	if taken := h.former.longIDs[r.Former.ID]; taken != "" && taken != long {
		r.Former.ID = long
	}
	h.former.longIDs[r.Former.ID] = long
	for _, id := range []string{r.Former.ID, long} {
		// Results that were alike shared an id, which opens the newest. Today's ids come first.
		if holder := h.ByID[id]; holder == nil || holder.Content == r.Content {
			h.ByID[id] = r
		}
	}
}

// hadID reports whether id is a former one of a run. That went by all its calls, and
// by the results at both ends unless the host had cleared them.
func hadID(run []*Message, id string) bool {
	first, last := run[0], run[len(run)-1]
	made := func(withResults bool) string {
		parts := []string{strconv.FormatUint(last.Former.digestSum-first.Former.digestSum, 16)}
		for _, end := range []*Message{first, last} {
			parts = append(parts, cmp.Or(end.Former.Digest, end.Text))
			for _, r := range end.Results {
				if withResults {
					parts = append(parts, r.Content)
				}
			}
		}
		return Digits(Digest(parts...))[:IDLength] + strconv.Itoa(len(run))
	}
	return made(true) == id || made(false) == id
}
