package ledger

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/cache"
	"github.com/opencode-tare/tare/handlers/lib/report"
	"github.com/opencode-tare/tare/handlers/lib/store"
	"github.com/opencode-tare/tare/handlers/lib/tokens"
)

// This file follows one request from its making to its place in the accounts, in that order.
//
// A request is booked in two halves. Requested opens a step with what Tare
// changed, and the provider's usage closes it. That usage comes with an event, or
// with the answer itself in the next request's history, whichever is first:
//
//	request 1, ending with message A   opens step 1
//	request 2, ending with A B C       B follows A and has a usage, which closes step 1; opens step 2
//	the event that B has ended         is late, and B is booked already
//	the event that D has ended         closes step 2

const (
	// maxOpen bounds the requests that wait for their usage. A failed one never gets any.
	maxOpen = 16
	// maxNesting bounds the walk from a subagent up to the user's session.
	maxNesting = 8
	// maxUnrecorded bounds the records that wait for a folder that refuses writes.
	maxUnrecorded = 1000
)

// A Book is the ledger's part of one session. Its methods return at once, and
// its fields are touched only on the ledger's queue.
type Book struct {
	ledger *Ledger
	id     string
	loaded bool
	stored Session
	// changed says that its files lack something, such as unwritten and unrecorded.
	changed    bool
	unwritten  Account
	unrecorded []Record

	// promptSize and toolsSize are the head as it is sent, and promptSaved is by feature.
	promptSize, toolsSize int
	promptSaved           map[string]int
	rules                 handlers.Rules
	history               history
	// context is that of the latest request that was answered, if there is one.
	context *Context
	waiting Amount
	// obeying says that the request about to be opened carries out an order.
	obeying bool
	// open holds the latest requests that have no usage yet. There can be several,
	// because a host may make the next request before it reports the last.
	open []step
	// answered holds the ids of the latest steps that were booked.
	answered []string
}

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
	// HeadSaved and HistorySaved are by feature: how much longer that part would
	// be without it. HeadSaved is nil if the request is not credited.
	HeadSaved    map[string]int `json:"headSaved"`
	HistorySaved map[string]int `json:"historySaved"`
	extent
	Conditions Conditions `json:"conditions,omitzero"`

	kind  handlers.Kind
	terms cache.Terms
	// editor is the feature that edits the history, if one does.
	editor string
	// newestMessage and newestStep are the ids of the history's last message, and
	// of the assistant's last.
	newestMessage, newestStep string

	// The rest says how the request differs from the one before it.
	// appended is the size of the new messages as the host has them, and appendedSent as they are sent.
	appended, appendedSent int
	compacted              bool
	// rewrote says that Tare changed what was already sent, and alteredByOthers that
	// the host or another plugin did.
	rewrote, alteredByOthers bool
	// ordered says that the user asked for what Tare changed.
	ordered bool
	// headChange has the cause and the detail of a miss, should there be one.
	headChange *Miss
	// extraRequestOf is the feature whose tools were all that the previous step called,
	// so that stock OpenCode would not have made this request at all.
	extraRequestOf string
}

// unedited is the size that the request would have with none of Tare's changes.
func (s *step) unedited() int { return s.Usage.Prompt() + sum(s.HeadSaved) + sum(s.HistorySaved) }

// Book returns a new book for a session. It goes on from the session's files, if it has any.
func (l *Ledger) Book(id string) *Book { return &Book{ledger: l, id: id} }

func (b *Book) update(change func()) { b.ledger.update(func() { b.use(); change() }) }

// use loads the book if need be, and counts it among those in use.
func (b *Book) use() *Book {
	l := b.ledger
	if !b.loaded {
		b.stored, _ = LoadSession(l.setup.Place, b.id) // none yet is the usual case
		b.stored.Add(Account{})
		b.stored.Project, b.loaded = l.setup.Place.Worktree, true
	}
	l.inUse = append(slices.DeleteFunc(l.inUse, func(other *Book) bool { return other == b }), b)
	return b
}

// Prompted records what the features do to the session's system prompt from now on.
func (b *Book) Prompted(request handlers.Request, changes []Change) {
	prompt := b.ledger.head.prompted(request, changes)
	b.update(func() {
		saved := prompt.counted()
		b.ledger.logSaved(string(request.Kind)+" prompt", saved)
		switch request.Kind {
		case handlers.Main:
			b.promptSaved = saved
		case handlers.Title:
			b.add(request.Model, Account{Saved: savedOnTitle(request.Model, saved)})
		}
	})
}

