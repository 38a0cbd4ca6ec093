package mcp

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/mcp/internal/client"
	"github.com/opencode-tare/tare/handlers/opencode/hostconfig"
)

func TestWhichServersAreSlim(t *testing.T) {
	const local = `{"type": "local", "command": ["x"]}`
	for _, test := range []struct {
		name, shown, want string
		files             []string
		chosen            selection
	}{
		{name: "a later file decides", shown: `{"a": ` + local + `, "b": ` + local + `}`, want: "b",
			files: []string{`{"mcp": {"a": {"slim": true}, "b": {"slim": false}}}`, `{"mcp": {"a": {"slim": false}, "servers": {"b": {"slim": true}}}}`}},
		{name: "a server named servers", shown: `{"servers": ` + local + `}`, files: []string{`{"mcp": {"servers": {"type": "local", "slim": true}}}`}, want: "servers"},
		{name: "all but an exception", shown: `{"a": ` + local + `, "b": ` + local + `, "c": {"enabled": false}}`, files: []string{`{"mcp": {"a": {"slim": false}}}`}, chosen: selection{"all"}, want: "b"},
		{name: "by name", shown: `{"a": ` + local + `, "b": ` + local + `}`, chosen: selection{"a", "gone"}, want: "a"},
		{name: "one that a plugin removed stays removed", shown: `{}`, files: []string{`{"mcp": {"a": {"type": "local", "command": ["x"], "slim": true}}}`}},
		{name: "a form that the host drops", shown: `{}`, files: []string{`not JSON`, `{"mcp": {"a": {"command": "x", "slim": true}, "b": {"command": "x"}}}`}, want: "a"},
	} {
		var files []hostconfig.File
		for _, text := range test.files {
			files = append(files, hostconfig.File{JSON: []byte(text)})
		}
		var shown map[string]json.RawMessage
		if err := json.Unmarshal([]byte(test.shown), &shown); err != nil {
			t.Fatal(err)
		}
		slim := slimAmong(hostconfig.Shown(shown, hostconfig.Servers(files)), test.chosen, setting{major: 1})
		if got := strings.Join(slices.Sorted(maps.Keys(slim)), " "); got != test.want {
			t.Errorf("%s: %q, not %q", test.name, got, test.want)
		}
	}
}

func TestTimeoutsAreTheHosts(t *testing.T) {
	const s = time.Second
	for _, test := range []struct {
		written string
		in      setting
		want    client.Timeouts
	}{
		{`{}`, setting{major: 1}, client.Timeouts{Start: 30 * s, List: 30 * s, Call: 60 * s, Progress: true}},
		{`{}`, setting{major: 1, callTimeout: 9000}, client.Timeouts{Start: 30 * s, List: 30 * s, Call: 9 * s, Progress: true}},
		{`{"timeout": 2000}`, setting{major: 1, callTimeout: 9000}, client.Timeouts{Start: 2 * s, List: 2 * s, Call: 2 * s, Progress: true}},
		{`{"timeout": {"startup": 1000}}`, setting{major: 2}, client.Timeouts{Start: s, List: 30 * s, Call: 12 * time.Hour}},
	} {
		if diff := cmp.Diff(test.want, timeoutsOf(hostconfig.ServerOf([]byte(test.written)), test.in)); diff != "" {
			t.Errorf("%s: %s", test.written, diff)
		}
	}
}

func TestABadEntryNamesItsFault(t *testing.T) {
	for written, want := range map[string]string{`{"command": "x", "args": "y"}`: `"args"`, `{"command": []}`: `"command"`, `{"command": 7}`: `"command"`} {
		if got := entryOf(hostconfig.ServerOf([]byte(written)), setting{}).fault; !strings.Contains(got, want) {
			t.Errorf("%s: %q", written, got)
		}
	}
}

func TestOptionsTakeTheFormsThatUsersWrite(t *testing.T) {
	for written, want := range map[string]time.Duration{`"5m"`: 5 * time.Minute, `"300000"`: 5 * time.Minute, `1500`: 1500 * time.Millisecond, `"1 h"`: time.Hour, `0`: 0} {
		var got interval
		if err := json.Unmarshal([]byte(written), &got); err != nil || got.duration() != want {
			t.Errorf("%s: %v, %v", written, got.duration(), err)
		}
	}
	for _, written := range []string{`"soon"`, `-1`, `true`, `""`} {
		if json.Unmarshal([]byte(written), new(interval)) == nil || json.Unmarshal([]byte(written), new(selection)) == nil {
			t.Errorf("%s was taken", written)
		}
	}
	t.Setenv("OPENCODE_CONFIG", filepath.Join("named", "mine.json"))
	var folders []string
	for _, file := range legacyFiles(handlers.Place{HostConfig: "global", Worktree: "repo", Directory: "repo"}) {
		folders = append(folders, filepath.Dir(file))
	}
	if got := strings.Join(folders, " "); got != "global named repo" {
		t.Error(got)
	}
}

func TestAnAgentThatWouldLoseAServerIsFound(t *testing.T) {
	rules := func(text string) (all handlers.Rules) {
		for rule := range strings.FieldsSeq(text) {
			permission, action, _ := strings.Cut(rule, "=")
			all = append(all, handlers.Rule{Permission: permission, Pattern: "*", Action: handlers.Action(action)})
		}
		return all
	}
	for _, test := range []struct {
		agent, rules string
		cut          bool
	}{
		{"mine", "*=allow", false},
		{"mine", "*=allow mcp=deny", true},
		{"mine", "*=allow mcp=deny my_box_*=deny", false},
		{"mine", "*=deny read=allow", false},
		{"mine", "*=deny my_box_get*=ask", true},
		{"mine", "*=deny *_search=allow", true},
		{"mine", "*=deny my_box_get=allow mcp=allow", false},
		{"explore", "*=allow *=deny my_box_push=ask", false},
		{"explore", "*=allow *=deny my_box_push=ask my_box_get=allow", true},
	} {
		agents := []handlers.Agent{{Name: "build", Rules: rules("*=allow my_box_push=ask")}, {Name: test.agent, Rules: rules(test.rules)}}
		if got := agentWithoutProxy("my.box", agents, nil); (got == test.agent) != test.cut {
			t.Errorf("%+v: %q", test, got)
		}
	}
}

func FuzzConfiguration(f *testing.F) {
	f.Add(`{"mcp": {"a": {"command": "x", "args": ["--key", "abc"], "timeout": 1e30, "slim": true}}}`)
	f.Add(`{"mcp": {"servers": {"a": {"url": "::", "oauth": false}}, "timeout": {"startup": 1}, "b": null}}`)
	f.Fuzz(func(t *testing.T, text string) {
		for name, e := range slimAmong(hostconfig.Shown(nil, hostconfig.Servers([]hostconfig.File{{JSON: []byte(text)}})), selection{everyServer}, setting{major: 1}) {
			secretsOf(e.target).fromMessage(text)
			if e.timeouts.Call <= 0 || e.fault == "" && e.target.URL == "" && len(e.target.Command) == 0 {
				t.Errorf("%s: %+v", name, e)
			}
		}
		interval(text).duration()
	})
}
