package explain

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/cache"
	"github.com/opencode-tare/tare/handlers/lib/report"
	"github.com/opencode-tare/tare/handlers/prune"
)

const (
	timelineRow = "%4s %5s %9s %9s %6s %8s  %s"
	// timelineFigures is the width of all but a row's last column.
	timelineFigures = 48
	// noteIndent puts what happened in a request below its time.
	noteIndent = "     "
)

// Timeline writes the session request by request.
func (s *Session) Timeline(p *report.Page) {
	explained := s.Explain()
	p.Heading(cmp.Or(s.Title, "Untitled session"))
	p.Remark(strings.TrimSuffix(s.ID+" · "+s.Directory, " · "))
	if len(explained.Requests) == 0 {
		p.Say("No model has answered in this session yet.")
		return
	}
	s.standing(p)
	if s.ledger.Requests > 0 {
		p.Line("")
		writeAccount(p, s.ledger.Account)
	}
	priced := slices.ContainsFunc(explained.Requests, func(r Request) bool { return r.Dollars > 0 })
	writeDearest(p, explained.Requests)
	writeCharts(p, slices.DeleteFunc(slices.Clone(explained.Requests), func(r Request) bool { return r.Number == 0 }), priced)

	p.Line("")
	p.Line("%s", p.Bold(fmt.Sprintf(timelineRow, "#", "Time", "Context", "Saved", "Cached", either(priced, "Cost", ""), "The model's reply")))
	day := ""
	for _, request := range explained.Requests {
		if date := time.UnixMilli(request.At).Format("Monday, 2 January 2006"); date != day {
			day = date
			p.SayAfter(noteIndent, p.Dim, date)
		}
		writeRequest(p, request, priced)
	}
	s.writeItems(p, math.MaxInt)
	writeShortened(p, s.journal.Now())
}

// writeDearest names the request that cost most, and why, since a long session's rows would hide it.
func writeDearest(p *report.Page, requests []Request) {
	fresh := func(r Request) int { return r.Usage.Prompt() - r.Usage.CacheRead }
	dearest := slices.MaxFunc(requests, func(a, b Request) int {
		return cmp.Or(cmp.Compare(a.Dollars, b.Dollars), cmp.Compare(fresh(a), fresh(b)))
	})
	if len(requests) < 2 || dearest.Number == 0 {
		return
	}
	p.Heading(fmt.Sprint("The dearest request was number ", dearest.Number, either(dearest.Dollars > 0, ", at "+report.Cents(dearest.Dollars), "")))
	var before Request
	for _, r := range requests {
		if r.Number > 0 && r.Number == dearest.Number-1 {
			before = r
		}
	}
	p.Say(whyDear(dearest, before))
}

// whyDear goes by the ledger, and for a request that it lacks by the usage of the one before.
func whyDear(r, before Request) string {
	added, missed := r.Usage.Prompt()-before.Usage.Prompt(), min(before.Usage.Prompt(), r.Usage.Prompt())-r.Usage.CacheRead
	pause := time.Duration(r.At-before.At) * time.Millisecond
	switch {
	case r.Miss != nil && added > r.Miss.Tokens:
		return fmt.Sprintf("It had %s that no cache could hold yet. Besides, %s", report.Some(added, "new token"), missSentence(*r.Miss))
	case r.Miss != nil:
		return missSentence(*r.Miss)
	case r.isFirstWithTare:
		return fmt.Sprintf("It was the first with Tare, whose shorter request was in no cache yet: %s.", report.Some(r.Usage.Prompt()-r.Usage.CacheRead, "token"))
	case before.Number == 0:
		return fmt.Sprintf("It was the first, so %s of its tokens were not in the cache yet.", report.Count(r.Usage.Prompt()-r.Usage.CacheRead))
	case missed > added && pause > cache.ShortestLifetime:
		return fmt.Sprintf("%s that were sent before missed the cache, after a pause of %s.", report.Some(missed, "token"), pause.Round(time.Minute))
	case missed > added && r.isBooked:
		return report.Some(missed, "token") + " that were sent before missed the cache, for no reason that Tare could see."
	case missed > added:
		return report.Some(missed, "token") + " that were sent before missed the cache. Tare did not see this request, and OpenCode stores no cause."
	case r.Usage.Output > added:
		return "The model's reply was long: " + report.Some(r.Usage.Output, "token") + "."
	default:
		return fmt.Sprintf("It had %s that no cache could hold yet. It came after %s.", report.Some(added, "new token"), either(r.Prompt != "", "a message of yours", "the step: "+before.Answer))
	}
}

