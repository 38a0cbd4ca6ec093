package ledger

import (
	"sync"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/tokens"
)

// estimatedHead measures what head does, by estimate and outside the queue, so that a
// request can ask for it without waiting.
type estimatedHead struct {
	mu   sync.Mutex
	head *head
	// prompts and withheld hold the tokens saved in an agent's latest request.
	// OpenCode 1 shows a prompt only after the history, so a session's first request
	// goes by that of an earlier session.
	prompts, withheld map[agentAndModel]int
}

type agentAndModel struct {
	agent string
	model handlers.ModelRef
}

func agentAndModelOf(request handlers.Request) agentAndModel {
	return agentAndModel{request.Agent, request.Model.ModelRef}
}

func newEstimatedHead() *estimatedHead {
	return &estimatedHead{head: newHead(tokens.Estimate), prompts: map[agentAndModel]int{}, withheld: map[agentAndModel]int{}}
}

// HeadSaving returns the tokens that Tare takes off a request's system prompt and
// tools, less those of its own tools, or zero if it adds more than it takes.
func (l *Ledger) HeadSaving(request handlers.Request) int {
	e := l.estimatedHead
	e.mu.Lock()
	defer e.mu.Unlock()
	tools, _ := e.head.offered(request)
	return max(sum(tools.saved)+e.prompts[agentAndModelOf(request)]+e.withheld[agentAndModelOf(request)], 0)
}

func (e *estimatedHead) added(feature string, tools []handlers.Tool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.head.added(feature, tools)
}

func (e *estimatedHead) defined(request handlers.Request, sent handlers.Definition, changes []Change) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.head.defined(request, sent, changes)
}

func (e *estimatedHead) prompted(request handlers.Request, changes []Change) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if request.Kind == handlers.Main {
		e.prompts[agentAndModelOf(request)] = sum(e.head.measure("", changes).saved)
	}
}

func (e *estimatedHead) setWithheld(request handlers.Request, byFeature map[string]int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.withheld[agentAndModelOf(request)] = sum(byFeature)
}

func sum(counts map[string]int) (total int) {
	for _, count := range counts {
		total += count
	}
	return total
}
