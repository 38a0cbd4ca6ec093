//go:build unix

package replay

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/opencode/sessions"
	"github.com/opencode-tare/tare/integration/host"
	"github.com/opencode-tare/tare/integration/testprogram"
)

// tapBinary returns a file that gets all that a loader sends the binary.
func tapBinary(t *testing.T, h *host.Host) (wire string) {
	wire, tap := filepath.Join(h.Home, "wire"), filepath.Join(h.Home, "tap")
	testprogram.Write(t, tap, fmt.Sprintf("#!/bin/sh\ntee -a %q | %q \"$@\"\n", wire, host.Binary(t)))
	h.Configure(func(options *host.Options) { options.Env = map[string]string{"TARE_BINARY": tap} })
	return wire
}

// historiesOn returns the history of each main request on the wire, by session.
func historiesOn(t *testing.T, wire string) map[string][][]handlers.Message {
	lines, err := os.ReadFile(wire)
	if err != nil {
		t.Fatal(err)
	}
	histories, latest := map[string][][]handlers.Message{}, map[string][]handlers.Message{}
	for line := range bytes.Lines(lines) {
		var call struct {
			Method string
			Params struct {
				Request  struct{ Session, Kind string }
				Keep     int
				Messages []handlers.Message
			}
		}
		if json.Unmarshal(line, &call) != nil || call.Method != "history" {
			continue
		}
		id := call.Params.Request.Session
		latest[id] = slices.Concat(latest[id][:call.Params.Keep], call.Params.Messages)
		if call.Params.Request.Kind == string(handlers.Main) {
			histories[id] = append(histories[id], latest[id])
		}
	}
	return histories
}

// expectStoredAsSent reads the storage of a running host, and compares each
// request with what the loader gave the binary.
func expectStoredAsSent(t *testing.T, h *host.Host, wire string) {
	store, err := sessions.Open(handlers.Place{HostData: dataFolder(h)})
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	histories := historiesOn(t, wire)
	if len(histories) != 3 {
		t.Errorf("the wire has %d sessions, and not one, its subagent and its fork", len(histories))
	}
	for id, sent := range histories {
		session, err := store.Load(id)
		requests := slices.Collect(session.Requests())
		if err != nil || len(requests) < len(sent) {
			t.Fatalf("%s has %d requests of %d: %v", id, len(requests), len(sent), err)
		}
		for i, request := range requests[len(requests)-len(sent):] { // a fork inherits the others
			if last := request.Step; last.Usage.Prompt() == 0 || last.Completed == 0 {
				t.Errorf("request %d of %q has no usage or end", i, session.Title)
			}
			history := sent[i]
			if session.Major == 2 {
				history = withStoredPromptTimes(history, request.History, request.Step.Completed)
			}
			if diff := cmp.Diff(history, request.History, cmpopts.EquateEmpty(), asLoaded(session.Major)); diff != "" {
				t.Fatalf("request %d of %q (-sent +stored):\n%s", i, session.Title, diff)
			}
		}
	}
}

// withStoredPromptTimes allows for the adapter of OpenCode 2, which dates a prompt when it
// first sees it: after the host stored it, and before the step's end. Any other time stays, and differs.
func withStoredPromptTimes(sent, stored []handlers.Message, end int64) []handlers.Message {
	sent = slices.Clone(sent)
	for i := range min(len(sent), len(stored)) {
		if seen := sent[i].Created; sent[i].Role == handlers.User && stored[i].Created <= seen && seen <= end {
			sent[i].Created = stored[i].Created
		}
	}
	return sent
}

// asLoaded allows for what OpenCode 2 does not store: its wrapping of a summary,
// and what its adapter takes from events, which may come after the next request.
func asLoaded(major int) cmp.Option {
	if major == 1 {
		return cmp.Options{}
	}
	eventIsLate := func(a, b handlers.Usage) bool { return a == handlers.Usage{} || b == handlers.Usage{} }
	return cmp.Options{
		cmp.Comparer(func(a, b int64) bool { return min(a, b) == 0 || a == b }),
		cmp.FilterValues(eventIsLate, cmp.Ignore()),
		cmp.FilterValues(func(a, b handlers.Message) bool { return a.Summary && b.Summary }, cmp.Comparer(func(a, b handlers.Message) bool {
			return a.ID == b.ID && a.Role == b.Role && (strings.Contains(a.Text, b.Text) || strings.Contains(b.Text, a.Text))
		})),
	}
}
