// Package ledger keeps the account of what Tare saved, net of what it cost, and
// publishes it: in the status file, per session, and in daily totals.
//
// The bridge tells it what each hook changed. When the provider's usage arrives,
// the request is priced against the one that stock OpenCode would have made. All
// counting and writing happens on the ledger's own queue, so none of it delays a
// request.
//
// book.go follows one request from top to bottom. It calls on the other files for
// one thing each:
//
//	head.go, history.go    its size, and what each feature took off
//	price.go, twin.go      what that saved, against a stock OpenCode that compacts
//	miss.go                why it missed the cache, if it did
//
// The accounts are written to three places: the status file for the sidebar
// (status.go), a session's own files (stored.go), and the day's totals for
// `tare stats` (totals.go). account.go has the sums that all three hold, and outgrown.go
// the sessions that fit their window only with Tare.
package ledger

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/queue"
	"github.com/opencode-tare/tare/handlers/lib/report"
	"github.com/opencode-tare/tare/handlers/lib/store"
	"github.com/opencode-tare/tare/handlers/lib/tokens"
)

const (
	maxWarnings = 50
	// maxToasts keeps a badly broken set-up from burying the screen. The sidebar
	// and `tare doctor` list the rest.
	maxToasts = 3
	// writeDelay lets one write cover a burst of changes, and moves it from the
	// moment between two steps, when the host is busy, to when the model is.
	writeDelay = 200 * time.Millisecond
	// maxCountDelay is how long counting waits for a first request that does not leave.
	maxCountDelay = 2 * time.Second
)

// Setup is what a Ledger needs from the bridge.
type Setup struct {
	Place handlers.Place
	Major int
	// Status holds the versions and the host's process id.
	Status Status
	Log    zerolog.Logger
	// BookOf returns the Book that the server keeps for a session.
	BookOf func(session string) *Book
	// Withheld returns, by feature, the tokens kept from a request before any hook.
	Withheld func(handlers.Request) map[string]int
	// Show puts a warning on the user's screen.
	Show func(warning string)
}

// A Ledger is one process's bookkeeper. Its methods return at once.
type Ledger struct {
	setup Setup
	can   handlers.Capabilities
	work  queue.Queue
	head  *head
	// mayCount is done once the first request has left, which allowCounting says.
	mayCount      context.Context
	allowCounting context.CancelFunc

	// The rest is touched only on the queue.
	status           Status
	writeDue, closed bool
	// warnedOfNoHits holds the models whose cache the user has been warned of.
	warnedOfNoHits map[string]bool
	// inUse holds the books that were used last, the latest at the end.
	inUse []*Book
	// unwritten is what the totals lack, by day. It stays while their folder refuses writes.
	unwritten map[string]ProjectTotals
}

// Open starts a ledger and publishes its status file.
func Open(setup Setup) *Ledger {
	l := &Ledger{
		setup: setup, can: handlers.CapabilitiesOf(setup.Major), status: setup.Status,
		warnedOfNoHits: map[string]bool{}, unwritten: map[string]ProjectTotals{},
	}
	l.head = newHead(l.count)
	l.mayCount, l.allowCounting = context.WithCancel(context.Background())
	l.status.PID, l.status.Directory, l.status.Started = os.Getpid(), setup.Place.Directory, time.Now().UnixMilli()
	l.status.Slimmed, l.status.Warnings, l.status.Features = []string{}, []string{}, map[string]json.RawMessage{}
	// With the usual delay, the first status that a window greets with has start-up's warnings.
	l.update(func() {
		sweepStatus(setup.Place)
		sweepSessions(setup.Place)
	})
	return l
}

// count counts exactly. Loading the tokenizer takes more of the processor than all
// else in the first request, so that is left until the model is at work.
func (l *Ledger) count(text string) int {
	if l.mayCount.Err() == nil {
		time.AfterFunc(maxCountDelay, l.allowCounting)
		<-l.mayCount.Done()
	}
	return tokens.Count(text)
}

// update runs a change on the queue, and has the files follow.
func (l *Ledger) update(change func()) {
	l.work.Add(func() {
		defer func() {
			if cause := recover(); cause != nil {
				l.setup.Log.Error().Msgf("panic in the ledger: %v", cause)
			}
		}()
		change()
		if !l.writeDue {
			l.writeDue = true
			time.AfterFunc(writeDelay, l.Flush)
		}
	})
}

// Flush has the files written without the usual delay, if anything has changed.
func (l *Ledger) Flush() {
	l.work.Add(func() {
		if l.writeDue {
			l.write()
		}
	})
}

// Wait returns when everything reported so far is written.
func (l *Ledger) Wait() {
	l.allowCounting()
	l.Flush()
	l.work.Wait()
}

// Close books what is left and withdraws the status file.
func (l *Ledger) Close() {
	l.allowCounting()
	l.work.Add(func() {
		l.write()
		l.closed = true
		_ = os.Remove(statusPath(l.setup.Place, l.status.PID)) // it may never have been written
	})
	l.work.Wait()
}

func (l *Ledger) write() {
	l.writeDue = false
	if l.closed {
		return
	}
	l.writeTotals()
	for _, b := range l.inUse {
		if b.changed {
			b.write()
		}
	}
	l.inUse = slices.Delete(l.inUse, 0, max(len(l.inUse)-shownSessions, 0))
	l.writeStatus()
}

func (l *Ledger) checkWrite(err error) {
	if err == nil {
		return
	}
	l.warn(fmt.Sprintf("Savings cannot be recorded in %s. %s Requests are not affected.", l.setup.Place.State, store.Advice(err)))
}

// Warn records a warning and shows it, once.
func (l *Ledger) Warn(message string) { l.update(func() { l.warn(message) }) }

func (l *Ledger) warn(message string) {
	if l.listWarning(message) && len(l.status.Warnings) <= maxToasts {
		l.setup.Show(report.Plain(message))
	}
}

// listWarning puts a warning in the status and the log, and reports whether it is new.
func (l *Ledger) listWarning(message string) bool {
	message = report.Plain(message)
	if slices.Contains(l.status.Warnings, message) || len(l.status.Warnings) >= maxWarnings {
		return false
	}
	l.status.Warnings = append(l.status.Warnings, message)
	l.setup.Log.Warn().Msg(message)
	return true
}

// For returns the reporter of one feature.
func (l *Ledger) For(feature string) handlers.Reporter { return reporter{l, feature} }

type reporter struct {
	*Ledger
	feature string
}

func (r reporter) Status(value any) {
	encoded, err := json.Marshal(value)
	if err != nil {
		r.setup.Log.Error().Err(err).Str("feature", r.feature).Msg("unusable status")
		return
	}
	r.update(func() { r.status.Features[r.feature] = encoded })
}

func (r reporter) Waiting(session string, results, tokens int) {
	b := r.setup.BookOf(session)
	b.update(func() { b.waiting = Amount{results, tokens} })
}

func (r reporter) Obeyed(session string) {
	b := r.setup.BookOf(session)
	b.update(func() { b.obeying = true })
}

func (r reporter) Charge(session string, model handlers.Model, usage handlers.Usage) {
	b := r.setup.BookOf(session)
	b.update(func() { b.recordAnalysis(r.feature, model, usage) })
}
