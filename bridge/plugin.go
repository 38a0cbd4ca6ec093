package bridge

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"sync"

	"github.com/rs/zerolog"

	"github.com/opencode-tare/tare/bridge/config"
	"github.com/opencode-tare/tare/bridge/ledger"
	"github.com/opencode-tare/tare/bridge/logs"
	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/cache"
	"github.com/opencode-tare/tare/handlers/lib/queue"
	"github.com/opencode-tare/tare/handlers/lib/recent"
	"github.com/opencode-tare/tare/handlers/lib/route"
)

// protocol changes whenever the loader and the binary would misunderstand each other.
const protocol = 2

// A plugin is the started features of one project, and what they share.
type plugin struct {
	// env is what all features' Envs have in common.
	env      handlers.Env
	log      zerolog.Logger
	ledger   *ledger.Ledger
	features []feature
	// editor is the one of them that edits the history, or the zero value.
	editor   feature
	learned  *cache.Learned
	routes   *route.Memory
	sessions *recent.Map[*session]
	tools    sync.Map // of handlers.Tool, by name
	models   sync.Map // of route.Listing, by handlers.ModelRef
	// standby orders the writes of the files that the loader falls back on.
	standby queue.Queue
	// lifetime is cancelled by stop, when the binary is about to exit.
	lifetime context.Context
	stop     context.CancelFunc
}

// A feature is one that has started.
type feature struct {
	name string
	log  zerolog.Logger
	handlers.Hooks
}

type initializeParams struct {
	Protocol int    `json:"protocol"`
	Loader   string `json:"loader"`
	Host     struct {
		Major   int    `json:"major"`
		Version string `json:"version"`
		PID     int    `json:"pid"`
	} `json:"host"`
	Directory string          `json:"directory"`
	Worktree  string          `json:"worktree"`
	Options   json.RawMessage `json:"options"`
}

// A manifest tells the loader what to forward. Nothing else crosses the pipe.
type manifest struct {
	Protocol int                  `json:"protocol"`
	Version  string               `json:"version"`
	Hooks    []string             `json:"hooks"`
	Events   []handlers.EventKind `json:"events"`
	Guards   []string             `json:"guards"`
	Filters  []string             `json:"filters"`
}

func (s *server) initialize(host handlers.Host, params initializeParams) (manifest, error) {
	if params.Protocol != protocol {
		return manifest{}, fmt.Errorf("the binary (%s) and the npm package (%s) do not fit together; install one version of both", s.version, params.Loader)
	}
	place := handlers.Locate(params.Directory, params.Worktree)
	options := config.Load(s.features, place, params.Options)
	p := &plugin{
		log:      logs.New(place.Logs(), options.Debug),
		learned:  cache.Load(place),
		routes:   route.Open(place),
		sessions: recent.New[*session](maxSessions),
	}
	p.env = handlers.Env{
		Place: place, Major: params.Host.Major, HostVersion: params.Host.Version, Version: s.version,
		Host: host, Transcript: p.transcript, Topics: &handlers.Topics{},
	}
	p.lifetime, p.stop = context.WithCancel(context.Background())
	p.log.Debug().Str("tare", s.version).Str("loader", params.Loader).Str("host", params.Host.Version).Str("directory", place.Directory).Msg("started")

	p.ledger = ledger.Open(ledger.Setup{
		Place:    place,
		Major:    params.Host.Major,
		Status:   ledger.Status{Tare: s.version, Loader: params.Loader, Host: params.Host.Version, HostPID: params.Host.PID},
		Log:      p.log,
		BookOf:   func(id string) *ledger.Book { return p.session(id).book },
		Withheld: p.withheld,
		Show:     p.toast,
	})
	for _, warning := range options.Warnings {
		p.ledger.Warn(warning)
	}
	if params.Loader != s.version {
		p.ledger.Warn(fmt.Sprintf("The binary is version %s but the npm package is %s. Install one version of both, or unset TARE_BINARY.", s.version, params.Loader))
	}

	for _, declared := range s.features {
		p.start(declared, options.Features[declared.Name])
	}
	s.plugin.Store(p)
	return p.manifest(s.version), nil
}

