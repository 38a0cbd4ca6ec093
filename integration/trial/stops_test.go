//go:build unix

package trial

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/opencode-tare/tare/handlers/lib/store"
	"github.com/opencode-tare/tare/integration/host"
)

// A user has a project with one task, and the stand-in for OpenCode.
type user struct {
	t             *testing.T
	home, project string
	env           []string
}

func newUser(t *testing.T, prompt string) *user {
	t.Parallel()
	home := t.TempDir()
	u := &user{t, home, filepath.Join(home, "app"), []string{"HOME=" + home, "PATH=" + os.Getenv("PATH"), "STAND_IN_VERSION=1.19.5"}}
	git(t, home, "init", "-q", "app")
	commit(t, u.project, "Add files", map[string]string{"first": ""})
	writeTasks(t, u.project, object{"prompt": prompt, "check": "test -f solved && test ! -f second"})
	return u
}

func (u *user) command(flags ...string) *exec.Cmd {
	standIn := filepath.Join(host.Checkout(), "integration", "trial", "testdata", "opencode.cjs")
	cmd := exec.Command(host.Binary(u.t), append([]string{"trial", "--json", "--repeat", "1", "--host", standIn}, flags...)...)
	cmd.Dir, cmd.Env = u.project, u.env
	return cmd
}

func (u *user) trial(flags ...string) outcome {
	u.t.Helper()
	return start(u.t, u.command(append(flags, "--yes")...))()
}

func (u *user) read(name string) string {
	data, _ := os.ReadFile(filepath.Join(u.home, name))
	return string(data)
}

func (u *user) remove(names ...string) {
	for _, name := range names {
		if err := os.RemoveAll(filepath.Join(u.home, name)); err != nil {
			u.t.Fatal(err)
		}
	}
}

// awaitEnd waits for the stand-in that hung, and for its child in another process group.
func (u *user) awaitEnd() {
	host.WaitFor(u.t, "every process to end", func() bool {
		states, _ := exec.Command("ps", "-o", "stat=", "-p", strings.ReplaceAll(u.read("pids"), " ", ",")).Output()
		return !regexp.MustCompile(`(?m)^\s*[^Z\s]`).Match(states) // an orphan may be left unreaped
	})
}

func TestASignalEndsEveryProcessAndASecondCallGoesOn(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			u := newUser(t, "step hangOnceWithTare solve")
			u.env = append(u.env, "STAND_IN_VERSION=opencode v2.2.5")
			cmd := u.command("--budget", "10", "--yes")
			wait := start(t, cmd)
			host.WaitFor(t, "the second run to hang", func() bool { return u.read("pids") != "" })
			start(t, u.command("--budget", "10", "--yes"))().expect(t, 1, "already running")
			if err := cmd.Process.Signal(signal); err != nil {
				t.Fatal(err)
			}
			if got := wait(); signal == syscall.SIGINT {
				got.expect(t, 1, "interrupted")
			}
			u.awaitEnd()

			commit(t, u.project, "Add files", map[string]string{"second": ""}) // which the rest of the pair must not see
			got := u.trial("--budget", "10")
			if got.code != 0 || got.Total.Solved != [2]int{1, 1} || got.Spent.Cost != 3 || got.Total.Work[1].Cost != 1 {
				t.Errorf("the second call gave %+v", got)
			}
			sessions := regexp.MustCompile(`--session (\S+)`).FindAllStringSubmatch(u.read("calls"), -1)
			for _, session := range sessions {
				if len(sessions) != 3 || !strings.Contains(u.read("calls"), "session delete --standalone "+session[1]) {
					t.Errorf("three sessions should have been made and deleted:\n%s", u.read("calls"))
				}
			}
			expectOnly(t, filepath.Join(u.home, ".cache", "opencode-tare", "trial"))
		})
	}
}

