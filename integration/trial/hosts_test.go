package trial

import (
	"database/sql"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	_ "modernc.org/sqlite"

	"github.com/opencode-tare/tare/integration/host"
	"github.com/opencode-tare/tare/integration/internal/published"
	"github.com/opencode-tare/tare/integration/model"
)

var (
	closingID = regexp.MustCompile(`#(\d{6,})\]?\s*$`)
	stubID    = regexp.MustCompile(`To see it, recall #(\d+)`)
	password  = regexp.MustCompile(`The password is (\w+)`)
	runMark   = regexp.MustCompile(`\[run \d+\]`)
)

var notes = map[string]string{
	"notes.txt": strings.Repeat("Nothing of note is on this line of the notes.\n", 150) + "The password is swordfish\n",
}

// find returns the pattern's group from the first result that has it.
func find(pattern *regexp.Regexp, results []model.Result) string {
	for _, result := range results {
		if match := pattern.FindStringSubmatch(result.Text); match != nil {
			return match[1]
		}
	}
	return ""
}

func hasTare(r *model.Request) bool { return r.Tool("recall") != nil }

func askedIn(withTare bool, text string) model.Match {
	return func(r *model.Request) bool { return hasTare(r) == withTare && model.Asked(text)(r) }
}

func inSubagent(r *model.Request) bool {
	return model.Asked("Look around.")(r) && r.Tool("task") == nil && r.Tool("subagent") == nil
}

// read takes a relative path, since each run has a folder of its own.
func read(h *host.Host, path string) model.Step {
	return model.Do(model.Tool("read", model.Args{map[int]string{1: "filePath", 2: "path"}[h.Version.Major]: path}))
}

// pruneNewest drops the newest result where Tare offers that, and does something harmless elsewhere.
func pruneNewest(h *host.Host) model.Step {
	return model.Func(func(r *model.Request) model.Step {
		if r.Tool("prune") == nil {
			return model.Do(h.Shell("echo thinking"))
		}
		return model.Do(model.Tool("prune", model.Args{"ids": []string{find(closingID, r.NewestResults())}}))
	})
}

func runTrial(t *testing.T, h *host.Host, flags ...string) outcome {
	t.Helper()
	cmd := h.Tare(append([]string{"trial", "--yes", "--json", "--timeout", "4m", "--host", h.Version.Executable(t)}, flags...)...)
	defer h.Slot()()
	return start(t, cmd)()
}

func expectBill(t *testing.T, what string, got work, requests []*model.Request, prices model.Prices) {
	t.Helper()
	want := model.Total(requests)
	if bill := want.Bill(prices); bill == 0 || math.Abs(got.Cost/bill-1) > 0.01 {
		t.Errorf("%s: the trial reports $%f, and the model's server counted $%f", what, got.Cost, bill)
	}
	if tokens := (model.Usage{Input: got.Input, CacheRead: got.CacheRead, CacheWrite: got.CacheWrite, Output: got.Output}); tokens != want {
		t.Errorf("%s: the trial reports %+v, and the model's server counted %+v", what, tokens, want)
	}
}

// expectBillOfEachArm takes the requests of one pair, and returns those of each run.
func expectBillOfEachArm(t *testing.T, got outcome, requests []*model.Request, prices model.Prices) (stock, tare []*model.Request) {
	t.Helper()
	split := slices.IndexFunc(requests, hasTare)
	if split < 1 {
		t.Fatalf("Tare's first request is number %d", split)
	}
	stock, tare = requests[:split], requests[split:]
	expectBill(t, "stock", got.Total.Work[0], stock, prices)
	expectBill(t, "Tare", got.Total.Work[1], tare, prices)
	return stock, tare
}

