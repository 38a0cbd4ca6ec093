package prune

import (
	"fmt"
	"testing"

	"github.com/opencode-tare/tare/handlers"
)

// work is a step of about 7 KB.
func work(step int) handlers.Call {
	if step%3 == 0 {
		return shell(fmt.Sprint("make test", step%5), prose(fmt.Sprint("log", step), 160))
	}
	return read(fmt.Sprint("/src/file", step%40), fmt.Sprint("v", step), 150)
}

func eachSession(b *testing.B, run func(*testing.B, *chat)) {
	for _, steps := range []int{300, 3000} {
		for _, model := range []handlers.Model{claude, uncached} {
			b.Run(fmt.Sprint(steps, " steps/", model.ID), func(b *testing.B) {
				c := newChat(b, model, func(o *Options) { o.PruningSummary = "off" })
				for step := range steps {
					c.store(work(step))
					c.edits()
				}
				run(b, c)
			})
		}
	}
}

// Run it with -benchtime 100x, since each round lengthens the session.
func BenchmarkStep(b *testing.B) {
	eachSession(b, func(b *testing.B, c *chat) {
		for b.Loop() {
			b.StopTimer()
			c.store(work(c.serial))
			b.StartTimer()
			c.edits()
		}
	})
}

func BenchmarkFirstStepAfterARestart(b *testing.B) {
	eachSession(b, func(b *testing.B, c *chat) {
		for b.Loop() {
			c.restart()
			c.edits()
		}
	})
}
