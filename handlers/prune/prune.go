// Package prune shortens the history in a request, and lets the model undo every
// cut with the recall tool.
//
// Changing what was already sent breaks the provider's prompt cache, so there are
// two moments for a change. On entry, before a result is first sent, it is free.
// Later, results and whole steps that are no longer needed wait until letting them
// go together pays for the rewrite.
//
//	messages ─▶ normal ─▶ enter ─▶ choose ─▶ plan ─▶ batch ─▶ render ─▶ edits
//	                        │                          │        ▲
//	                        └───────▶ journal ◀────────┘────────┘
//
// Each stage is a package below internal, and works on plain data. This package
// runs them in order for each request, and does the I/O. The files in testdata
// show short histories and the requests made from them, and are the place to start.
package prune

import (
	"context"
	"errors"
	"sync"

	"github.com/rs/zerolog"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/recent"
	"github.com/opencode-tare/tare/handlers/prune/internal/dcp"
	"github.com/opencode-tare/tare/handlers/prune/internal/journal"
	"github.com/opencode-tare/tare/handlers/prune/internal/texts"
)

// Feature describes the feature to the bridge.
var Feature = handlers.Declare(handlers.Spec[Options]{
	Name:        "prune",
	Defaults:    defaults,
	LegacyFiles: dcp.Files,
	Translate:   dcp.Translate,
	Start:       start,
})

// maxSessions bounds memory. A forgotten session is loaded again when it is needed.
const maxSessions = 12

type pruner struct {
	env      handlers.Env
	options  *Options
	folder   journal.Folder
	sessions *recent.Map[*session]
	// unwritten holds, by session, the journals with records that the disk has
	// refused. Unlike a session they cannot be loaded again, so they are kept.
	unwritten sync.Map
}

func newPruner(env handlers.Env, options *Options) *pruner {
	return &pruner{env: env, options: options, folder: journal.FolderIn(env.State), sessions: recent.New[*session](maxSessions)}
}

func start(env handlers.Env, options *Options) (handlers.Hooks, error) {
	if !options.Enabled {
		return handlers.Hooks{}, nil
	}
	if options.Debug {
		env.Log = env.Log.Level(zerolog.DebugLevel)
	}
	p := newPruner(env, options)
	env.Go(func(context.Context) { p.folder.Sweep() })

	return handlers.Hooks{
		Configure: p.configure,
		Define:    p.describeNumbering,
		History:   p.history,
		ReadBack:  p.readBack,
		Brief:     p.brief,
		Tools:     p.tools(),
		Refusable: p.refusable,
		TakeBack:  p.takeBack,
		Guards:    p.guards(),
		Events: map[handlers.EventKind]func(context.Context, handlers.Event){
			handlers.Idle:    p.idle,
			handlers.Deleted: p.forget,
		},
	}, nil
}

func (p *pruner) configure(_ context.Context, setup *handlers.Setup) error {
	if strategies := p.options.Strategies; len(strategies.OnIdle)+len(strategies.OnTool) > 0 {
		setup.Changes.Generate = true
	}
	return nil
}

// describeNumbering tells the model of the numbers that reads lack, whoever wrote the tool's text.
func (p *pruner) describeNumbering(_ context.Context, request handlers.Request, tool *handlers.Definition) error {
	if tool.Name == "read" && !request.IsForeign(tool.Name) && p.options.LineNumbers.everyTenth() {
		tool.Description += texts.Fill("read", nil)
	}
	return nil
}

// prunes reports whether anything may be kept from the request's agent.
func (p *pruner) prunes(request handlers.Request) bool {
	recall := request.NameOf(recallTool)
	canRecall := request.Offers(recall)
	if request.Kind == handlers.Compaction && !p.env.Can().CompactInPlace {
		canRecall = !request.Rules.Hide(recall) // the summariser has no tools, so ask what the agent has
	}
	return canRecall && (request.Parent == "" || p.options.Subagents)
}

