package trial

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/opencode-tare/tare/handlers/lib/handlerstest"
	"github.com/opencode-tare/tare/handlers/lib/report"
)

// noisyPairs draws tasks of very different sizes, whose true ratio is given.
func noisyPairs(random *rand.Rand, count int, ratio float64) [][2]float64 {
	pairs := make([][2]float64, count)
	for i := range pairs {
		size := math.Exp(0.5 * random.NormFloat64())
		pairs[i] = [2]float64{size * math.Exp(0.3*random.NormFloat64()), ratio * size * math.Exp(0.3*random.NormFloat64())}
	}
	return pairs
}

func TestTheIntervalHoldsTheTruthAboutAsOftenAsItSays(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, count := range []int{3, 6, 30} {
		missed := 0
		for range 2000 {
			if ratioOf(noisyPairs(random, count, 0.7)).excludes(0.7) {
				missed++
			}
		}
		if share := float64(missed) / 2000; share < 0.025 || share > 0.075 {
			t.Errorf("with %d pairs it missed %.1f%% of the time", count, 100*share)
		}
	}
}

func TestThePairsAskedForUsuallyShowTheEffect(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	needed, shown := pairsToShow(*ratioOf(noisyPairs(random, 5000, 0.75)), 0), 0
	for range 1000 {
		if ratioOf(noisyPairs(random, needed, 0.75)).excludes(1) {
			shown++
		}
	}
	if shown < 700 || shown > 900 {
		t.Errorf("%d pairs showed it %d times in 1000", needed, shown)
	}
}

func TestARatioThatRestsOnOnePairHasNoInterval(t *testing.T) {
	for _, pairs := range [][][2]float64{{{1, 2}, {0, 0}, {0, 0}}, {{1, 0}, {0, 1}, {0, 1}}} {
		if got := ratioOf(pairs); got.Value != 2 || got.Interval != nil {
			t.Errorf("%v gave %+v", pairs, got)
		}
	}
}

func TestStudentTAgreesWithTheTables(t *testing.T) {
	for freedom, want := range map[float64]float64{2: 4.303, 4: 2.776, 30: 2.042} {
		if got := studentT(freedom); math.Abs(got/want-1) > 0.01 {
			t.Errorf("t(%v) is %v, want %v", freedom, got, want)
		}
	}
}

func TestTheLossThatCouldBeMissedIsMissedHalfTheTime(t *testing.T) {
	if got := missableLoss(0, 45); math.Round(100*got) != 13 || missableLoss(0, 3) != 1 {
		t.Errorf("45 pairs miss %v, and three %v", got, missableLoss(0, 3))
	}
	random := rand.New(rand.NewPCG(5, 6))
	for _, pairs := range []int{20, 45, 200} {
		loss, shown := missableLoss(0, pairs), 0
		for range 1000 {
			gained, lost := 0, 0
			for range pairs {
				if draw := random.Float64(); draw < (assumedDiscord+loss)/2 {
					lost++
				} else if draw < assumedDiscord {
					gained++
				}
			}
			if solvedDifference(gained, lost, pairs).excludes(0) {
				shown++
			}
		}
		if shown < 300 || shown > 600 {
			t.Errorf("%d pairs showed a loss of %.2f %d times in 1000", pairs, loss, shown)
		}
	}
}

func TestTheReportSaysWhatWasTested(t *testing.T) {
	for name, pruning := range map[string]Work{"unpruned": {Refused: 1}, "unfolded": {Batches: 1}, "folded": {Batches: 2, Folds: 3}} {
		trial := &Trial{Plan: Plan{Tasks: []Task{{Name: "4f2a9c1 Accept an empty input in the parser (+2)"}, {Name: "quiet"}}, Repeat: 3, Arms: [2]Arm{{Name: "stock"}, {Name: "Tare"}}}}
		trial.StartAgain()
		trial.record.Model = "a/model"
		for _, s := range trial.pending() {
			work := Work{Steps: 40 - 4*s.arm, Calls: 54, Seconds: 300, CheckedTurns: 3, PassedTurns: 3}
			work.Usage = Usage{Cost: 2 - 0.5*float64(s.arm) + 0.1*float64(s.round), Input: 900, CacheRead: 900_000 - 300_000*s.arm, Output: 8000}
			if s.arm == 1 {
				work.addWork(pruning)
			}
			trial.record.Results[s.key()] = Result{Solved: true, Tare: "1.2.3", Host: "2.2.5", Work: work}
			trial.record.Spent.add(work.Usage)
		}
		page := report.NewPage(false, 80)
		trial.Summarize().Print(page)
		handlerstest.Golden(t, "report-"+name, page.String())
	}
}

// summaryOf reports on one task whose runs cost so much. A negative cost is a run that failed.
func summaryOf(name string, costs ...[2]float64) Summary {
	t := &Trial{Plan: Plan{Tasks: []Task{{Name: name}}, Repeat: len(costs), Arms: [2]Arm{{Name: "stock"}, {Name: "Tare"}}}}
	t.StartAgain()
	for round, pair := range costs {
		for arm, cost := range pair {
			t.record.Results[slot{t.Tasks[0], round + 1, arm}.key()] = Result{Solved: cost > 0, Work: Work{Usage: Usage{Cost: math.Abs(cost)}}}
		}
	}
	return t.Summarize()
}

func TestVerdicts(t *testing.T) {
	for _, c := range []struct {
		costs         [][2]float64
		verdict, said string
	}{
		{nil, "unproven", "shows nothing"},
		{[][2]float64{{1, 0.5}, {1, 0.5}}, "unproven", "About 5 pairs"},
		{[][2]float64{{1, 0.5}, {1, 1.4}, {1, 0.6}}, "unproven", "From 3 pairs that shows nothing"},
		{[][2]float64{{1, 1.01}, {1, 0.99}, {1, 1}}, "alike", "about the same"},
		{[][2]float64{{1, 0.5}, {10, 5}, {4, 2}}, "cheaper", "50% less than with stock"},
		{[][2]float64{{1, 0.5}, {1, -0.5}, {1, 0.5}}, "cheaper", "the saving may not be one"},
		{[][2]float64{{-1, -1}}, "unproven", "says nothing of quality"},
		{[][2]float64{{1, 1.4}, {2, 2.9}, {1, 1.3}}, "dearer", "Tare did worse"},
		{[][2]float64{{1, -1}, {1, -1}, {1, -1}, {1, -1}, {1, -1}, {1, -1}}, "alike", "worse by more than chance"},
	} {
		if s := summaryOf("a", c.costs...); s.Verdict != c.verdict || !strings.Contains(strings.Join(s.Findings, " "), c.said) {
			t.Errorf("%v: %s, %q", c.costs, s.Verdict, s.Findings)
		}
	}
}

func TestATasksNameStaysText(t *testing.T) {
	s := summaryOf("a|b\t<i>\x1b[2J", [2]float64{1, 0.5})
	plain := report.NewPage(false, 80)
	var markdown strings.Builder
	s.Print(plain)
	s.Markdown(&markdown)
	if !strings.Contains(plain.String(), "a|b <i> [2J  stock     1/1") || !strings.Contains(markdown.String(), `| a\|b \<i\> \[2J | Tare | 1/1 | $0.50 |`) {
		t.Errorf("got\n%s\n%s", plain, &markdown)
	}
}
