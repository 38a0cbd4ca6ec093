package replay

import (
	"cmp"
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
	spent tally
	// extraHeads holds what requests carried beyond an empty project's head.
	extraHeads map[project]tally
	// pauses is the requests that lost their cache to a pause, and what that cost.
	pauses tally
	inputs map[handlers.ModelRef]tally
	hits   map[handlers.ModelRef]bool
}

// A project is a folder as one major sees it.
type project struct {
	directory string
	major     int
}

// A tally keeps billed dollars apart from assumed ones.
type tally struct {
	requests, tokens int
	billed, assumed  float64
}

func (t tally) plus(other tally) tally {
	return tally{t.requests + other.requests, t.tokens + other.tokens, t.billed + other.billed, t.assumed + other.assumed}
}

func newNotes() notes {
	return notes{extraHeads: map[project]tally{}, inputs: map[handlers.ModelRef]tally{}, hits: map[handlers.ModelRef]bool{}}
}

func (n *notes) take(session sessions.Session, b bill) {
	one := func(tokens int, dollars float64) tally {
		if b.billed {
			return tally{1, tokens, dollars, 0}
		}
		return tally{1, tokens, 0, dollars}
	}
	n.spent = n.spent.plus(one(0, b.input+b.output))
	n.inputs[b.model] = n.inputs[b.model].plus(one(b.usage.Prompt(), b.input))
	n.hits[b.model] = n.hits[b.model] || b.usage.CacheRead > 0
	if b.pause > 0 {
		n.pauses = n.pauses.plus(one(0, b.pause))
	}
	if extra := float64(b.head) - b.scale*float64(heads[session.Major].stock); extra > headSlack {
		in := project{session.Directory, session.Major}
		n.extraHeads[in] = n.extraHeads[in].plus(one(int(extra), extra*b.rate(share(float64(b.usage.CacheRead), float64(b.head)))))
	}
}

// A tip is one thing to change, with what it concerns. Its text has a place for that.
type tip struct {
	tally
	text         func(cost string) string
	aboutServers bool
}

// Advise adds to a summary the few changes that would matter most to the recorded
// sessions played so far. fullServers names a folder's MCP servers that may be worth making slim.
func (r *Run) Advise(s *Summary, fullServers func(directory string, major int) []string) {
	n := &r.notes
	tips := append(n.headTips(fullServers), tip{tally: n.pauses, text: func(cost string) string {
		return fmt.Sprintf("Pauses that outlasted the prompt cache cost %s, on %s. After a break, a new session is cheaper than a long one.", cost, report.Some(n.pauses.requests, "request"))
	}})
	for model, input := range n.inputs {
		if !n.hits[model] && input.requests >= manyRequests {
			tips = append(tips, tip{tally: input, text: func(cost string) string {
				return fmt.Sprintf("%s reported no cache hit in %s, whose input cost %s. Check that its provider or gateway caches prompts.", model.FullName(), report.Some(input.requests, "request"), cost)
			}})
		}
	}

	weight := func(t tip) float64 { return max(share(t.billed, n.spent.billed), share(t.assumed, n.spent.assumed)) }
	slices.SortFunc(tips, func(a, b tip) int {
		return cmp.Or(cmp.Compare(weight(b), weight(a)), cmp.Compare(a.text(""), b.text("")))
	})
	for _, tip := range tips[:min(len(tips), maxAdvice)] {
		if weight(tip) > worthMentioning {
			s.Advice, s.serversMayPay = append(s.Advice, tip.text(n.costOf(tip.tally))), s.serversMayPay || tip.aboutServers
		}
	}
}

// costOf words what was billed in dollars, and the rest as a share.
func (n *notes) costOf(t tally) string {
	var parts []string
	if t.billed > 0 {
		parts = append(parts, report.Cents(t.billed))
	}
	if t.assumed > 0 {
		parts = append(parts, report.Percent(t.assumed/n.spent.assumed)+" of your weighted tokens")
	}
	return strings.Join(parts, " and ")
}

// headTips blames a large head on MCP servers where some may be worth making slim.
// Whether one is, is not known without starting it.
func (n *notes) headTips(fullServers func(directory string, major int) []string) []tip {
	var withServers, without tally
	var servers []string
	for in, extra := range n.extraHeads {
		found := fullServers(in.directory, in.major)
		if servers = append(servers, found...); len(found) > 0 {
			withServers = withServers.plus(extra)
		} else {
			without = without.plus(extra)
		}
	}
	slices.Sort(servers)
	servers = slices.Compact(servers)
	describe := func(extra tally, cause string) func(string) string {
		return func(cost string) string {
			return fmt.Sprintf("The system prompt and tools had about %s tokens more than an empty project's, which cost %s. %s", report.Count(extra.tokens/max(extra.requests, 1)), cost, cause)
		}
	}
	return []tip{
		{withServers, describe(withServers, "Your MCP servers may be the cause ("+strings.Join(servers, ", ")+
			"). `tare install` measures them, and offers to load their tools on demand where that pays. That is not counted above."), true},
		{without, describe(without, "Skills and AGENTS.md are the usual causes. What Tare saves on skills is not counted above."), false},
	}
}
