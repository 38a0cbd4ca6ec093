package explain

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/opencode-tare/tare/handlers/lib/report"
	"github.com/opencode-tare/tare/handlers/prune"
)

// verbs holds the user's words for the orders.
var verbs = map[string]prune.Verb{
	"pause": prune.Pause, "off": prune.Pause, "resume": prune.Resume, "on": prune.Resume,
	"restore": prune.Restore, "prune": prune.PruneNow, "pin": prune.Pin, "unpin": prune.Unpin,
}

// wording holds each order's title, and what it does.
var wording = map[prune.Verb]struct{ title, does string }{
	prune.Pause:      {"Pause pruning", "New results go to the model as they are, and nothing more is hidden. What is hidden stays so until you restore it."},
	prune.Resume:     {"Resume pruning", "New results are shortened again, and old ones are hidden when that saves money."},
	prune.RestoreAll: {"Restore everything", "The model gets the whole history as OpenCode has it, and pruning is paused."},
	prune.PruneNow:   {"Prune now", "All that can be hidden goes now, whether or not that saves money. The model can ask for it again."},
	prune.Restore:    {"Restore", "The model sees it again, and it may be hidden anew once the model has stopped using it. To keep it for good, pin it instead."},
	prune.Pin:        {"Pin", "The model sees it, and it is never hidden. A compaction still takes it away."},
	prune.Unpin:      {"Unpin", "It may be hidden again."},
}

// ParseOrder reads an action and its id, which may be "".
func ParseOrder(action, id string) (prune.Order, error) {
	switch strings.ToLower(strings.TrimSpace(action + " " + id)) {
	case "restore", "restore all", "restore everything":
		return prune.Order{Verb: prune.RestoreAll}, nil
	case "prune now":
		return prune.Order{Verb: prune.PruneNow}, nil
	}
	order := prune.Order{Verb: verbs[strings.ToLower(action)], ID: strings.TrimPrefix(id, "#")}
	switch takesID := slices.Contains([]prune.Verb{prune.Restore, prune.Pin, prune.Unpin}, order.Verb); {
	case order.Verb == "":
		return order, fmt.Errorf("there is no action %q; there are pause, resume, restore, prune, pin and unpin", action)
	case takesID && order.ID == "":
		return order, fmt.Errorf("%s needs the id of an item", action)
	case !takesID && order.ID != "":
		return order, fmt.Errorf("%s is for the whole session, and takes no id", action)
	}
	return order, nil
}

func titleOf(order prune.Order) string {
	return strings.TrimSuffix(wording[order.Verb].title+" #"+order.ID, " #")
}

// Order writes what an order does and costs, and gives it. One that changes what
// was sent is given only if agreed says so, which is asked once the page has the price.
func (s *Session) Order(p *report.Page, order prune.Order, agreed func() bool) error {
	if !s.journal.Enabled() {
		return errors.New("there is nothing to overrule, since pruning is disabled in the options")
	}
	if !s.journal.Served() || len(s.History()) == 0 {
		return errors.New("there is nothing to overrule until Tare has pruned a request of this session")
	}
	sight := s.journal.Now()
	item, found := sight.Item(order.ID)
	if order.ID != "" && !found {
		return unknownItem(order.ID)
	}
	p.Heading(strings.TrimSuffix(titleOf(order)+": "+item.Title, ": "))
	forecast := sight.Foresee(order, s.cache)
	if reason := s.needless(order, item); reason != "" && !forecast.Changes {
		p.Say(reason)
		return nil
	}
	p.Say(wording[order.Verb].does)
	p.Line("")
	s.price(p, forecast)
	s.warn(p, forecast)
	if forecast.Changes && !agreed() {
		return nil
	}
	if err := s.journal.Give(order); err != nil {
		return err
	}
	p.Line("")
	p.SayAfter("✓ ", p.Good, outcomeOf(order, forecast))
	return nil
}

