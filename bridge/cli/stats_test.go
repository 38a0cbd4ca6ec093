package cli

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/opencode-tare/tare/bridge/ledger"
)

func TestStatsShowSpentBesideSaved(t *testing.T) {
	type accounts = map[string]ledger.Account
	account := func(spent float64, tokens int, dollars float64) ledger.Account {
		return ledger.Account{
			Saved: map[string]ledger.Saving{"prune": {Tokens: tokens, Dollars: dollars}}, Requests: 1, Sent: 8000, Cached: 7200, Priced: spent > 0,
			Spent: ledger.Tally{Requests: 1, Tokens: 9000, Dollars: spent}, Stock: ledger.Tally{Requests: 1, Tokens: 9000 + tokens, Dollars: spent + dollars},
		}
	}
	const shop, other = "/shöp", "/home/somebody/projects/with/a/long\x1b[2Jpath"
	released, loss, plan := account(1, 24_000, 1.5), account(1.05, -6000, -0.05), account(0, 3000, 0)
	released.Spent, released.Stock = ledger.Tally{}, ledger.Tally{}
	loss.Analysis = ledger.Tally{Requests: 2, Tokens: 900, Dollars: 0.02}
	loss.Misses = map[ledger.Cause]ledger.Tally{ledger.ByBatch: {Requests: 3, Tokens: 5000, Dollars: 0.1}, ledger.ByPause: {Requests: 1, Tokens: 2000, Dollars: 0.4}}
	days := []ledger.Day{
		{Date: "2026-01-01", Projects: accounts{shop: released}},
		{
			Date: "2026-01-02", Projects: accounts{shop: loss, other: plan},
			Models:   map[string]accounts{shop: {"anthropic/claude": loss}, other: {"openai/gpt": plan}},
			Sessions: map[string]accounts{shop: {"ses_1": loss}, other: {"ses_2": plan}},
		},
	}
	printed := func(filter ledger.Filter) string {
		var text strings.Builder
		printStats(&text, false, statsWidth, ledger.Summarize(days, filter), func(id string) string { return map[string]string{"ses_1": "fix\x1b[2J the cart"}[id] })
		return text.String()
	}

	want := `Saved 21,000 tokens, $1.45 (net, estimated)
Spent $1.05, output included. The saving is -5% of the whole bill.
3 requests sent 24,000 tokens, 90% of them read from a cache.
Tare's analysis cost $0.0200 in 2 calls, which the figures above include.
* Spending and shares leave out 1 request from a release that kept no costs.

By day                                    Spent          Saved Share
  2026-01-01                             *$0.00          $1.50        ██████████
  2026-01-02                              $1.05       -$0.0500   -5%  ░

By project                                Spent          Saved Share
  /shöp                                  *$1.05          $1.45   -5%  ██████████
  …/projects/with/a/long [2Jpath      9,000 tok      3,000 tok   25%

By model                                  Spent          Saved Share
  anthropic/claude                        $1.05       -$0.0500   -5%  ░░░░░░░░░░
  openai/gpt                          9,000 tok      3,000 tok   25%

By session                                Spent          Saved Share
  ses_1                                   $1.05       -$0.0500   -5%  ░░░░░░░░░░
    fix [2J the cart
  ses_2                               9,000 tok      3,000 tok   25%

By feature                         Tokens saved          Saved
  prune                                  21,000          $1.45        ██████████

Cache misses, because of                 Tokens           Cost Times
  a pause                                 2,000          $0.40     1
  Tare's batch                            5,000          $0.10     3
`
	if diff := cmp.Diff(want, printed(ledger.Filter{})); diff != "" {
		t.Error(diff)
	}
	if got := printed(ledger.Filter{Project: other}); strings.Contains(got, "$") ||
		!strings.HasPrefix(got, "Saved 3,000 tokens (net, estimated)\nSpent 9,000 tokens, output included. The saving is 25% of all tokens.\n1 request sent") {
		t.Errorf("under a subscription:\n%s", got)
	}
	if got := printed(ledger.Filter{Since: "2026-01-03"}); !strings.HasPrefix(got, "Nothing is recorded") {
		t.Errorf("in the future:\n%s", got)
	}
}
