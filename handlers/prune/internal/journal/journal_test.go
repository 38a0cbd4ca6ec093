package journal

import (
	"slices"
	"testing"
)

func TestOrdersWaitUntilABatchNamesThemOrALaterOne(t *testing.T) {
	order := func(name string, verb Verb, id string) Record {
		return Record{Order: &Order{Name: name, Verb: verb, ID: id}}
	}
	j := Of()
	for i, step := range []struct {
		record  Record
		waiting int
		paused  bool
		pinned  []string
	}{
		{order("1", Pause, ""), 1, true, nil},
		{order("2", Pin, "7"), 2, true, []string{"7"}},
		{Record{At: "a", Batch: &Batch{}}, 2, true, []string{"7"}},
		{order("3", Resume, ""), 3, false, []string{"7"}},
		{Record{At: "b", Batch: &Batch{Obeyed: "2"}}, 1, false, []string{"7"}},
		{order("4", Unpin, "7"), 2, false, nil},
		{order("5", RestoreAll, ""), 3, true, nil},
		{Record{At: "c", Batch: &Batch{Obeyed: "5"}}, 0, true, nil},
	} {
		if j.Add(step.record); len(j.Waiting()) != step.waiting || j.Paused != step.paused || !slices.Equal(j.Pinned(), step.pinned) {
			t.Errorf("after record %d: %v wait, paused is %v, and %v are pinned", i, j.Waiting(), j.Paused, j.Pinned())
		}
		if j.Empty() != (i < 2) {
			t.Errorf("after record %d, Empty is %v", i, j.Empty())
		}
	}
}

func TestLaterRecordsOverruleEarlierOnes(t *testing.T) {
	j := Of(
		Record{At: "a", Entries: map[string]Entry{"key": {Tagged: true}}, Batch: &Batch{}},
		Record{At: "b", Entries: map[string]Entry{"key": {}}, Batch: &Batch{}},
		Record{At: "b", RefusedBy: "model"},
	)
	if entry, found := j.Entries["key"]; !found || entry.Tagged {
		t.Errorf("the entry is %+v, %v", entry, found)
	}
	if len(j.Batches("a")) != 1 || len(j.Batches("b")) != 0 || !j.RefusedBy["model"] || j.RefusedBy["another"] {
		t.Error("a refusal must lift its own batch, for its own model")
	}
}