func outcomeOf(order prune.Order, forecast prune.Forecast) string {
	switch {
	case order.Verb == prune.Pause:
		return "Pruning is paused in this session."
	case order.Verb == prune.Resume:
		return "Pruning is on again in this session."
	case !forecast.Changes:
		return "Done."
	case forecast.Barred || forecast.AwaitsTurn:
		return "Done. It takes effect with the first request that can take it."
	default:
		return "Done. It takes effect with the session's next request."
	}
}

// needless says why an order would do nothing if it leaves the history as it is, or "".
func (s *Session) needless(order prune.Order, item prune.Item) string {
	paused := s.journal.Paused()
	switch {
	case slices.Contains(s.journal.Waiting(), order):
		return "You have asked for that already, and it has not happened yet."
	case order.Verb == prune.Pause && paused:
		return "Pruning is paused already."
	case order.Verb == prune.Resume && !paused:
		return "Pruning is not paused."
	case order.Verb == prune.RestoreAll && paused:
		return "Nothing is left to restore, and pruning is paused."
	case order.Verb == prune.PruneNow:
		return "Nothing more can be hidden. What is recent, in use, pinned or protected stays."
	case order.Verb == prune.Restore:
		return "The model sees it already, or will with the next request."
	case order.Verb == prune.Pin && item.Pinned:
		return "It is pinned already."
	case order.Verb == prune.Unpin && !item.Pinned:
		return "It is not pinned."
	}
	return ""
}

func (s *Session) price(p *report.Page, f prune.Forecast) {
	if !f.Changes {
		p.Say("It costs nothing now: what was sent stays as it was.")
		return
	}
	p.Say(fmt.Sprintf("The context goes from about %s to %s tokens.", report.Count(f.Size-f.Growth), report.Count(f.Size)))
	switch {
	case s.cache.Write == 0:
		p.Say("It cannot be priced, since Tare has no record of the session's model.")
		return
	case s.cache.Absent():
		p.Say("No cache is lost: the model has no cache.")
	case !s.cache.Warm:
		p.Say("No cache is lost: it has expired anyway.")
	case f.Rewritten > 0:
		p.SayAfter("", p.Warn, fmt.Sprintf("About %s tokens must be written to the cache again.", report.Count(f.Rewritten)))
	default:
		p.Say("No more of the cache is lost.")
	}
	p.Say(fmt.Sprintf("The next request costs about %s, and each after it %s.", s.difference(f.FirstCost), s.difference(f.LaterCost)))
	if f.FirstCost > 0 && f.LaterCost < 0 {
		p.Say("That pays after about " + report.Some(int(math.Ceil(f.FirstCost/-f.LaterCost)), "more request") + ".")
	}
}

// difference writes a cost in plain input tokens as money, where there are prices.
func (s *Session) difference(cost float64) string {
	amount := report.Count(int(math.Abs(cost))) + " uncached tokens' worth"
	if price := s.next.Model.Price.Input; price > 0 {
		amount = report.Dollars(math.Abs(cost) * price / 1e6)
	}
	if cost < 0 {
		return amount + " less"
	}
	return amount + " more"
}

func (s *Session) warn(p *report.Page, f prune.Forecast) {
	if limit := s.next.Route.CompactAt; f.Growth > 0 && limit > 0 && f.Size >= limit {
		p.SayAfter("! ", p.Bad, fmt.Sprintf("That would overflow the window, which has room for %s tokens. "+
			"The provider may refuse the request, and OpenCode will compact the session, which cannot be undone.", report.Count(limit)))
	}
	switch {
	case f.Barred:
		p.Warning("It has to wait. This model refuses a changed history, " +
			"so this happens only after a change of model, or once that no longer holds.")
	case f.AwaitsTurn:
		p.Warning("It waits for your next message after a finished turn. This model ties its thinking to the history, " +
			"and loses the thinking that follows the change.")
	}
}
