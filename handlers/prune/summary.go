package prune

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/opencode-tare/tare/handlers"
)

const (
	// minAnnounced keeps a model with no cache from raising a toast at every step.
	minAnnounced  = 2000
	listedResults = 5
)

// announce tells the user of a batch. It is a toast because a chat message would
// be billed as a prompt, and can switch the session's agent.
func (p *pruner) announce(session string, batch []candidate, why string) {
	p.env.Log.Debug().Str("session", session).Int("results", len(batch)).Int("tokens", gainOf(batch)).Str("why", why).Msg("hid a batch")
	asked := slices.ContainsFunc(batch, func(c candidate) bool { return c.urgent || c.cause == causeNamed })
	if p.options.PruningSummary != "off" && (asked || gainOf(batch) >= minAnnounced) {
		p.toast("info", summarize(batch, why, p.options.PruningSummary == "detailed"))
	}
}

func summarize(batch []candidate, why string, detailed bool) string {
	noun := "results"
	if len(batch) == 1 {
		noun = "result"
	}
	headline := fmt.Sprintf("Pruned %d %s, about %d tokens", len(batch), noun, gainOf(batch))
	if !detailed {
		return headline + "."
	}
	lines := []string{headline + ": " + why + "."}
	largest := slices.SortedStableFunc(slices.Values(batch), func(a, b candidate) int { return cmp.Compare(b.gain, a.gain) })
	for _, c := range largest[:min(len(largest), listedResults)] {
		lines = append(lines, fmt.Sprintf("%s (%s)", firstLine(c.result.name+" "+c.result.subject, 60), c.cause))
	}
	if more := len(batch) - listedResults; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(lines, "\n")
}

func (p *pruner) toast(variant, message string) {
	p.env.Go(func(ctx context.Context) {
		_ = p.env.Host.Toast(ctx, handlers.Toast{Title: "Tare", Message: message, Variant: variant}) // there may be no screen
	})
}
