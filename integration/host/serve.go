package host

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/opencode-tare/tare/integration/model"
)

const serverPassword = "scripted"

var listening = regexp.MustCompile(`listening on (http://\S+)\n`)

// A Server is a running `opencode serve`, seen from one project. Its methods
// hide the differences between the majors' APIs.
type Server struct {
	h       *Host
	process *process
	url     string
	project string
}

// Serve starts a host that lives until the test ends. OpenCode 1 has loaded the
// project's plugins by then; OpenCode 2 loads them with the first session.
func (h *Host) Serve() *Server {
	h.t.Helper()
	command := func() *exec.Cmd {
		cmd := h.Command("serve", "--hostname", "127.0.0.1", "--port", FreePort(h.t))
		cmd.Env = append(cmd.Env, "OPENCODE_SERVER_PASSWORD="+serverPassword)
		return cmd
	}
	s := &Server{h: h, project: h.Project}
	p := h.start(command, s.ready)
	if p.done() {
		h.t.Fatalf("%s exited: %s\n%s", p.cmd, p.cmd.ProcessState, h.report(p))
	}
	s.process = p
	return s
}

// ready makes OpenCode 1 open the project too, since that is where it may stall.
func (s *Server) ready(p *process) bool {
	match := listening.FindStringSubmatch(readText(p.stdout))
	if match == nil {
		return false
	}
	s.url = match[1]
	return s.v2() || !os.IsTimeout(s.callWithin(startLimit, "GET", "/agent", nil, nil))
}

// In returns the same server as seen from another project folder.
func (s *Server) In(project string) *Server {
	other := *s
	other.project = project
	return &other
}

// Open makes a new project beside the first, with changed options, and returns the
// server as seen from there. That costs far less than another host, but the
// environment stays the one that the server started with. Host.Project follows.
func (s *Server) Open(name string, change func(*Options)) *Server {
	s.h.t.Helper()
	s.h.Project = filepath.Join(s.h.root, name)
	s.h.Configure(change)
	return s.In(s.h.Project)
}

// Beside is Open for a subtest. Its project gets a Host of its own, with these options
// alone and its own model, and failures end that subtest. The process, its environment
// and the home folder are shared, so subtests that call Restart must not run in parallel.
func (s *Server) Beside(t T, options Options) (*Host, *Server) {
	t.Helper()
	options.Version = s.h.Version
	h := &Host{Version: options.Version, Model: model.Start(), Home: s.h.Home, t: t, options: options, root: s.h.root, path: s.h.path, proxy: s.h.proxy}
	t.Cleanup(h.Model.Close)
	h.Project = filepath.Join(h.root, fmt.Sprintf("project-%03d", projects.Add(1)))
	h.Configure(func(*Options) {})
	WriteFiles(t, h.Project, options.Files)
	WriteFiles(t, h.Home, options.HomeFiles)
	return h, &Server{h: h, process: s.process, url: s.url, project: h.Project}
}

// projects numbers the folders that Beside makes.
var projects atomic.Int32

// Restart starts the plugins afresh, as the host's next launch would: those of this
// project in OpenCode 2, and those of all in OpenCode 1.
func (s *Server) Restart() {
	s.h.t.Helper()
	if s.v2() {
		s.Call("DELETE", "/api/debug/location?"+url.Values{"location[directory]": {s.project}}.Encode(), nil, nil)
	} else {
		s.Call("POST", "/global/dispose", nil, nil) // that of one project answers before it is done
	}
}

// Exec is Host.Exec for a command of OpenCode 2, with this server as its background service.
func (s *Server) Exec(args ...string) string {
	s.h.t.Helper()
	cmd := s.h.Command(append(args, "--server", s.url)...)
	cmd.Env = append(cmd.Env, "OPENCODE_SERVER_PASSWORD="+serverPassword)
	return s.h.output(cmd)
}

// PID returns the host's process id.
func (s *Server) PID() int { return s.process.cmd.Process.Pid }

// Output returns what the host has written to its standard output and error.
func (s *Server) Output() string { return readText(s.process.stdout) + readText(s.process.stderr) }

// Kill ends the host outright. Its children are left to notice.
func (s *Server) Kill() { s.process.kill() }

// Stop lets the host shut its plugins down, then ends it.
func (s *Server) Stop() {
	s.h.t.Helper()
	if !s.v2() {
		s.Call("POST", "/global/dispose", nil, nil)
		s.Kill() // It sometimes ignores an interrupt.
	} else if s.process.cmd.Process.Signal(os.Interrupt) != nil {
		s.Kill() // Windows has no such signal.
	}
	s.h.finish(s.process)
}

// Call makes any request of the host's own API. The body is sent as JSON, and
// the reply is decoded into result unless that is nil. OpenCode 2's "data"
// envelope is taken off.
func (s *Server) Call(method, path string, body, result any) {
	s.h.t.Helper()
	s.check(s.call(method, path, body, result))
}

func (s *Server) check(err error) {
	s.h.t.Helper()
	if err != nil {
		s.h.t.Fatalf("%s: %v\n%s", s.h.Version, err, s.h.report(s.process))
	}
}

func (s *Server) call(method, path string, body, result any) error {
	return s.callWithin(workLimit, method, path, body, result)
}

func (s *Server) callWithin(limit time.Duration, method, path string, body, result any) error {
	var payload []byte
	if body != nil {
		payload = []byte(s.h.encode(body))
	}
	request, err := http.NewRequest(method, s.url+path, bytes.NewReader(payload))
	if err != nil {
		return err
	}
	request.SetBasicAuth("opencode", serverPassword)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("X-Opencode-Directory", strings.ReplaceAll(url.QueryEscape(s.project), "+", "%20"))
	response, err := (&http.Client{Timeout: limit}).Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	switch {
	case err != nil:
		return err
	case response.StatusCode >= http.StatusBadRequest:
		return fmt.Errorf("%s %s: %s: %s", method, path, response.Status, reply)
	case result == nil:
		return nil
	case s.v2():
		return json.Unmarshal(reply, &struct{ Data any }{result})
	}
	return json.Unmarshal(reply, result)
}

func (s *Server) v2() bool { return s.h.Version.Major == 2 }
