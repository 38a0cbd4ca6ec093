//go:build unix

package replay

import (
	"bytes"
	"database/sql"
	"encoding/json"
	"fmt"
	"image"
	"image/png"
	"math"
	"path/filepath"
	"slices"
	"testing"

	"github.com/opencode-tare/tare/bridge/cli/stats"
	"github.com/opencode-tare/tare/integration/host"
	"github.com/opencode-tare/tare/integration/model"
)

// One home sees the same work twice: first in stock OpenCode, then under Tare.
func TestReplayInARealHost(t *testing.T) {
	host.Each(t, func(t *testing.T, version host.Version) {
		h := host.New(t, host.Options{Version: version, Stock: true, Wire: model.Anthropic, Files: projectFiles(t)})
		wire := tapBinary(t, h)
		expectSaid(t, h, 1, "OpenCode has stored no sessions in "+dataFolder(h))
		server := h.Serve()
		server.Sessions() // by now the host has made its storage
		expectSaid(t, h, 0, "OpenCode has no sessions yet")
		stock := server.Run("", "work", work(h)...)

		recorded := replayJSON(t, h)
		simulated := replayJSON(t, h, "--provider", "claude", "--host", version.Executable(t), stock.Session)
		if used := model.Total(recordedBy(h)); math.Abs(recorded.Billed/used.Bill(model.Sonnet)-1) > 1e-6 || recorded.Stock.Tokens != used.Prompt() {
			t.Errorf("replay says $%g and %d tokens for a session that used %+v", recorded.Billed, recorded.Stock.Tokens, used)
		}

		server = server.Open("again", func(options *host.Options) { options.Stock = false })
		host.WriteFiles(t, h.Project, projectFiles(t))
		tare := server.Run("", "work", work(h)...)
		expectPredicted(t, "simulated", simulated.Sessions[0], stock, tare)
		expectPredicted(t, "recorded", recorded.Sessions[0], stock, tare)

		h.Model.Route(model.Asked("look around"), model.Do(h.Glob("*")))
		server.Run(tare.Session, "delegate", model.Do(h.Subagent("general", "look around"), h.Read("dot.png")))
		server.Run(tare.Session, "once more", model.Do(h.Read("b")))
		server.Compact(tare.Session)
		server.Run(tare.Session, "go on", model.Do(h.Read("b")))
		server.Run(server.Fork(tare.Session), "and in a fork", model.Do(h.Read("b")))
		expectStoredAsSent(t, h, wire)
		expectNothingCountedTwice(t, h, recorded)
		server.Stop()

		expectSanitizedRefused(t, h, h.Model.Requests(model.Main)[len(stock.Main)+len(tare.Main)+1].Session) // the subagent's, which is short
		expectFaultsExplained(t, h, stock.Session)
	})
}

// OpenCode 2 takes a session over from OpenCode 1, and the user goes on with it in both.
func TestASessionOfBothMajorsInRealHosts(t *testing.T) {
	t.Parallel()
	first := host.New(t, host.Options{Version: host.V1, Stock: true, Wire: model.Anthropic})
	session := first.Run("one").Session

	second := host.New(t, host.Options{Version: host.V2, Stock: true, Wire: model.Anthropic, Env: map[string]string{"XDG_DATA_HOME": filepath.Dir(dataFolder(first))}})
	second.Project = first.Project
	second.Configure(func(*host.Options) {})
	server := second.Serve()
	host.WaitFor(t, "the migration", func() bool { return len(server.Sessions()) > 0 })
	server.Run(session, "two")
	server.Stop()

	first.Configure(func(*host.Options) {})
	first.RunWith(host.Prompt{Session: session, Text: "three"})
	got, paid := replayJSON(t, first), model.Total(slices.Concat(recordedBy(first), recordedBy(second))).Bill(model.Sonnet)
	if len(got.Sessions) != 1 || got.Sessions[0].Requests != 3 || math.Abs(got.Billed/paid-1) > 1e-6 || len(got.Advice) > 0 {
		t.Errorf("three requests cost $%g: %+v", paid, got)
	}
}

// recordedBy returns the requests so far that the host keeps the cost of.
func recordedBy(h *host.Host) []*model.Request {
	if h.Version.Major == 1 {
		return h.Model.Requests(model.Main, model.Compaction)
	}
	return h.Model.Requests(model.Main, model.Compaction, model.Title)
}

// expectSanitizedRefused has the host export a session without its texts.
func expectSanitizedRefused(t *testing.T, h *host.Host, session string) {
	args := map[int][]string{1: {"export"}, 2: {"session", "export", "--standalone"}}[h.Version.Major]
	host.WriteFiles(t, h.Home, map[string]string{"sanitized.json": h.Exec(append(args, "--sanitize", session)...)})
	if output, err := h.Tare("replay", filepath.Join(h.Home, "sanitized.json")).CombinedOutput(); err == nil || !bytes.Contains(output, []byte("exported with --sanitize")) {
		t.Errorf("%v: %s", err, output)
	}
}

