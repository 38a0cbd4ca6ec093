package bridge

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/opencode-tare/tare/handlers"
)

// loader plays the other end of the pipe.
type loader struct {
	t       *testing.T
	in      io.WriteCloser
	replies chan reply
	toasts  chan string
	exited  chan error
	next    int
	home    string
	// manifest is the answer to initialize.
	manifest string
}

type reply struct {
	ID     int
	Method string
	Result json.RawMessage
	Error  *struct{ Message string }
}

var services = map[string]string{
	"session": `{"rules":[{"permission":"bash","pattern":"*","action":"deny"}]}`,
	"agents":  `[{"name":"build","rules":[{"permission":"*","pattern":"*","action":"allow"}]}]`,
	"models":  `[{"provider":"p","id":"m","price":{"input":3}}]`,
	"toast":   `null`,
}

const request = `"request":{"session":"s","agent":"build","kind":"main","model":{"provider":"p","id":"m"},"tools":["read","bash"]}`

func start(t *testing.T, options string, hooks ...handlers.Hooks) *loader {
	var features []handlers.Feature
	for i, h := range hooks {
		features = append(features, handlers.Feature{
			Name:    fmt.Sprint("f", i),
			Options: func() any { return &struct{}{} },
			Start:   func(handlers.Env, any) (handlers.Hooks, error) { return h, nil },
		})
	}
	inRead, inWrite := io.Pipe()
	outRead, outWrite := io.Pipe()
	l := &loader{t: t, in: inWrite, replies: make(chan reply, 1000), toasts: make(chan string, 1000), exited: make(chan error, 1), home: t.TempDir()}
	for _, name := range []string{"CONFIG", "DATA", "STATE", "CACHE"} {
		t.Setenv("XDG_"+name+"_HOME", l.home)
	}
	go func() { l.exited <- Serve(context.Background(), inRead, outWrite, "1.0.0", features) }()
	go func() {
		for lines := bufio.NewScanner(outRead); lines.Scan(); {
			var message reply
			if err := json.Unmarshal(lines.Bytes(), &message); err != nil {
				t.Errorf("not JSON: %s", lines.Bytes())
			}
			if message.Method == "toast" {
				l.toasts <- lines.Text()
			}
			if message.Method == "" {
				l.replies <- message
			} else if message.Method != "pulse" {
				go l.write(fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"result":%s}`, message.ID, services[message.Method]))
			}
		}
	}()
	t.Cleanup(l.stop)
	l.manifest = l.call("initialize", `{"protocol":2,"loader":"1.0.0","host":{"major":1},"directory":"/p","worktree":"/p","options":`+options+`}`)
	l.call("configure", `{}`)
	return l
}

func (l *loader) stop() {
	l.in.Close()
	if err := <-l.exited; err != nil {
		l.t.Errorf("Serve: %v", err)
	}
	l.exited <- nil
}

func (l *loader) write(line string) { _, _ = io.WriteString(l.in, line+"\n") }

func (l *loader) send(method, params string) int {
	l.next++
	l.write(fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`, l.next, method, params))
	return l.next
}

// call returns the result, or "error: " and the message.
func (l *loader) call(method, params string) string {
	l.send(method, params)
	return (<-l.replies).String()
}

func (r reply) String() string {
	if r.Error != nil {
		return "error: " + r.Error.Message
	}
	return string(r.Result)
}

func (l *loader) expect(method, params, want string) {
	l.t.Helper()
	if got := l.call(method, params); got != want {
		l.t.Errorf("%s answered\n%s\nwant\n%s", method, got, want)
	}
}

func tool(name string, run func(context.Context, handlers.Invocation) (handlers.Result, error)) handlers.Tool {
	return handlers.Tool{Name: name, Schema: json.RawMessage(`{}`), Run: run}
}

func TestOnlyWhatFeaturesWantIsForwarded(t *testing.T) {
	l := start(t, `{}`, handlers.Hooks{Events: map[handlers.EventKind]func(context.Context, handlers.Event){handlers.Idle: nil}})
	if want := `{"protocol":2,"version":"1.0.0","hooks":[],"events":["idle"],"guards":[],"filters":[]}`; l.manifest != want {
		t.Errorf("manifest = %s", l.manifest)
	}
}

func TestCallsRunConcurrentlyAndAnAbortCancelsOne(t *testing.T) {
	running := make(chan struct{})
	l := start(t, `{}`, handlers.Hooks{Tools: []handlers.Tool{tool("wait", func(ctx context.Context, _ handlers.Invocation) (handlers.Result, error) {
		close(running)
		<-ctx.Done()
		return handlers.Result{}, ctx.Err()
	})}})
	waiting := l.send("tool", `{`+request+`,"tool":"wait"}`)
	<-running
	l.expect("ping", `null`, `null`)
	l.write(fmt.Sprintf(`{"jsonrpc":"2.0","method":"cancel","params":{"id":%d}}`, waiting))
	if got := <-l.replies; got.ID != waiting || got.String() != "error: context canceled" {
		t.Errorf("reply %d: %s", got.ID, got)
	}
}

func TestEventsStayInOrderAndSurviveAPanic(t *testing.T) {
	const events = 500
	var got, want []string
	all := make(chan struct{})
	l := start(t, `{}`, handlers.Hooks{Events: map[handlers.EventKind]func(context.Context, handlers.Event){
		handlers.Idle: func(_ context.Context, event handlers.Event) {
			if got = append(got, event.Session); len(got) == 7 {
				panic("boom")
			} else if len(got) == events {
				close(all)
			}
		},
	}})
	for i := range events {
		want = append(want, fmt.Sprint(i))
		l.write(fmt.Sprintf(`{"jsonrpc":"2.0","method":"event","params":{"kind":"idle","session":"%d"}}`, i))
	}
	<-all // the server's own wait at its exit is bounded by the clock
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestAFailingHookLosesOnlyItsOwnChanges(t *testing.T) {
	system := func(change func(*handlers.Prompt) error) handlers.Hooks {
		return handlers.Hooks{System: func(_ context.Context, p *handlers.Prompt) error { return change(p) }}
	}
	l := start(t, `{}`,
		system(func(p *handlers.Prompt) error { p.Entries[0] = "lost"; panic("boom") }),
		system(func(p *handlers.Prompt) error { p.Entries[0] = "lost"; return errors.New("no") }),
		system(func(p *handlers.Prompt) error { p.Entries = append(p.Entries, "a second entry"); return nil }),
		system(func(p *handlers.Prompt) error { p.Updates[0] = ""; return nil }),
		system(func(p *handlers.Prompt) error {
			p.Entries[0] = strings.Replace(p.Entries[0], "long", "slim", 1)
			return nil
		}),
	)
	l.expect("system", `{`+request+`,"entries":["😀 \ud800 long text"],"updates":["u"]}`, `{"edits":[{"text":0,"at":5,"remove":4,"insert":"slim"}]}`)
}

func TestAToolThatPanicsCostsOneCall(t *testing.T) {
	l := start(t, `{}`, handlers.Hooks{Tools: []handlers.Tool{
		tool("bad", func(context.Context, handlers.Invocation) (handlers.Result, error) { panic("boom") }),
		tool("who", func(_ context.Context, call handlers.Invocation) (handlers.Result, error) {
			return handlers.Result{Text: fmt.Sprint(call.Tools, call.Model.Price.Input, string(call.Args))}, nil
		}),
	}})
	l.expect("tool", `{`+request+`,"tool":"bad"}`, "error: internal error in Tare: boom")
	// The session's rules hide bash, and the arguments keep their order.
	l.expect("tool", `{`+request+`,"tool":"who","args":{"z":1,"a":2}}`, `{"text":"[read] 3{\"z\":1,\"a\":2}"}`)
}

func TestHistoryCrossesOnceAndOnlyChangedEditsReturn(t *testing.T) {
	l := start(t, `{}`, handlers.Hooks{History: func(_ context.Context, h handlers.History) ([]handlers.Edit, error) {
		switch len(h.Messages) {
		case 1:
			return []handlers.Edit{{Text: "one #1"}}, nil
		case 2:
			return []handlers.Edit{{Text: "one #1"}, {Message: 1, Text: "gone", DropMedia: true}}, nil
		case 3:
			return []handlers.Edit{{Text: "one #1"}}, nil
		default:
			return []handlers.Edit{{Message: 9}}, nil
		}
	}})
	step := func(base int, output string) string {
		return fmt.Sprintf(`{%s,"base":%d,"keep":%d,"messages":[{"calls":[{"output":%q}]}]}`, request, base, base, output)
	}
	l.expect("history", step(0, "one"), `{"revision":1,"edits":[{"message":0,"call":0,"at":3,"remove":0,"insert":" #1"}]}`)
	l.expect("history", step(1, "two"), `{"revision":2,"edits":[{"message":1,"call":0,"at":0,"remove":3,"insert":"gone","dropMedia":true}]}`)
	l.expect("history", step(1, "stale"), `{"resend":true,"revision":0,"edits":null}`)
	l.expect("history", step(2, "three"), `{"revision":3,"edits":[{"message":1,"call":0,"at":3,"remove":0,"insert":""}]}`)
	l.expect("history", step(3, "four"), `error: the f0 feature failed`)

	l.write(`{"jsonrpc":"2.0","method":"event","params":{"kind":"deleted","session":"s"}}`)
	// Each call makes a revision, so only a forgotten history is asked for again.
	for base := 4; !strings.Contains(l.call("history", fmt.Sprintf(`{%s,"base":%d,"keep":4}`, request, base)), "resend"); base++ {
		time.Sleep(time.Millisecond) // the event has a queue of its own
	}
}

func TestTheUserLearnsHowToMendFoldsAmongNumberedCalls(t *testing.T) {
	l := start(t, `{}`, handlers.Hooks{History: func(context.Context, handlers.History) ([]handlers.Edit, error) {
		return []handlers.Edit{{Text: "an index"}, {Message: 1, Fold: true}, {Message: 2, Fold: true}}, nil
	}})
	var steps []string
	for n := range 4 {
		steps = append(steps, fmt.Sprintf(`{"role":"assistant","calls":[{"id":"functions.bash:%d","tool":"bash","output":"ok"}]}`, n))
	}
	l.call("history", fmt.Sprintf(`{%s,"messages":[%s]}`, request, strings.Join(steps, ",")))
	if toast := <-l.toasts; !strings.Contains(toast, "/compact") {
		t.Errorf("the user is told %s", toast)
	}
}

func TestASecondFeatureThatEditsTheHistoryDoesNotStart(t *testing.T) {
	editor := func(text string) handlers.Hooks {
		return handlers.Hooks{
			History: func(context.Context, handlers.History) ([]handlers.Edit, error) {
				return []handlers.Edit{{Text: text}}, nil
			},
			Guards: map[string]func(context.Context, handlers.Invocation) error{text: nil},
		}
	}
	l := start(t, `{}`, editor("first"), editor("second"))
	if !strings.Contains(l.manifest, `"guards":["first"]`) {
		t.Errorf("manifest = %s", l.manifest)
	}
	l.expect("history", `{`+request+`,"messages":[{"calls":[{}]}]}`, `{"revision":1,"edits":[{"message":0,"call":0,"at":0,"remove":0,"insert":"first"}]}`)
	l.stop()
	logs, _ := filepath.Glob(filepath.Join(l.home, "opencode", "log", "tare-*"))
	if len(logs) != 1 {
		t.Fatalf("logs: %v", logs)
	}
	if log, _ := os.ReadFile(logs[0]); !strings.Contains(string(log), "The f1 feature is off, because it could not start: only one feature may edit the history, and f0 already does") {
		t.Errorf("the user was told %s", log)
	}
}

func TestBadMessagesGetAnErrorAndTheNextOneAnAnswer(t *testing.T) {
	l := start(t, `{}`)
	for _, line := range []string{`not json`, `{}`, `[]`, `{"id":{},"method":"ping"}`, strings.Repeat("[", 20000)} {
		l.write(line)
		if got := <-l.replies; got.Error == nil {
			t.Errorf("%.20s was answered with %s", line, got)
		}
	}
	l.expect("nonsense", `{}`, `error: no method "nonsense"`)
	if got := l.call("history", `{"keep":"x"}`); !strings.HasPrefix(got, "error: bad params") {
		t.Error(got)
	}
	l.expect("ping", `null`, `null`)
}

func TestDebugKeepsTheLastTenDumps(t *testing.T) {
	l := start(t, `{"debug":true}`, handlers.Hooks{System: func(context.Context, *handlers.Prompt) error { return nil }})
	for i := range 12 {
		l.call("system", fmt.Sprintf(`{%s,"entries":["prompt %d."]}`, request, i))
	}
	dumps, _ := filepath.Glob(filepath.Join(l.home, "opencode", "log", "tare-prompt-*"))
	if len(dumps) != 10 {
		t.Fatalf("%d dumps", len(dumps))
	}
	if oldest, _ := os.ReadFile(dumps[0]); !strings.Contains(string(oldest), "prompt 2.") {
		t.Errorf("the oldest dump is %s", oldest)
	}
}

func TestAnotherProtocolIsRefused(t *testing.T) {
	var out strings.Builder
	in := strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocol":99,"loader":"9.0.0"}}` + "\n")
	if err := Serve(t.Context(), in, &out, "1.0.0", nil); err != nil || !strings.Contains(out.String(), "the binary (1.0.0) and the npm package (9.0.0) do not fit") {
		t.Errorf("Serve = %v, having printed %s", err, out.String())
	}
}

func TestWhatOneBinaryLearnsOfACacheTheNextKnows(t *testing.T) {
	t.Setenv(handlers.StateVariable, t.TempDir())
	lifetimeAfter := func(messages ...string) (lifetime time.Duration) {
		l := start(t, `{}`, handlers.Hooks{History: func(_ context.Context, h handlers.History) ([]handlers.Edit, error) {
			lifetime = h.Cache.Lifetime
			return nil, nil
		}})
		l.call("history", fmt.Sprintf(`{%s,"messages":[%s]}`, request, strings.Join(messages, ",")))
		l.stop()
		return lifetime
	}
	step := func(at time.Duration, cached int) string {
		return fmt.Sprintf(`{"role":"assistant","model":{"provider":"p","id":"m"},"created":%d,"usage":{"input":9000,"cacheRead":%d}}`, at.Milliseconds(), cached)
	}
	const pause = 5 * time.Hour
	if documented := lifetimeAfter(); documented >= pause {
		t.Fatalf("the cache is taken to last %s to begin with", documented)
	}
	lifetimeAfter(step(time.Minute, 0), step(2*time.Minute, 9000), step(pause, 18_000))
	if learned := lifetimeAfter(); learned < pause {
		t.Errorf("after a hit that followed a pause of %s, the next binary expects %s", pause, learned)
	}
}
