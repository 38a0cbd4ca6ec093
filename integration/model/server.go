// Package model is a scripted language model on loopback. It speaks the OpenAI
// chat-completions, OpenAI Responses, Anthropic messages and Gemini formats,
// records every request, and bills them under a simulated prompt cache.
//
// Package host starts one for each scratch project, so a test only writes steps
// and reads requests:
//
//	h.Model.Route(model.Asked("survey the repo"), model.Do(h.Glob("*.go"))) // a subagent's steps
//	turn := h.Run("fix it",
//		model.Do(h.Read("a.go"), h.Read("b.go")),
//		model.Func(func(r *model.Request) model.Step {
//			return model.Do(model.Tool("recall", model.Args{"id": idIn(r.NewestResults()[0].Text)}))
//		}),
//		model.Step{Thinking: "hm", Calls: []model.Call{h.Subagent("general", "survey the repo")}},
//	)
//	turn.Last().Results()                        // what the model saw in the end
//	model.Total(turn.Requests).Bill(model.Sonnet) // what that cost
//
// Each main request takes the next step. When none is left the model says
// "done", which ends the turn. Titles and summaries get a fixed answer unless a
// route takes them: Route(OfKind(Other), Say(`["a1"]`)) answers a side call.
//
// On the Anthropic wire a request reads from the cache only what an earlier
// breakpoint wrote, at most 20 blocks before one of its own. On the others it
// reads the longest prefix that it shares with any earlier request. A request
// that the real provider would refuse gets a 400: docs/testing.md lists the rules.
package model

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"time"
)

// A Server is a running scripted model. Its methods are safe for concurrent use.
type Server struct {
	// URL is the base URL for every wire.
	URL string

	http *httptest.Server

	mu            sync.Mutex
	script        script
	cache         cache
	requests      []*Request
	boundThinking bool
	thoughtBefore map[string]bool
	refusal       func(*Request) string
}

// Start starts a server with an empty script.
func Start() *Server {
	s := &Server{cache: newCache(), thoughtBefore: map[string]bool{}}
	mux := http.NewServeMux()
	for wire, format := range formats {
		mux.HandleFunc("POST /v1"+format.path, func(w http.ResponseWriter, r *http.Request) { s.serve(w, r, Wire(wire)) })
	}
	s.http = httptest.NewServer(mux)
	s.URL = s.http.URL + "/v1"
	return s
}

// Close stops the server without waiting for steps that block.
func (s *Server) Close() { _ = s.http.Config.Close() }

// Script sets the steps that answer the main requests which no route matches.
func (s *Server) Script(steps ...Step) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.script.main = steps
}

// Route adds steps for the requests that match. Earlier routes come first.
func (s *Server) Route(match Match, steps ...Step) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.script.routes = append(s.script.routes, &route{match, steps})
}

// EndScript drops what is left of the main script, and returns how many steps that was.
func (s *Server) EndScript() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	unplayed := len(s.script.main)
	s.script.main = nil
	return unplayed
}

// BindThinking makes signatures depend on everything before their block, as
// Claude's do from version 5.1. A changed prefix is then refused, unless the
// request asks for such blocks to be dropped.
func (s *Server) BindThinking() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.boundThinking = true
}

// Refuse adds a provider's own rule, in place of any earlier one. A request for
// which it returns a reason gets a 400, and takes no step of the script.
func (s *Server) Refuse(rule func(*Request) string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refusal = rule
}

// ExpireCache empties the prompt cache, as a long pause would.
func (s *Server) ExpireCache() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cache = newCache()
}

// Requests returns the requests so far in order of arrival: those of the given
// kinds, or all.
func (s *Server) Requests(kinds ...Kind) []*Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	var requests []*Request
	for _, r := range s.requests {
		if len(kinds) == 0 || slices.Contains(kinds, r.Kind) {
			snapshot := *r
			requests = append(requests, &snapshot)
		}
	}
	return requests
}

func (s *Server) serve(w http.ResponseWriter, in *http.Request, wire Wire) {
	r := &Request{Wire: wire, Header: in.Header, Session: sessionOf(in.Header), Received: time.Now()}
	r.Model = strings.TrimSuffix(in.PathValue("model"), ":streamGenerateContent") // The other wires name it in the body.
	var err error
	if r.Body, err = io.ReadAll(in.Body); err != nil {
		return // The host hung up.
	}
	step := s.receive(r)
	for step.decide != nil {
		step = step.decide(r)
	}
	if step.Status != 0 {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(step.Status)
		fmt.Fprint(w, encode(errorBody(wire, step)))
		return
	}
	step = s.settle(r, step)
	w.Header().Set("Content-Type", "text/event-stream")
	formats[wire].stream(w, r, step)
}

// receive records a request and picks its step.
func (s *Server) receive(r *Request) Step {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, r)
	err := parse(r)
	if err == nil && r.Wire == Anthropic {
		err = validateAnthropic(r, s.boundThinking, s.thoughtBefore)
	}
	r.measure()
	if err != nil {
		r.Rejected = err.Error()
	} else if s.refusal != nil {
		r.Rejected = s.refusal(r)
	}
	if r.Rejected != "" {
		return Step{Status: http.StatusBadRequest, Text: r.Rejected}
	}
	return s.script.next(r)
}

func parse(r *Request) error {
	err := formats[r.Wire].parse(r)
	r.nameResults()
	r.Kind = r.classify()
	if err == nil && len(r.Messages) == 0 {
		return errors.New("at least one message is required")
	}
	return err
}

// settle completes the step's calls and charges the request.
func (s *Server) settle(r *Request, step Step) Step {
	s.mu.Lock()
	defer s.mu.Unlock()
	output := []string{step.Thinking, step.Text}
	step.Calls = slices.Clone(step.Calls)
	for i := range step.Calls {
		call := &step.Calls[i]
		call.ID = cmp.Or(call.ID, "call_"+rand.Text()[:16])
		if call.Args == nil {
			call.Args = Args{}
		}
		s.thoughtBefore[call.ID] = step.Thinking != ""
		output = append(output, call.Name, encode(call.Args))
	}
	r.Usage = s.cache.charge(r)
	r.Usage.Output = count(strings.Join(output, ""))
	if step.Usage != nil {
		r.Usage = *step.Usage
	}
	r.Answered = time.Now()
	return step
}
