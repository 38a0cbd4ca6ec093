package journal

import (
	"cmp"
	"maps"
	"slices"
)

// A Journal is one session's records, arranged for looking up. Only Add changes its fields.
type Journal struct {
	// Entries holds by key how each result was first sent, and Named by anchor the
	// keys that analyses chose.
	Entries map[string]Entry
	Named   map[string][]string
	// Sent holds by name how messages went out. It is empty unless the session has
	// run beside another plugin.
	Sent map[string]Sent
	// RefusedBy holds the models that have refused a request after a batch.
	RefusedBy map[string]bool
	// HeadSaving is that of the last request with new results.
	HeadSaving int
	// Paused says that the user has stopped pruning in this session.
	Paused bool

	batches map[string][]*Batch
	pinned  map[string]bool
	orders  []Order
	// obeyed counts the orders that the history's batches have carried out.
	obeyed, records int
}

// Of returns the journal of the records.
func Of(records ...Record) *Journal {
	j := &Journal{
		Entries: map[string]Entry{}, Named: map[string][]string{}, Sent: map[string]Sent{}, RefusedBy: map[string]bool{},
		batches: map[string][]*Batch{}, pinned: map[string]bool{},
	}
	j.Add(records...)
	return j
}

// Add takes in records, in the order that they were written.
func (j *Journal) Add(records ...Record) {
	for _, record := range records {
		j.records++
		maps.Copy(j.Entries, record.Entries)
		maps.Copy(j.Sent, record.Sent)
		if len(record.Entries) > 0 {
			j.HeadSaving = record.HeadSaving
		}
		if batch := record.Batch; batch != nil {
			j.batches[record.At] = append(j.batches[record.At], batch)
			j.Pass(batch)
		}
		if len(record.Named) > 0 {
			j.Named[record.At] = append(j.Named[record.At], record.Named...)
		}
		if record.RefusedBy != "" {
			j.RefusedBy[record.RefusedBy] = true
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
		j.Paused = true
	case Resume:
		j.Paused = false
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

// Batches returns the batches that were made at the anchors.
func (j *Journal) Batches(anchors ...string) (batches []*Batch) {
	for _, anchor := range anchors {
		batches = append(batches, j.batches[anchor]...)
	}
	return batches
}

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

// Pinned lists the ids that the user has pinned.
func (j *Journal) Pinned() []string { return slices.Sorted(maps.Keys(j.pinned)) }
