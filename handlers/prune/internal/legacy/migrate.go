package legacy

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/opencode-tare/tare/handlers/lib/patch"
	"github.com/opencode-tare/tare/handlers/lib/tokens"
	"github.com/opencode-tare/tare/handlers/prune/internal/journal"
	"github.com/opencode-tare/tare/handlers/prune/internal/normal"
	"github.com/opencode-tare/tare/handlers/prune/internal/recall"
	"github.com/opencode-tare/tare/handlers/prune/internal/texts"
)

const (
	minTokens         = 80
	idTokens          = 5
	minReminderTokens = 6000
	why               = "an earlier release of Tare decided so"
)

// Options are those that shaped results. They are taken to be unchanged since.
type Options struct {
	EveryTenth, Immediate bool
	// RemindEvery is zero if there were no reminders.
	RemindEvery int
}

type migration struct {
	patterns
	history   *normal.History
	decisions Decisions
	options   Options

	results          []*result
	byKey, byContent map[string]*result
	twins            map[string]int
	// lastKey and sinceKey made up an anchor, which followed the last result and not its step.
	lastKey       string
	sinceKey      int
	sinceReminder int
}

type result struct {
	*normal.Result
	args                         normal.Arguments
	protected, showsFile, hidden bool
	entry                        journal.Entry
	text                         string
	// gain is what hiding it would have saved.
	gain     int
	pointers []*result
}

// Migrate returns the records of what was sent of a history.
func Migrate(history *normal.History, decisions Decisions, options Options) []journal.Record {
	m := migration{
		patterns: compilePatterns(), history: history, decisions: decisions, options: options,
		byKey: map[string]*result{}, byContent: map[string]*result{}, twins: map[string]int{},
	}
	var records []journal.Record
	for _, message := range history.Messages {
		m.sinceKey++
		first := len(m.results)
		for _, r := range message.Results {
			if !r.Fixed {
				m.enter(r)
			}
		}
		m.remind(m.results[first:], m.results[:first])
		record := journal.Record{At: message.Former.Anchor, Entries: map[string]journal.Entry{}}
		for _, r := range m.results[first:] {
			record.Entries[r.Former.Key] = r.journalled(history)
		}
		if decided, found := decisions.At[m.lastKey+"+"+strconv.Itoa(m.sinceKey)]; found {
			record.Batch, record.Named = m.apply(decided)
		}
		records = append(records, record)
	}
	return records
}

func (m *migration) enter(given *normal.Result) {
	r := &result{Result: given, args: normal.ArgumentsOf(given.Call, m.history.ProxyTool), text: given.Output}
	r.protected, r.showsFile = m.protects(r), m.showsFile(r)
	identity := normal.Digest(r.Call.ID, r.Content)
	m.lastKey, m.sinceKey = identity, 0
	if earlier := m.twins[identity]; earlier > 0 {
		m.lastKey += "." + strconv.Itoa(earlier)
	}
	m.twins[identity]++
	m.byKey[m.lastKey], m.results = r, append(m.results, r)
	if r.Kind == normal.Pruning && !r.Failed {
		m.sinceReminder = 0
	}
	if !r.protected {
		m.shape(r)
	}
}

// shape repeats the release's entry edit, and its estimate of what hiding would
// gain, on which its reminders depended.
func (m *migration) shape(r *result) {
	earlier, size := m.byContent[r.Content], r.Tokens
	intact := !strings.Contains(r.Output, "\uFFFD")
	canPoint := earlier != nil && !earlier.hidden && (earlier.showsFile || !r.showsFile)
	sizeOf := func(text string) int { return tokens.Estimate(text) + len(r.Media)*tokens.Image }
	switch {
	case m.decisions.Unedited[m.lastKey]:
	case r.Kind == normal.Recalling:
		if target := m.history.ByID[r.IDs[0]]; target != nil && r.Whole && !r.Failed && !recall.FitsHost(target.Output) {
			r.text, r.entry, size = target.Output, journal.Entry{Cause: journal.CauseRecall, CopyOf: target.Former.Key}, sizeOf(target.Output)
		}
	case canPoint && intact && !m.options.Immediate:
		r.text, r.entry = fmt.Sprintf(pointerText, earlier.Former.ID), journal.Entry{Cause: journal.CauseRepeat, RefersTo: earlier.Former.Key, DropMedia: len(r.Media) > 0}
		earlier.pointers = append(earlier.pointers, r)
		return
	default:
		if clean := m.denoise(r); intact && clean != r.Output {
			r.text, r.entry = texts.WithLine(clean, "#"+r.Former.ID), journal.Entry{Cause: journal.CauseNoise, Tagged: true}
			size = sizeOf(r.text)
		} else if size >= minTokens {
			r.text, r.entry, size = texts.WithLine(r.Output, "#"+r.Former.ID), journal.Entry{Cause: journal.CauseID, Tagged: true}, size+idTokens
		}
		if size >= minTokens {
			m.byContent[r.Content] = r
		}
	}
	stub := r.stub(journal.CauseOutdated)
	if size >= minTokens && (len(stub) < min(len(r.text), len(r.Output)) || len(r.Media) > 0) {
		r.gain = max(size-tokens.Estimate(stub), 0)
	}
}

func (m *migration) remind(fresh, earlier []*result) {
	m.sinceReminder += len(fresh)
	if m.options.RemindEvery == 0 || m.sinceReminder < m.options.RemindEvery {
		return
	}
	open := 0
	for _, r := range earlier {
		if !r.hidden {
			open += r.gain
		}
	}
	for _, r := range slices.Backward(fresh) {
		if r.entry.Tagged && r.gain > 0 && open >= minReminderTokens {
			r.text = strings.TrimSuffix(r.text, "#"+r.Former.ID) + reminderText + "\n#" + r.Former.ID
			r.entry.Reminds, m.sinceReminder = true, 0
			return
		}
	}
}

func (r *result) journalled(history *normal.History) journal.Entry {
	entry, source := r.entry, r.Output
	if entry.CopyOf != "" {
		source = history.ByKey[entry.CopyOf].Output
	}
	if r.text != r.Output {
		entry.Patch, entry.Saved = patch.Between(source, r.text), tokens.Estimate(r.Output)-tokens.Estimate(r.text)
	}
	if entry.DropMedia {
		entry.Saved += len(r.Media) * tokens.Image
	}
	return entry
}

func (m *migration) apply(decided decision) (batch *journal.Batch, named []string) {
	for _, key := range decided.Named {
		if r := m.byKey[key]; r != nil {
			named = append(named, r.Former.Key)
		}
	}
	if len(decided.Hidden) == 0 {
		return nil, named
	}
	batch = &journal.Batch{Why: why, Rewritten: decided.Rewritten, RecallTool: "recall", Hidden: map[string]journal.Stub{}}
	for key, cause := range decided.Hidden {
		base := m.byKey[key]
		if base == nil || base.protected {
			continue
		}
		for _, r := range append([]*result{base}, base.pointers...) {
			if !r.hidden {
				r.hidden, batch.Hidden[r.Former.Key] = true, journal.Stub{Cause: cause, Text: r.stub(cause)}
			}
		}
	}
	return batch, named
}
