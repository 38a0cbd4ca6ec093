package ledger

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/cache"
	"github.com/opencode-tare/tare/handlers/lib/report"
	"github.com/opencode-tare/tare/handlers/lib/store"
)

// A Miss is a request that did not find in the cache what the one before it sent.
type Miss struct {
	// At is in Unix milliseconds.
	At    int64 `json:"at"`
	Cause Cause `json:"cause"`
	// Detail is one line without control codes, such as the first line of the
	// system prompt that differs. It may be empty.
	Detail string `json:"detail,omitempty"`
	// Cost is the tokens that were processed again, and what that cost more than reading them.
	Cost
}

// A Cause is why a request missed the cache.
type Cause string

// The causes. Where several apply, the first of them is given.
const (
	ByCompaction Cause = "compaction"
	ByModel      Cause = "model"
	ByPause      Cause = "pause"
	ByTools      Cause = "tools"
	BySystem     Cause = "system"
	ByOrder      Cause = "order"
	ByBatch      Cause = "batch"
	ByHistory    Cause = "history"
	ByProvider   Cause = "provider"
)

var causeLabels = map[Cause]string{
	ByCompaction: "a compaction",
	ByModel:      "a change of model",
	ByPause:      "a pause",
	ByTools:      "a changed tool list",
	BySystem:     "a changed system prompt",
	ByOrder:      "your own change to what the model sees",
	ByBatch:      "Tare leaving out old results",
	ByHistory:    "a changed message",
	ByProvider:   "the provider",
}

// Label names the cause for the user, in words that can follow "because of".
func (c Cause) Label() string {
	return cmp.Or(causeLabels[c], string(c)) // it may be a later release's
}

// toleratedMiss is the share of a prompt that a provider may miss before that is worth
// a mention. Some cache the newest part only after a while.
const toleratedMiss = 0.1

// missOf returns nil if the step read what it could, or had no cache to read.
func missOf(now, before step) *Miss {
	if !couldRead(now, before) {
		return nil
	}
	shared := before.Usage.Prompt()
	if now.rewrote {
		shared = min(shared, now.Usage.Prompt()-now.appendedSent)
	}
	missed := cache.Missed(shared, now.Usage)
	cause, detail := causeOf(now, before)
	if missed == 0 || cause == ByProvider && share(missed, shared) < toleratedMiss {
		return nil
	}
	prices := tariffOf(now.terms)
	price := prices.at(now.Usage.Prompt())
	return &Miss{now.At, cause, detail, prices.inUnit(missed, float64(missed)*(freshPrice(price, now.Usage)-price.CacheRead)/1e6)}
}

func couldRead(now, before step) bool {
	promised := now.terms.ShouldCache() && before.Usage.Prompt() >= cache.LeastCached
	return promised || usesCache(before.Usage) || usesCache(now.Usage)
}

func usesCache(usage handlers.Usage) bool { return usage.CacheRead+usage.CacheWrite > 0 }

// expired reports whether the pause before the step outlasted the cache. A read
// of more than the head, which other sessions keep warm, disproves that.
func (s *step) expired() bool {
	expected := s.Conditions.Cache
	return expected.Idle > expected.Lifetime && s.Usage.CacheRead <= s.Head+s.Head/2
}

func causeOf(now, before step) (cause Cause, detail string) {
	idle := fmt.Sprint("of ", now.Conditions.Cache.Idle.Round(time.Second))
	switch {
	case now.compacted:
		return ByCompaction, ""
	case now.Model.ModelRef != before.Model.ModelRef:
		return ByModel, "from " + before.Model.FullName() + " to " + now.Model.FullName()
	case now.expired():
		return ByPause, idle
	case now.headChange != nil:
		return now.headChange.Cause, now.headChange.Detail
	case now.rewrote && now.ordered:
		return ByOrder, ""
	case now.rewrote:
		return ByBatch, ""
	case now.kind == handlers.Compaction:
		return ByCompaction, ""
	case now.alteredByOthers:
		return ByHistory, "by an undo, OpenCode or another plugin"
	case now.Conditions.Cache.Idle > cache.ShortestLifetime:
		return ByPause, idle // the lifetime may be shorter than is known so far
	}
	return ByProvider, ""
}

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
	model := now.Model.FullName()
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

const (
	outlineVersion = 1
	quotedLength   = 160
)

// A SentHead is the start of a request after every plugin has had its turn.
type SentHead struct {
	Session string                `json:"session"`
	System  []string              `json:"system"`
	Tools   []handlers.Definition `json:"tools"`
}

// An outline is a head as checksums of its lines. That is enough to find the
// first line of the next head that differs, and stores none of the user's prompt.
type outline struct {
	System []uint32      `json:"system"`
	Tools  []toolOutline `json:"tools"`
}

type toolOutline struct {
	Name        string   `json:"name"`
	Description []uint32 `json:"description"`
	Schema      uint32   `json:"schema"`
}

func outlineOf(system string, tools []handlers.Definition) outline {
	o := outline{System: checksums(system)}
	for _, tool := range tools {
		o.Tools = append(o.Tools, toolOutline{tool.Name, checksums(tool.Description), crc32.ChecksumIEEE(tool.Schema)})
	}
	return o
}

func checksums(text string) (sums []uint32) {
	for line := range strings.SplitSeq(text, "\n") {
		sums = append(sums, crc32.ChecksumIEEE([]byte(line)))
	}
	return sums
}

// firstChange returns nil for the same head. Providers put the tools first.
func (o outline) firstChange(system string, tools []handlers.Definition) *Miss {
	if detail := o.changedTool(tools); detail != "" {
		return &Miss{Cause: ByTools, Detail: report.Plain(detail)}
	}
	if detail := changedLine(o.System, system); detail != "" {
		return &Miss{Cause: BySystem, Detail: report.Plain(detail)}
	}
	return nil
}

func (o outline) changedTool(tools []handlers.Definition) string {
	for _, old := range o.Tools {
		at := slices.IndexFunc(tools, func(tool handlers.Definition) bool { return tool.Name == old.Name })
		if at < 0 {
			return old.Name + " is gone"
		}
		if detail := changedLine(old.Description, tools[at].Description); detail != "" {
			return old.Name + ", " + detail
		}
		if crc32.ChecksumIEEE(tools[at].Schema) != old.Schema {
			return old.Name + " has other parameters"
		}
	}
	for _, tool := range tools {
		if !slices.ContainsFunc(o.Tools, func(old toolOutline) bool { return old.Name == tool.Name }) {
			return tool.Name + " is new"
		}
	}
	return ""
}

// changedLine describes where a text first differs from an earlier one, or returns "".
func changedLine(earlier []uint32, text string) string {
	lines, sums := strings.Split(text, "\n"), checksums(text)
	at := 0
	for at < min(len(earlier), len(sums)) && earlier[at] == sums[at] {
		at++
	}
	if at == len(lines) && at == len(earlier) {
		return ""
	}
	for at < len(lines) && strings.TrimSpace(lines[at]) == "" {
		at++ // added text often starts with a blank line, which would show nothing
	}
	if at == len(lines) {
		return fmt.Sprintf("it now ends at line %d", at)
	}
	return fmt.Sprintf("line %d is now: %s", at+1, report.Clip(strings.TrimSpace(lines[at]), quotedLength))
}
