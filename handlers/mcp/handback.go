package mcp

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/opencode/hostconfig"
)

// A slim server must never be worse than a plain one. So it goes back to the host
// when the proxy is in the way, which is known before it is started:
//
//	an agent may use its tools, but is denied the proxy
//	a plugin comes before Tare
//
// A plugin may guard a tool by a hook that gets the call's name, and no host says which
// plugins do. Hooks run in the order of the plugins. Tare's own shows the later ones the
// real name, but the earlier ones see only "mcp":
//
//	"plugin": ["guard", "opencode-tare", "audit"]
//	           mcp      mcp → shop_empty  shop_empty
//
// A server also goes back when Tare cannot list it or log in to it, since the host may do
// better. A host that listens only at its start may have started by then. In that
// case the failure is remembered, and the next start hands the server back untried:
//
//	start 1   it hangs past coldWait, and is kept; later it fails
//	start 2   handed back untried; the host connects to it, which lifts the mark
//	start 3   Tare tries again

// surroundings are what decides, besides its own entry, whether a server can be slim.
type surroundings struct {
	agents   []handlers.Agent
	policies func() handlers.Rules
	// earlier names the plugins whose hooks would not see a slim server's calls.
	earlier func() []string
}

// surroundings reads no file until a server needs the answer.
func (p *pool) surroundings(agents []handlers.Agent, specs []string) surroundings {
	return surroundings{
		agents:   agents,
		policies: sync.OnceValue(func() handlers.Rules { return hostconfig.Policies(p.env.Place, p.env.Major) }),
		earlier: sync.OnceValue(func() []string {
			var loaded []hostconfig.Plugin
			for _, spec := range specs {
				loaded = append(loaded, hostconfig.PluginOf(spec, p.env.Directory))
			}
			return PluginsInTheWay(p.options, loaded)
		}),
	}
}

// PluginsInTheWay names those of the loaded plugins that keep every server from being slim.
func PluginsInTheWay(chosen *Options, loaded []hostconfig.Plugin) (names []string) {
	for _, plugin := range hostconfig.BeforeTare(loaded) {
		if !chosen.IgnorePlugins.includes(plugin.Name(), nil) && !chosen.IgnorePlugins.includes(plugin.Spec, nil) {
			names = append(names, plugin.Name())
		}
	}
	return names
}

// obstacle says why the proxy cannot stand in for a server, and what would change that.
func (around surroundings) obstacle(server string) (reason, remedy string) {
	if agent := agentWithoutProxy(server, around.agents, around.policies()); agent != "" {
		return fmt.Sprintf("the agent %s may use it but is denied the mcp tool", plain(agent)), "allow mcp for that agent"
	}
	if earlier := around.earlier(); len(earlier) > 0 {
		return fmt.Sprintf("the plugin %s comes before Tare, and would not see this server's calls", plain(earlier[0])),
			"list Tare first (tare doctor --fix), or name that plugin in the option mcp.ignorePlugins"
	}
	return "", ""
}

// restore takes up what earlier starts found out, and decides what can be decided
// without starting the server.
func (s *server) restore(around surroundings) {
	if s.disabled {
		return
	}
	kept := s.cache.load()
	s.catalog = kept.Catalog
	reason, remedy := around.obstacle(s.name)
	switch {
	case reason != "" && s.onlyTareRuns:
		s.pool.env.Report.Warn(fmt.Sprintf("The MCP server %s stays slim, as OpenCode cannot run its entry, although %s.", plain(s.name), reason))
	case reason != "":
		s.state, s.detail = handedBack, reason+"; to make it slim again, "+remedy
		s.handBack(s.detail)
	case s.isMarkedAsFailing(kept.Failure):
		s.state, s.detail, s.skippedThisStart = failed, "it failed the last time that it was tried", true
		if kept.Failure.State == needsLogin {
			s.state, s.detail = needsLogin, s.loginHint()
		}
		s.handBackIfBroken()
	}
}

// isMarkedAsFailing reports whether the mark of an earlier failure still holds. A new login lifts it.
func (s *server) isMarkedAsFailing(mark *failureMark) bool {
	if mark == nil || s.pool.can.ReconfigureLive || s.onlyTareRuns {
		return false
	}
	return mark.Login == s.login().mark()
}

// fail notes that the server cannot be used, and how long that took to show.
// It forgets the catalog, so that the next start tries the server and hands it back.
func (s *server) fail(err error, took time.Duration) {
	now, detail := failed, s.describe(err)
	if errors.Is(err, errLogin) {
		now, detail = needsLogin, s.loginHint()
	}
	s.pool.env.Log.Debug().Str("server", s.name).Str("detail", detail).Msg("a server failed")
	// Some failures would not show within that start: a slow one, and that of a
	// server which lists its tools to anyone and wants a login only for calls.
	slow, loginForCalls := took > s.pool.coldWait, now == needsLogin && s.pool.hostHasStarted.Load()
	var kept record
	if (slow || loginForCalls) && !s.pool.can.ReconfigureLive {
		kept.Failure = &failureMark{State: now, Login: s.login().mark()}
	}
	s.remember(kept)
	s.update(func() { s.state, s.detail = now, detail })
}

