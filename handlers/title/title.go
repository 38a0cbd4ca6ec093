// Package title keeps other plugins' text out of the call that names a session.
package title

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/time/rate"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/recent"
	"github.com/opencode-tare/tare/handlers/lib/route"
	"github.com/opencode-tare/tare/handlers/lib/tokens"
	"github.com/opencode-tare/tare/handlers/opencode/stock"
)

const (
	// toastGap keeps a retried call from being announced again.
	toastGap    = time.Minute
	maxSessions = 256
)

// Options are those of the session-title plugin.
type Options struct {
	Enabled bool `json:"enabled" doc:"Take what other plugins add to the system prompt out of the request that names a session."`
	Notify  bool `json:"notify" doc:"Show the tokens saved in a toast."`
	Debug   bool `json:"debug" doc:"Log each such request with its whole system prompt."`
}

// Feature describes the feature to the bridge.
var Feature = handlers.Declare(handlers.Spec[Options]{
	Name:     "title",
	Defaults: func() *Options { return &Options{Enabled: true, Notify: true} },
	Start:    start,
})

type filter struct {
	env     handlers.Env
	options Options
	// toasts spaces each session's toasts.
	toasts *recent.Map[*rate.Sometimes]
	routes *route.Memory
	// awaited holds each session's title call, until its outcome is known.
	awaited *recent.Map[*call]
}

// start returns a hook even when the filter is off, since the other features
// need to know which requests are title calls.
func start(env handlers.Env, options *Options) (handlers.Hooks, error) {
	f := &filter{env, *options, recent.New[*rate.Sometimes](maxSessions), route.Open(env.Place), recent.New[*call](maxSessions)}
	if f.options.Debug {
		f.env.Log = env.Log.Level(zerolog.DebugLevel)
	}
	hooks := handlers.Hooks{System: f.system, Passive: !f.options.Enabled && !f.options.Debug}
	if f.options.Enabled {
		hooks.Events = map[handlers.EventKind]func(context.Context, handlers.Event){
			handlers.StepEnded: f.follow, handlers.Idle: f.follow, handlers.Named: f.follow,
		}
	}
	return hooks, nil
}

func (f *filter) system(ctx context.Context, prompt *handlers.Prompt) error {
	if prompt.Kind != handlers.Title && (f.env.Can().LabelTitleCalls || !f.mayBeTitle(*prompt)) {
		return nil
	}
	at, own := f.findOwnPrompt(ctx, prompt.Entries)
	if at < 0 {
		return nil
	}
	before := strings.Join(prompt.Entries, "\n")
	nothingAdded := strings.TrimSpace(before) == strings.TrimSpace(own)
	// Where title calls have a hook of their own, no plugin comes after this one.
	nothingToLose := nothingAdded && f.env.Can().LabelTitleCalls
	filters := f.options.Enabled && (nothingToLose || f.routeAllows(prompt.Request))
	prompt.Kind, prompt.Final = handlers.Title, filters
	if f.options.Debug {
		f.env.Log.Debug().Strs("entries", prompt.Entries).Msg("the title call's system prompt")
	}
	if nothingAdded {
		f.env.Log.Debug().Str("session", prompt.Session).Msg("title call with nothing added")
		return nil
	}
	if filters {
		clear(prompt.Entries)
		prompt.Entries[at] = own
	}
	request := prompt.Request
	f.env.Go(func(ctx context.Context) { f.announce(ctx, request, before, own, filters) })
	return nil
}

// A call is a title call that tells whether its route accepts the filter.
type call struct {
	model    handlers.ModelRef
	filtered bool
	// answered says that the session has had an answer since, so that the provider is up.
	answered bool
	missed   bool
}

// routeAllows reports whether a call may be filtered, and awaits its outcome.
func (f *filter) routeAllows(request handlers.Request) bool {
	model := request.Model.ModelRef
	if f.routes.Withheld(model, request.Session)&handlers.TitleFilter != 0 {
		return false
	}
	filtered := !f.routes.DoubtsTitleFilter(model)
	f.awaited.Delete(request.Session)
	f.awaited.Use(request.Session, func() *call { return &call{model: model, filtered: filtered} })
	return filtered
}

// follow takes a turn that ends without a name for a refused call. The name may still come.
func (f *filter) follow(_ context.Context, event handlers.Event) {
	made, found := f.awaited.Peek(event.Session)
	switch {
	case !found:
	case event.Kind == handlers.Named:
		f.awaited.Delete(event.Session)
		f.routes.Titled(made.model, made.filtered, true)
	case event.Kind == handlers.StepEnded:
		made.answered = true
	case made.answered && !made.missed:
		made.missed = true
		f.routes.Titled(made.model, made.filtered, false)
	}
}

// mayBeTitle rules out OpenCode 1's other calls, whose text may well quote the
// title prompt. An agent's request describes its model and environment, and even
// if a plugin has removed that, it has the agent's prompt.
func (f *filter) mayBeTitle(prompt handlers.Prompt) bool {
	return prompt.Kind == handlers.Main &&
		!slices.ContainsFunc(prompt.Entries, func(entry string) bool { return stock.PromptEnd(entry) >= 0 }) &&
		!slices.ContainsFunc(prompt.Entries, func(entry string) bool {
			_, found := stock.Find(f.env.Major, stock.Prompt, entry)
			return found
		})
}

// findOwnPrompt returns the title agent's prompt and the entry that holds it, or
// -1. The host's word comes first, since the user may have given the agent
// another prompt. The fingerprint also finds one that a plugin has altered.
func (f *filter) findOwnPrompt(ctx context.Context, entries []string) (at int, own string) {
	agents, _ := f.env.Host.Agents(ctx)
	for _, agent := range agents {
		if agent.Name == "title" && strings.TrimSpace(agent.Prompt) != "" {
			if at := slices.IndexFunc(entries, func(entry string) bool { return strings.Contains(entry, agent.Prompt) }); at >= 0 {
				return at, agent.Prompt
			}
		}
	}
	for at, entry := range entries {
		if match, found := stock.Find(f.env.Major, stock.Title, entry); found {
			return at, match.Text()
		}
	}
	return -1, ""
}

func (f *filter) announce(ctx context.Context, request handlers.Request, before, after string, filtered bool) {
	saved := tokens.CountFor(request.Model.ID, before) - tokens.CountFor(request.Model.ID, after)
	f.env.Log.Debug().Str("session", request.Session).Str("model", request.Model.ID).
		Int("tokensAdded", saved).Bool("filtered", filtered).Msg("title call with other plugins' text")
	if saved <= 0 || !filtered || !f.options.Notify {
		return
	}
	f.toasts.Use(request.Session, func() *rate.Sometimes { return &rate.Sometimes{Interval: toastGap} }).Do(func() {
		toast := handlers.Toast{Title: "Tare", Message: fmt.Sprintf("Saved %d tokens on the title", saved), Variant: "success"}
		if err := f.env.Host.Toast(ctx, toast); err != nil {
			f.env.Log.Debug().Err(err).Msg("could not show the toast")
		}
	})
}
