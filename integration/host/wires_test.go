package host_test

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/opencode-tare/tare/integration/host"
	"github.com/opencode-tare/tare/integration/model"
)

// signed is what the wire puts before the proof of a step's thinking.
func checkThinkingParallelCallsAndAnImage(t *testing.T, server *host.Server, wire model.Wire, signed string) {
	h, project := server.Beside(t, host.Options{Stock: true, Wire: wire, Files: map[string]string{"a.txt": "alpha\n", "b.png": host.Picture()}})
	first := project.Run("", "look around",
		model.Step{Thinking: "Read both.", Text: "Reading.", Calls: []model.Call{h.Read("a.txt"), h.Read("b.png")}},
		model.Step{Thinking: "Now write.", Calls: []model.Call{h.Write("c.txt", "beta\n")}},
		model.Do(h.Edit("c.txt", "beta", "gamma")),
		model.Step{Thinking: "Finished.", Text: "All done."},
	)
	last := project.Run(project.Fork(first.Session), "go on").Last()

	if last.Wire != wire || last.Prompt() != "go on" || last.Tool("read") == nil || last.SystemText() == "" {
		t.Fatalf("the last request was %s", last.Body)
	}
	if step := last.Messages[1]; step.Thinking != "Read both." || step.Text != "Reading." || len(step.Calls) != 2 {
		t.Errorf("the first step came back as %+v", step)
	}
	if results := last.Results(); results[0].Tool != "read" || !strings.Contains(results[0].Text, "alpha") || results[1].Images != 1 {
		t.Errorf("results %+v", results)
	}
	if n := strings.Count(string(last.Body), signed); n < 3 || first.Last().DroppedThinking > 0 {
		t.Errorf("%d signed steps came back, and %d were waived", n, first.Last().DroppedThinking)
	}
	if written, _ := os.ReadFile(filepath.Join(h.Project, "c.txt")); string(written) != "gamma\n" {
		t.Errorf("the edited file holds %q", written)
	}
	if end := first.Last(); !end.Extends(first.First()) || end.Usage.CacheRead < first.First().Tokens-128 {
		t.Errorf("the turn's last request did not reuse its first: %+v", end.Usage)
	}
	if got, want := tokensCounted(project, h.Version, first.Session), model.Total(first.Main); got != want {
		t.Errorf("the host counted %+v, and the model reported %+v", got, want)
	}
	if summary := project.Compact(first.Session); summary.Rejected != "" {
		t.Errorf("the request for a summary was refused: %s", summary.Rejected)
	}
	if titles := len(h.Model.Requests(model.Title)); titles != 1 {
		t.Errorf("%d title requests, want 1", titles)
	}
}

// tokensCounted adds up the usage that the host stored with a session's steps.
func tokensCounted(s *host.Server, version host.Version, session string) model.Usage {
	type tokens struct {
		Input, Output int
		Cache         struct{ Read, Write int }
	}
	var messages []struct {
		Tokens tokens
		Info   struct{ Tokens tokens }
	}
	s.Call("GET", map[int]string{1: "/session/", 2: "/api/session/"}[version.Major]+session+"/message", nil, &messages)
	var sum model.Usage
	for _, message := range messages {
		step := cmp.Or(message.Tokens, message.Info.Tokens)
		sum.Input += step.Input
		sum.Output += step.Output
		sum.CacheRead += step.Cache.Read
		sum.CacheWrite += step.Cache.Write
	}
	return sum
}
