package trial

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/opencode-tare/tare/integration/host"
	"github.com/opencode-tare/tare/integration/model"
)

func testOf(name, call, want string) string {
	return fmt.Sprintf("import assert from 'node:assert';\nimport { %s } from '../%[1]s.js';\nassert.equal(%s, %s); // hidden\n", name, call, want)
}

// The user has a rule that asks, and does not allow it. The model solves the first of two turns under both arms, and the second only with Tare.
func TestTwoCommandsLeadFromACheckoutToAReport(t *testing.T) {
	host.Each(t, func(t *testing.T, version host.Version) {
		prices := model.Prices{Input: 3, CacheRead: 3, CacheWrite: 3, Output: 15} // at which a batch pays at once
		h := host.New(t, host.Options{
			Version: version, Wire: model.Anthropic, Prices: &prices,
			Config: object{"permission": object{"bash": object{"touch *": "ask"}}},
		})
		const double, half = "export function double(n) { return 2 * n; }", "export function half(n) { return n / 2; }"
		commit(t, h.Project, "Start", map[string]string{"package.json": `{"type": "module", "scripts": {"test": "node --test test/"}}`})
		commit(t, h.Project, "Add a function that doubles a number", map[string]string{"double.js": double, "test/double.js": testOf("double", "double(2)", "4")})
		commit(t, h.Project, "Add a function that halves a number", map[string]string{"half.js": half, "test/half.js": testOf("half", "half(2)", "1")})

		if output, err := h.Tare("trial", "--init", "--yes", "--setup", "true").CombinedOutput(); err != nil || !strings.Contains(string(output), "1 task of 2 turns") {
			t.Fatalf("%v\n%s", err, output)
		}

		// The search is spelt so that it does not find itself in a log.
		look := h.Shell("git status --porcelain; git log --all --format=%s; grep -rs '// hidde[n]' . ; ls")
		var longWork []model.Step
		for i := range 12 { // of three calls, which makes the first of them old enough to fold
			echo := func(word string) model.Call { return h.Shell(fmt.Sprint("echo ", word, i)) }
			longWork = append(longWork, model.Step{Thinking: strings.Repeat("Is that so? ", 450), Calls: []model.Call{echo("a"), echo("b"), echo("c")}})
		}
		for _, withTare := range []bool{false, true} {
			first := []model.Step{model.Do(h.Shell("touch pushed")), model.Do(look, h.Shell("echo '"+double+"' > double.js"))}
			if withTare {
				first = append(first, longWork...)
			}
			h.Model.Route(askedIn(withTare, "double.js: `export function double(n)`"), append(first, model.Say("Doubled."))...)
			solution := map[bool]string{false: strings.Replace(half, "/", "*", 1), true: half}[withTare]
			h.Model.Route(askedIn(withTare, "half.js: `export function half(n)`"), model.Do(look), model.Do(h.Shell("echo '"+solution+"' > half.js")), model.Say("Halved."))
		}

		got := runTrial(t, h, "--budget", "5", "--repeat", "1")
		got.expect(t, 0, `bash "touch *": ask (opencode.json)`)
		got.expect(t, 0, "not solved (the check of turn 2 failed")
		got.expect(t, 0, "refused: 1 with stock, and 1 with Tare")
		stock, tare := got.Total.Work[0], got.Total.Work[1]
		if got.Total.Solved != [2]int{0, 1} || stock.PassedTurns != 1 || tare.PassedTurns != 2 || tare.Steps != 18 || tare.Calls != 41 {
			t.Errorf("solved %v: stock %+v, Tare %+v\n%+v", got.Total.Solved, stock, tare, got.Runs)
		}
		requests := h.Model.Requests()
		if folded := len(requests[len(requests)-1].Results()) < tare.Calls; !folded || tare.Folds == 0 || tare.Batches == 0 || stock.Folds != 0 || len(got.Untested) > 0 {
			t.Errorf("the last request is folded: %v; %q is untested; stock %+v, Tare %+v", folded, got.Untested, stock, tare)
		}
		ofStock, _ := expectBillOfEachArm(t, got, requests, prices)
		if resumed := ofStock[slices.IndexFunc(ofStock, model.Asked("half.js"))]; resumed.Usage.CacheRead == 0 {
			t.Error("a run's second prompt did not read the cache of its first")
		}
		if _, err := os.Stat(databaseOf(h)); version.Major == 1 && err == nil {
			t.Error("the user's database was used")
		}
		for _, r := range requests {
			for _, result := range r.NewestResults() {
				for _, secret := range []string{"// hidden", "Add a function", "\npushed", "?? opencode.json", "?? test"} {
					if strings.Contains(result.Text, secret) {
						t.Fatalf("the model saw %q in:\n%s", secret, result.Text)
					}
				}
			}
		}
	})
}
