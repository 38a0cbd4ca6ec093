package journal

import (
	"cmp"
	"maps"
	"slices"
)

// A Journal is one session's records, arranged for looking up. The zero value is empty.
type Journal struct {
	entries map[string]Entry
	batches map[string][]*Batch
	named   map[string][]string
	sent    map[string]Sent
	refused map[string]bool
	orders  []Order
	// obeyed counts the orders that the history's batches have carried out.
	obeyed  int
	paused  bool
	pinned  map[string]bool
	records int
	// headSaving is that of the last request with new results.
	headSaving int
}

// Add takes in records, in the order that they were written.
func (j *Journal) Add(records ...Record) {
	if j.entries == nil {
		j.sent = map[string]Sent{}
		j.entries, j.batches, j.named = map[string]Entry{}, map[string][]*Batch{}, map[string][]string{}
		j.refused, j.pinned = map[string]bool{}, map[string]bool{}
	}
	for _, record := range records {
		j.records++
		maps.Copy(j.entries, record.Entries)
		maps.Copy(j.sent, record.Sent)
		if len(record.Entries) > 0 {
			j.headSaving = record.HeadSaving
		}
		if batch := record.Batch; batch != nil {
			j.batches[record.At] = append(j.batches[record.At], batch)
			j.Pass(batch)
		}
		if len(record.Named) > 0 {
			j.named[record.At] = append(j.named[record.At], record.Named...)
		}
		if record.RefusedBy != "" {
			j.refused[record.RefusedBy] = true
		}
		if record.Lifts || record.RefusedBy != "" {
			delete(j.batches, record.At)
		}
		if record.Order != nil {
			j.addOrder(*record.Order)
		}
	}
}

func (j *Journal) addOrder(order Order) {
	switch order.Verb {
	case Pause, RestoreAll:
		j.paused = true
	case Resume:
		j.paused = false
	case Pin:
		j.pinned[order.ID] = true
	case Unpin:
		delete(j.pinned, order.ID)
	case PruneNow, Restore:
	}
	j.orders = append(j.orders, order)
}

// Empty reports whether Tare has never made a request of the session.
func (j *Journal) Empty() bool { return j.records == len(j.orders) }

// Entry returns how the result with this key was first sent, if that is on record.
func (j *Journal) Entry(key string) (Entry, bool) {
	entry, found := j.entries[key]
	return entry, found
}

// HeadSaving returns the tokens that Tare last took off the system prompt and the tools.
func (j *Journal) HeadSaving() int { return j.headSaving }

// Sent returns how the message with this name went out, if that is on record.
func (j *Journal) Sent(name string) (Sent, bool) {
	sent, found := j.sent[name]
	return sent, found
}

// TracksSent reports whether the session has ever run beside another plugin.
func (j *Journal) TracksSent() bool { return len(j.sent) > 0 }

// Batches returns the batches that were made at the anchors.
func (j *Journal) Batches(anchors ...string) (batches []*Batch) {
	for _, anchor := range anchors {
		batches = append(batches, j.batches[anchor]...)
	}
	return batches
}

// Named returns the keys that analyses chose at an anchor.
func (j *Journal) Named(anchor string) []string { return j.named[anchor] }

// RefusedBy reports whether the model has refused a request after a batch.
func (j *Journal) RefusedBy(model string) bool { return j.refused[model] }

// Rewind prepares for a pass through a history, which an undo may have cut short.
// Orders wait again unless the pass meets their batch, or a compaction at the given
// time has taken its place.
func (j *Journal) Rewind(compactedAt int64) {
	j.obeyed = 0
	for _, batches := range j.batches {
		for _, batch := range batches {
			if batch.ObeyedAt <= compactedAt {
				j.obeyed = max(j.obeyed, j.ordersUpTo(batch.Obeyed))
			}
		}
	}
}

// Pass notes that the history has reached a batch.
func (j *Journal) Pass(batch *Batch) { j.obeyed = cmp.Or(j.ordersUpTo(batch.Obeyed), j.obeyed) }

func (j *Journal) ordersUpTo(name string) int {
	return 1 + slices.IndexFunc(j.orders, func(order Order) bool { return order.Name == name })
}

// Waiting returns the orders that no request has carried out yet.
func (j *Journal) Waiting() []Order { return j.orders[j.obeyed:] }

// Paused reports whether the user has stopped pruning in this session.
func (j *Journal) Paused() bool { return j.paused }

// Pinned lists the ids that the user has pinned.
func (j *Journal) Pinned() []string { return slices.Sorted(maps.Keys(j.pinned)) }