func (p *plugin) start(declared handlers.Feature, options any) {
	env, started := p.env, feature{name: declared.Name, log: p.log.With().Str("feature", declared.Name).Logger()}
	env.Log, env.Report = started.log, p.ledger.For(declared.Name)
	env.Go = func(work func(context.Context)) { p.background(started.log, work) }
	err := survive(started.log, func() (err error) {
		started.Hooks, err = declared.Start(env, options)
		return err
	})
	if err == nil && started.editsHistory() && p.editor.editsHistory() {
		err = fmt.Errorf("only one feature may edit the history, and %s already does", p.editor.name)
		started.close()
	}
	if err != nil {
		p.ledger.Warn(fmt.Sprintf("The %s feature is off, because it could not start: %v", declared.Name, err))
		return
	}
	if p.features = append(p.features, started); started.editsHistory() {
		p.editor = started
	}
}

func (p *plugin) manifest(version string) manifest {
	m := manifest{Protocol: protocol, Version: version, Hooks: []string{}, Events: []handlers.EventKind{}, Guards: []string{}, Filters: []string{}}
	for _, f := range p.features {
		if f.touchesRequests() {
			// The ledger weighs the whole of any request that a feature may touch.
			m.Hooks = []string{"define", "system", "history"}
			m.Events = append(m.Events, handlers.StepEnded, handlers.Idle, handlers.Deleted)
		}
		m.Events = slices.AppendSeq(m.Events, maps.Keys(f.Events))
		m.Guards = slices.AppendSeq(m.Guards, maps.Keys(f.Guards))
		m.Filters = slices.AppendSeq(m.Filters, maps.Keys(f.Filters))
	}
	slices.Sort(m.Events)
	m.Events = slices.Compact(m.Events)
	return m
}

type eventParams struct {
	handlers.Event
	// Message is the id of the step that ended.
	Message string `json:"message"`
}

func (p *plugin) event(ctx context.Context, params eventParams) (any, error) {
	switch params.Kind {
	case handlers.StepEnded:
		if s, found := p.sessions.Peek(params.Session); found {
			s.book.Answered(params.Message, params.Usage)
			p.noteAnswer(s)
		}
	case handlers.Deleted:
		p.sessions.Delete(params.Session)
		p.ledger.Forget(params.Session)
		p.inStandby(func(folder standbyFolder) error { return folder.forget(params.Session) })
	case handlers.Idle:
		p.ledger.Flush()
	}
	for _, f := range p.features {
		if handle := f.Events[params.Kind]; handle != nil {
			f.try("event", func() error { handle(ctx, params.Event); return nil })
		}
	}
	return nil, nil
}

func (p *plugin) logForLoader(_ context.Context, message string) (any, error) {
	p.log.Error().Str("feature", "loader").Msg(message)
	return nil, nil
}

func (p *plugin) withheld(request handlers.Request) map[string]int {
	tokens := map[string]int{}
	for _, f := range p.features {
		if f.Withheld != nil {
			f.try("withheld", func() error { tokens[f.name] = f.Withheld(request); return nil })
		}
	}
	return tokens
}

func (p *plugin) close() {
	p.stop()
	var closing sync.WaitGroup
	for _, f := range p.features {
		closing.Go(f.close)
	}
	p.learned.Save()
	p.standby.Wait()
	p.ledger.Wait() // even if a feature is stuck
	closing.Wait()
	p.ledger.Close()
}

func (p *plugin) background(log zerolog.Logger, work func(context.Context)) {
	go func() {
		_ = survive(log, func() error { work(p.lifetime); return nil }) // a panic is logged
	}()
}

func (f feature) editsHistory() bool { return f.History != nil || f.Brief != nil }

func (f feature) touchesRequests() bool {
	edits := f.Define != nil || f.System != nil || f.History != nil
	adds := f.Configure != nil || f.Tools != nil
	return (edits || adds) && !f.Passive
}

func (f feature) close() {
	if f.Close != nil {
		f.try("close", func() error { f.Close(); return nil })
	}
}

// try runs one hook, and reports whether its changes may be kept.
func (f feature) try(hook string, run func() error) bool {
	err := survive(f.log, run)
	if err != nil {
		f.log.Error().Err(err).Str("hook", hook).Msg("hook failed")
	}
	return err == nil
}

// survive turns a panic into an error, so that it costs one call.
func survive(log zerolog.Logger, work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			log.Error().Msgf("panic: %v\n%s", cause, debug.Stack())
			err = fmt.Errorf("internal error in Tare: %v", cause)
		}
	}()
	return work()
}
