package prune

import (
	"fmt"
	"testing"

	"github.com/opencode-tare/tare/handlers"
)

func editOf(file string) handlers.Call {
	return call("edit", object{"filePath": file, "oldString": "a", "newString": "b"}, "ok")
}

func wellCached(t *testing.T) *chat {
	c := newChat(t, claude)
	c.cacheHolds = true
	return c
}

// turn makes some steps and answers. It returns the results that the next message is sent with.
func (c *chat) turn(next string, steps ...handlers.Call) []string {
	for _, step := range steps {
		c.step(step)
	}
	c.finish()
	return c.say(next)
}

func TestAFinishedTurnsResultsGoAtTheNextOnesStart(t *testing.T) {
	big := func() handlers.Call { return read("/src/cart.go", "alpha", 900) }
	for name, test := range map[string]struct {
		play func(*chat) []string
		want string
	}{
		"it changed a file":      {func(c *chat) []string { return c.turn("now the docs", big(), editOf("/src/cart.go")) }, "h"},
		"it only looked":         {func(c *chat) []string { return c.turn("then fix it", big()) }, "s"},
		"the user names it":      {func(c *chat) []string { return c.turn("add tax in cart.go", big(), editOf("/src/cart.go")) }, "s"},
		"it was read afterwards": {func(c *chat) []string { return c.turn("and that one", editOf("/src/other.go"), big()) }, "s"},
		"a second turn passed it by": {func(c *chat) []string {
			c.turn("never mind", big())
			return c.turn("go on")
		}, "h"},
		"turn after turn changes it": {func(c *chat) []string {
			c.turn("more", editOf("/src/cart.go"))
			return c.turn("more", big(), editOf("/src/cart.go"))
		}, "s"},
	} {
		expectShape(t, name, test.play(wellCached(t)), test.want)
	}
}

func TestTheFirstRequestAfterARestartKnowsWhatTheHeadHasSaved(t *testing.T) {
	for headSaving, want := range map[int]string{8000: "h", 0: "s"} {
		c := wellCached(t)
		c.headSaving = headSaving
		c.step(call("write", object{"filePath": "/notes", "content": prose("kept", 500)}, "ok"))
		c.idle(12)
		c.step(shell("make", prose("log", 2500)))
		c.step(editOf("/a"))
		c.finish()
		c.restart()
		c.headSaving = 0
		expectShape(t, fmt.Sprint("with a saving of ", headSaving), c.say("next"), want)
	}
}

func TestAStepOfSeveralCallsAgesResultsFaster(t *testing.T) {
	for calls, want := range map[int]string{1: "s", 3: "h"} {
		c := newChat(t, uncached)
		c.step(read("/a", "alpha", 400))
		c.step(editOf("/b"))
		for range 6 {
			var step []handlers.Call
			for i := range calls {
				step = append(step, shell(fmt.Sprint("echo ", c.serial, i), "ok"))
			}
			c.step(step...)
		}
		expectShape(t, fmt.Sprint("after steps of ", calls), c.sent, want)
	}
}

func TestALargeResultThatTheModelNamesGoesInMidTurn(t *testing.T) {
	c := wellCached(t)
	c.idle(6)
	c.step(read("/a", "alpha", 300))
	id := idIn(c.step(read("/b", "beta", 900))[7])
	expectShape(t, "after the call", c.step(c.run(pruneTool, object{"ids": []string{id}})), "shs")
}
