package bridge

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestOnlyAnOwedAnswerMakesItBeat(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		beats := make(chan beat, 100)
		p := newPulse(func(sent beat) { beats <- sent })
		p.owe()() // answered at once
		time.Sleep(10 * pulseInterval)
		if len(beats) != 0 {
			t.Fatalf("a quick call caused %d beats", len(beats))
		}
		first, second := p.owe(), p.owe()
		first()
		time.Sleep(3*pulseInterval + pulseInterval/2)
		second()
		time.Sleep(10 * pulseInterval)
		if len(beats) != 3 {
			t.Errorf("a call of three and a half intervals caused %d beats", len(beats))
		}
	})
}

func TestABeatSaysWhetherTheProcessWorks(t *testing.T) {
	beats := make(chan beat, 1000)
	p := newPulse(func(sent beat) { beats <- sent })
	defer p.owe()()
	// await returns only if such a beat comes. The test's own time limit ends it otherwise.
	await := func(working bool) {
		for (<-beats).Working != working {
			t.Logf("still waiting for a beat with working=%v", working)
		}
	}

	await(false)
	answered := p.awaitHost()
	await(true)
	answered()

	await(false)
	computing, stop := context.WithCancel(t.Context())
	defer stop()
	go func() {
		for computing.Err() == nil {
			cpuTime()
		}
	}()
	await(true)
}
