package ledger

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/opencode-tare/tare/bridge/cli/replay"
	"github.com/opencode-tare/tare/bridge/cli/stats"
	"github.com/opencode-tare/tare/bridge/ledger"
	"github.com/opencode-tare/tare/integration/host"
	"github.com/opencode-tare/tare/integration/internal/published"
	"github.com/opencode-tare/tare/integration/model"
)

// The same script is played without Tare and with it, in a window that it fills
// several times. What Tare says of stock's bill must be near the real one.
func (b *bench) testFullWindow(t *testing.T) {
	play := func(name string, stock bool) (string, []*model.Request) {
		b.Model.ExpireCache()
		return b.fillWindow(t, b.server.Open(name, func(o *host.Options) {
			o.Stock, o.Context, o.Tare, o.Config, o.Plugins, o.PluginsAfter = stock, 60_000, nil, nil, nil, nil
		}))
	}
	_, requests := play("stock", true)
	bill := model.Total(requests).Bill(model.Sonnet)
	if compactions := len(slices.DeleteFunc(requests, func(r *model.Request) bool { return r.Kind != model.Compaction })); compactions < 3 {
		t.Fatalf("stock compacted %d times", compactions)
	}

	session, requests := play("tare", false)
	var panel ledger.SessionStatus
	host.WaitFor(t, "the status", func() bool {
		panel = published.Status(b.Host).Sessions[session]
		return panel.Requests == len(requests)
	})
	var totals stats.Report
	var replayed replay.Summary
	for into, args := range map[any][]string{&totals: {"stats"}, &replayed: {"replay", session}} {
		if output, err := b.Tare(append(args, "--json")...).Output(); err != nil || json.Unmarshal(output, into) != nil {
			t.Fatalf("tare %s: %v\n%s", args, err, output)
		}
	}
	for where, claimed := range map[string]float64{"the panel": panel.Stock.Dollars, "stats": totals.BySession[session].Stock.Dollars, "replay": replayed.Whole.Stock.Dollars} {
		if t.Logf("stock cost $%.2f, and $%.2f by %s", bill, claimed, where); math.Abs(claimed/bill-1) > 0.15 {
			t.Errorf("%s is more than 15%% off", where)
		}
	}
}

// fillWindow reads large files in two turns, and returns the requests that this took.
func (b *bench) fillWindow(t *testing.T, server *host.Server) (session string, requests []*model.Request) {
	for turn := range 2 {
		var reads []model.Step
		for i := range 11 {
			name := fmt.Sprint("part-", turn, "-", i, ".txt")
			host.WriteFiles(t, b.Project, map[string]string{name: strings.Repeat(fmt.Sprintln("this is a line of", name, "and it is kept in good order"), 440)})
			reads = append(reads, model.Do(b.Read(name)))
		}
		session = server.Run(session, "read the next parts", reads...).Session
	}
	return session, slices.DeleteFunc(b.Model.Requests(model.Main, model.Compaction), func(r *model.Request) bool { return r.Session != session })
}
