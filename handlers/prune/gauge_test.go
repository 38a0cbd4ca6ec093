package prune

import (
	"testing"

	"github.com/opencode-tare/tare/handlers"
)

func TestTheGaugeFollowsTheLatestModelsCounts(t *testing.T) {
	ours, other := handlers.ModelRef{ID: "ours"}, handlers.ModelRef{ID: "other"}
	for name, c := range map[string]struct {
		counts []count
		want   gauge
	}{
		"no request":       {nil, gauge{usualHeadTokens, 1}},
		"growing":          {[]count{{ours, 1000, 6000}, {ours, 9000, 1}, {ours, 41_000, 54_000}}, gauge{4800, 1.2}},
		"after a batch":    {[]count{{ours, 41_000, 54_000}, {ours, 1000, 6000}}, gauge{4800, 1.2}},
		"too short to say": {[]count{{ours, 100, 3000}, {ours, 500, 9000}}, gauge{8500, 1}},
		"another model":    {[]count{{other, 0, 100}, {ours, 20_000, 23_000}}, gauge{3000, 1}},
		"an attachment":    {[]count{{ours, 0, 3000}, {ours, 4000, 90_000}}, gauge{82_000, 2}},
	} {
		if got := gaugeOf(c.counts, 1); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}