// The project lists Tare itself, and has a deny rule, in a config that is not committed.
func TestTheBillIsWhatTheProviderCounted(t *testing.T) {
	host.Each(t, func(t *testing.T, version host.Version) {
		h := host.New(t, host.Options{Version: version, Stock: true, Wire: model.Anthropic, Context: 100_000})
		if version.Major == 1 {
			h.Run("A session of the user's own.")
			joinOrganisation(t, h)
		}
		before := len(h.Model.Requests())
		h.Configure(func(o *host.Options) {
			o.Stock, o.Tare = false, object{"prune": object{"timing": "immediate"}}
			o.Config = object{"permission": object{"bash": object{"*": "ask", "touch *": "deny"}}}
		})
		commit(t, h.Project, "Add files", notes)
		writeTasks(t, h.Project, object{
			"prompt": "Write down the password.",
			"setup":  "touch ready", "check": "test -f ready && test ! -f forbidden && grep swordfish answer.txt",
		})
		for _, withTare := range []bool{false, true} {
			h.Model.Route(inSubagent, model.Do(h.Shell("ls")), model.Do(h.Shell("ls")), model.Say("Seen."))
			h.Model.Route(askedIn(withTare, "Write down the password."),
				read(h, "notes.txt"), pruneNewest(h),
				model.Func(func(r *model.Request) model.Step {
					if find(password, r.Results()) == "" {
						return model.Do(model.Tool("recall", model.Args{"id": find(stubID, r.Results())}))
					}
					return model.Do(h.Shell("echo still here"))
				}),
				model.Func(func(r *model.Request) model.Step {
					return model.Do(h.Shell("echo " + find(password, r.Results()) + " > answer.txt"))
				}),
				model.Do(h.Shell("touch forbidden"), h.Subagent("general", "Look around.")),
				model.Step{Calls: []model.Call{h.Shell("echo full")}, Usage: &model.Usage{Input: 99_000, Output: 10}}, // which compacts
			)
		}
		status := git(t, h.Project, "status", "--porcelain", "--ignored")

		got := runTrial(t, h, "--budget", "5", "--repeat", "1", "--allow-asks")
		got.expect(t, 0, "shows nothing")
		got.expect(t, 0, "Tare solved 1 of 1, and stock 1")

		ofStock, ofTare := expectBillOfEachArm(t, got, h.Model.Requests()[before:], model.Sonnet)
		if n := len(h.Model.Requests(model.Compaction)); n != 2 {
			t.Errorf("there were %d compactions", n)
		}
		if got.Total.Solved != [2]int{1, 1} || got.Model != "mock/claude-sonnet-4-5" {
			t.Errorf("%s solved %v: %+v", got.Model, got.Total.Solved, got.Runs)
		}
		stock, tare := got.Total.Work[0], got.Total.Work[1]
		if stock.Recalls != 0 || tare.Recalls != 1 || stock.Rereads != 1 || tare.Rereads != 1 || stock.Steps != len(ofStock) {
			t.Errorf("after %d stock requests: stock %+v, Tare %+v", len(ofStock), stock, tare)
		}
		if stock.Batches != 0 || tare.Batches != 1 || stock.Calls != 9 || !slices.Equal(got.Untested, []string{"folding"}) {
			t.Errorf("%q is untested: stock %+v, Tare %+v", got.Untested, stock, tare)
		}
		if len(ofTare[0].SystemText()) >= len(ofStock[0].SystemText()) || find(closingID, ofStock[2].Results()) != "" {
			t.Error("only Tare's arm should have the slim prompt, and ids")
		}
		if markOf(t, ofStock[0]) == markOf(t, ofTare[0]) {
			t.Error("two runs have the same mark, so one could read what the other cached")
		}

		if after := git(t, h.Project, "status", "--porcelain", "--ignored"); after != status {
			t.Errorf("the checkout went from\n%sto\n%s", status, after)
		}
		expectOnly(t, published.Place(h).State, "trials")
		expectOnly(t, filepath.Join(h.Home, ".cache", "opencode-tare", "trial"))
		if version.Major == 1 {
			got.expect(t, 0, "Going by 1 past session of yours, the 2 turns will take about $0.0")
			expectTheOrganisationsRules(t, h, got, ofStock[0], ofTare[0])
			expectSessionsLeft(t, h, "session", 1)
		} else {
			expectSessionsLeft(t, h, "session_v2", 0)
		}
	})
}

// markOf returns what sets a run apart for the provider's cache, which the system prompt and a tool must both have.
func markOf(t *testing.T, r *model.Request) string {
	mark := runMark.FindString(r.SystemText())
	if mark == "" || !slices.ContainsFunc(r.Tools, func(tool model.ToolDefinition) bool { return strings.HasPrefix(tool.Description, mark) }) {
		t.Errorf("the prompt has the mark %q, and no tool starts with it", mark)
	}
	return mark
}

func databaseOf(h *host.Host) string {
	return filepath.Join(h.Home, ".local", "share", "opencode", "opencode.db")
}

func openDatabase(t *testing.T, h *host.Host) *sql.DB {
	db, err := sql.Open("sqlite", databaseOf(h))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return db
}

