package replay

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/report"
	"github.com/opencode-tare/tare/handlers/opencode/sessions"
)

const (
	// maxAdvice keeps the report on one screen.
	maxAdvice = 3
	// worthMentioning is the share of the bill below which nothing is said.
	worthMentioning = 0.02
	// headSlack is how many tokens the heads of empty projects differ by.
	headSlack = 500
	// manyRequests is how many a model must miss before its cache is in doubt.
	manyRequests = 10
)

// notes collects what the recorded requests say about the user's setup.
type notes struct {
	spent float64
	// extraHeads holds, by folder, what requests carried beyond an empty project's head.
	extraHeads map[string]tally
	// pauses is the requests that lost their cache to a pause, and what that cost.
	pauses tally
	inputs map[handlers.ModelRef]tally
	hits   map[handlers.ModelRef]bool
}

type tally struct {
	Amount
	requests int
}

func (t tally) with(amount Amount) tally { return tally{t.plus(amount), t.requests + 1} }

func newNotes() notes {
	return notes{extraHeads: map[string]tally{}, inputs: map[handlers.ModelRef]tally{}, hits: map[handlers.ModelRef]bool{}}
}

func (n *notes) take(session sessions.Session, b bill) {
	n.spent += b.input + b.output
	n.inputs[b.model] = n.inputs[b.model].with(Amount{b.usage.Prompt(), b.input})
	n.hits[b.model] = n.hits[b.model] || b.usage.CacheRead > 0
	if b.pause > 0 {
		n.pauses = n.pauses.with(Amount{Dollars: b.pause})
	}
	if extra := float64(b.head) - b.scale*float64(heads[session.Major].stock); extra > headSlack {
		dollars := extra * b.rate(share(float64(b.usage.CacheRead), float64(b.head)))
		n.extraHeads[session.Directory] = n.extraHeads[session.Directory].with(Amount{int(extra), dollars})
	}
}

// A tip is one thing to change, and the money that it concerns.
type tip struct {
	text    string
	dollars float64
}

// Advice returns the few changes that would matter most to the recorded sessions
// played so far. fullServers names a folder's MCP servers that are not slim.
func (r *Run) Advice(fullServers func(directory string) []string) []string {
	n := &r.notes
	tips := n.headTips(fullServers)
	tips = append(tips, tip{dollars: n.pauses.Dollars, text: fmt.Sprintf(
		"Pauses that outlasted the prompt cache cost %s, on %s. After a break, a new session is cheaper than a long one.",
		report.Dollars(n.pauses.Dollars), counted(n.pauses.requests, "request"))})
	for model, input := range n.inputs {
		if !n.hits[model] && input.requests >= manyRequests {
			tips = append(tips, tip{dollars: input.Dollars, text: fmt.Sprintf(
				"%s reported no cache hit in %s, whose input cost %s. Check that its provider or gateway caches prompts.",
				nameOf(model), counted(input.requests, "request"), report.Dollars(input.Dollars))})
		}
	}

	slices.SortFunc(tips, func(a, b tip) int { return cmp.Or(cmp.Compare(b.dollars, a.dollars), cmp.Compare(a.text, b.text)) })
	var advice []string
	for _, tip := range tips[:min(len(tips), maxAdvice)] {
		if tip.dollars > worthMentioning*n.spent {
			advice = append(advice, tip.text)
		}
	}
	return advice
}

// headTips blames a large head on MCP servers where there are some. Their exact
// share is not known without starting them.
func (n *notes) headTips(fullServers func(directory string) []string) []tip {
	var withServers, without tally
	var servers []string
	for _, directory := range sortedKeys(n.extraHeads) {
		sum, found := &without, fullServers(directory)
		if len(found) > 0 {
			sum, servers = &withServers, append(servers, found...)
		}
		extra := n.extraHeads[directory]
		*sum = tally{sum.plus(extra.Amount), sum.requests + extra.requests}
	}
	slices.Sort(servers)
	list, _ := json.Marshal(slices.Compact(servers)) // strings always encode
	describe := func(extra tally) string {
		return fmt.Sprintf("The system prompt and tools had about %s tokens more than an empty project's, which cost %s.",
			report.Count(extra.Tokens/max(extra.requests, 1)), report.Dollars(extra.Dollars))
	}
	return []tip{
		{dollars: withServers.Dollars, text: fmt.Sprintf(`Make your MCP servers slim, with the option "mcp": {"servers": %s}. %s That saving is not counted above.`,
			strings.ReplaceAll(string(list), `","`, `", "`), describe(withServers))},
		{dollars: without.Dollars, text: describe(without) +
			" Skills, MCP servers and AGENTS.md are the usual causes. What Tare saves on the first two is not counted above."},
	}
}

// counted writes a number with its noun.
func counted(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return report.Count(count) + " " + noun
}
