package prune

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/mod/semver"

	"github.com/opencode-tare/tare/handlers"
)

// This file holds what is known of providers.

// A cache is a model's prompt cache. Prices are multiples of plain input.
type cache struct {
	read, write float64
	// lifetime errs on the long side: taking a warm cache for cold costs a rewrite.
	lifetime time.Duration
	// breakpoints says that only the end of an earlier request can be a hit.
	breakpoints bool
}

func (c cache) absent() bool { return c.read >= c.write }

const (
	// usageSteps is how far back reported usage is checked against the price list.
	usageSteps = 50
	// minCachedPrompt is a size that every caching provider caches.
	minCachedPrompt = 4096
	// headTokens is a usual size of the system prompt and tools.
	headTokens = 5000
)

func nameOf(model handlers.Model) string { return strings.ToLower(model.APIID + " " + model.ID) }

// cacheOf starts from what is usual for the model's family, and corrects that by
// its listed prices and by what the provider has reported in this session.
func cacheOf(model handlers.Model, messages []handlers.Message) cache {
	c := cache{read: 0.1, write: 1, lifetime: time.Hour}
	name, price := nameOf(model), model.Price
	switch {
	case strings.Contains(name, "claude"):
		c.write, c.lifetime, c.breakpoints = 1.25, 5*time.Minute, true
	case strings.Contains(name, "deepseek"):
		c.read, c.lifetime = 0.03, 12*time.Hour
	case strings.Contains(name, "gpt") && price.CacheWrite <= price.Input:
		c.lifetime = 10 * time.Minute
	}
	if price.Input > 0 && price.CacheRead > 0 {
		c.read = price.CacheRead / price.Input
	}
	if price.Input > 0 && price.CacheWrite > price.Input {
		c.write, c.breakpoints = price.CacheWrite/price.Input, true
	}

	hits, misses, longestGap := observe(model.ModelRef, messages)
	if longestGap > c.lifetime {
		c.lifetime = max(time.Hour, 2*longestGap)
	}
	// A free or local model may well have a cache that it does not report.
	if enough := misses >= 8 || misses >= 2 && price.CacheRead == 0; price.Input > 0 && hits == 0 && enough {
		c.read, c.write = 1, 1
	}
	return c
}

// observe counts the model's latest steps that used a cache and those that could
// have, and finds the longest pause that most of a prompt survived.
func observe(model handlers.ModelRef, messages []handlers.Message) (hits, misses int, longestGap time.Duration) {
	var before handlers.Message
	for _, step := range messages[max(len(messages)-usageSteps, 0):] {
		if !isStep(step) || step.Model != model || step.Summary {
			continue
		}
		if step.Usage.CacheRead+step.Usage.CacheWrite > 0 {
			hits++
		} else if before.Usage.Prompt() >= minCachedPrompt && step.Usage.Prompt() > 0 {
			misses++
		}
		// Other sessions keep the system prompt warm, so a small hit proves nothing.
		if before.Created > 0 && step.Usage.CacheRead > 3*headTokens && step.Usage.CacheRead*10 >= before.Usage.Prompt()*9 {
			longestGap = max(longestGap, time.Duration(step.Created-before.Created)*time.Millisecond)
		}
		before = step
	}
	return hits, misses, longestGap
}

// warm reports whether the provider still holds this history for the model.
func (c cache) warm(model handlers.ModelRef, messages []handlers.Message) bool {
	var now int64
	for _, message := range slices.Backward(messages) {
		now = max(now, message.Created, message.Completed)
		for _, call := range message.Calls {
			now = max(now, call.Ended)
		}
		if isStep(message) && !message.Summary && (message.Model == model || message.Model == handlers.ModelRef{}) {
			compacted := compactedAt(messages) > message.Created // OpenCode 1 keeps some older steps
			expired := message.Created > 0 && time.Duration(now-message.Created)*time.Millisecond > c.lifetime
			return !c.absent() && !compacted && !expired
		}
	}
	return false
}

// compactedAt returns the time of the summary that a history starts with, or zero.
func compactedAt(messages []handlers.Message) int64 {
	for _, message := range messages[:min(2, len(messages))] {
		if message.Summary {
			return message.Created
		}
	}
	return 0
}

var claudeVersion = regexp.MustCompile(`claude-(?:[a-z]+-)?(\d+)(?:[.-](\d\d?))?(?:\D|$)`)

// bindsThinking reports whether a change to history invalidates the model's later thinking.
func bindsThinking(model handlers.Model) bool {
	match := claudeVersion.FindStringSubmatch(nameOf(model))
	if match == nil {
		return false
	}
	major, _ := strconv.Atoi(match[1])
	minor, _ := strconv.Atoi(match[2]) // none is zero
	return major > 5 || major == 5 && minor >= 1
}

// droppingSDKs are those through which the hosts ask for invalid thinking to be
// dropped. Through any other, the provider refuses the request.
var droppingSDKs = []string{
	"@ai-sdk/anthropic", "@ai-sdk/google-vertex/anthropic", "@ai-sdk/amazon-bedrock",
	"@opencode/ai/providers/anthropic", "@opencode/ai/providers/google-vertex/messages", "@opencode/ai/providers/amazon-bedrock",
}

func (p *pruner) dropsThinking(model handlers.Model) bool {
	return p.options.RewriteBoundThinking || slices.Contains(droppingSDKs, model.SDK) && semver.Compare("v"+p.env.HostVersion, "v1.19.0") >= 0
}
