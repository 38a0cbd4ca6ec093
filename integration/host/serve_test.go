package host_test

import (
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/opencode-tare/tare/integration/host"
	"github.com/opencode-tare/tare/integration/model"
)

func TestServe(t *testing.T) {
	host.Each(t, func(t *testing.T, version host.Version) {
		h := host.New(t, host.Options{Version: version, Stock: true})
		server := h.Serve()
		t.Run("a session's life", func(t *testing.T) { checkASessionsLife(t, server) })
		for wire, signed := range map[model.Wire]string{model.Responses: `"encrypted_content":"`, model.Gemini: `"thoughtSignature":"`} {
			t.Run(wire.String(), func(t *testing.T) { checkThinkingParallelCallsAndAnImage(t, server, wire, signed) })
		}
		server.Stop()
		if refused := h.Refused(); len(refused) > 0 {
			t.Errorf("the host tried to reach %v", refused)
		}
	})
}

func checkASessionsLife(t *testing.T, server *host.Server) {
	h, s := server.Beside(t, host.Options{
		Stock: true, Wire: model.Anthropic,
		Models: []string{"claude-sonnet-4-5", "claude-opus-5-1"},
		Files:  map[string]string{"a.txt": "alpha\n"},
		Config: map[string]any{"permission": map[string]any{"read": "ask"}},
	})
	h.Model.BindThinking()
	id := s.NewSession()

	// Permissions.
	pending := s.Start(host.Prompt{Session: id, Text: "first"}, model.Step{Thinking: "Start with a.txt.", Calls: []model.Call{h.Read("a.txt")}})
	if name := s.Answer(id, "once"); name != "read" {
		t.Errorf("asked for %q, want read", name)
	}
	turn := pending.Wait()
	if result := turn.Last().NewestResults()[0]; !strings.Contains(result.Text, "alpha") {
		t.Errorf("read gave %q", result.Text)
	}
	if usage := turn.Last().Usage; usage.CacheRead != turn.First().Tokens || usage.CacheWrite == 0 {
		t.Errorf("second request: %+v, want a read of the first's %d tokens and a write", usage, turn.First().Tokens)
	}
	if step := turn.Last().Messages[1]; step.Thinking != "Start with a.txt." {
		t.Errorf("the first step came back as %+v", step)
	}

	// Undo, then a fork with another model and agent.
	s.Run(id, "second")
	s.Revert(id)
	if body := string(s.Run(id, "third").First().Body); strings.Contains(body, `"second"`) || !strings.Contains(body, `"first"`) {
		t.Errorf("the history after undo is wrong: %s", body)
	}
	fork := s.Start(host.Prompt{Session: s.Fork(id), Text: "plan", Agent: "plan", Model: "claude-opus-5-1"},
		model.Step{Thinking: "Find it.", Calls: []model.Call{h.Grep("alpha")}}).Wait()
	if last := fork.Last(); last.Model != "claude-opus-5-1" || len(last.Results()) != 2 || last.DroppedThinking != 0 {
		t.Errorf("fork: model %s, %d results, %d blocks dropped", last.Model, len(last.Results()), last.DroppedThinking)
	}

	// An aborted turn, while another session works.
	var arrived atomic.Bool
	release := make(chan struct{})
	defer close(release)
	h.Model.Route(model.InSession(fork.Session), model.Func(func(*model.Request) model.Step {
		arrived.Store(true)
		<-release
		return model.Say("too late")
	}))
	stuck := s.Start(host.Prompt{Session: fork.Session, Text: "hang"})
	host.WaitFor(t, "the fork's request", arrived.Load)
	s.Run(id, "meanwhile", model.Do(h.Grep("alpha")))
	s.Abort(fork.Session)
	stuck.Wait()
	s.Delete(fork.Session)
	if sessions := s.Sessions(); !slices.Equal(sessions, []host.Session{{ID: id, Title: "Scripted session"}}) {
		t.Errorf("sessions: %+v", sessions)
	}

	// Compaction, on request and then forced by usage.
	s.Compact(id)
	if body := string(s.Run(id, "after").First().Body); !strings.Contains(body, "Carry on with the scripted work") {
		t.Errorf("no summary in %s", body)
	}
	s.Run(id, "overflow", model.Step{Calls: []model.Call{h.Grep("alpha")}, Usage: &model.Usage{Input: 399_000}})
	if n := len(h.Model.Requests(model.Compaction)); n != 2 {
		t.Errorf("%d compaction requests, want 2", n)
	}
}