// noteSuccess notices a login that the user has made while the connection stayed up.
func (s *server) noteSuccess() {
	if now := s.snapshot(); now.state == needsLogin {
		s.remember(record{Catalog: now.catalog})
		s.update(func() { s.state, s.detail = connected, "" })
	}
}

// handBack leaves the server to the host, unless the host cannot run it.
func (s *server) handBack(because string) {
	if s.onlyTareRuns {
		return
	}
	s.update(func() { s.runByHost, s.borrowed = true, false })
	s.pool.env.Report.Warn(fmt.Sprintf("The MCP server %s is left to OpenCode, because %s.", plain(s.name), because))
}

// handBackLate has a host that listens only at its start connect to servers after all.
// why gives the reason for each, or "" for one that stays slim.
func (p *pool) handBackLate(ctx context.Context, why func(*server) string) {
	var connecting sync.WaitGroup
	for _, s := range p.servers() {
		if !s.isProxied() || s.onlyTareRuns {
			continue
		}
		if because := why(s); because != "" {
			connecting.Go(func() {
				s.stopIfUnused()
				s.update(func() { s.state, s.detail = handedBack, because })
				s.handBack(because)
				_ = p.host.connect(ctx, s.name) // the host shows how that went
			})
		}
	}
	connecting.Wait()
}

// proxyIsLost runs when the proxy cannot be offered.
func (p *pool) proxyIsLost(ctx context.Context) {
	p.handBackLate(ctx, func(*server) string {
		return "another plugin has a tool named mcp; it is slim again from the next start"
	})
}

// reviewWait is how long the first request waits for a server that is handed back late.
const reviewWait = 3 * time.Second

// reviewOnce runs as the first request's tools are put together. By then the plugins after
// Tare have had their turn with the configuration, and may have changed an entry or added an agent.
func (p *pool) reviewOnce(ctx context.Context, _ handlers.Request, _ *handlers.Definition) error {
	p.reviewing.Do(func() {
		if len(proxiedNames(p.servers())) > 0 {
			await(context.WithoutCancel(ctx), p.inBackground(p.review), reviewWait)
		}
	})
	return nil
}

func (p *pool) review(ctx context.Context) {
	// Without an answer, what was decided at the start stands.
	shown, _ := p.host.nextServers(ctx, 0)
	agents, _ := p.host.Agents(ctx)
	around := p.surroundings(agents, nil)
	p.dropRemoved(shown.Removed)
	p.handBackLate(ctx, func(s *server) string {
		if final := hostconfig.ServerOf(shown.Servers[s.name]); final.Locates() && !reflect.DeepEqual(entryOf(final, p.setting(0)).target, s.target) {
			return "a later plugin has changed its entry"
		}
		if reason, remedy := around.obstacle(s.name); reason != "" {
			return reason + "; to make it slim again, " + remedy
		}
		return ""
	})
}

// dropRemoved stops the servers that a later plugin has taken away, and from then on
// has them as disabled.
func (p *pool) dropRemoved(names []string) {
	servers := slices.Clone(p.servers())
	for i, s := range servers {
		if slices.Contains(names, s.name) {
			off := s.entry
			off.disabled = true
			servers[i] = p.newServer(s.name, s.skill, off)
			p.env.Go(func(context.Context) { s.close() })
		}
	}
	p.current.Store(&servers)
	p.report()
}

// handBackIfBroken reports whether it did.
func (s *server) handBackIfBroken() bool {
	switch now := s.snapshot(); {
	case now.runByHost:
		return false
	case now.state == failed:
		s.handBack("its tools could not be listed; see: tare doctor")
	case now.state == needsLogin && !now.borrowed: // a borrowed one is in the host's hands already
		s.handBack("it needs a login: " + s.loginHint())
	}
	return s.snapshot().runByHost
}

// awaitsHost reports whether a server failed for Tare, and it is now the host's turn to try.
func (c condition) awaitsHost() bool {
	awaitsFirstLogin := c.borrowed && c.state == needsLogin && c.catalog == nil
	return awaitsFirstLogin || c.runByHost && c.isBroken()
}

// noticeHostsSuccess ends the failure of each server that the host has connected to.
func (p *pool) noticeHostsSuccess(ctx context.Context) {
	for _, s := range p.servers() {
		now := s.snapshot()
		if !now.awaitsHost() {
			continue
		}
		if inHost, err := p.host.state(ctx, s.name); err != nil || !inHost.isConnected() {
			continue
		}
		if now.skippedThisStart {
			s.remember(record{})
		}
		s.update(func() {
			s.skippedThisStart = false
			if s.borrowed {
				s.state, s.detail = pending, ""
			} else {
				s.state, s.detail = handedBack, "OpenCode has connected to it, and Tare tries again at the next start"
			}
		})
	}
}