func TestTheBudgetCoversEveryCall(t *testing.T) {
	u := newUser(t, "step step solve")
	for range 2 {
		got := u.trial("--budget", "$3")
		if got.expect(t, 1, "the budget of $3.00 is spent"); got.Spent.Cost != 3 || got.RunsLeft != 1 || got.Total.Pairs != 0 {
			t.Fatalf("got %+v", got)
		}
	}
	u.env = append(u.env, "STAND_IN_MODEL=another/model", "STAND_IN_VERSION=1.20.0") // which make no other trial
	if got := u.trial("--budget", "5"); got.code != 0 || got.Model != "a/model" || got.Spent.Cost != 5 || got.Total.Pairs != 1 {
		t.Errorf("with a larger budget: %+v", got)
	}
	got := u.trial("--budget", "1", "--fresh")
	if got.expect(t, 1, "the same command without --fresh goes on"); got.Spent.Cost != 1 || got.RunsLeft != 2 {
		t.Errorf("with --fresh: %+v", got)
	}
	kept := regexp.MustCompile(`are kept in\s+(\S+)`).FindStringSubmatch(got.stderr)
	if kept == nil || strings.Count(u.read(strings.TrimPrefix(kept[1], u.home)), `"solved"`) != 2 {
		t.Errorf("the earlier runs are lost:\n%s", got.stderr)
	}
}

// The record is as 0.1.0 wrote it, with one run of the pair done. Its name came from the paths and the versions.
func TestATrialOfTheEarlyReleaseGoesOn(t *testing.T) {
	u := newUser(t, "step solve")
	project, err := filepath.EvalSymlinks(u.project)
	if err != nil {
		t.Fatal(err)
	}
	name := store.Key(fmt.Sprintf(`[%q,%q,"1.19.5","0.1.0","",[{"Name":"stock","Options":null,"Changes":null},{"Name":"Tare","Options":{},"Changes":null}]]`,
		filepath.Join(project, "tare-trial.jsonc"), project))
	task := store.Key(`["task 1" "" "test -f solved && test ! -f second" "" "step solve"]`)
	host.WriteFiles(t, u.home, map[string]string{".local/state/opencode-tare/trials/" + name + ".json": `{"version": 1, "data": {
		"model": "a/model", "unpriced": false, "spent": {"cost": 7, "input": 1000}, "voided": 0, "commits": {},
		"results": {"` + task + ` 1 0": {"task": "task 1", "round": 1, "arm": 0, "solved": true, "cost": 7, "input": 1000, "steps": 1}}}}`})
	got := u.trial("--budget", "10")
	if got.expect(t, 0, "do not show whether pruning acted"); got.Spent.Cost != 8 || got.Total.Work[0].Cost != 7 || got.Total.Solved != [2]int{1, 1} {
		t.Errorf("got %+v", got)
	}
}

func TestARequestUnderWayIsBookedEvenIfTheTrialIsKilled(t *testing.T) {
	u := newUser(t, "step unanswered")
	cmd := u.command("--budget", "2", "--yes")
	wait := start(t, cmd)
	host.WaitFor(t, "the second request", func() bool { return u.read("pids") != "" })
	if err := cmd.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	wait()
	u.awaitEnd()
	if got := u.trial("--budget", "2"); got.Spent.Cost != 2 || got.Spent.Estimated != 1000 {
		t.Errorf("got %+v", got)
	}
}

func TestAModelWithNoPriceIsHeldToTokens(t *testing.T) {
	u := newUser(t, "free free")
	got := u.trial("--budget", "5")
	if got.expect(t, 1, "a/model has no price"); got.Spent.Input != 1000 {
		t.Errorf("spent %+v", got.Spent)
	}
	if got := u.trial("--budget", "5k"); got.code != 0 || got.Measure != "tokens" {
		t.Errorf("got %+v", got)
	}
}

func TestARateLimitIsNotCountedButATimeOutIs(t *testing.T) {
	if testing.Short() {
		t.Skip("waits out three time-outs")
	}
	u := newUser(t, "step limited solve hangOnceWithTare")
	var limited, unlimited outcome
	// A busy machine may use up a time-out before the stand-in hangs, and then gets a longer one.
	for _, timeout := range []string{"3s", "12s", "48s"} {
		host.WriteFiles(t, u.home, map[string]string{"limited": ""})
		limited = u.trial("--budget", "10", "--timeout", timeout)
		u.awaitEnd()
		u.remove("limited", "pids")
		unlimited = u.trial("--budget", "10", "--timeout", timeout)
		if len(limited.Runs) == 0 && unlimited.Total.Solved[0] == 1 && u.read("pids") != "" {
			break
		}
		u.remove(".local", "pids")
	}
	if limited.expect(t, 1, "slow down"); limited.Voided != 2 || limited.RunsLeft != 2 {
		t.Errorf("got %+v", limited)
	}
	if unlimited.expect(t, 0, "not solved (it ran out of time)"); unlimited.Total.Solved != [2]int{1, 0} {
		t.Errorf("got %+v", unlimited)
	}
}

