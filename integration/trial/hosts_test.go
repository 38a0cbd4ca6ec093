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

func answer(h *host.Host, text string) model.Step {
	return model.Do(h.Shell("echo " + text + " > answer.txt"))
}

const check = "grep swordfish answer.txt"

func runTrial(t *testing.T, h *host.Host, flags ...string) outcome {
	t.Helper()
	cmd := h.Tare(append([]string{"trial", "--yes", "--json", "--timeout", "4m", "--host", h.Version.Executable(t)}, flags...)...)
	defer h.Slot()()
	return start(t, cmd)()
}

func expectBill(t *testing.T, what string, got work, requests []*model.Request) {
	t.Helper()
	want := model.Total(requests)
	if bill := want.Bill(model.Sonnet); bill == 0 || math.Abs(got.Cost/bill-1) > 0.01 {
		t.Errorf("%s: the trial reports $%f, and the model's server counted $%f", what, got.Cost, bill)
	}
	if tokens := (model.Usage{Input: got.Input, CacheRead: got.CacheRead, CacheWrite: got.CacheWrite, Output: got.Output}); tokens != want {
		t.Errorf("%s: the trial reports %+v, and the model's server counted %+v", what, tokens, want)
	}
}

// The project lists Tare itself, and has a deny rule, in a config that is not committed.
func TestTheBillIsWhatTheProviderCounted(t *testing.T) {
	host.Each(t, func(t *testing.T, version host.Version) {
		h := host.New(t, host.Options{
			Version: version, Wire: model.Anthropic, Context: 100_000,
			Tare:   object{"prune": object{"timing": "immediate"}},
			Config: object{"permission": object{"bash": object{"*": "ask", "touch *": "deny"}}},
		})
		commit(t, h.Project, "Add files", notes)
		writeTasks(t, h.Project, object{
			"prompt": []string{"Read the notes.", "Write down the password."},
			"setup":  "touch ready", "check": "test -f ready && test ! -f forbidden && " + check,
		})
		for _, withTare := range []bool{false, true} {
			asked := func(text string) model.Match {
				return func(r *model.Request) bool { return hasTare(r) == withTare && model.Asked(text)(r) }
			}
			h.Model.Route(asked("Read the notes."), read(h, "notes.txt"), pruneNewest(h), model.Say("Read."))
			h.Model.Route(inSubagent, model.Do(h.Shell("ls")), model.Do(h.Shell("ls")), model.Say("Seen."))
			h.Model.Route(asked("Write down the password."),
				model.Func(func(r *model.Request) model.Step {
					if find(password, r.Results()) == "" {
						return model.Do(model.Tool("recall", model.Args{"id": find(stubID, r.Results())}))
					}
					return model.Do(h.Shell("echo still here"))
				}),
				model.Func(func(r *model.Request) model.Step { return answer(h, find(password, r.Results())) }),
				model.Do(h.Shell("touch forbidden"), h.Subagent("general", "Look around.")),
				model.Step{Calls: []model.Call{h.Shell("echo full")}, Usage: &model.Usage{Input: 99_000, Output: 10}}, // which compacts
			)
		}
		status := git(t, h.Project, "status", "--porcelain", "--ignored")

		got := runTrial(t, h, "--budget", "5", "--repeat", "1", "--allow-asks")
		got.expect(t, 0, "shows nothing")

		requests := h.Model.Requests()
		split := slices.IndexFunc(requests, hasTare)
		if split < 1 || len(h.Model.Requests(model.Compaction)) != 2 {
			t.Fatalf("Tare's first request is number %d, and there were %d compactions", split, len(h.Model.Requests(model.Compaction)))
		}
		stock, tare := got.Total.Work[0], got.Total.Work[1]
		expectBill(t, "stock", stock, requests[:split])
		expectBill(t, "Tare", tare, requests[split:])
		if got.Total.Solved != [2]int{1, 1} || got.Model != "mock/claude-sonnet-4-5" {
			t.Errorf("%s solved %v: %+v", got.Model, got.Total.Solved, got.Runs)
		}
		if stock.Recalls != 0 || tare.Recalls != 1 || stock.Rereads != 1 || tare.Rereads != 1 || stock.Steps != split {
			t.Errorf("after %d stock requests: stock %+v, Tare %+v", split, stock, tare)
		}
		if stock.Batches != 0 || tare.Batches != 1 || stock.Calls != 9 || !slices.Equal(got.Untested, []string{"folding"}) {
			t.Errorf("%q is untested: stock %+v, Tare %+v", got.Untested, stock, tare)
		}
		if len(requests[split].SystemText()) >= len(requests[0].SystemText()) || find(closingID, requests[2].Results()) != "" {
			t.Error("only Tare's arm should have the slim prompt, and ids")
		}
		if requests[3].Usage.CacheRead == 0 {
			t.Error("a run's second prompt did not read the cache of its first")
		}

		if after := git(t, h.Project, "status", "--porcelain", "--ignored"); after != status {
			t.Errorf("the checkout went from\n%sto\n%s", status, after)
		}
		expectOnly(t, published.Place(h).State, "trials")
		expectOnly(t, filepath.Join(h.Home, ".cache", "opencode-tare", "trial"))
		if version.Major == 1 {
			if _, err := os.Stat(filepath.Join(h.Home, ".local", "share", "opencode", "opencode.db")); err == nil {
				t.Error("the user's database was used")
			}
		} else if sessions := h.Exec("api", "--standalone", "GET", "/api/session"); !strings.Contains(sessions, `"data":[]`) {
			t.Errorf("sessions are left: %s", sessions)
		}
	})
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

// This model prunes what it still needs, does not think of recall, searches at length, and guesses.
func TestAModelThatDoesWorseWithTareIsSaidTo(t *testing.T) {
	host.Each(t, func(t *testing.T, version host.Version) {
		h := host.New(t, host.Options{Version: version, Tare: object{"prune": object{"timing": "immediate"}}})
		commit(t, h.Project, "Add files", notes)
		writeTasks(t, h.Project, object{"prompt": "Write down the password.", "check": check})
		react := model.Func(func(r *model.Request) model.Step {
			if seen := find(password, r.Results()); seen != "" {
				return answer(h, seen)
			}
			return model.Step{Text: strings.Repeat("Where did I see it? ", 1500), Calls: answer(h, "hunter2").Calls}
		})
		for range 6 {
			h.Model.Route(model.OfKind(model.Main), read(h, "notes.txt"), pruneNewest(h), react, model.Say("Done."))
		}

		got := runTrial(t, h, "--budget", "5")
		got.expect(t, 0, "Tare did worse on these tasks")
		got.expect(t, 0, "Tare solved 0 of 3, and stock 3")
		expectBill(t, "all", got.Spent, h.Model.Requests())
		var order string
		for _, r := range h.Model.Requests(model.Main) {
			if len(r.Results()) > 0 {
				continue
			}
			if order += fmt.Sprint(hasTare(r), " "); r.Usage.CacheRead > 0 {
				t.Errorf("a run began with %d tokens that another had cached", r.Usage.CacheRead)
			}
		}
		if got.Verdict != "dearer" || order != "false true true false false true " {
			t.Errorf("the verdict is %q, and runs had Tare in the order %s", got.Verdict, order)
		}
	})
}

func TestAnOutageIsNotCountedAndTheBudgetHoldsInsideARun(t *testing.T) {
	host.Each(t, func(t *testing.T, version host.Version) {
		h := host.New(t, host.Options{Version: version, Stock: true})
		logIn(t, h, "stored-key")
		commit(t, h.Project, "Add files", notes)
		writeTasks(t, h.Project, object{"prompt": "Go on for ever.", "check": "false"})
		dear := model.Step{Calls: []model.Call{h.Shell("echo on")}, Usage: &model.Usage{Input: 100_000}} // $0.30
		h.Model.Script(dear, model.Step{Status: 429, Text: "slow down"}, model.Step{Status: 401, Text: "the key has expired"}, dear, dear, dear, dear)

		got := runTrial(t, h, "--budget", "0.8")
		got.expect(t, 1, "not counted (the key has expired")
		got.expect(t, 1, "the budget of $0.80 is spent")
		expectBill(t, "all", got.Spent, h.Model.Requests())
		if sent := h.Model.Requests()[0].Header.Get("Authorization"); sent != "Bearer stored-key" {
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
		expectBill(t, "all", got.Spent, h.Model.Requests())
	})
}

// OpenCode 1 fetches them with an account that it keeps beside the sessions.
func TestAnOrganisationsRulesApply(t *testing.T) {
	t.Parallel()
	console := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"config": {"permission": {"bash": {"touch *": "deny"}}}}`)
	}))
	defer console.Close()
	h := host.New(t, host.Options{Version: host.V1, Stock: true})
	commit(t, h.Project, "Add files", notes)
	writeTasks(t, h.Project, object{"prompt": "Make a file.", "check": "test ! -f forbidden"})
	h.Run("A session of the user's own.")
	db, err := sql.Open("sqlite", filepath.Join(h.Home, ".local", "share", "opencode", "opencode.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	if _, err := db.Exec(`INSERT INTO account (id, email, url, access_token, refresh_token, token_expiry, time_created, time_updated)
			VALUES ('acc_1', 'test@example.com', ?, 'access', 'refresh', 99999999999999, 1, 1);
		INSERT INTO account_state (id, active_account_id, active_org_id) VALUES (1, 'acc_1', 'org_1')`, console.URL); err != nil {
		t.Fatal(err)
	}
	for range 2 {
		h.Model.Route(model.OfKind(model.Main), model.Do(h.Shell("touch forbidden")), model.Say("Done."))
	}

	got := runTrial(t, h, "--budget", "5", "--repeat", "1")
	got.expect(t, 0, "Tare solved 1 of 1, and stock 1")
	got.expect(t, 0, "Your organisation's rules apply too")
	got.expect(t, 0, "No session was long enough for Tare to hide")
	got.expect(t, 0, "Going by 1 past session of yours, the 2 turns will take about $0.0")
	var left int
	if err := db.QueryRow(`SELECT count(*) FROM session`).Scan(&left); err != nil || left != 1 {
		t.Errorf("%d sessions are left, where only the user's should be: %v", left, err)
	}
}
