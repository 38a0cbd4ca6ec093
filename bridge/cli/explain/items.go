package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/opencode-tare/tare/handlers/lib/report"
	"github.com/opencode-tare/tare/handlers/prune"
)

// standing says how pruning stands in the session, if not as usual.
func (s *Session) standing(p *report.Page) {
	for _, fault := range s.Faults {
		p.Warning(sentence(fault))
	}
	if !s.journal.Enabled() {
		p.Warning("Pruning is disabled in the options, so the next request hides nothing.")
	} else if !s.journal.Served() {
		p.Remark("Tare has no record of pruning this session, so it shows as OpenCode has it.")
	}
	if s.journal.Paused() {
		p.SayAfter("", p.Warn, "Pruning is paused in this session.")
	}
	var waiting []string
	for _, order := range s.journal.Waiting() {
		waiting = append(waiting, strings.ToLower(titleOf(order)))
	}
	if len(waiting) > 0 {
		p.SayAfter("", p.Warn, "You asked for this, which has not happened yet: "+strings.Join(waiting, ", ")+".")
	}
}

// writeItems writes the largest of what is out of view or pinned.
func (s *Session) writeItems(p *report.Page, most int) {
	largest := s.items()
	hidden, tokens := 0, 0
	for _, item := range largest {
		if item.Cause != "" {
			hidden, tokens = hidden+1, tokens+item.Tokens
		}
	}
	if hidden == 0 {
		p.Heading("Nothing is hidden from the model")
	} else {
		p.Heading(fmt.Sprintf("Hidden from the model: about %s tokens in %s", report.Count(tokens), report.Some(hidden, "item")))
	}
	for _, item := range largest[:min(most, len(largest))] {
		writeItem(p, "", item, either(s.isReturning(item), "returning", stateOf(item)))
	}
	if more := len(largest) - most; more > 0 {
		p.Remark(fmt.Sprintf("and %d more", more))
	}
}

// writeShortened lists what was taken off the results that the model still sees.
func writeShortened(p *report.Page, sight prune.Sight) {
	shortened := sight.Shortened()
	if len(shortened) == 0 {
		return
	}
	p.Heading("Tokens taken off the results that the model still sees")
	var rows [][]string
	for _, cause := range report.Largest(shortened, func(tokens int) int { return tokens }) {
		rows = append(rows, []string{report.Plain(prune.WordsFor(cause).Kind), report.Count(shortened[cause])})
	}
	p.Table("*r", rows...)
}

func (s *Session) isReturning(item prune.Item) bool {
	return slices.Contains(s.journal.Waiting(), prune.Order{Verb: prune.Restore, ID: item.ID})
}

// items lists what is out of view or pinned now, the largest first.
func (s *Session) items() []prune.Item {
	return slices.SortedStableFunc(slices.Values(s.journal.Now().Items()), func(a, b prune.Item) int { return cmp.Compare(b.Tokens, a.Tokens) })
}

func writeItem(p *report.Page, lead string, item prune.Item, state string) {
	id := fmt.Sprintf("%-12s", item.ID) // with the model's #, a shell would take a pasted id for a comment
	figures := fmt.Sprintf(" %s %7s  ", cell(state, 9), report.Count(item.Tokens))
	p.Line("%s%s%s%s", lead, p.Dim(id), figures, report.Fit(item.Title, p.Width-report.Width(lead+id+figures)))
}

func stateOf(item prune.Item) string {
	return either(item.Pinned, "pinned", prune.WordsFor(item.Cause).State)
}

// Item writes why an item is out of view, what stands in for it, and what it holds.
func (s *Session) Item(p *report.Page, id string) (prune.Item, error) {
	sight := s.journal.Now()
	item, found := sight.Item(strings.TrimPrefix(id, "#"))
	if !found {
		return item, unknownItem(id)
	}
	content, standIn := sight.Open(item)
	p.Heading(item.Title)
	state := "The model sees it."
	if item.Cause != "" {
		state = "It is out of the model's view, because " + prune.WordsFor(item.Cause).Reason + "."
	}
	if s.isReturning(item) {
		state += " It comes back with the next request, as you asked."
	}
	if item.Pinned {
		state += " You have pinned it."
	}
	p.Say(fmt.Sprintf("Item %s, about %s tokens. %s", item.ID, report.Count(item.Tokens), state))
	if standIn != "" {
		p.Heading("The model sees instead")
		p.Quote(standIn)
	}
	p.Heading("It holds")
	p.Quote(content)
	return item, nil
}

func unknownItem(id string) error {
	return fmt.Errorf("nothing in the session's current history has the id %q", id)
}

// sentence writes an error as one.
func sentence(err error) string { return capitalised(strings.TrimSuffix(err.Error(), ".")) + "." }

// capitalised leaves alone a text that starts with a name, such as an id or a path.
func capitalised(text string) string {
	if first, _, _ := strings.Cut(text, " "); first == "" || strings.Trim(first, "abcdefghijklmnopqrstuvwxyz") != "" {
		return text
	}
	return strings.ToUpper(text[:1]) + text[1:]
}