// needsItsEdits reports whether what is hidden stays so, although the agent cannot recall it.
//
// The loader cannot grant recall past every wildcard, such as one in a policy. If the
// whole history might not fit, the host would compact it for good, which loses more.
// Only a user who has denied the tool by name has asked for that.
func needsItsEdits(history handlers.History) bool {
	const bytesPerToken = 3 // few, to err on the side of no compaction
	size := usualHeadTokens * bytesPerToken
	for _, message := range history.Messages {
		size += len(message.Text)
		for _, call := range message.Calls {
			size += len(call.Input) + len(call.Output)
		}
	}
	limit := history.Route.CompactAt
	tooLarge := limit > 0 && size/bytesPerToken >= limit
	return tooLarge && !history.Rules.HideByName(history.NameOf(recallTool))
}

func (p *pruner) history(ctx context.Context, history handlers.History) ([]handlers.Edit, error) {
	prunes := p.prunes(history.Request)
	if !prunes && !needsItsEdits(history) || len(history.Messages) == 0 {
		p.sessions.Delete(history.Session)
		return nil, nil
	}
	s := p.lock(history.Session)
	defer s.mu.Unlock()

	s.frozen = !prunes
	s.transcript = func() (handlers.Transcript, error) { return p.transcript(ctx, history.Session) }
	if s.needsLoading || !s.isContinuedBy(history) || s.file.Changed() {
		p.load(ctx, s, history.Request, p.withLaterMessages(ctx, s, history), len(history.Messages))
	}
	s.needsLoading = true // until the end, in case a panic leaves the session half changed
	s.request, s.cache = history.Request, history.Cache
	s.takeIn(history.Messages)
	if !p.withdraw(ctx, s) && history.Kind == handlers.Main && prunes {
		p.decide(s, history.HeadSaving)
	}
	p.save(s)
	p.saveSent(s)
	if history.Kind == handlers.Compaction && !history.Neighbours.MayFollow() {
		p.keepCopies(ctx, s)
	}
	edits := s.view.Edits(len(history.Messages))
	s.needsLoading = false
	return edits, nil
}

// lock returns a session, which may not be loaded yet, with its lock held.
func (p *pruner) lock(id string) *session {
	s := p.sessions.Use(id, func() *session { return &session{options: p.options, examined: map[string]bool{}} })
	s.mu.Lock()
	return s
}

// lockIfLoaded returns a session that has its view, with its lock held, or else nil.
func (p *pruner) lockIfLoaded(id string) *session {
	s, found := p.sessions.Peek(id)
	if !found {
		return nil
	}
	s.mu.Lock()
	if s.view == nil {
		s.mu.Unlock()
		return nil
	}
	return s
}

// lockLoaded returns a session with its view, which it loads if need be, and with its lock held.
func (p *pruner) lockLoaded(ctx context.Context, request handlers.Request) (*session, error) {
	s := p.lock(request.Session)
	ready := false
	defer func() {
		if !ready {
			s.mu.Unlock()
		}
	}()
	if s.view == nil {
		if err := p.loadFromHost(ctx, s, request); err != nil {
			return nil, errors.New(texts.Fill("unreadable", err))
		}
	}
	ready = true
	return s, nil
}

func (p *pruner) idle(_ context.Context, event handlers.Event) {
	// The copies are made after each turn, since a compaction may find the binary down.
	p.env.Go(func(ctx context.Context) {
		if s := p.lockIfLoaded(event.Session); s != nil {
			defer s.mu.Unlock()
			p.keepCopies(ctx, s)
		}
	})
	if len(p.options.Strategies.OnIdle) > 0 {
		p.analyseWhenIdle(event.Session)
	}
}

func (p *pruner) forget(_ context.Context, event handlers.Event) {
	p.sessions.Delete(event.Session)
	p.unwritten.Delete(event.Session)
	p.folder.Remove(event.Session)
}
