package ledger

import (
	"fmt"
	"time"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/cache"
)

// A Miss is a request that did not find in the cache what the one before it sent.
type Miss struct {
	// At is in Unix milliseconds.
	At    int64 `json:"at"`
	Cause Cause `json:"cause"`
	// Detail is one line without control codes, such as the first line of the
	// system prompt that differs. It may be empty.
	Detail string `json:"detail,omitempty"`
	// Tokens were processed again, for Dollars more than reading them would have cost.
	Tokens  int     `json:"tokens"`
	Dollars float64 `json:"dollars"`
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
	ByBatch:      "Tare's batch",
	ByHistory:    "a changed message",
	ByProvider:   "the provider",
}

// Label names the cause for the user, in words that can follow "because of".
func (c Cause) Label() string {
	if label, known := causeLabels[c]; known {
		return label
	}
	return string(c) // from a later release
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
	if now.rewrittenBy != "" {
		shared = min(shared, now.Usage.Prompt()-now.appendedTokens)
	}
	miss := &Miss{At: now.At, Tokens: cache.Missed(shared, now.Usage)}
	miss.Cause, miss.Detail = causeOf(now, before)
	tolerated := miss.Cause == ByProvider && share(miss.Tokens, shared) < toleratedMiss
	if miss.Tokens == 0 || tolerated {
		return nil
	}
	price := now.terms.PriceAt(now.Usage.Prompt())
	miss.Dollars = float64(miss.Tokens) * (freshPrice(price, now.Usage) - price.CacheRead) / 1e6
	return miss
}

func couldRead(now, before step) bool {
	promised := now.terms.ShouldCache() && before.Usage.Prompt() >= cache.LeastCached
	return promised || usesCache(before.Usage) || usesCache(now.Usage)
}

func causeOf(now, before step) (cause Cause, detail string) {
	idle := fmt.Sprint("of ", now.Conditions.Cache.Idle.Round(time.Second))
	switch {
	case now.compacted:
		return ByCompaction, ""
	case now.Model.ModelRef != before.Model.ModelRef:
		return ByModel, "from " + nameOf(before.Model) + " to " + nameOf(now.Model)
	case now.expired():
		return ByPause, idle
	case now.headChange != nil:
		return now.headChange.Cause, now.headChange.Detail
	case now.rewrittenBy != "":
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

func nameOf(model handlers.Model) string { return model.Provider + "/" + model.ID }
