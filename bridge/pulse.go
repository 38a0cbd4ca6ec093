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
//	beats, not working    it is blocked: on a lock, a disk, or itself
//	beats, working        it is slow, and will answer
//
// A binary that owes nothing sends nothing, and uses no CPU.

const (
	pulseInterval = 100 * time.Millisecond
	// minWork is the CPU time between two beats that counts as working. It is
	// several times what beating costs, and less than the slice that a starved
	// process gets whenever it does run.
	minWork = 2 * time.Millisecond
)

// A beat is one sign of life.
type beat struct {
	// Working says that since the last beat the binary has computed, or that it
	// waits for an answer from the host.
	Working bool `json:"working"`
}

// A pulse beats while any answer is owed.
type pulse struct {
	send func(beat)

	mu           sync.Mutex
	owed         int
	awaitingHost int
	// scheduled says that a beat is due. It outlives a short call, so that a burst
	// of them shares one timer.
	scheduled bool
}

// newPulse returns a pulse that calls send from a goroutine of its own.
func newPulse(send func(beat)) *pulse { return &pulse{send: send} }

// owe starts the beats, until done is called.
func (p *pulse) owe() (done func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.owed++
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
		before := cpuTime()
		time.Sleep(pulseInterval)

		p.mu.Lock()
		owing, awaitingHost := p.owed > 0, p.awaitingHost > 0
		p.scheduled = owing
		p.mu.Unlock()
		if !owing {
			return
		}
		p.send(beat{Working: awaitingHost || cpuTime()-before >= minWork})
	}
}
