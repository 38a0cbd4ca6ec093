package prune

import (
	"crypto/rand"
	"errors"
	"fmt"
	"slices"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/store"
	"github.com/opencode-tare/tare/handlers/prune/internal/journal"
	"github.com/opencode-tare/tare/handlers/prune/internal/normal"
	"github.com/opencode-tare/tare/handlers/prune/internal/render"
)

// This file lets a command give an order, and first foresee what it will do. The
// forecast makes the next request twice in memory, with the order and without it,
// by the code that will carry it out.

// An Order is the user overruling pruning. The session's next request carries it out.
type Order struct {
	Verb Verb
	// ID is that of an Item, for Restore, Pin and Unpin.
	ID string
}

// A Verb is what an Order asks for.
type Verb = journal.Verb

// The verbs.
const (
	Pause      = journal.Pause
	Resume     = journal.Resume
	RestoreAll = journal.RestoreAll
	PruneNow   = journal.PruneNow
	Restore    = journal.Restore
	Pin        = journal.Pin
	Unpin      = journal.Unpin
)

// A Forecast is what an Order adds to those that are waiting already. Its sizes
// are estimates of what the provider will count.
type Forecast struct {
	// Changes says that the next request's history would differ.
	Changes bool
	// Growth is how many tokens longer it would be, and Size that whole request then.
	Growth, Size int
	// Rewritten is how many more of its tokens would miss the cache.
	Rewritten int
	// FirstCost is what the next request would cost more, and LaterCost each after
	// it, in plain input tokens.
	FirstCost, LaterCost float64
	// AwaitsTurn says that the model's thinking holds the change back until the
	// user's next message, and Barred that it does so for as long as it is there.
	AwaitsTurn, Barred bool
}

// Waiting lists the orders that have yet to change the history.
func (in *Inspector) Waiting() (orders []Order) {
	waiting := in.shown.journal.Waiting()
	for _, order := range waiting {
		if order.Verb == journal.Restore {
			orders = append(orders, Order{Restore, order.ID})
		}
	}
	if sweep := sweepOf(waiting); sweep != "" {
		orders = append(orders, Order{Verb: sweep})
	}
	return orders
}

// Foresee works out an order, given the cache that the next request will find.
// The sight must be that of [Inspector.Now].
func (s Sight) Foresee(order Order, cache handlers.Cache) Forecast {
	in, shown := s.in, s.in.shown
	shown.cache = cache
	situation := shown.situation(0)
	scale := in.gauge.scale
	size := func(view *render.View) float64 { return scale * float64(view.Size) }
	missed := func(view *render.View) float64 {
		if offset, changed := firstChange(shown.view, view); changed {
			return size(view) - scale*float64(situation.Kept(offset))
		}
		return size(view) - scale*float64(situation.Cached)
	}
	cost := func(view *render.View) float64 {
		return missed(view)*cache.Write + (size(view)-missed(view))*cache.Read
	}

	without, with := in.obeying(), in.obeying(recordOf(order))
	forecast := Forecast{
		Growth: int(size(with) - size(without)), Size: in.gauge.head + int(size(with)),
		FirstCost: cost(with) - cost(without), LaterCost: (size(with) - size(without)) * situation.CarryPrice(),
	}
	_, forecast.Changes = firstChange(without, with)
	if cache.Warm {
		forecast.Rewritten = int(missed(with) - missed(without))
	}
	if forecast.Changes && (shown.view.Thinking || shown.batchWasRefused()) {
		forecast.AwaitsTurn, forecast.Barred = shown.request.Route.BindsThinking, shown.routeCannotBatch()
	}
	return forecast
}

// NextSize works out the size of the next request, after the batch that it would have with
// the given cache, and how much of it is the system prompt and tools.
func (in *Inspector) NextSize(cache handlers.Cache) (whole, head int) {
	s := in.next(cache)
	if len(s.messages) > 0 && in.Enabled() {
		s.decide(s.situation(s.journal.HeadSaving))
	}
	return in.gauge.head + in.gauge.tokens(s.view.Size), in.gauge.head
}

// obeying returns the view of a next request that is free to carry out the orders.
func (in *Inspector) obeying(more ...journal.Record) *render.View {
	s := in.next(in.shown.cache, more...)
	if s.hasOrders() {
		s.obey(s.situation(0))
	}
	return s.view
}

// next returns a copy of the session as its next request will find it.
func (in *Inspector) next(cache handlers.Cache, more ...journal.Record) *session {
	s := &session{options: in.shown.options, request: in.shown.request, cache: cache, journal: journal.Of(slices.Concat(in.records, more)...)}
	// After an answer it starts a new turn, which makes all that came before older.
	messages := in.history
	if last := len(messages) - 1; last >= 0 && isAssistant(messages[last]) && len(messages[last].Calls) == 0 {
		messages = append(slices.Clip(messages), handlers.Message{Role: handlers.User, Created: messages[last].Created})
	}
	s.replay(in.setup, messages, 0, 0)
	return s
}

// firstChange returns how many tokens two views of one history start with alike.
func firstChange(a, b *render.View) (offset int, changed bool) {
	differs := func(r *normal.Result) bool { return a.Text(r) != b.Text(b.Results[r.Index]) }
	for _, m := range a.Messages {
		switch folded := a.GapOf(m) != nil; {
		case folded != (b.GapOf(m) != nil), !folded && slices.ContainsFunc(m.Results, differs):
			return offset, true
		case !folded:
			offset += a.TokensOf(m)
		}
	}
	return offset, false
}

// Give puts an order in the session's journal.
func (in *Inspector) Give(order Order) error {
	switch {
	case !in.Served():
		return errors.New("Tare has no record of this session") //nolint:staticcheck // it starts with a name
	case errors.Is(in.Damage, store.ErrNewer):
		return in.Damage
	}
	record := recordOf(order)
	if err := in.file.Append(record); err != nil {
		return fmt.Errorf("that could not be saved: %w", err)
	}
	journal.Sync(in.file.Path())
	in.records = append(in.records, record)
	in.shown.journal.Add(record)
	return nil
}

func recordOf(order Order) journal.Record {
	return journal.Record{Order: &journal.Order{Name: rand.Text(), Verb: order.Verb, ID: order.ID}}
}
