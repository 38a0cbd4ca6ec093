package host

import (
	"cmp"
	"net/url"
	"path"
	"slices"

	"github.com/opencode-tare/tare/integration/model"
)

// A Session is an entry of the host's session list.
type Session struct {
	ID       string
	ParentID string
	Title    string
}

// A Pending turn has been sent and may still be running.
type Pending struct {
	Session string

	s        *Server
	before   int
	scripted bool
	mayFail  bool
	done     chan error
}

// NewSession creates an empty session and returns its id.
func (s *Server) NewSession() string {
	s.h.t.Helper()
	body := object{}
	if s.v2() {
		body["location"] = object{"directory": s.project}
	}
	var session Session
	s.Call("POST", s.sessionPath(), body, &session)
	return session.ID
}

// Run sends text to a session, or to a new one if session is empty, and waits
// for the turn as Host.Run does. Permissions that ask are not approved.
func (s *Server) Run(session, text string, steps ...model.Step) Turn {
	s.h.t.Helper()
	return s.Start(Prompt{Session: session, Text: text}, steps...).Wait()
}

// Start sends a prompt without waiting. For several sessions at once, pass no
// steps and script each with Model.Route(model.InSession(id), …).
func (s *Server) Start(prompt Prompt, steps ...model.Step) *Pending {
	s.h.t.Helper()
	if prompt.Session == "" {
		prompt.Session = s.NewSession()
	}
	if len(steps) > 0 {
		s.h.Model.Script(steps...)
	}
	p := &Pending{
		Session: prompt.Session, s: s, before: len(s.h.Model.Requests()),
		scripted: len(steps) > 0, mayFail: prompt.MayFail, done: make(chan error, 1),
	}
	send := s.promptV1
	if s.v2() {
		send = s.promptV2
	}
	go func() { p.done <- send(prompt) }()
	return p
}

// Wait waits until the session is idle.
func (p *Pending) Wait() Turn {
	h := p.s.h
	h.t.Helper()
	err := <-p.done
	turn := newTurn(h.Model.Requests()[p.before:])
	turn.Session = p.Session
	unplayed := 0
	if p.scripted {
		unplayed = h.Model.EndScript()
	}
	if !p.mayFail {
		p.s.check(cmp.Or(err, turn.fault(unplayed)))
	}
	return turn
}

func (s *Server) promptV1(prompt Prompt) error {
	body := object{"parts": []object{{"type": "text", "text": prompt.Text}}}
	if prompt.Agent != "" {
		body["agent"] = prompt.Agent
	}
	if prompt.Model != "" {
		body["model"] = object{"providerID": "mock", "modelID": prompt.Model}
	}
	return s.call("POST", s.sessionPath(prompt.Session, "message"), body, nil)
}

func (s *Server) promptV2(prompt Prompt) error {
	var err error
	post := func(wanted bool, action string, body object) {
		if wanted && err == nil {
			err = s.call("POST", s.sessionPath(prompt.Session, action), body, nil)
		}
	}
	post(prompt.Agent != "", "agent", object{"agent": prompt.Agent})
	post(prompt.Model != "", "model", object{"model": object{"providerID": "mock", "id": prompt.Model}})
	post(true, "prompt", object{"text": prompt.Text})
	return cmp.Or(err, s.waitV2(prompt.Session))
}

func (s *Server) waitV2(session string) error {
	return s.call("POST", "/api/experimental/session/"+session+"/wait", nil, nil)
}

// Compact compacts a session and returns the request for its summary.
func (s *Server) Compact(session string) *model.Request {
	s.h.t.Helper()
	before := len(s.h.Model.Requests(model.Compaction))
	if s.v2() {
		s.Call("POST", s.sessionPath(session, "compact"), object{}, nil)
		s.check(s.waitV2(session))
	} else {
		s.Call("POST", s.sessionPath(session, "summarize"), object{"providerID": "mock", "modelID": s.h.modelIDs()[0]}, nil)
	}
	requests := s.h.Model.Requests(model.Compaction)
	if len(requests) == before {
		s.h.t.Fatalf("%s asked for no summary\n%s", s.h.Version, s.h.report(s.process))
	}
	return requests[before]
}

// Fork copies a session and returns the copy's id.
func (s *Server) Fork(session string) string {
	s.h.t.Helper()
	var fork Session
	s.Call("POST", s.sessionPath(session, "fork"), object{}, &fork)
	return fork.ID
}

// Revert undoes the newest user message of a session and all that followed it.
func (s *Server) Revert(session string) {
	s.h.t.Helper()
	var messages []struct {
		ID   string
		Info struct{ ID, Role string }
	}
	if s.v2() {
		s.Call("GET", s.sessionPath(session, "message")+"?type=user&order=desc&limit=1", nil, &messages)
		s.Call("POST", s.sessionPath(session, "revert", "stage"), object{"messageID": messages[0].ID}, nil)
		s.Call("POST", s.sessionPath(session, "revert", "commit"), nil, nil)
		return
	}
	s.Call("GET", s.sessionPath(session, "message"), nil, &messages)
	for _, message := range slices.Backward(messages) {
		if message.Info.Role == "user" {
			s.Call("POST", s.sessionPath(session, "revert"), object{"messageID": message.Info.ID}, nil)
			return
		}
	}
}

// Abort interrupts a session's running turn.
func (s *Server) Abort(session string) {
	s.h.t.Helper()
	s.Call("POST", s.sessionPath(session, s.h.byMajor("abort", "interrupt")), nil, nil)
}

// Delete deletes a session.
func (s *Server) Delete(session string) {
	s.h.t.Helper()
	s.Call("DELETE", s.sessionPath(session), nil, nil)
}

// Sessions lists the project's sessions, children included.
func (s *Server) Sessions() []Session {
	s.h.t.Helper()
	var sessions []Session
	s.Call("GET", s.sessionPath()+"?limit=1000&directory="+url.QueryEscape(s.project), nil, &sessions)
	return sessions
}

// Answer waits until the session asks for a permission, replies "once", "always"
// or "reject", and returns the permission's name. OpenCode 1 cannot list a request
// whose optional arguments are missing, such as a grep without a path.
func (s *Server) Answer(session, reply string) string {
	s.h.t.Helper()
	type question struct{ ID, SessionID, Permission, Action string }
	var asked question
	WaitFor(s.h.t, "a permission request", func() bool {
		var open []question
		s.Call("GET", s.h.byMajor("/permission", s.sessionPath(session, "permission")), nil, &open)
		i := slices.IndexFunc(open, func(q question) bool { return q.SessionID == session })
		if i >= 0 {
			asked = open[i]
		}
		return i >= 0
	})
	route := s.h.byMajor("", s.sessionPath(session)) + "/permission/" + asked.ID + "/reply"
	s.Call("POST", route, object{s.h.byMajor("reply", "decision"): reply}, nil)
	return cmp.Or(asked.Permission, asked.Action)
}

func (s *Server) sessionPath(elements ...string) string {
	return path.Join(s.h.byMajor("/session", "/api/session"), path.Join(elements...))
}