// Requested opens a step for a request that is about to be sent.
func (b *Book) Requested(request Request) {
	at := time.Now().UnixMilli()
	request.Terms.Model = request.Model
	b.update(func() {
		b.closeAnsweredIn(request)
		b.stored.Parent, b.history = request.Parent, b.history.advance(request, b.ledger.head)
		if b.stored.Subject == "" {
			b.stored.Subject = firstPrompt(handlers.WithoutInsertions(request.Messages, request.Stored))
		}
		if request.Kind == handlers.Aside {
			return // no usage is reported for it
		}

		now := step{Model: request.Model, At: at, extent: b.history.extent(), kind: request.Kind, terms: request.Terms, editor: request.Editor}
		now.ordered, b.obeying = b.obeying, false
		now.newestMessage, now.newestStep = b.history.newest()
		now.Conditions = Conditions{Route: request.Route, Cache: request.Cache, Renamed: request.Renamed, Foreign: request.Foreign}
		if request.Kind == handlers.Main || b.ledger.can.CompactInPlace {
			b.noteSavings(&now, request.Request)
			b.noteDifferences(&now)
		} else {
			now.compacted = true // an excerpt, under another prompt
		}
		b.open = appendBounded(b.open, now, maxOpen)
	})
}

// firstPrompt returns the start of what the user first wrote.
func firstPrompt(messages []handlers.Message) string {
	for _, message := range messages {
		if message.Role != handlers.Assistant && !message.Summary && message.Text != "" {
			return report.Clip(message.Text, subjectLength)
		}
	}
	return ""
}

// noteSavings fills in what each feature took off the tools and the history.
func (b *Book) noteSavings(now *step, request handlers.Request) {
	l := b.ledger
	tools := l.head.offered(request)
	b.toolsSize, b.rules = tools.size, request.Rules
	now.HeadSaved, now.HistorySaved = l.setup.Withheld(request), b.history.saved(now.editor)
	if request.Kind == handlers.Main {
		l.head.setWithheld(request, sum(now.HeadSaved))
		now.extraRequestOf = b.history.extraRequestOf()
		if request.Parent == "" {
			l.status.Model, l.status.Slimmed = request.Model.FullName(), tools.slimmed
		}
	}
	addAll(now.HeadSaved, tools.saved)
}

// noteDifferences compares the history with that of the agent's previous request.
func (b *Book) noteDifferences(now *step) {
	before := b.stored.Last
	if at := lastIndex(b.open, isMain); at >= 0 {
		before = b.open[at]
	}
	switch {
	case before.Bytes == 0: // the session's first step, or one that the first release stored
	case now.Summary != "" && now.Summary != before.Summary:
		now.compacted = true
		// OpenCode 1 keeps the latest messages, so the new ones may be known.
		if last := slices.IndexFunc(b.history, func(m message) bool { return m.id == before.newestMessage }); last >= 0 {
			now.appended, _ = b.history[last+1:].size()
		}
	case len(b.history) < before.Messages:
		now.alteredByOthers = true // an undo
	default:
		repeated := b.history[:before.Messages].extent()
		now.alteredByOthers, now.rewrote = repeated.Bytes != before.Bytes, now.editor != "" && repeated.Removed != before.Removed
		now.appended, now.appendedSent = b.history[before.Messages:].size()
	}
}

// HeadSent records the head of the latest request as every plugin has left it. It
// needs telling only when that may differ from the last.
func (b *Book) HeadSent(sent SentHead) {
	l := b.ledger
	l.allowCounting()
	b.update(func() {
		path, system := outlinePath(l.setup.Place, b.id), strings.Join(sent.System, "\n")
		b.promptSize = tokens.Estimate(system)

		// OpenCode 1 shows its plugins the tools that an agent's rules hide, too.
		tools := slices.DeleteFunc(sent.Tools, func(tool handlers.Definition) bool { return b.rules.Hide(tool.Name) })

		before, err := store.Load[outline](path, outlineVersion)
		change := before.firstChange(system, tools)
		if err == nil && len(b.open) > 0 {
			b.open[len(b.open)-1].headChange = change
		}
		if change != nil {
			b.changed = true // the outline is removed with the account, so there must be one
			l.checkWrite(store.Save(path, outlineVersion, outlineOf(system, tools)))
		}
	})
}

// Answered closes the request that the step with the given id answers. A
// compaction that is no step of the session has no id.
func (b *Book) Answered(stepID string, usage handlers.Usage) {
	b.update(func() {
		b.close(stepID, usage, func(open step) bool {
			if b.isSummaryInPlace(open) {
				return stepID == ""
			}
			// A request that carries the step in its history came after it.
			return stepID != "" && open.newestStep != stepID
		})
	})
}

// closeAnsweredIn closes the open steps whose answers a request brings.
func (b *Book) closeAnsweredIn(request Request) {
	previous, _ := b.history[:request.Keep].newest()
	for _, message := range request.Messages {
		if message.Usage.Prompt() > 0 && !message.Summary {
			b.close(message.ID, message.Usage, func(open step) bool { return isMain(open) && open.newestMessage == previous })
		}
		previous = message.ID
	}
}