func TestAnAgentThatDoesWorseWithTareIsSaidTo(t *testing.T) {
	u := newUser(t, "step worseWithTare")
	got := u.trial("--budget", "10", "--repeat", "3")
	got.expect(t, 0, "Tare did worse on these tasks")
	got.expect(t, 0, "Tare solved 0 of 3, and stock 3")
	got.expect(t, 0, "No session was long enough for Tare to hide")
	if order := u.read("arms"); got.Verdict != "dearer" || got.Spent.Cost != 9 || order != "stock Tare Tare stock stock Tare " {
		t.Errorf("the verdict is %q after $%g, and the arms ran in the order %s", got.Verdict, got.Spent.Cost, order)
	}
}

func TestARequestThatIsRefusedCountsAgainstItsArm(t *testing.T) {
	newUser(t, "refusedWithTare step solve").trial("--budget", "10").expect(t, 0, "not solved (bad request)")
}

func TestATrialThatWouldMeasureNothingStops(t *testing.T) {
	u := newUser(t, "step")
	host.WriteFiles(t, u.home, map[string]string{"broken": ""})
	u.trial("--budget", "10").expect(t, 1, "Tare did not start")
	writeTasks(t, u.project, object{"prompt": "unmetered hang", "check": "true"})
	u.trial("--budget", "10").expect(t, 1, "did not load the plugin")
	writeTasks(t, u.project, object{"prompt": "step", "setup": "echo no compiler; false", "check": "true"})
	u.trial("--budget", "10").expect(t, 1, "no compiler")
}

func TestOptionsAreLaidOverTheUsersOwn(t *testing.T) {
	u := newUser(t, "step")
	host.WriteFiles(t, u.home, map[string]string{".config/opencode/opencode.jsonc": `{"plugin": [["opencode-tare", {"prune": {"notify": "off"}}]]}`})
	u.env = append(u.env, `OPENCODE_CONFIG_CONTENT={"plugin": ["mine"], "share": "auto"}`)
	u.trial("--budget", "10", "--model", "a/b", "--options", `{"prune": {"timing": "immediate"}}`).expect(t, 0, "Tare B against Tare A")
	calls := strings.Split(u.read("calls"), "\n")
	for i, options := range []string{`"prune":{"notify":"off"}`, `"prune":{"notify":"off","timing":"immediate"}`} {
		for _, want := range []string{options, "--model a/b", `"plugin":["mine",["file://`, `"share":"disabled"`} {
			if !strings.Contains(calls[i], want) {
				t.Errorf("run %d lacks %s: %s", i, want, calls[i])
			}
		}
	}
}

func TestNothingIsSpentWithoutLeaveOrOnBadInput(t *testing.T) {
	u := newUser(t, "step")
	got := start(t, u.command("--budget", "10"))()
	for _, said := range []string{"spends your money", "run commands unattended", "Uncommitted changes", "--yes"} {
		got.expect(t, 1, said)
	}
	u.trial().expect(t, 2, "--budget is needed")
	u.trial("--budget", "5,00").expect(t, 2, "give dollars above 0")
	u.trial("--budget", "5", "--options", `{"prune": {"timng": "immediate"}}`).expect(t, 1, "timing")
	host.WriteFiles(t, u.project, map[string]string{"opencode.json": `{"permission": {"edit": {"~/app/secrets/*": "deny"}}}`})
	u.trial("--budget", "5", "--allow-asks").expect(t, 1, "agree with --allow-unapplied")
	u.trial("--init").expect(t, 1, "tare-trial.jsonc is already there")
	writeTasks(t, u.project, object{"prompt": "step", "check": "true"}, object{"prompt": "step", "check": "true", "revision": "v9"})
	u.trial("--budget", "5").expect(t, 1, `line 1: the revision "v9" is not a commit`)
	if calls := u.read("calls"); calls != "" {
		t.Errorf("OpenCode was run: %s", calls)
	}
}
