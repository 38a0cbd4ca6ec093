package ledger

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/opencode-tare/tare/handlers/lib/store"
)

// missesBeforeWarning is more in a row than a working cache has by chance.
const missesBeforeWarning = 5

const warnedVersion = 1

// A missStreak is a session's misses with its present model, from that model's first request.
type missStreak struct {
	Misses int `json:"misses,omitempty"`
	// Ended says that there has been a hit, so the cache works.
	Ended bool `json:"ended,omitempty"`
}

// extend counts one step, and reports whether the model never seems to hit.
func (s *missStreak) extend(now, before step, miss *Miss) bool {
	avoidable := []Cause{ByTools, BySystem, ByHistory, ByProvider}
	switch {
	case now.Model.ModelRef != before.Model.ModelRef:
		*s = missStreak{}
	case miss == nil:
		s.Ended = s.Ended || now.Usage.CacheRead > 0
	case miss.Cause == ByProvider && now.Usage.CacheRead > 0:
		s.Ended = true
	case slices.Contains(avoidable, miss.Cause):
		s.Misses++
		return !s.Ended && s.Misses >= missesBeforeWarning
	}
	return false
}

// warnOfNoHits lists the warning for as long as the process runs, and shows it
// only the first time ever: the user may have no way to mend the route.
func (l *Ledger) warnOfNoHits(now step, miss Miss) {
	model := nameOf(now.Model)
	if l.warnedOfNoHits[model] {
		return
	}
	l.warnedOfNoHits[model] = true
	warning := fmt.Sprintf("%s should cache, but each request misses and is paid for again. %s", model, likelyFix(now, miss))
	marker := filepath.Join(l.setup.Place.State, "announced", store.Key("never hits "+model)+".json")
	if _, err := store.Load[string](marker, warnedVersion); err == nil {
		l.listWarning(warning)
		return
	}
	l.warn(warning)
	l.checkWrite(store.Save(marker, warnedVersion, model))
}

func likelyFix(now step, miss Miss) string {
	switch {
	case miss.Cause != ByProvider:
		return fmt.Sprintf("The cause is %s (%s). Find the plugin that changes it for each request, and turn that off.", miss.Cause.Label(), miss.Detail)
	case strings.Contains(strings.ToLower(now.Model.APIID), "claude") && strings.Contains(now.Model.SDK, "openai"):
		return `Claude caches only what a request marks, and this route may drop the marks. If it speaks Anthropic's format, set the provider's "npm" to "@ai-sdk/anthropic".`
	}
	return `A gateway may be spreading the session over several servers, or not reporting its cache. Try "setCacheKey": true in the provider's options, or the model's own provider.`
}
