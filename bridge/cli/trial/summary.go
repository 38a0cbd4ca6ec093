package trial

import (
	"fmt"
	"math"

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
}

// Summarize compares the runs so far.
func (t *Trial) Summarize() Summary {
	s := Summary{
		Tare: jsloader.Version(), Host: t.Host.Version, Model: t.record.Model,
		Arms: [2]string{t.Arms[0].Name, t.Arms[1].Name}, Options: [2]object{t.Arms[0].Changes, t.Arms[1].Changes},
		Measure: "cost", Runs: []Result{}, RunsLeft: len(t.pending()), Voided: t.record.Voided, Spent: t.record.Spent,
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
	s.judge()
	return s
}

func compare(name string, pairs [][2]Result) Comparison {
	c := Comparison{Name: name, Pairs: len(pairs), Ratios: map[string]Estimate{}}
	var solvedAlone [2]int
	for _, pair := range pairs {
		for arm, result := range pair {
			sum := &c.Work[arm]
			sum.add(result.Usage)
			sum.Steps += result.Steps
			sum.Recalls += result.Recalls
			sum.Rereads += result.Rereads
			sum.Seconds += result.Seconds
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
	}
	return c
}

func (s *Summary) judge() {
	say := func(format string, args ...any) { s.Findings = append(s.Findings, fmt.Sprintf(format, args...)) }
	first, second, total := s.Arms[0], s.Arms[1], s.Total
	s.Verdict = "unproven"
	ratio, measured := total.Ratios[s.Measure]
	if !measured {
		say("No task has been answered under both arms, so this shows nothing.")
		return
	}

	change := fmt.Sprintf("the %s with %s came to %s than with %s", s.Measure, second, moreOrLess(ratio.Value), first)
	if ratio.Interval != nil {
		change += fmt.Sprintf(" (95%% interval: %s to %s)", moreOrLess(ratio.Interval[0]), moreOrLess(ratio.Interval[1]))
	}
	switch {
	case !ratio.excludes(1) && ratio.excludes(1-smallestEffect) && ratio.excludes(1+smallestEffect):
		s.Verdict = "alike"
		say("The two cost about the same on these tasks: %s.", change)
	case !ratio.excludes(1):
		s.PairsNeeded = pairsToShow(ratio, total.Pairs)
		say("Here %s. From %s that shows nothing: it may be chance.", change, plural(total.Pairs, "pair"))
		say("About %d pairs would show a difference of %.0f%%: add tasks, or use --repeat %d.",
			s.PairsNeeded, 100*max(math.Abs(ratio.Value-1), smallestEffect), (s.PairsNeeded+len(s.Tasks)-1)/len(s.Tasks))
	case ratio.Value < 1:
		s.Verdict = "cheaper"
		say("%s was cheaper on these tasks: %s.", second, change)
	default:
		s.Verdict = "dearer"
		say("%s did worse on these tasks: %s.", second, change)
	}

	solved := fmt.Sprintf("%s solved %d of %d, and %s %d", second, total.Solved[1], total.Pairs, first, total.Solved[0])
	switch difference := total.SolvedDifference; {
	case difference.excludes(0) && difference.Value < 0:
		say("%s. That is worse by more than chance explains.", solved)
	case difference.excludes(0):
		say("%s. That is better by more than chance explains.", solved)
	case difference.Value < 0:
		say("%s. That is worse, though it may be chance.", solved)
	default:
		say("%s. That shows no difference in quality, and does not rule one out.", solved)
	}
	if s.Verdict == "cheaper" && total.Solved[1] < total.Solved[0] {
		say("A run that gives up is cheap, so the saving may not be one.")
	}
}

func moreOrLess(ratio float64) string {
	if ratio < 1 {
		return fmt.Sprintf("%.0f%% less", 100*(1-ratio))
	}
	return fmt.Sprintf("%.0f%% more", 100*(ratio-1))
}
