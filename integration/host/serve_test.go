package host_test

import (
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/opencode-tare/tare/integration/host"
	"github.com/opencode-tare/tare/integration/model"
)

func TestServeDrivesASessionThroughItsLife(t *testing.T) {
	host.Each(t, func(t *testing.T, version host.Version) {
		h := host.New(t, host.Options{
			Version: version, Stock: true, Wire: model.Anthropic,
			Models: []string{"claude-sonnet-4-5", "claude-opus-5-1"},
			Files:  map[string]string{"a.txt": "alpha\n"},
			Config: map[string]any{"permission": map[string]any{"read": "ask"}},
		})
		h.Model.BindThinking()
		s := h.Serve()
		id := s.NewSession()

		// Permissions.
		pending := s.Start(host.Prompt{Session: id, Text: "first"}, model.Do(h.Read("a.txt")))
		if name := s.Answer(id, "once"); name != "read" {
			t.Errorf("asked for %q, want read", name)
		}
		if result := pending.Wait().Last().NewestResults()[0]; !strings.Contains(result.Text, "alpha") {
			t.Errorf("read gave %q", result.Text)
		}

		// Undo, then a fork with another model and agent.
		s.Run(id, "second")
		s.Revert(id)
		if body := string(s.Run(id, "third").First().Body); strings.Contains(body, `"second"`) || !strings.Contains(body, `"first"`) {
			t.Errorf("the history after undo is wrong: %s", body)
		}
		fork := s.Start(host.Prompt{Session: id, Fork: true, Text: "plan", Agent: "plan", Model: "claude-opus-5-1"},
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
		s.Stop()
	})
}
