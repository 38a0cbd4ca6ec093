package main

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/opencode-tare/tare/bridge/ledger"
)

func TestStatsShowLossesAndOmitUnknownPrices(t *testing.T) {
	account := func(tokens int, dollars float64) ledger.Account {
		return ledger.Account{Saved: map[string]ledger.Saving{"prune": {Tokens: tokens, Dollars: dollars}}, Requests: 1, Sent: 1000, Cached: 900, Priced: dollars != 0}
	}
	days := []ledger.Day{
		{Date: "2026-01-01", Projects: map[string]ledger.Account{"/shöp": account(24_000, 1.5)}},
		{Date: "2026-01-02", Projects: map[string]ledger.Account{"/shöp": account(-6000, -0.05), "/a\x1b[2Jb": account(3000, 0)}},
	}
	printed := func(filter ledger.Filter) string {
		var text strings.Builder
		printStats(&text, false, ledger.Summarize(days, filter))
		return text.String()
	}

	want := `Saved 21,000 tokens, $1.45 (net, estimated)
3 requests sent 3,000 tokens, 90% of them read from a cache.

By day
  2026-01-01        24,000      $1.50  ████████████████████████
  2026-01-02        -3,000   -$0.0500  ░░░

By project
  /shöp             18,000      $1.45  ████████████████████████
  /a [2Jb            3,000      $0.00  ████

By feature
  prune             21,000      $1.45  ████████████████████████
`
	if diff := cmp.Diff(want, printed(ledger.Filter{})); diff != "" {
		t.Error(diff)
	}
	for filter, headline := range map[ledger.Filter]string{
		{Since: "2026-01-02", Project: "/shöp"}: "Saved -6,000 tokens, -$0.0500 (net, estimated)\n1 request sent",
		{Project: "/a\x1b[2Jb"}:                 "Saved 3,000 tokens (net",
		{Since: "2026-01-03"}:                   "Nothing is recorded",
	} {
		if got := printed(filter); !strings.HasPrefix(got, headline) {
			t.Errorf("%+v:\n%s", filter, got)
		}
	}
}
