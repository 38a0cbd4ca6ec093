package mcp

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/rs/zerolog"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/search"
	"github.com/opencode-tare/tare/handlers/mcp/internal/client"
	"github.com/opencode-tare/tare/handlers/opencode/hostconfig"
)

// This file tells the commands which servers should be slim. It needs no host.

// worthSlimming is the saving in each request from which a slim server pays. The
// proxy and the server's skill cost about 160 tokens. A session that calls the
// server also takes a step more to read its signatures, which over 25 cached requests
// is like 900 tokens in each. That is covered if one session in three calls it.
const worthSlimming = 500

// A Verdict says whether a server should be made slim, or why not.
type Verdict string

// The verdicts.
const (
	Pays        Verdict = "pays"
	AlreadySlim Verdict = "slim"
	Unmeasured  Verdict = "unmeasured"
	// Declined is for "slim": false, and for every server if the feature is off.
	Declined Verdict = "declined"
	TooSmall Verdict = "too small"
	// InCodeMode is for a server that the host already shortens. Slim, it would save a
	// share of codeModeRoom at most, and the model could no longer make several calls in one step.
	InCodeMode Verdict = "code mode"
	// HasPrompts is for a server whose prompts the host offers as commands, which a slim one's are not.
	HasPrompts Verdict = "prompts"
)

// A Finding is what is known of one server.
type Finding struct {
	Server string
	// Slim says that it is, and Eligible that it is not but the user's config allows it.
	Slim, Eligible bool
	Verdict        Verdict
	Tools          int
	// Tokens estimates what it adds to each request of the host unless it is slim.
	Tokens int
	// Problem says why it could not be measured, or is "".
	Problem string
}

// An Inventory describes the enabled servers in a place's config files.
type Inventory struct {
	// Servers is sorted by name.
	Servers []Finding
	// Unknown holds the names in the option mcp.servers that no file has, each with the nearest that one has, or "".
	Unknown map[string]string

	place   handlers.Place
	can     handlers.Capabilities
	options *Options
	filed   map[string]hostconfig.Server
}

// NewInventory goes by what was measured before, and starts no server.
func NewInventory(place handlers.Place, major int, chosen *Options) *Inventory {
	v := &Inventory{
		Unknown: map[string]string{}, place: place, can: handlers.CapabilitiesOf(major), options: chosen,
		filed: hostconfig.Servers(hostconfig.Read(place, major)),
	}
	names, policies := slices.Sorted(maps.Keys(v.filed)), hostconfig.Policies(place, 2)
	for _, name := range names {
		if w := v.filed[name]; w.Locates() && !w.IsOff(false) && !policies.Forbid(handlers.ServerPolicy, name) {
			v.Servers = append(v.Servers, v.judge(name, cacheOf(place, name, v.entry(name).target).load()))
		}
	}
	for _, name := range chosen.Servers {
		if !slices.Contains(names, name) && name != everyServer {
			v.Unknown[name] = append(search.Nearest(name, names, 1), "")[0]
		}
	}
	return v
}

// entry is as on OpenCode 1, whose logins can be read without a host.
func (v *Inventory) entry(name string) entry {
	return entryOf(v.filed[name], setting{major: 1, directory: v.place.Directory})
}

func (v *Inventory) inCodeMode(name string) bool {
	return v.can.CodeMode && !v.entry(name).outsideCodeMode
}

func (v *Inventory) judge(name string, kept record) Finding {
	w := v.filed[name]
	found := Finding{Server: name, Slim: v.options.Enabled && v.options.Servers.includes(name, w.Slim)}
	found.Eligible = v.options.Enabled && !found.Slim && w.Slim == nil
	inCodeMode := v.inCodeMode(name)
	var price cost
	if kept.Catalog != nil {
		price = costOf(name, kept.Catalog, inCodeMode)
		found.Tools, found.Tokens = len(kept.Catalog.Tools), price.tokens()
	}
	switch {
	case kept.Catalog == nil || kept.Prompts == nil && !found.Slim:
		found.Verdict = Unmeasured
	case found.Slim:
		found.Verdict = AlreadySlim
	case !found.Eligible:
		found.Verdict = Declined
	case price.own < worthSlimming && inCodeMode:
		found.Verdict = InCodeMode
	case price.own < worthSlimming:
		found.Verdict = TooSmall
	case *kept.Prompts > 0:
		found.Verdict = HasPrompts
	default:
		found.Verdict = Pays
	}
	return found
}

// Measure starts those of the named servers that are Unmeasured, and stops them again. It waits as long as the host would.
func (v *Inventory) Measure(ctx context.Context, names []string) {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	var working sync.WaitGroup
	defer working.Wait()
	env := handlers.Env{Place: v.place, Major: 1, Log: zerolog.Nop(), Report: handlers.Unreported}
	env.Go = func(work func(context.Context)) { working.Go(func() { work(ctx) }) }
	p := newPool(env, v.options)
	for i, found := range v.Servers {
		if found.Verdict == Unmeasured && slices.Contains(names, found.Server) {
			working.Go(func() {
				kept, problem := p.newServer(found.Server, "", v.entry(found.Server)).measure(ctx)
				v.Servers[i] = v.judge(found.Server, kept)
				v.Servers[i].Problem = problem
			})
		}
	}
}

func (s *server) measure(ctx context.Context) (kept record, problem string) {
	defer s.close()
	err := s.withConnection(ctx, atStart, func(conn connection) error {
		prompts, err := conn.(*client.Conn).CountPrompts(ctx) // only a host lends connections
		kept = record{Catalog: s.snapshot().catalog, Prompts: &prompts}
		return err
	})
	switch {
	case errors.Is(err, errLogin) || errors.Is(err, errRenewLater): // the host may well have one
		return record{}, ""
	case err != nil && ctx.Err() != nil:
		return record{}, "It had not listed its tools when the time was up."
	case err != nil:
		return record{}, "Its tools could not be listed: " + s.describe(err)
	}
	s.remember(kept)
	return kept, ""
}

// With names the servers that have one of the verdicts.
func (v *Inventory) With(verdicts ...Verdict) (names []string) {
	for _, found := range v.Servers {
		if slices.Contains(verdicts, found.Verdict) {
			names = append(names, found.Server)
		}
	}
	return names
}

// Selection returns the option mcp.servers with more names. It starts from the option as it
// applies now, since a list in Tare's entry hides one in slim-mcp's file. With no names it is nil.
func Selection(chosen *Options, more []string) []string {
	if len(more) > 0 {
		return slices.Concat(chosen.Servers, more)
	}
	return nil
}

// WorthMeasuring names the servers that are not slim, and for which that pays or may pay.
// It starts none.
func WorthMeasuring(place handlers.Place, major int, chosen *Options) (names []string) {
	v := NewInventory(place, major, chosen)
	for _, found := range v.Servers {
		isOpen := found.Verdict == Unmeasured && found.Eligible
		if found.Verdict == Pays || isOpen && !v.inCodeMode(found.Server) {
			names = append(names, found.Server)
		}
	}
	return names
}
