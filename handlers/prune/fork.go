package prune

import (
	"github.com/opencode-tare/tare/handlers/prune/internal/journal"
	"github.com/opencode-tare/tare/handlers/prune/internal/normal"
)

// This file starts a fork's journal from that of its source. The hosts do not say
// which session that is, so it is taken to be the relative that has come furthest
// along the fork's history:
//
//	the fork     A B C
//	a relative   A B C D E    its source: the records of A, B and C are copied
//	another      A B X Y Z    went its own way earlier, however much it holds

// inherited returns the records with which a fork's journal starts.
func inherited(relatives []*journal.File, history *normal.History) (best []journal.Record) {
	byAnchor := map[string]*normal.Message{}
	for _, m := range history.Messages {
		byAnchor[m.Anchor], byAnchor[m.Former.Anchor] = m, m
	}
	bestReach := 0
	for _, file := range relatives {
		records, _ := file.Read() // its own session warns of any damage
		var shared []journal.Record
		reach := 0
		for _, record := range records {
			covered := messagesCovered(record, history, byAnchor)
			if standingOrder := record.Order != nil && record.Order.Verb != journal.PruneNow; covered > 0 || standingOrder || record.Sent != nil {
				shared, reach = append(shared, record), max(reach, covered)
			}
		}
		if reach > bestReach || reach == bestReach && len(shared) > len(best) {
			best, bestReach = shared, reach
		}
	}
	return best
}

// messagesCovered counts a history's messages up to the last that a record concerns.
func messagesCovered(record journal.Record, history *normal.History, byAnchor map[string]*normal.Message) (count int) {
	if m := byAnchor[record.At]; m != nil && record.At != "" {
		return m.Index + 1
	}
	for key := range record.Entries {
		if r := history.ByKey[key]; r != nil {
			count = max(count, r.Message.Index+1)
		}
	}
	return count
}
