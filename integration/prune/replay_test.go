package prune

import (
	"encoding/json"
	"math"
	"testing"

	"github.com/opencode-tare/tare/bridge/replay"
	"github.com/opencode-tare/tare/integration/host"
	"github.com/opencode-tare/tare/integration/model"
)

// This also keeps the sizes that a replay assumes for the prompt and tools true.
func TestReplayPredictsTheLiveBill(t *testing.T) {
	host.Each(t, func(t *testing.T, version host.Version) {
		play := func(stock bool) (*host.Host, host.Turn) {
			h := host.New(t, host.Options{Version: version, Stock: stock, Wire: model.Anthropic, Files: map[string]string{"a": prose("alpha", 700), "b": prose("beta", 200)}})
			return h, h.Run("work", append([]model.Step{model.Do(h.Read("a"), h.Read("missing")), model.Do(h.Read("b")), model.Do(h.Read("b"))}, filler(h.Glob, 22)...)...)
		}
		h, stock := play(true)
		_, tare := play(false)
		bill := func(turn host.Turn) float64 {
			usage := model.Total(turn.Main)
			usage.Output = 0
			return usage.Bill(model.Sonnet)
		}

		output, err := h.Tare("replay", "--json", "--host", version.Executable(t), stock.Session).Output()
		var summary replay.Summary
		if err != nil || json.Unmarshal(output, &summary) != nil {
			t.Fatalf("%v: %s", err, output)
		}
		got, live := summary.Sessions[0], bill(tare)/bill(stock)
		t.Logf("replayed %.3f, live %.3f; first requests of %d and %d tokens", got.Ratio, live, stock.First().Tokens, tare.First().Tokens)
		if math.Abs(got.Ratio-live) > 0.03 || got.Requests != len(stock.Main) || stubsIn(tare.Last()) == 0 {
			t.Errorf("replay says %.3f over %d requests; live it is %.3f over %d", got.Ratio, got.Requests, live, len(stock.Main))
		}
		if math.Abs(float64(got.Context.Tare[0])/float64(tare.First().Tokens)-1) > 0.15 {
			t.Errorf("replay assumes a head of %d tokens, and it has %d", got.Context.Tare[0], tare.First().Tokens)
		}
	})
}
