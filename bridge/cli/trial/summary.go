package trial

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/opencode-tare/tare/handlers/lib/report"
	jsloader "github.com/opencode-tare/tare/js-loader"
)

// A Summary is a trial's report, and its JSON. Only whole pairs count in it.
type Summary struct {
	Tare  string    `json:"tare"`
	Host  string    `json:"host"`
	Model string    `json:"model"`
	Arms  [2]string `json:"arms"`
	// Options holds what the command line changed for each arm.
	Options [2]map[string]any `json:"options"`
	// Measure is what the verdict goes by: "cost", or "tokens" for a model with no price.
	Measure string `json:"measure"`
	// Verdict is "cheaper", "dearer", "alike" or "unproven", and with the last comes PairsNeeded.
	Verdict     string `json:"verdict"`
	PairsNeeded int    `json:"pairsNeeded,omitempty"`
	// Untested has "pruning" if no run made a batch, or else "folding" if none folded.
	Untested []string `json:"untested"`
	// Findings say all that in sentences.
	Findings []string     `json:"findings"`
	Total    Comparison   `json:"total"`
	Tasks    []Comparison `json:"tasks"`
	Runs     []Result     `json:"runs"`
	RunsLeft int          `json:"runsLeft"`
	Voided   int          `json:"voided"`
	// Spent includes the runs that do not count.
	Spent Usage `json:"spent"`
}

// A Comparison sets the two arms side by side, over the pairs of one task or of all.
type Comparison struct {
	Name   string  `json:"name"`
	Pairs  int     `json:"pairs"`
	Solved [2]int  `json:"solved"`
	Work   [2]Work `json:"work"`
	// Ratios holds the second arm over the first, for each measure that neither has at zero.
	Ratios           map[string]Estimate `json:"ratios"`
	SolvedDifference *Estimate           `json:"solvedDifference"`
	// MissableLoss is the fall in the share solved that these pairs would miss half the time.
	MissableLoss float64    `json:"missableLoss"`
	CallsPerStep [2]float64 `json:"callsPerStep"`
}

// Summarize compares the runs so far.
func (t *Trial) Summarize() Summary {
	s := Summary{
		Tare: jsloader.Version(), Host: t.Host.Version, Model: t.record.Model,
		Arms: [2]string{t.Arms[0].Name, t.Arms[1].Name}, Options: [2]object{t.Arms[0].Changes, t.Arms[1].Changes},
		Measure: "cost", Untested: []string{}, Runs: []Result{}, RunsLeft: len(t.pending()), Voided: t.record.Voided, Spent: t.record.Spent,
	}
	if t.record.Unpriced {
		s.Measure = "tokens"
	}
	var all [][2]Result
	for _, task := range t.Tasks {
		var pairs [][2]Result
		for round := 1; round <= t.Repeat; round++ {
			first, hasFirst := t.record.Results[slot{task, round, 0}.key()]
			second, hasSecond := t.record.Results[slot{task, round, 1}.key()]
			if hasFirst && hasSecond {
				pairs, s.Runs = append(pairs, [2]Result{first, second}), append(s.Runs, first, second)
			}
		}
		all, s.Tasks = append(all, pairs...), append(s.Tasks, compare(task.Name, pairs))
	}
	s.Total = compare("all", all)
	if len(s.Runs) > 0 {
		s.Tare, s.Host = versions(s.Runs, func(r Result) string { return r.Tare }), versions(s.Runs, func(r Result) string { return r.Host })
	}
	s.judge()
	return s
}

func versions(runs []Result, of func(Result) string) string {
	var all []string
	for _, run := range runs {
		if !slices.Contains(all, of(run)) {
			all = append(all, of(run))
		}
	}
	return strings.Join(all, " and ")
}

func compare(name string, pairs [][2]Result) Comparison {
	c := Comparison{Name: name, Pairs: len(pairs), Ratios: map[string]Estimate{}}
	var solvedAlone, stepsWithCalls [2]int
	for _, pair := range pairs {
		for arm, result := range pair {
			c.Work[arm].addWork(result.Work)
			if !result.Early {
				stepsWithCalls[arm] += result.Steps
			}
			if result.Solved {
				c.Solved[arm]++
			}
			if result.Solved && !pair[1-arm].Solved {
				solvedAlone[arm]++
			}
		}
	}
	for _, m := range measures {
		var values [][2]float64
		for _, pair := range pairs {
			values = append(values, [2]float64{m.of(pair[0].Work), m.of(pair[1].Work)})
		}
		if ratio := ratioOf(values); ratio != nil {
			c.Ratios[m.key] = *ratio
		}
	}
	if len(pairs) > 0 {
		c.SolvedDifference = new(solvedDifference(solvedAlone[1], solvedAlone[0], len(pairs)))
		c.MissableLoss = missableLoss(solvedAlone[0]+solvedAlone[1], len(pairs))
	}
	for arm, steps := range stepsWithCalls {
		c.CallsPerStep[arm] = float64(c.Work[arm].Calls) / float64(max(steps, 1))
	}
	return c
}

