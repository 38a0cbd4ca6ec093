package trial

import (
	"errors"
	"testing"
	"time"
)

func TestOnlyTheProvidersOwnTroubleIsAnOutage(t *testing.T) {
	for f, want := range map[failure]bool{
		{Type: "APIError", Status: 429}: true,
		{Type: "APIError", Status: 529}: true,
		{Type: "ProviderAuthError"}:     true,
		{Type: "provider.transport"}:    true,
		{Type: "APIError", Status: 400, Message: "Your credit balance is too low"}: true,
		{Type: "APIError", Status: 400, Message: "tool_use without tool_result"}:   false,
		{Type: "provider.invalid-request"}:                                         false,
		{Type: "ContextOverflowError"}:                                             false,
	} {
		if f.isOutage() != want {
			t.Errorf("%#v: want %v", f, want)
		}
	}
}

func TestASideCallIsEstimatedFromItsTexts(t *testing.T) {
	sum := newTally()
	call := event{Kind: "side", Prompt: "one two three", Answer: "four"}
	call.Price.Input, call.Price.Output = 1e6, 5e6
	if sum.add(call); sum.Work != (Work{Usage: Usage{Cost: 8, Input: 3, Output: 1, Estimated: 4}}) {
		t.Errorf("got %+v", sum.Work)
	}
}

func TestRereads(t *testing.T) {
	sum := newTally()
	for i, call := range []struct {
		session, tool, input string
		rereads              int
	}{
		{"a", "read", `{"filePath": "/app/x.go"}`, 0},
		{"a", "read", `{"filePath": "/app/x.go", "offset": 200}`, 0},
		{"subagent", "read", `{"filePath": "/app/x.go"}`, 0},
		{"a", "bash", `{"command": "make"}`, 0},
		{"a", "bash", `{"command": "make", "description": "again"}`, 1},
		{"a", "edit", `{"filePath": "/app/y.go"}`, 1},
		{"a", "bash", `{"command": "make"}`, 1},
		{"a", "read", `{"filePath": "/app/x.go", "offset": 1}`, 2},
		{"a", "apply_patch", `{"patchText": "*** Update File: x.go"}`, 2},
		{"a", "read", `{"filePath": "/app/x.go"}`, 2},
	} {
		if sum.add(event{Kind: "call", Session: call.session, Tool: call.tool, Input: []byte(call.input)}); sum.Rereads != call.rereads {
			t.Fatalf("%d re-reads after call %d, want %d", sum.Rereads, i, call.rereads)
		}
	}
}

func TestATimeOutIsTheAgentsOnlyIfTheTimeWas(t *testing.T) {
	at := func(minute int64, kind string) event { return event{At: minute * 60_000, Kind: kind, Session: "a"} }
	for name, c := range map[string]struct {
		events []event
		minute int64
		want   string
	}{
		"busy":             {[]event{at(0, "request"), at(9, "step"), at(9, "request")}, 11, "timeout"},
		"a hung command":   {[]event{at(0, "request"), at(1, "call")}, 11, "timeout"},
		"a silent server":  {[]event{at(0, "request"), at(1, "step"), at(1, "request")}, 11, "outage"},
		"a stalled start":  {nil, 6, "outage"},
		"a short limit":    {[]event{at(0, "request"), at(0, "retry")}, 1, ""},
		"a lasting limit":  {[]event{at(0, "request"), at(0, "retry"), at(2, "request")}, 3, "outage"},
		"time given back":  {[]event{at(0, "request"), at(0, "retry"), at(2, "step")}, 11, ""},
		"and used up also": {[]event{at(0, "request"), at(0, "retry"), at(2, "step")}, 13, "timeout"},
	} {
		sum := newTally()
		for _, e := range c.events {
			sum.add(e)
		}
		got := ""
		if err := sum.overdue(time.UnixMilli(c.minute*60_000), time.Duration(c.minute)*time.Minute, 10*time.Minute); errors.Is(err, errTimeout) {
			got = "timeout"
		} else if errors.As(err, &outage{}) {
			got = "outage"
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestARefusedLoopCountsAgainstItsRun(t *testing.T) {
	sum := newTally()
	sum.add(event{Kind: "refused", Tool: "doom_loop"})
	if sum.add(event{Kind: "error", Error: failure{Type: "UnknownError"}}); sum.outage != nil || sum.refusal == nil || sum.Refused != 1 {
		t.Errorf("got %+v", sum)
	}
}