// close books the latest open step that matches, and gives up on those before it.
func (b *Book) close(stepID string, usage handlers.Usage, matches func(step) bool) {
	at := lastIndex(b.open, matches)
	if madeWhileDown := at < 0; madeWhileDown || stepID != "" && slices.Contains(b.answered, stepID) {
		return
	}
	now := b.open[at]
	var running []step
	for _, earlier := range b.open[:at] {
		if isMain(now) && b.isSummaryInPlace(earlier) {
			running = append(running, earlier) // the host may be writing it in the background
			continue
		}
		// It got no answer, so this is the first request to meet the cache with its changes.
		now.compacted = now.compacted || earlier.compacted && isMain(earlier)
		now.rewrote, now.alteredByOthers = now.rewrote || earlier.rewrote, now.alteredByOthers || earlier.alteredByOthers
		now.ordered, now.headChange = now.ordered || earlier.ordered, cmp.Or(now.headChange, earlier.headChange)
	}
	b.open, b.answered = append(running, b.open[at+1:]...), appendBounded(b.answered, stepID, maxOpen)

	now.Usage = usage
	if now.HeadSaved != nil {
		// Only now is the prompt known: OpenCode 1 shows it after the history.
		now.Head = b.promptSize + b.toolsSize
		addAll(now.HeadSaved, b.promptSaved)
	}
	if isMain(now) && lastIndex(b.open, isMain) < 0 {
		b.context = b.describeContext(usage.Prompt())
	}
	b.record(now, stepID)
}

// record prices an answered step against stock OpenCode's, and says why it missed the cache.
func (b *Book) record(now step, stepID string) {
	s, usage := &b.stored, now.Usage
	before, carried := s.Last, b.history[:min(now.Messages, len(b.history))]
	entry := Account{
		Saved: savedOn(now, before, carried, &s.Twin, b.ledger.can), Spent: Tally{1, tariffOf(now.terms).cost(usage)},
		Requests: 1, Sent: usage.Prompt(), Cached: usage.CacheRead,
	}
	record := Record{
		At: now.At, Step: stepID, Messages: now.Messages, Model: now.Model.FullName(), Usage: usage, Unedited: now.unedited(),
		Dollars: entry.Spent.Dollars, Saved: entry.Net(), Rewrote: now.rewrote, Miss: missOf(now, before),
	}
	if miss := record.Miss; miss != nil {
		s.LastMiss, entry.Misses = miss, map[Cause]Tally{miss.Cause: {1, miss.Cost}}
		b.ledger.setup.Log.Debug().Str("session", b.id).Str("cause", string(miss.Cause)).Int("tokens", miss.Tokens).Msg("missed the cache")
	}
	b.tellIfOutgrown(now, before)
	if !isMain(now) {
		record.Kind = now.kind
	} else if s.Last = now; s.Streak.extend(now, before, record.Miss) {
		b.ledger.warnOfNoHits(now, *record.Miss)
	}
	b.unrecorded = appendBounded(b.unrecorded, record, maxUnrecorded)
	b.add(now.Model, entry)
}

// recordAnalysis charges a feature for a call that only Tare made.
func (b *Book) recordAnalysis(feature string, model handlers.Model, usage handlers.Usage) {
	spent := Tally{1, tariffOf(cache.Terms{Model: model}).cost(usage)}
	record := Record{At: time.Now().UnixMilli(), Kind: Analysis, Model: model.FullName(), Usage: usage, Dollars: spent.Dollars, Saved: spent.loss()}
	b.unrecorded = appendBounded(b.unrecorded, record, maxUnrecorded)
	b.add(model, Account{Saved: map[string]Cost{feature: spent.loss()}, Spent: spent, Analysis: spent})
}

// add puts an entry in the session's account, in those above it, and in the day's totals.
func (b *Book) add(model handlers.Model, entry Account) {
	l := b.ledger
	for feature, saving := range entry.Saved {
		l.setup.Log.Debug().Str("feature", feature).Str("session", b.id).Int("tokens", saving.Tokens).Float64("dollars", saving.Dollars).Msg("saved")
	}
	entry.Priced, entry.Stock = model.Price.Input > 0, Tally{entry.Requests, entry.Spent.plus(entry.Net())}

	top := b
	for depth := 1; ; depth++ {
		top.stored.Add(entry)
		top.unwritten.Add(entry)
		top.changed = true
		if top.stored.Parent == "" || depth == maxNesting {
			break
		}
		top = l.setup.BookOf(top.stored.Parent).use()
	}

	date := time.Now().Format(time.DateOnly)
	total := l.unwritten[date]
	total.merge(ProjectTotals{Account: entry, Models: accounts{model.FullName(): entry}, Sessions: accounts{top.id: entry}})
	l.unwritten[date] = total
}

func isMain(s step) bool { return s.kind == handlers.Main }

// isSummaryInPlace reports a request whose answer the host stores as no step.
func (b *Book) isSummaryInPlace(s step) bool { return !isMain(s) && b.ledger.can.CompactInPlace }

// appendBounded drops the oldest items, so that at most limit remain.
func appendBounded[T any](items []T, item T, limit int) []T {
	return append(items[max(len(items)+1-limit, 0):], item)
}

// lastIndex is slices.IndexFunc from the end.
func lastIndex[T any](items []T, matches func(T) bool) int {
	for i, item := range slices.Backward(items) {
		if matches(item) {
			return i
		}
	}
	return -1
}