func writeRequest(p *report.Page, r Request, priced bool) {
	number, cost, answer := fmt.Sprint(r.Number), "", r.Answer
	if r.Number == 0 {
		number, answer = "", either(r.Kind == handlers.Compaction, "(compaction)", "(Tare asks what can go)")
	}
	if priced {
		cost = fmt.Sprintf("$%.3f", r.Dollars) // a step often costs less than a cent
	}
	if r.Prompt != "" {
		p.Line("%s%s", noteIndent, p.Bold(report.Clip("» "+r.Prompt, p.Width-len(noteIndent))))
	}
	p.Line(timelineRow, number, time.UnixMilli(r.At).Format("15:04"), report.Count(r.Usage.Prompt()), report.Count(r.Saved),
		report.Share(r.Usage.CacheRead, r.Usage.Prompt()), cost, p.Dim(report.Clip(answer, p.Width-timelineFigures)))
	if r.Why != "" {
		p.SayAfter(noteIndent+"▼ ", p.Good, either(len(r.Hidden) > 0, "Tare left these out, because ", "Tare brought these back, because ")+r.Why+".")
	}
	for _, item := range r.Hidden {
		writeItem(p, noteIndent+"  − ", item, prune.WordsFor(item.Cause).State)
	}
	for _, item := range r.Restored {
		writeItem(p, noteIndent+"  + ", item, "restored")
	}
	if r.Miss != nil {
		p.SayAfter(noteIndent+"! ", p.Warn, missSentence(*r.Miss))
	}
}

// Request writes the history that one request carried, as the model got it.
func (s *Session) Request(p *report.Page, number int) error {
	var before Request
	for step, sight := range s.steps() {
		if step.Number != number {
			before = step
			continue
		}
		p.Heading(fmt.Sprintf("Request %d of %s", number, cmp.Or(s.Title, s.ID)))
		p.Say(either(step.Dollars > 0, "It cost "+report.Dollars(step.Dollars)+". ", "") + whyDear(step, before))
		counted := "The provider counted " + report.Some(step.Usage.Prompt(), "token") + ", with the system prompt and tools, which are not stored."
		if step.At < s.servedSince {
			p.Remark(counted + " It was made before Tare came to this session.")
			s.history(p, step.history, nil)
			return nil
		}
		p.Remark(fmt.Sprintf("%s Tare made the history about %s shorter.", counted, report.Some(max(sight.Stock-sight.Size, 0), "token")))
		if s.journal.Served() && !step.isBooked {
			p.Warning("Tare has no record of this request. If it was made without Tare, it had none of the changes below.")
		}
		s.history(p, step.history, sight.Edits())
		return nil
	}
	return fmt.Errorf("there is no request %d: the session has %s", number, report.Some(before.Number, "request"))
}

func (s *Session) history(p *report.Page, messages []handlers.Message, edits []handlers.Edit) {
	folded, edited := map[int]bool{}, map[[2]int]handlers.Edit{}
	for _, edit := range edits {
		folded[edit.Message], edited[[2]int{edit.Message, edit.Call}] = edit.Fold, edit
	}
	for i, message := range messages {
		if folded[i] {
			continue // the result before it ends with its index
		}
		p.Heading(either(message.Summary, "Summary", capitalised(string(message.Role))))
		if reasoning := s.Details[message.ID].Reasoning; reasoning != "" {
			p.Remark("thinks")
			p.Quote(reasoning)
			p.Remark("and answers")
		}
		p.Quote(message.Text)
		for j, call := range message.Calls {
			edit, changed := edited[[2]int{i, j}]
			writeCall(p, call, edit, changed)
		}
	}
}

func writeCall(p *report.Page, call handlers.Call, edit handlers.Edit, changed bool) {
	p.Remark("calls " + call.Tool)
	p.Quote(string(call.Input))
	switch {
	case call.Fixed:
		p.Remark("gets a notice from OpenCode in place of a result")
	case changed:
		p.SayAfter("", p.Good, "gets, changed by Tare ("+prune.WordsFor(cmp.Or(edit.Cause, "ids")).Kind+")")
		p.Quote(edit.Text)
	default:
		p.Remark("gets")
		p.Quote(call.Output)
	}
	if len(call.Media) > 0 && !edit.DropMedia {
		p.Remark("with " + report.Some(len(call.Media), "attached file"))
	}
}
