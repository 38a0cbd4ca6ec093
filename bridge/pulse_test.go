package bridge

import (
	"sync/atomic"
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
	synctest.Test(t, func(t *testing.T) {
		var used atomic.Int64
		beats := make(chan beat)
		p := newPulse(func(sent beat) { beats <- sent })
		p.cpuTime = func() time.Duration { return time.Duration(used.Load()) }
		// checkWorks fails unless the beats say so for the given time, and then stop saying it.
		checkWorks := func(why string, want time.Duration) {
			start := time.Now()
			for sent := <-beats; sent.Working; {
				sent = <-beats
			}
			if got := time.Since(start); got != want {
				t.Errorf("%s counted as work for %v, want %v", why, got, want)
			}
			synctest.Wait()
		}

		done := p.owe()
		checkWorks("being called", grace)

		used.Add(int64(minWork))
		checkWorks("computing", pulseInterval+grace)

		time.AfterFunc(time.Minute+pulseInterval/2, p.awaitHost())
		checkWorks("waiting for the host", time.Minute+grace)

		done()
		time.Sleep(pulseInterval)
	})
}

func TestComputingShowsInTheProcessorTime(t *testing.T) {
	const tries = 10_000_000 // seconds of work on any processor
	start := cpuTime()
	for range tries {
		if cpuTime()-start >= minWork {
			return
		}
	}
	t.Errorf("%d system calls used %v", tries, cpuTime()-start)
}
