package trial

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/paths"
	"github.com/opencode-tare/tare/handlers/lib/report"
	"github.com/opencode-tare/tare/handlers/opencode/sessions"
)

const (
	// sampledSessions is how many of the user's latest sessions a forecast rests on.
	sampledSessions = 30
	// longestStep keeps a question that waited over lunch from counting as the agent's time.
	longestStep = 10 * time.Minute
)

// A sample is what some turns took together. basis tells the user where they come from.
type sample struct {
	Work
	turns int
	basis string
}

// guessedTurn is about 20 steps over a cached history of 30,000 tokens, at the prices of a mid-sized model.
var guessedTurn = sample{Work{Usage: Usage{Cost: 0.5, Input: 600_000}, Seconds: 240}, 1, "As a rough guess, since you have no past sessions to go by"}

// usualTurn takes the best evidence there is of what a turn will take.
func (t *Trial) usualTurn() sample {
	own := sample{basis: "Going by this trial's runs so far"}
	for _, task := range t.Tasks {
		for i := range 2 * t.Repeat {
			if result, done := t.record.Results[slot{task, i/2 + 1, i % 2}.key()]; done {
				own.addWork(result.Work)
				own.turns += len(task.Turns)
			}
		}
	}
	if own.turns > 0 {
		return own
	}
	if past := sampleOf(pastSessions(t.Place), cmp.Or(t.Model, t.record.Model)); past.turns > 0 {
		return past
	}
	return guessedTurn
}

// pastSessions loads the user's latest sessions, each followed by those of its subagents.
// They are this project's, if it has any.
func pastSessions(place handlers.Place) (families [][]sessions.Session) {
	storage, err := sessions.Open(place)
	if err != nil {
		return nil
	}
	defer storage.Close()
	entries, _ := storage.List() // a forecast makes do with what can be read
	inProject := func(entry sessions.Entry) bool { return paths.Within(place.Worktree, entry.Directory) }
	anywhere := !slices.ContainsFunc(entries, inProject)
	for _, entry := range slices.Backward(entries) {
		if entry.Parent != "" || !anywhere && !inProject(entry) {
			continue
		}
		var family []sessions.Session
		for _, member := range entries {
			if member.ID == entry.ID || member.Parent == entry.ID {
				if session, err := storage.Load(member.ID); err == nil {
					family = append(family, session)
				}
			}
		}
		if families = append(families, family); len(families) == sampledSessions {
			break
		}
	}
	return families
}

// sampleOf adds up the sessions that used a model, or all of them if none did.
func sampleOf(families [][]sessions.Session, model string) sample {
	var all, alike []sample
	for _, family := range families {
		var one sample
		usesModel := false
		for _, session := range family {
			for _, message := range session.Messages {
				if message.Created < session.Created { // a fork copied it
					continue
				}
				one.add(Usage{Cost: session.Details[message.ID].Dollars, Input: message.Usage.Prompt(), Output: message.Usage.Output})
				if session.Parent != "" { // its time passed within a step of its parent
					continue
				}
				if message.Role == handlers.User && !message.Summary {
					one.turns++
				} else if message.Completed > message.Created {
					one.Seconds += min(time.Duration(message.Completed-message.Created)*time.Millisecond, longestStep).Seconds()
				}
				usesModel = usesModel || message.Model.FullName() == model
			}
			for _, charge := range session.Overhead {
				one.add(Usage{Cost: charge.Dollars, Input: charge.Usage.Prompt(), Output: charge.Usage.Output})
			}
		}
		if one.Tokens() == 0 {
			continue
		}
		if all = append(all, one); usesModel {
			alike = append(alike, one)
		}
	}
	if len(alike) > 0 {
		all = alike
	}
	sum := sample{basis: "Going by " + report.Some(len(all), "past session") + " of yours"}
	for _, one := range all {
		sum.addWork(one.Work)
		sum.turns += one.turns
	}
	return sum
}

// forecast says what the runs that are left will take, and how far the budget goes.
func (t *Trial) forecast(usual sample) string {
	pending, turns := t.pending(), 0
	for _, s := range pending {
		turns += len(s.task.Turns)
	}
	scale := float64(turns) / float64(usual.turns)
	cost, tokens := usual.Cost*scale, float64(usual.Tokens())*scale
	// Thousands and minutes are as exact as it gets.
	amount := report.Count(max(int(tokens/1000+0.5), 1)*1000) + " tokens"
	if cost > 0 {
		amount = report.Dollars(cost) + " (" + amount + ")"
	}
	span := report.Some(max(int(usual.Seconds*scale/60+0.5), 1), "minute")
	if hours := usual.Seconds * scale / 3600; hours >= 2 {
		span = fmt.Sprintf("%.0f hours", hours)
	}
	text := fmt.Sprintf("%s, the %s will take about %s and %s, plus set-ups and checks.", usual.basis, report.Some(turns, "turn"), amount, span)
	covered := (t.Budget.Amount - t.record.Spent.Cost) / cost
	if t.budget().on(cost == 0).Tokens {
		covered = (t.Budget.Amount - float64(t.record.Spent.Tokens())) / tokens
	}
	switch {
	case covered >= 1:
	case cost == 0 && !t.Budget.Tokens:
		text += fmt.Sprintf(" If the model has no price, the budget counts tokens and is too small: give --budget %.0fM.", math.Ceil(tokens/1e6))
	default:
		text += fmt.Sprintf(" The budget would then end after about %d of the %d runs.", int(covered*float64(len(pending))), len(pending))
	}
	return text
}