func expectPredicted(t *testing.T, how string, got Outcome, stock, tare host.Turn) {
	live := inputBill(tare) / inputBill(stock)
	t.Logf("%s %.3f, live %.3f; first requests of %d and %d tokens", how, got.Ratio, live, stock.First().Tokens, tare.First().Tokens)
	if math.Abs(got.Ratio-live) > 0.03 || got.Requests != len(stock.Main) || got.Saved[causeRewrite].Dollars == 0 {
		t.Errorf("the %s bill is %.3f over %d requests; live it is %.3f over %d", how, got.Ratio, got.Requests, live, len(stock.Main))
	}
	// This keeps the sizes that a replay assumes for the prompt and tools true.
	if math.Abs(float64(got.Context.Tare[0])/float64(tare.First().Tokens)-1) > 0.15 {
		t.Errorf("the %s head has %d tokens, and the live one %d", how, got.Context.Tare[0], tare.First().Tokens)
	}
}

// expectNothingCountedTwice compares a replay of everything with what the model
// was paid, and with the saving that was known before plus the ledger's.
func expectNothingCountedTwice(t *testing.T, h *host.Host, before Summary) {
	var stats stats.Report
	requests := h.Model.Requests(model.Main)
	host.WaitFor(t, "the ledger", func() bool {
		output, _ := h.Tare("stats", "--json").Output()
		return json.Unmarshal(output, &stats) == nil && stats.Requests >= len(requests)-before.Sessions[0].Requests
	})
	all := replayJSON(t, h)
	paid := model.Total(recordedBy(h)).Bill(model.Sonnet)
	saving := func(s Summary) float64 { return s.Stock.Dollars - s.Tare.Dollars }
	if want := saving(before) + stats.DollarsSaved; math.Abs(all.Billed/paid-1) > 1e-6 || math.Abs(saving(all)/want-1) > 0.03 {
		t.Errorf("replay says $%g spent and $%g saved, and it is $%g and $%g", all.Billed, saving(all), paid, want)
	}
	if math.Abs(stats.All.Total.Dollars/paid-1) > 1e-6 || stats.All.Total.Tokens != all.Spent.Tokens || stats.All.BeforeTare.Billed+stats.All.WithTare.Billed != 6 {
		t.Errorf("stats says %+v, and six turns cost $%g", stats.All, paid)
	}
	var sources []string
	for _, session := range all.Sessions {
		sources = append(sources, session.Source)
	}
	if !slices.Equal(sources, []string{sourceRecorded, sourceLedger, sourceLedger, sourceLedger}) {
		t.Errorf("the sessions' sources are %q", sources)
	}
}

// expectFaultsExplained damages one session in a stopped host's storage, and then locks it.
func expectFaultsExplained(t *testing.T, h *host.Host, session string) {
	db, err := sql.Open("sqlite", filepath.Join(dataFolder(h), "opencode.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	db.SetMaxOpenConns(1)
	execute := func(statement string) {
		if _, err := db.Exec(statement); err != nil {
			t.Fatal(err)
		}
	}
	table := map[int]string{1: "part", 2: "session_message"}[h.Version.Major]
	execute("UPDATE " + table + " SET data = substr(data, 1, 20) WHERE session_id = '" + session + "'")
	expectSaid(t, h, 1, session, "is damaged", "3 sessions of the last 30 days", "All without Tare", "mock/claude-sonnet-4-5")
	execute("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; DELETE FROM " + table)
	expectSaid(t, h, 1, "opencode.db: another program has locked it")
}

func dataFolder(h *host.Host) string { return filepath.Join(h.Home, ".local", "share", "opencode") }

// expectSaid runs a bare replay.
func expectSaid(t *testing.T, h *host.Host, exitCode int, phrases ...string) {
	t.Helper()
	command := h.Tare("replay")
	output, _ := command.CombinedOutput()
	for _, phrase := range phrases {
		if !bytes.Contains(output, []byte(phrase)) || command.ProcessState.ExitCode() != exitCode {
			t.Errorf("want %q and exit code %d, got %d and:\n%s", phrase, exitCode, command.ProcessState.ExitCode(), output)
		}
	}
}

func projectFiles(t *testing.T) map[string]string {
	var dot bytes.Buffer
	if err := png.Encode(&dot, image.NewGray(image.Rect(0, 0, 1, 1))); err != nil {
		t.Fatal(err)
	}
	files := map[string]string{"dot.png": dot.String()}
	for name, lines := range map[string]int{"a": 700, "b": 200} {
		for i := range lines {
			files[name] += fmt.Sprintf("the <%s> of item %d is kept in good order\n", name, i)
		}
	}
	return files
}

// work reads two files, and goes on for long enough that hiding them pays.
func work(h *host.Host) []model.Step {
	script := []model.Step{model.Do(h.Read("a"), h.Read("missing")), model.Do(h.Read("b")), model.Do(h.Read("b"))}
	for i := range 36 {
		script = append(script, model.Step{Thinking: "hm 🤔", Calls: []model.Call{h.Glob(fmt.Sprint("<nothing>-é", i))}})
	}
	return script
}

func inputBill(turn host.Turn) float64 {
	usage := model.Total(turn.Main)
	usage.Output = 0
	return usage.Bill(model.Sonnet)
}

func replayJSON(t *testing.T, h *host.Host, args ...string) (summary Summary) {
	t.Helper()
	var complaint bytes.Buffer
	command := h.Tare(append([]string{"replay", "--json"}, args...)...)
	command.Stderr = &complaint
	output, err := command.Output()
	if err != nil || json.Unmarshal(output, &summary) != nil {
		t.Fatalf("%v: %s%s", err, output, &complaint)
	}
	return summary
}
