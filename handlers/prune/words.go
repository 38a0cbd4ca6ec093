package prune

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/report"
	"github.com/opencode-tare/tare/handlers/prune/internal/choose"
	"github.com/opencode-tare/tare/handlers/prune/internal/journal"
	"github.com/opencode-tare/tare/handlers/prune/internal/normal"
	"github.com/opencode-tare/tare/handlers/prune/internal/plan"
)

// This file puts decisions into words for the user: in a command, a toast and the debug log.

// Words put a cause, as the journal and JSON have it, to someone who has not read the manual.
type Words struct {
	// Kind is for a row that sums up many results.
	Kind string
	// State stands beside one item that is out of view, and Reason can follow "because".
	State, Reason string
}

var words = map[string]Words{
	journal.CauseOutdated:   {"results that newer ones replace", "replaced", "a later call or change has replaced it"},
	journal.CauseError:      {"old error messages", "old error", "it is an old error"},
	journal.CauseImage:      {"old images", "old image", "it is an old image"},
	journal.CauseCold:       {"results that are no longer used", "unused", "the model has not used it for a while"},
	journal.CauseNamed:      {"results that the model is done with", "done with", "a model said that it is no longer needed"},
	journal.CauseFolded:     {"old steps replaced by a short list", "old steps", "it is old work, which a short list now sums up"},
	journal.CauseRepeat:     {Kind: "repeated results sent once"},
	journal.CauseDifference: {Kind: "files read again, sent as changes"},
	journal.CauseNoise:      {Kind: "colour codes and progress bars"},
	journal.CauseNumbers:    {Kind: "fewer line numbers"},
	journal.CauseID:         {Kind: "ids added to results"},
	journal.CauseRecall:     {Kind: "results that the model asks for again"},
}

// WordsFor returns the words for a cause. One that it does not know stands for itself.
func WordsFor(cause string) Words {
	known := words[cause]
	return Words{cmp.Or(known.Kind, cause), cmp.Or(known.State, cause), cmp.Or(known.Reason, cause)}
}

// titleOf names a call for the user. The model is given only a file's base name, since it
// sees the call too, but in a list two files of one name would look alike.
func titleOf(r *normal.Result, directory string) string {
	subject := cmp.Or(r.Command.Point, r.Subject)
	if len(r.Files) == 1 && subject != "" && strings.HasPrefix(path.Base(r.Files[0]), strings.TrimSuffix(subject, "…")) {
		subject = strings.TrimPrefix(r.Files[0], normal.Slashed(directory)+"/")
	}
	return strings.TrimSpace(r.Name + " " + subject)
}

const (
	// minAnnounced keeps a model with no cache from raising a toast at every step.
	minAnnounced  = 2000
	listedResults = 5
)

// announce tells the user of a batch. It is a toast because a chat message would
// be billed as a prompt, and can switch the session's agent.
func (p *pruner) announce(going []choose.Candidate, why string) {
	asked := why == plan.WhyOrdered || slices.ContainsFunc(going, func(c choose.Candidate) bool { return c.Urgent || c.Cause == journal.CauseNamed })
	if p.options.PruningSummary != "off" && (asked || choose.GainOf(going) >= minAnnounced) {
		p.toast("info", summarize(going, why, p.env.Directory, p.options.PruningSummary == "detailed"))
	}
}

func summarize(going []choose.Candidate, why, directory string, detailed bool) string {
	results := slices.DeleteFunc(slices.Clone(going), func(c choose.Candidate) bool { return c.Result == nil })
	var what []string
	if len(results) > 0 {
		what = append(what, report.Some(len(results), "old result"))
	}
	if steps := len(going) - len(results); steps > 0 {
		what = append(what, report.Some(steps, "old step"))
	}
	headline := fmt.Sprintf("Left out %s, about %s tokens", strings.Join(what, " and "), report.Count(choose.GainOf(going)))
	if !detailed {
		return headline + "."
	}
	lines := []string{headline + ", because " + why + "."}
	slices.SortStableFunc(results, func(a, b choose.Candidate) int { return cmp.Compare(b.Gain, a.Gain) })
	for _, c := range results[:min(len(results), listedResults)] {
		lines = append(lines, fmt.Sprintf("%s (%s)", report.Fit(titleOf(c.Result, directory), 60), WordsFor(c.Cause).State))
	}
	if more := len(results) - listedResults; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(lines, "\n")
}

func (p *pruner) toast(variant, text string) {
	p.env.Go(func(ctx context.Context) {
		_ = p.env.Host.Toast(ctx, handlers.Toast{Title: "Tare", Message: text, Variant: variant}) // there may be no screen
	})
}

func (p *pruner) logPlan(s *session, situation plan.Situation, going []choose.Candidate, why string) {
	if len(going) == 0 && (why == "" || why == plan.WhyPays) {
		why = "no batch pays yet"
	}
	p.env.Log.Debug().Str("session", s.request.Session).Int("step", s.view.Steps).
		Int("size", situation.Size).Int("cached", situation.Cached).Int("window", situation.Window).Float64("budget", situation.Budget).
		Int("candidateTokens", choose.GainOf(situation.Candidates)).Int("goingTokens", choose.GainOf(going)).Str("why", why).Msg("planned")
}

// logRecord names results by their id and tool, since a command line can hold a secret.
func (p *pruner) logRecord(s *session, record journal.Record) {
	if !p.env.Log.Debug().Enabled() {
		return
	}
	log := func(key, cause, decision string) {
		r := s.view.ByKey[key]
		p.env.Log.Debug().Str("session", s.request.Session).Str("id", r.ID).Str("tool", r.Name).Str("cause", cause).Msg(decision)
	}
	for key, entry := range record.Entries {
		log(key, cmp.Or(entry.Cause, "unchanged"), "entered a result")
	}
	if record.Batch == nil {
		return
	}
	for key, stub := range record.Batch.Hidden {
		log(key, stub.Cause, "hid a result")
	}
	for _, fold := range record.Batch.Folds {
		log(fold.Carrier, journal.CauseFolded, "folded "+report.Some(fold.Steps, "step")+" after a result")
	}
	for _, key := range slices.Concat(record.Batch.Unfolded, record.Batch.Restored) {
		log(key, plan.WhyOrdered, "restored a result, or the steps after it")
	}
}
