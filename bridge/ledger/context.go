package ledger

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/opencode-tare/tare/handlers/lib/report"
)

const (
	largestResults = 8
	subjectLength  = 80
)

// Context says where the tokens of a request went. System, Tools, Results and
// Rest are counted by Tare. With Other they add up to Reported, if that is known.
type Context struct {
	System int `json:"system"`
	Tools  int `json:"tools"`
	// Results is by tool, as sent.
	Results map[string]int `json:"results"`
	// Rest is the user's and the assistant's text, reasoning and tool inputs.
	Rest int `json:"rest"`
	// Other is what Tare cannot see: OpenCode 1's MCP tools that are not slim, the
	// user's attachments, and the provider's own framing and way of counting.
	Other int `json:"other"`
	// Reported is the provider's count, or zero before its first answer.
	Reported int `json:"reported"`

	Largest []Result `json:"largest"`
	// Hidden is what the request left out, folded steps included, and Waiting
	// what a batch will.
	Hidden      Amount `json:"hidden"`
	Waiting     Amount `json:"waiting"`
	FoldedSteps int    `json:"foldedSteps"`
}

// A Result is one tool result in a request.
type Result struct {
	Tool string `json:"tool"`
	// Subject is the file, command or pattern, shortened, without control codes.
	Subject string `json:"subject"`
	Tokens  int    `json:"tokens"`
}

// An Amount is a number of results and their size.
type Amount struct {
	Results int `json:"results"`
	Tokens  int `json:"tokens"`
}

// describeContext takes the provider's count of the latest request, or zero.
func (b *Book) describeContext(reported int) *Context {
	context := b.history.context()
	context.System, context.Tools = b.promptSize, b.toolsSize
	context.fit(reported)
	return &context
}

// context says where the history's tokens go.
func (h history) context() Context {
	context := Context{Results: map[string]int{}, Largest: []Result{}}
	for i := range h {
		m := &h[i]
		if m.folded {
			stock, _ := m.size()
			context.Hidden = Amount{context.Hidden.Results + len(m.results), context.Hidden.Tokens + stock}
			context.FoldedSteps++
			continue
		}
		context.Rest += m.ownTokens
		for _, r := range m.results {
			r.Tokens = max(r.Tokens-r.savedTokens, 0)
			context.Results[r.Tool] += r.Tokens
			if r.hidden {
				context.Hidden = Amount{context.Hidden.Results + 1, context.Hidden.Tokens + r.savedTokens}
			} else {
				context.rank(r.Result)
			}
		}
	}
	return context
}

// rank keeps a result if it is among the largest.
func (c *Context) rank(r Result) {
	largerFirst := func(a, b Result) int { return cmp.Compare(b.Tokens, a.Tokens) }
	if at, _ := slices.BinarySearchFunc(c.Largest, r, largerFirst); at < largestResults {
		c.Largest = slices.Insert(c.Largest, at, r)
		c.Largest = c.Largest[:min(len(c.Largest), largestResults)]
	}
}

func (c *Context) counted() int {
	return c.System + c.Tools + c.Rest + sum(c.Results)
}

// fit makes the parts add up to the provider's count. Where they come to more,
// because its tokens are larger than ours, each shrinks in proportion.
func (c *Context) fit(reported int) {
	if reported == 0 {
		return
	}
	if counted := c.counted(); counted > reported {
		shrunk := func(size int) int { return int(int64(size) * int64(reported) / int64(counted)) }
		c.System, c.Tools, c.Rest = shrunk(c.System), shrunk(c.Tools), shrunk(c.Rest)
		for tool, size := range c.Results {
			c.Results[tool] = shrunk(size)
		}
		for i := range c.Largest {
			c.Largest[i].Tokens = shrunk(c.Largest[i].Tokens)
		}
	}
	c.Reported, c.Other = reported, reported-c.counted()
}

// subjectOf returns what a call was about, for the user's eyes.
func subjectOf(input json.RawMessage) string {
	var args struct{ FilePath, Command, Pattern, URL, Query, Path, Description, Tool, Name, ID string }
	_ = json.Unmarshal(input, &args) // a field of another type stays empty
	if path := []rune(args.FilePath); len(path) > subjectLength {
		return report.Plain("…" + string(path[len(path)-subjectLength:])) // a path is told by its end
	}
	subject := cmp.Or(args.FilePath, args.Command, args.Pattern, args.URL, args.Query, args.Path, args.Description, args.Tool, args.Name, args.ID)
	return report.Clip(subject, subjectLength)
}