func (s *Summary) say(format string, args ...any) {
	s.Findings = append(s.Findings, fmt.Sprintf(format, args...))
}

func (s *Summary) judge() {
	s.Verdict = "unproven"
	ratio, measured := s.Total.Ratios[s.Measure]
	if !measured {
		s.say("No task has been answered on both sides, so this shows nothing.")
		return
	}
	s.judgeCost(ratio)
	s.judgeCoverage()
	s.judgeQuality()
}

func (s *Summary) judgeCost(ratio Estimate) {
	first, second, total := s.Arms[0], s.Arms[1], s.Total
	change := fmt.Sprintf("the %s with %s came to %s than with %s", s.Measure, second, moreOrLess(ratio.Value), first)
	if ratio.Interval != nil {
		change += fmt.Sprintf(" (95%% interval: %s to %s)", moreOrLess(ratio.Interval[0]), moreOrLess(ratio.Interval[1]))
	}
	switch {
	case !ratio.excludes(1) && ratio.excludes(1-smallestEffect) && ratio.excludes(1+smallestEffect):
		s.Verdict = "alike"
		s.say("The two cost about the same on these tasks: %s.", change)
	case !ratio.excludes(1):
		s.PairsNeeded = pairsToShow(ratio, total.Pairs)
		s.say("Here %s. From %s that shows nothing: it may be chance.", change, report.Some(total.Pairs, "pair"))
		s.say("About %d pairs would show a difference of %.0f%%: add tasks, or use --repeat %d.",
			s.PairsNeeded, 100*max(math.Abs(ratio.Value-1), smallestEffect), (s.PairsNeeded+len(s.Tasks)-1)/len(s.Tasks))
	case ratio.Value < 1:
		s.Verdict = "cheaper"
		s.say("%s was cheaper on these tasks: %s.", second, change)
	default:
		s.Verdict = "dearer"
		s.say("%s did worse on these tasks: %s.", second, change)
	}
}

// judgeCoverage says what the runs did not put to the test.
func (s *Summary) judgeCoverage() {
	both := s.Total.Work[0]
	both.addWork(s.Total.Work[1])
	switch {
	case slices.ContainsFunc(s.Runs, func(r Result) bool { return r.Early }):
		s.say("Tare %s counted no calls, batches or folds, so its runs do not show whether pruning acted.", earlyRelease)
	case both.Batches == 0:
		s.Untested = []string{"pruning"}
		s.say("No session was long enough for Tare to hide old results or steps. This verdict covers only the rest of Tare, " +
			"such as its shorter prompt, tools and new results. To test the hiding too, give the tasks more turns.")
	case both.Folds == 0:
		s.Untested = []string{"folding"}
		s.say("Tare hid old results, but no session was long enough to leave out whole steps. This verdict does not cover that.")
	}
	if both.Refused > 0 {
		s.say("Calls that would have asked you were refused: %d with %s, and %d with %s. --allow-asks allows them.",
			s.Total.Work[0].Refused, s.Arms[0], s.Total.Work[1].Refused, s.Arms[1])
	}
}

func (s *Summary) judgeQuality() {
	first, second, total := s.Arms[0], s.Arms[1], s.Total
	solved := fmt.Sprintf("%s solved %d of %d, and %s %d", second, total.Solved[1], total.Pairs, first, total.Solved[0])
	switch difference := total.SolvedDifference; {
	case total.Solved == [2]int{}:
		s.say("Neither side solved a task, so this says nothing of quality. The prompts may say too little, or the checks ask too much.")
		return
	case difference.excludes(0) && difference.Value < 0:
		s.say("%s. That is worse by more than chance explains.", solved)
	case difference.excludes(0):
		s.say("%s. That is better by more than chance explains.", solved)
	case difference.Value < 0:
		s.say("%s. That is worse, though it may be chance.", solved)
	default:
		s.say("%s. That shows no difference in quality, and does not rule one out.", solved)
	}
	if pairs := report.Some(total.Pairs, "pair"); total.MissableLoss == 1 {
		s.say("With %s, a loss of quality of any size could be missed.", pairs)
	} else {
		s.say("With %s, a loss of %.0f points in the share solved would be missed half the time.", pairs, 100*total.MissableLoss)
	}
	if s.Verdict == "cheaper" && total.Solved[1] < total.Solved[0] {
		s.say("A run that gives up is cheap, so the saving may not be one.")
	}
}

func moreOrLess(ratio float64) string {
	if ratio < 1 {
		return fmt.Sprintf("%.0f%% less", 100*(1-ratio))
	}
	return fmt.Sprintf("%.0f%% more", 100*(ratio-1))
}
