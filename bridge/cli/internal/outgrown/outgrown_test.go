package outgrown

import (
	"testing"

	"github.com/opencode-tare/tare/bridge/ledger"
	"github.com/opencode-tare/tare/handlers"
)

func TestTheCostLeavesNoCallOut(t *testing.T) {
	priced := Session{Outgrown: ledger.Outgrown{Sent: 100_000, Model: handlers.Model{Price: handlers.Price{Input: 3, Output: 15}}}}
	onAPlan := Session{Outgrown: ledger.Outgrown{Sent: 50_000}}
	for want, list := range map[string][]Session{
		"1 model call, with up to about 100,000 tokens and $0.33":                                       {priced},
		"1 model call, with up to about 50,000 tokens, for which OpenCode lists no price":               {onAPlan},
		"2 model calls, with up to about 150,000 tokens and $0.33, besides 1 call with no listed price": {priced, onAPlan},
	} {
		if got := Cost(list); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
