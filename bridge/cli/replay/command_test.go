package replay

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/opencode-tare/tare/bridge/ledger"
	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/store"
	"github.com/opencode-tare/tare/handlers/mcp"
	"github.com/opencode-tare/tare/handlers/mcp/mcptest"
	"github.com/opencode-tare/tare/handlers/opencode/sessions"
)

func TestASessionWhoseRecordHasExpiredStillRanWithTare(t *testing.T) {
	place, booked := handlers.Place{State: t.TempDir()}, ledger.Account{Requests: 9, Saved: map[string]ledger.Cost{"prune": {Dollars: 2}}}
	day := map[string]ledger.ProjectTotals{"/shop": {Account: booked, Sessions: map[string]ledger.Account{"ses_old": booked}}}
	if err := store.Save(filepath.Join(place.State, "totals", "2026-04-08.json"), 1, day); err != nil {
		t.Fatal(err)
	}
	april := func(day int) int64 { return time.Date(2026, time.April, day, 12, 0, 0, 0, time.Local).UnixMilli() }
	for _, c := range []struct {
		entry    sessions.Entry
		withTare bool
		saved    float64
	}{
		{sessions.Entry{ID: "ses_old", Created: april(1)}, true, 2},
		{sessions.Entry{ID: "ses_helper", Parent: "ses_old", Created: april(8)}, true, 0},
		{sessions.Entry{ID: "ses_before", Parent: "ses_old", Created: april(1)}, false, 0},
		{sessions.Entry{ID: "ses_other", Created: april(8)}, false, 0},
	} {
		if got, err := accounts(place, nil)(c.entry); err != nil || got.Requests > 0 != c.withTare || got.Net().Dollars != c.saved {
			t.Errorf("%s: %+v, %v", c.entry.ID, got, err)
		}
	}
}

func TestReplayNamesTheServersThatAreNotSlimAndStartsNone(t *testing.T) {
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	project, server := t.TempDir(), mcptest.New(t)
	entry := func(key string, value bool) map[string]any {
		return map[string]any{"type": "local", "command": server.Command(0), key: value}
	}
	config, _ := json.Marshal(map[string]any{"mcp": map[string]any{
		"full": entry("enabled", true), "off": entry("enabled", false), "marked": entry("slim", true), "chosen": entry("enabled", true),
	}, "plugin": json.RawMessage(`[["opencode-tare", {"mcp": {"servers": ["chosen"]}}]]`)})
	if err := os.WriteFile(filepath.Join(project, "opencode.json"), config, 0o600); err != nil {
		t.Fatal(err)
	}
	got := fullServers(project, 1, []handlers.Feature{mcp.Feature})
	if !slices.Equal(got, []string{"full"}) || len(server.Journal("start")) > 0 {
		t.Errorf("named %q, and started %d", got, len(server.Journal("start")))
	}
}