// joinOrganisation brings in a rule against webfetch. OpenCode 1 fetches it with an account that it keeps beside the sessions.
func joinOrganisation(t *testing.T, h *host.Host) {
	console := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"config": {"permission": {"webfetch": "deny"}}}`)
	}))
	t.Cleanup(console.Close)
	if _, err := openDatabase(t, h).Exec(`INSERT INTO account (id, email, url, access_token, refresh_token, token_expiry, time_created, time_updated)
			VALUES ('acc_1', 'test@example.com', ?, 'access', 'refresh', 99999999999999, 1, 1);
		INSERT INTO account_state (id, active_account_id, active_org_id) VALUES (1, 'acc_1', 'org_1')`, console.URL); err != nil {
		t.Fatal(err)
	}
}

func expectTheOrganisationsRules(t *testing.T, h *host.Host, got outcome, stock, tare *model.Request) {
	got.expect(t, 0, "Your organisation's rules apply too")
	own := h.Model.Requests(model.Main)[0]
	if own.Tool("webfetch") == nil || stock.Tool("webfetch") != nil || tare.Tool("webfetch") != nil {
		t.Errorf("the tools were %q before joining, then %q, and %q with Tare", own.ToolNames(), stock.ToolNames(), tare.ToolNames())
	}
}

func expectSessionsLeft(t *testing.T, h *host.Host, table string, usersOwn int) {
	var left int
	if err := openDatabase(t, h).QueryRow("SELECT count(*) FROM " + table).Scan(&left); err != nil || left != usersOwn {
		t.Errorf("%d sessions are left, where the user has %d: %v", left, usersOwn, err)
	}
}

func expectOnly(t *testing.T, folder string, want ...string) {
	t.Helper()
	entries, err := os.ReadDir(folder)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	if err != nil || !slices.Equal(names, want) {
		t.Errorf("%s holds %q, want %q: %v", folder, names, want, err)
	}
}

func TestAnOutageIsNotCountedAndTheBudgetHoldsInsideARun(t *testing.T) {
	host.Each(t, func(t *testing.T, version host.Version) {
		h := host.New(t, host.Options{Version: version, Stock: true})
		logIn(t, h, "stored-key")
		commit(t, h.Project, "Add files", notes)
		writeTasks(t, h.Project, object{"prompt": "Go on for ever.", "check": "false"})
		dear := model.Step{Calls: []model.Call{h.Shell("echo on")}, Usage: &model.Usage{Input: 100_000}} // $0.30
		plain := model.Do(h.Shell("echo again"))
		h.Model.Script(
			dear, model.Step{Status: 429, Text: "slow down"}, model.Step{Status: 401, Text: "the key has expired"},
			plain, plain, dear, dear, dear, dear, // the second attempt
		)

		got := runTrial(t, h, "--budget", "0.8")
		got.expect(t, 1, "not counted (the key has expired")
		got.expect(t, 1, "the budget of $0.80 is spent")
		requests := h.Model.Requests()
		expectBill(t, "all", got.Spent, requests, model.Sonnet)
		if first, second := requests[3].Usage, requests[4].Usage; first.CacheRead > 0 || second.CacheRead == 0 {
			t.Errorf("a run should read its own cache and no other's, but it began with %+v and %+v", first, second)
		}
		if sent := requests[0].Header.Get("Authorization"); sent != "Bearer stored-key" {
			t.Errorf("the request had %q, not the user's login", sent)
		}
		if unplayed := h.Model.EndScript(); unplayed != 2 || got.Voided != 1 || got.RunsLeft != 6 {
			t.Errorf("%d steps are unplayed: %+v", unplayed, got)
		}
	})
}

// The host reports a step only once its calls have ended, but the provider has billed it by then.
func TestAStepThatIsCutShortIsBooked(t *testing.T) {
	host.Each(t, func(t *testing.T, version host.Version) {
		h := host.New(t, host.Options{Version: version, Stock: true})
		commit(t, h.Project, "Add files", notes)
		writeTasks(t, h.Project, object{"prompt": "Wait.", "check": "false"})
		waiting, usage := filepath.Join(h.Home, "waiting"), &model.Usage{Input: 100_000}
		h.Model.Script(
			model.Step{Calls: []model.Call{h.Shell("echo on")}, Usage: usage},
			model.Step{Calls: []model.Call{h.Shell(`sh -c ': > "$HOME/waiting"; sleep 300'`)}, Usage: usage},
		)
		cmd := h.Tare("trial", "--yes", "--json", "--budget", "5", "--host", h.Version.Executable(t))
		defer h.Slot()()
		wait := start(t, cmd)
		host.WaitFor(t, "the second step's command", func() bool { _, err := os.Stat(waiting); return err == nil })
		if err := cmd.Process.Signal(os.Interrupt); err != nil {
			t.Skip("this system cannot interrupt a process:", err)
		}
		got := wait()
		got.expect(t, 1, "interrupted")
		expectBill(t, "all", got.Spent, h.Model.Requests(), model.Sonnet)
	})
}
