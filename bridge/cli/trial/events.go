package trial

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"

	"github.com/opencode-tare/tare/handlers/lib/tokens"
)

// Usage is what the provider reported, at the host's prices. The four kinds of tokens do not overlap.
type Usage struct {
	Cost       float64 `json:"cost"`
	Input      int     `json:"input"`
	CacheRead  int     `json:"cacheRead"`
	CacheWrite int     `json:"cacheWrite"`
	Output     int     `json:"output"`
	// Estimated is how many of those tokens Tare counted itself, for calls whose usage the host withholds.
	Estimated int `json:"estimated,omitempty"`
}

// Tokens adds up the four kinds.
func (u Usage) Tokens() int { return u.Input + u.CacheRead + u.CacheWrite + u.Output }

func (u *Usage) add(more Usage) {
	u.Cost += more.Cost
	u.Input += more.Input
	u.CacheRead += more.CacheRead
	u.CacheWrite += more.CacheWrite
	u.Output += more.Output
	u.Estimated += more.Estimated
}

// Work is what one or more runs took, subagents and compactions included.
type Work struct {
	Usage
	Steps   int     `json:"steps"`
	Recalls int     `json:"recalls"`
	Rereads int     `json:"rereads"`
	Seconds float64 `json:"seconds"`
}

// An event is one line from meter.js.
type event struct {
	At   int64 // milliseconds since 1970
	Kind string

	ID, Session, Model string // of a request
	Tool               string // of a call
	Input              json.RawMessage
	Cost               float64 // of a step
	Tokens             struct {
		Input, Output, Reasoning float64
		Cache                    struct{ Read, Write float64 }
	}
	Prompt, Answer string // of a side call
	Price          struct{ Input, Output float64 }
	Error          failure // of a retry or an error
}

func (e event) usage() Usage {
	if e.Kind == "side" {
		input, output := tokens.Count(e.Prompt), tokens.Count(e.Answer)
		cost := (float64(input)*e.Price.Input + float64(output)*e.Price.Output) / 1e6
		return Usage{Cost: cost, Input: input, Output: output, Estimated: input + output}
	}
	t := e.Tokens
	return Usage{Cost: e.Cost, Input: int(t.Input), CacheRead: int(t.Cache.Read), CacheWrite: int(t.Cache.Write), Output: int(t.Output + t.Reasoning)}
}

// A failure is an error of the host, in either major's words.
type failure struct {
	Type, Message string
	Status        int
}

func (f failure) Error() string { return cmp.Or(f.Message, f.Type) }

var (
	fromProvider = regexp.MustCompile(`^provider\.|^(API|ProviderAuth|Unknown)Error$`)
	aboutContent = regexp.MustCompile(`invalid-request|invalid-output|content-filter`)
	aboutMoney   = regexp.MustCompile(`(?i)credit balance|quota|billing|usage limit`)
)

// isOutage tells a provider that serves nobody just now from one that refuses
// this request. A refusal may be Tare's doing, so it must count against the run.
func (f failure) isOutage() bool {
	refused := aboutContent.MatchString(f.Type) || slices.Contains([]int{400, 413, 422}, f.Status)
	return fromProvider.MatchString(f.Type) && (!refused || aboutMoney.MatchString(f.Message))
}
