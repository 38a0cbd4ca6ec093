package prune

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/store"
	"github.com/opencode-tare/tare/handlers/prune/internal/journal"
	"github.com/opencode-tare/tare/handlers/prune/internal/legacy"
	"github.com/opencode-tare/tare/handlers/prune/internal/normal"
)

// This file loads a session, from the host's messages and the journal, and saves
// what a request adds to that journal.
//
// Loading plays the history from its start, and takes every decision from the
// journal instead of making it again. Only results that were never sent are shaped:
//
//	history   user   step A    step B          step C
//	journal          A's entry
//	sent as          recorded  the host's own  shaped now, and recorded
//
// B has no entry, yet C follows it. So the model has seen B, in a request that the
// binary missed, and changing it now would break the cache.

func (p *pruner) setupFor(request handlers.Request) normal.Setup {
	return normal.Setup{
		Directory: p.env.Directory, ForeignTools: request.Foreign,
		RecallTool: request.NameOf(recallTool), PruneTool: request.NameOf(pruneTool), ProxyTool: request.NameOf(proxyTool),
		ProtectsTool: p.options.protectsTool, ProtectsFile: p.options.ProtectedFilePatterns.match,
	}
}

func (p *pruner) transcript(ctx context.Context, session string) (handlers.Transcript, error) {
	if p.env.Transcript == nil {
		return handlers.Transcript{}, errors.New("there is no host to ask")
	}
	return p.env.Transcript(ctx, session)
}

// loadFromHost serves the calls that come with no history.
func (p *pruner) loadFromHost(ctx context.Context, s *session, request handlers.Request) error {
	stored, err := p.transcript(ctx, request.Session)
	if err != nil {
		return err
	}
	if len(stored.Current) == 0 {
		return errors.New("the session is empty")
	}
	p.load(ctx, s, request, stored.Current, 0)
	return nil
}

// load takes messages of which the request carries the first inRequest. The session still
// needs loading until a request has gone through, since its newest results may not have entered.
func (p *pruner) load(ctx context.Context, s *session, request handlers.Request, messages []handlers.Message, inRequest int) {
	s.needsLoading, s.request = true, request
	if s.file == nil {
		s.file = p.openJournal(ctx, request, messages)
	}
	records, err := s.file.Read()
	p.warnUnread(err)
	s.journal = journal.Of(records...)

	firstNew := 0 // in a session that Tare has never seen, every result enters
	if !s.journal.Empty() {
		firstNew = lastAnswerIn(messages)
	}
	s.replay(p.setupFor(request), messages, firstNew, inRequest)
}

// lastAnswerIn returns the index of the assistant's newest message, or zero. All
// before it was in the request that it answers.
func lastAnswerIn(messages []handlers.Message) int {
	for i, message := range slices.Backward(messages) {
		if isAssistant(message) {
			return i
		}
	}
	return 0
}

// openJournal returns the session's own journal, or starts one with what was sent
// before: by the session that it was forked from, or by an earlier release.
func (p *pruner) openJournal(ctx context.Context, request handlers.Request, messages []handlers.Message) *journal.File {
	kept, _ := p.unwritten.Load(request.Session)
	if file, found := kept.(*journal.File); found {
		return file
	}
	if file, found := p.folder.Open(request.Session); found {
		return file
	}
	root := p.rootOf(ctx, request, messages)
	file := p.folder.New(request.Session, root)
	if p.folder == "" || !slices.ContainsFunc(messages, isAssistant) {
		return file
	}
	history := normal.Of(p.setupFor(request), messages)
	var records []journal.Record
	if !legacy.HasOwn(p.folder, request.Session) {
		records = inherited(p.folder.Relatives(root), history)
	}
	if len(records) == 0 {
		records = p.migrated(request, history)
	}
	p.warnUnsaved(request.Session, file, file.Append(records...))
	return file
}

// rootOf names a session by the time of its first message, which its forks share.
func (p *pruner) rootOf(ctx context.Context, request handlers.Request, messages []handlers.Message) string {
	// Another plugin may have taken the first message away, or put one of its own before it.
	if p.folder != "" && (wasCompacted(messages) || request.Neighbours != handlers.NoNeighbours) {
		if stored, err := p.transcript(ctx, request.Session); err == nil && len(stored.All) > 0 {
			messages = stored.All
		}
	}
	return journal.Root(messages[0].Created)
}

// inherited returns the records with which a fork's journal starts: those of its source.
// The hosts do not say which session that is, so it is taken to be the relative that has
// come furthest along the fork's history:
//
//	the fork     A B C
//	a relative   A B C D E    its source: the records of A, B and C are copied
//	another      A B X Y Z    went its own way earlier, however much it holds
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
			if covered := messagesCovered(record, history, byAnchor); covered > 0 || holdsInAnyFork(record) {
				shared, reach = append(shared, record), max(reach, covered)
			}
		}
		if reach > bestReach || reach == bestReach && len(shared) > len(best) {
			best, bestReach = shared, reach
		}
	}
	return best
}

// holdsInAnyFork is true of a standing order, of how messages went out, and of the record
// of the first request, which says that what has no entry went out unedited.
func holdsInAnyFork(record journal.Record) bool {
	return record.At == "" && record.Batch == nil && (record.Order == nil || record.Order.Verb != journal.PruneNow)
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

func (p *pruner) migrated(request handlers.Request, history *normal.History) []journal.Record {
	decisions, found, err := legacy.Load(p.folder, request.Session, journal.Root(history.Messages[0].Created))
	if p.warnUnread(err); !found {
		return nil
	}
	then := legacy.Options{EveryTenth: p.options.LineNumbers == "tenth", Immediate: p.options.immediate()}
	if len(p.options.Strategies.OnTool) > 0 && !request.Rules.Hide(pruneTool) {
		then.RemindEvery = int(p.options.NudgeFreq)
	}
	return legacy.Migrate(history, decisions, then)
}

// save comes before the request leaves, so that a crash cannot undo what was sent.
func (p *pruner) save(s *session) {
	record := s.draft
	s.draft, record.At = journal.Record{}, s.view.Last().Anchor
	// Even an empty record says that what follows it without one went out unedited.
	if record.Entries != nil || record.Batch != nil || s.journal.Empty() {
		p.logRecord(s, record)
		p.record(s, record)
	}
}

func (p *pruner) record(s *session, record journal.Record) {
	s.journal.Add(record)
	p.warnUnsaved(s.request.Session, s.file, s.file.Append(record))
	if path := s.file.Path(); path != "" && record.Batch != nil {
		p.env.Go(func(context.Context) { journal.Sync(path) })
	}
}

func (p *pruner) warnUnsaved(session string, file *journal.File, err error) {
	if err == nil {
		p.unwritten.Delete(session)
		return
	}
	p.unwritten.Store(session, file)
	if errors.Is(err, store.ErrNewer) {
		return // reading it has warned of that
	}
	p.env.Log.Error().Err(err).Msg("could not save")
	p.env.Report.Warn(fmt.Sprintf("Tare cannot write to %s, so after a restart one request would miss the provider's cache. %s The model can still get back all that is hidden.", p.folder, store.Advice(err)))
}

func (p *pruner) warnUnread(err error) {
	switch {
	case err == nil:
	case errors.Is(err, store.ErrNewer):
		p.env.Report.Warn(fmt.Sprintf("%v. It is left alone, and Tare decides anew what to hide in this session. Update Tare to go on from it.", err))
	default:
		p.env.Report.Warn(fmt.Sprintf("%v. Some hidden results will be sent again, so one request will miss the provider's cache. Nothing of the session is lost.", err))
	}
}
