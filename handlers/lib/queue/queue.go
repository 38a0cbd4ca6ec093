// Package queue runs work in order, without making its sender wait.
package queue

import "sync"

// limit is how much work may wait. Past it the worker is stuck, and more is
// dropped so that memory stays bounded.
const limit = 100_000

// A Queue runs one function at a time. Its zero value is ready for use, and an
// empty one has no goroutine.
type Queue struct {
	mu      sync.Mutex
	waiting []func()
	running bool
}

// Add puts work at the end of the queue.
func (q *Queue) Add(work func()) { q.add(work) }

// Wait returns when all the work added so far is done.
func (q *Queue) Wait() {
	done := make(chan struct{})
	if q.add(func() { close(done) }) {
		<-done
	}
}

func (q *Queue) add(work func()) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.waiting) >= limit {
		return false
	}
	q.waiting = append(q.waiting, work)
	if !q.running {
		q.running = true
		go q.drain()
	}
	return true
}

func (q *Queue) drain() {
	for work := q.next(); work != nil; work = q.next() {
		work()
	}
}

func (q *Queue) next() func() {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.running = len(q.waiting) > 0; !q.running {
		return nil
	}
	work := q.waiting[0]
	q.waiting[0], q.waiting = nil, q.waiting[1:]
	return work
}
