package replay

import (
	"slices"
	"strings"
	"time"

	"github.com/opencode-tare/tare/handlers"
)

// A provider is a simulated way of billing. Prices are multiples of plain input.
type provider struct {
	read, write float64
	lifetime    time.Duration
	// breakpoints says that a change anywhere in the history loses all of it.
	breakpoints bool
}

var providers = map[string]provider{
	"claude":   {read: 0.1, write: 1.25, lifetime: 5 * time.Minute, breakpoints: true},
	"gpt":      {read: 0.1, write: 1, lifetime: 10 * time.Minute},
	"deepseek": {read: 0.03, write: 1, lifetime: 6 * time.Hour},
	"uncached": {read: 1, write: 1, lifetime: -1},
}

// lastModel returns the id of the model that made the last step.
func lastModel(session Session) string {
	for _, message := range slices.Backward(session.Messages) {
		if message.Model.ID != "" {
			return strings.ToLower(message.Model.ID)
		}
	}
	return ""
}

// providerOf goes by the session's model. Most providers bill like OpenAI.
func providerOf(session Session) string {
	for _, name := range []string{"claude", "deepseek"} {
		if strings.Contains(lastModel(session), name) {
			return name
		}
	}
	return "gpt"
}

// model is the record that the feature is shown. It has no window, since the
// recorded compactions stay where they are.
func (p provider) model(name string, session Session) handlers.Model {
	model := handlers.Model{ModelRef: handlers.ModelRef{Provider: "replay", ID: name}, Price: handlers.Price{Input: 1}}
	if name == "claude" && providerOf(session) == name {
		// Its version says whether thinking limits when the history may change.
		model.APIID, model.SDK = lastModel(session), "@ai-sdk/anthropic"
	}
	if p.read < 1 {
		model.Price.CacheRead = p.read
	}
	if p.write > 1 {
		model.Price.CacheWrite = p.write
	}
	return model
}

func (p provider) rate(cached bool) float64 {
	if cached {
		return p.read
	}
	return p.write
}

// usage is what the provider would report.
func (p provider) usage(size, cached int) handlers.Usage {
	if p.write > 1 {
		return handlers.Usage{CacheRead: cached, CacheWrite: size - cached}
	}
	return handlers.Usage{CacheRead: cached, Input: size - cached}
}

// heads holds, by major, the tokens of the system prompt and tools in an empty
// project, without Tare and with it. An export does not record them.
var heads = map[int]struct{ stock, tare int }{1: {6600, 2070}, 2: {4900, 2700}}

// ownTools is about what the definitions of Tare's tools add to a stock head.
const ownTools = 250

// hostVersions holds the hosts that the heads were measured in.
var hostVersions = map[int]string{1: "1.19.5", 2: "2.2.5"}
