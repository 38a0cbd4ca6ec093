package bridge

import (
	"sync"
	"time"
)

// This file lets the loader tell a busy binary from a dead one.
//
// An answer that is late says nothing about why, and a ping would wait in the
// pipe behind the very histories that keep the binary busy. So while the binary
// owes an answer it sends a beat ten times a second, unasked:
//
//	no beats              the process is stopped or dead
//	beats, not working    it has been blocked for too long: on a disk, or on itself
//	beats, working        it is slow, or waits for a lock, and will answer
//
// A binary that owes nothing sends nothing, and uses no CPU.

const (
	pulseInterval = 100 * time.Millisecond
	// minWork is the CPU time between two beats that counts as working. It is
	// several times what beating costs, and less than the slice that a starved
	// process gets whenever it does run.
	minWork = 2 * time.Millisecond
	// grace is how long a binary that does nothing still counts as working, since a
	// lock or a disk may let go in a moment. With the loader's 1.7 s that makes 4 s,
	// and a lock is given up after 3.
	grace = 2300 * time.Millisecond
)

// A beat is one sign of life.
type beat struct {
	// Working says that within the grace the binary has been called, has computed,
	// or has waited for an answer from the host.
	Working bool `json:"working"`
}

// A pulse beats while any answer is owed.
type pulse struct {
	send    func(beat)
	cpuTime func() time.Duration

	mu           sync.Mutex
	owed         int
	awaitingHost int
	lastWork     time.Time
	// scheduled says that a beat is due. It outlives a short call, so that a burst
	// of them shares one timer.
	scheduled bool
}

// newPulse returns a pulse that calls send from a goroutine of its own.
func newPulse(send func(beat)) *pulse { return &pulse{send: send, cpuTime: cpuTime} }

// owe starts the beats, until done is called.
func (p *pulse) owe() (done func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.owed++
	p.lastWork = time.Now()
	if !p.scheduled {
		p.scheduled = true
		go p.beatWhileOwing()
	}
	return func() { p.add(&p.owed, -1) }
}

// awaitHost counts as working until done is called, since the delay is the host's.
func (p *pulse) awaitHost() (done func()) {
	p.add(&p.awaitingHost, 1)
	return func() { p.add(&p.awaitingHost, -1) }
}

func (p *pulse) add(counter *int, change int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	*counter += change
}

func (p *pulse) beatWhileOwing() {
	for {
		before := p.cpuTime()
		time.Sleep(pulseInterval)

		p.mu.Lock()
		if p.awaitingHost > 0 || p.cpuTime()-before >= minWork {
			p.lastWork = time.Now()
		}
		owing, working := p.owed > 0, time.Since(p.lastWork) < grace
		p.scheduled = owing
		p.mu.Unlock()
		if !owing {
			return
		}
		p.send(beat{Working: working})
	}
}
