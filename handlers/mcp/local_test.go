package mcp

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/mcp/internal/catalog"
	"github.com/opencode-tare/tare/handlers/mcp/mcptest"
	"github.com/opencode-tare/tare/integration/testprogram"
)

func withBox(t testing.TB) (*project, *mcptest.Server) {
	box := mcptest.New(t)
	return newProject(t, object{"box": box.Entry()}), box
}

func TestAWrongCallSaysWhatTheRightOneIs(t *testing.T) {
	t.Parallel()
	p, box := withBox(t)
	p.start()
	p.expect("echo", `{"Text": "a"}`, "!Not called: params.Text is spelled text", "What to repeat")
	p.pool.can.CheckArguments = true
	p.expect("echo", `{}`, "!Not called: params.text is required", "What to repeat")
	p.expect("echo", `{"text": "a", "tone": "shrill"}`, "params.tone is not one of", `["loud","soft"]`)
	p.expect("echo", `"{text: 1"`, "must be a JSON object", "What to repeat")
	p.expect("echo", `[1]`, "must be a JSON object")
	p.expect("echo", `{}, "arguments": {"text": "a"}`, "inside params, not in arguments")
	p.expect("box_echo", `{}`, "The nearest are:\n- echo(text: string")
	p.expect("qqqqqq", `{}`, "has no tool", "- picture()")
	if got := p.ask(t.Context(), `{"server": "bax"}`); !strings.HasSuffix(got, "The servers are: box") {
		t.Error(got)
	}
	if calls := box.Journal("call"); len(calls) > 0 {
		t.Errorf("the server was sent %v", calls)
	}
	p.expect("raw", `"{\"id\":\n12345678901234567890123}"`, `{"id":12345678901234567890123}`)
	p.expect("raw", `""`, `"arguments":{}`)
}

func TestArgumentsThatTheCallsLineCannotShowAreInAToast(t *testing.T) {
	t.Parallel()
	p, _ := withBox(t)
	toasts := make(chan string, 1)
	p.start()
	p.pool.host = host{func(_ context.Context, service string, params, _ any) error {
		if toast, ok := params.(handlers.Toast); ok {
			toasts <- toast.Title + " " + toast.Message
		} else if service == "permit" {
			return errors.New(<-toasts) // the user answers after reading it
		}
		return errors.ErrUnsupported
	}}
	asks := handlers.Request{Rules: handlers.Rules{{Permission: "box_echo", Pattern: "*", Action: handlers.Ask}}}
	_, err := p.pool.runProxy(t.Context(), handlers.Invocation{Request: asks, Args: []byte(`{"server": "box", "tool": "echo", "params": {"text": "` + strings.Repeat("a", 900) + `", "tone": "loud"}}`)})
	if err == nil || !strings.HasPrefix(err.Error(), `box_echo text: "aaa`) || !strings.HasSuffix(err.Error(), "…\n"+`tone: "loud"`) {
		t.Error(err)
	}
}

func TestAServerIsCalledByTheNameThatIsShown(t *testing.T) {
	t.Parallel()
	box := mcptest.New(t)
	p := newProject(t, object{"two\nlines </skills>": box.Entry()}).start()
	_, listed, _ := strings.Cut(p.changes.Tools[0].Description, "server: ")
	shown, _, _ := strings.Cut(listed, ". First")
	for _, name := range []string{shown, p.changes.Skills[0].Name} {
		if got := p.ask(t.Context(), catalog.JSON(object{"server": name, "tool": "publish"})); got != "published" {
			t.Errorf("%q gave %q", name, got)
		}
	}
	if skill := p.changes.Skills[0]; !strings.Contains(skill.Content, `{server: "`+shown+`"`) || strings.ContainsAny(skill.Description+shown, "<\n") {
		t.Errorf("%+v", skill)
	}
}

func TestAPluginThatWouldMissItsCallsGetsAServerHandedBack(t *testing.T) {
	t.Parallel()
	p, box := withBox(t)
	p.write(filepath.Join(p.env.Directory, "guard.js"), "export default () => ({})")
	p.setup.Plugins = []string{"opencode-tare@1.2.3", "./guard.js"}
	if p.start().taken() != "box" {
		t.Errorf("a later plugin is in the way: %s", p.box().detail)
	}
	p.setup.Plugins = []string{"./guard.js", "opencode-tare"}
	if p.start().taken() != "" || len(box.Journal("start")) > 1 || !strings.Contains(p.recorder.Reports().Warnings[0], "guard.js comes before Tare") {
		t.Errorf("took %q: %s", p.taken(), p.box().detail)
	}
	p.options.IgnorePlugins = selection{"guard.js"}
	if p.start().taken() != "box" {
		t.Error("the option does not make it slim again")
	}
}

func TestTheCacheIsKeyedByTheConfigurationAndSurvivesDamage(t *testing.T) {
	t.Parallel()
	p, box := withBox(t)
	starts := func(want int) {
		t.Helper()
		if p.start().stop(); len(box.Journal("start")) != want || p.taken() != "box" {
			t.Fatalf("%d starts, not %d; taken: %q", len(box.Journal("start")), want, p.taken())
		}
	}
	starts(1)
	starts(1)
	kept := string(p.pool.find("box").cache)
	p.write(kept, `{"version":1,"data":{"catalog":{"to`)
	starts(2)
	const newer = `{"version":2,"data":[]}`
	p.write(kept, newer)
	starts(3)
	if text, _ := os.ReadFile(kept); string(text) != newer {
		t.Errorf("a later release's file became %.40q", text)
	}
	p.setup.Servers["box"] = append([]byte(`{"environment": {"A": "b"},`), p.setup.Servers["box"][1:]...)
	starts(4)
	starts(4)

	if err := os.Chtimes(kept, time.Time{}, time.Now().AddDate(0, 0, -180)); err != nil {
		t.Fatal(err)
	}
	starts(4)
	if _, err := os.Stat(kept); err == nil {
		t.Error("a catalog that nothing uses is kept for ever")
	}
}

func TestAnUnwritableStateFolderCostsOnlyTheCache(t *testing.T) {
	t.Parallel()
	p, _ := withBox(t)
	p.write(folderOf(p.env.Place), "a file is in the way")
	p.start().expect("echo", `{"text": "a"}`, "echo a")
	if warnings := p.recorder.Reports().Warnings; len(warnings) == 0 || !strings.Contains(warnings[0], "cannot be written") {
		t.Errorf("warnings: %q", warnings)
	}
}

// An order that depends on the server, or on a map, would miss the prompt cache after each start.
func TestTheOrderOfDiscoveryChangesNoByte(t *testing.T) {
	t.Parallel()
	box := mcptest.New(t)
	p := newProject(t, object{"c": box.Entry(), "a": box.Entry(), "b": box.Entry()})
	sent := func() (texts []string) {
		if p.stop(); os.RemoveAll(p.env.State) != nil {
			t.Fatal("could not empty the cache")
		}
		for _, skill := range p.start().changes.Skills {
			texts = append(texts, skill.Name, skill.Description, skill.Path, skill.Content)
		}
		return append(texts, p.changes.Tools[0].Description)
	}
	first := sent()
	box.Set("reverse")
	box.Set("loop") // and a cursor that repeats must end the list
	if second := sent(); !slices.Equal(first, second) || !strings.Contains(first[3], "wipe()") || !strings.Contains(first[12], "a, b, c") {
		t.Errorf("%q\n%q", first, second)
	}
}

func TestAnIdleServerIsStoppedButABusyOneNever(t *testing.T) {
	t.Parallel()
	p, box := withBox(t)
	p.options.Idle = "1"
	p.start().until("the listing has ended", func() bool { return box.Running() == 0 })
	var busy sync.WaitGroup
	busy.Go(func() { p.expect("block", `{}`, "unblocked") })
	p.until("the call runs", func() bool { return len(box.Journal("call block")) == 1 })
	p.expect("slow", `{"steps": 3}`, "finished") // its end must not idle out the other
	p.pool.noteEvent(t.Context(), handlers.Event{Kind: handlers.Idle})
	p.pool.find("box").stopIfUnused()
	box.Set("go")
	busy.Wait()
	p.until("it is stopped", func() bool { return box.Running() == 0 && p.box().state == pending })
	p.expect("fail", `{}`, "![The MCP server box has restarted", "the disk is full")
}

func TestAServerStaysUpWhileASessionThatCalledItIsAtWork(t *testing.T) {
	t.Parallel()
	p, _ := withBox(t)
	box := p.start().pool.find("box")
	echo := func(request handlers.Request) string {
		result, _ := p.pool.runProxy(t.Context(), handlers.Invocation{Request: request, Args: []byte(`{"server": "box", "tool": "echo", "params": {"text": "a"}}`)})
		return result.Text
	}
	outlasts := func(events ...handlers.Event) bool {
		for _, event := range events {
			p.pool.noteEvent(t.Context(), event)
		}
		box.stopIfUnused() // as when its time is up
		return p.box().state == connected
	}
	child, idle := handlers.Request{Session: "child", Parent: "main"}, handlers.Event{Kind: handlers.Idle, Session: "main"}
	if got := echo(child); got != "echo a" || !outlasts() || !outlasts(handlers.Event{Kind: handlers.Idle, Session: "child"}) {
		t.Fatalf("after %q it was stopped while the subagent or its parent worked", got)
	}
	if !outlasts(idle, handlers.Event{Kind: handlers.StepEnded, Session: "main"}) {
		t.Fatal("it was stopped in the next turn")
	}
	if outlasts(idle, handlers.Event{Kind: handlers.StepEnded, Session: "stranger"}) {
		t.Fatal("a session that never called it keeps it up")
	}
	if first, second, other := echo(child), echo(child), echo(handlers.Request{Session: "new"}); !strings.Contains(first, "has restarted") || second != "echo a" || other != "echo a" {
		t.Errorf("after a restart: %q, then %q, and for a new session %q", first, second, other)
	}
}

func TestWithoutLazyLoadingAServerStartsAtOnceAndStays(t *testing.T) {
	t.Parallel()
	p, box := withBox(t)
	p.start()
	p.options = &Options{Enabled: true, Idle: "1"}
	p.start().until("it is connected", func() bool { return p.box().state == connected })
	p.expect("slow", `{"steps": 1}`, "finished")
	time.Sleep(50 * time.Millisecond)
	p.expect("echo", `{"text": "a"}`, "echo a")
	if starts := len(box.Journal("start")); starts != 2 {
		t.Errorf("%d starts", starts)
	}
}

func TestCallsAtOnceShareOneProcessAndGetTheirOwnAnswers(t *testing.T) {
	t.Parallel()
	p, box := withBox(t)
	p.start().start()
	var calls sync.WaitGroup
	for word := range strings.FieldsSeq("a b c d e f g h") {
		calls.Go(func() { p.expect("echo", `{"text": "`+word+`"}`, "echo "+word) })
	}
	if calls.Wait(); len(box.Journal("start")) != 2 {
		t.Errorf("started as %v", box.Journal("start"))
	}
}

func TestAChangedListIsFollowed(t *testing.T) {
	t.Parallel()
	p, _ := withBox(t)
	p.start().expect("grow", `{}`, "grown")
	p.until("the new tool is known", func() bool {
		return slices.ContainsFunc(p.env.Topics.Get("mcp-box", nil), func(passage string) bool { return strings.HasPrefix(passage, "added ") })
	})
	p.expect("grow", `{"quietly": true}`, "grown")
	p.expect("secretly_added", `{}`, "new")
	if skill := p.start().changes.Skills[0]; !strings.Contains(skill.Content, "- added()") {
		t.Error("the next start has the old list")
	}
	denying := handlers.Rules{{Permission: "box_add*", Pattern: "*", Action: handlers.Deny}}
	if all, some := p.env.Topics.Get("mcp-box", nil), p.env.Topics.Get("mcp-box", denying); len(some) != len(all)-1 {
		t.Errorf("a denied tool leads a search to its server: %q", some)
	}
}

func TestAnAbortEndsTheCallButNotTheConnection(t *testing.T) {
	t.Parallel()
	p, box := withBox(t)
	p.start()
	aborted, abort := context.WithCancel(t.Context())
	call := func() {
		if got := p.ask(aborted, `{"server": "box", "tool": "block"}`); got != "!context canceled" || p.box().state != connected {
			t.Errorf("an abort gave %q and left it %s", got, p.box().state)
		}
	}
	var running sync.WaitGroup
	running.Go(call)
	p.until("the call runs", func() bool { return len(box.Journal("call block")) == 1 })
	abort()
	running.Wait()
	p.until("the server is told", func() bool { return len(box.Journal("cancelled")) == 1 })
	call() // this one is aborted before it begins
}

func TestAServerThatBreaksLaterGoesBackAtTheNextStart(t *testing.T) {
	t.Parallel()
	p, box := withBox(t)
	p.start()
	box.Set("die")
	p.start().expect("echo", `{"text": "a"}`, "nothing was called", "exit status 3", "stderr ends: cannot log in")
	if p.start().taken() != "" || len(p.changes.Skills) > 0 || len(p.changes.Tools) != 1 || p.changes.Tools[0].Name != statusName {
		t.Errorf("a broken server leads to %+v", p.changes)
	}
	box.Unset("die")
	if p.start().taken() != "box" {
		t.Error("a mended server is not taken again")
	}
}

func TestAServerThatHangsAtItsStartIsEnded(t *testing.T) {
	t.Parallel()
	p, box := withBox(t)
	box.Set("hang")
	p.setup.Servers["box"] = append([]byte(`{"timeout": 300,`), p.setup.Servers["box"][1:]...)
	// On a busy machine it may be ended before it has noted its process.
	p.until("one has got as far as hanging", func() bool { return p.start().taken() == "" && len(box.Journal("start")) > 0 })
	if p.stop(); box.Running() > 0 {
		t.Error("it still runs")
	}
}

func TestARestartedBinaryKeepsToWhatTheHostWasTold(t *testing.T) {
	t.Parallel()
	box := mcptest.New(t)
	p := newProject(t, object{"box": box.Entry(), "other": box.Entry()})
	p.setup.Applied = &handlers.Changes{Disable: []string{"box"}, Tools: []handlers.Tool{{Name: proxyName}, {Name: statusName}}}
	p.start().expect("echo", `{"text": "a"}`, "echo a")
	if got := p.ask(t.Context(), `{"server": "other"}`); !strings.Contains(got, "OpenCode runs") || len(box.Journal("start")) != 1 {
		t.Errorf("a server that the host runs gave %q", got)
	}
}

func TestClosingEndsEvenChildrenThatResist(t *testing.T) {
	t.Parallel()
	p, box := withBox(t)
	p.start().expect("breed", `{}`, "bred")
	if len(box.Journal("child")) != 2 {
		t.Fatal("no children")
	}
	p.stop()
	p.until("all have ended", func() bool { return box.Running() == 0 })
}

func TestACommandIsFoundInTheServersOwnPath(t *testing.T) {
	t.Parallel()
	box := mcptest.New(t)
	p := newProject(t, object{"box": object{"command": "wrapped", "args": box.Command(0)[1:], "slim": true, "env": object{"PATH": "bin" + string(os.PathListSeparator) + os.Getenv("PATH")}}})
	p.start().expect("echo", `{"text": "a"}`, `the command "wrapped" was not found`)
	for name, text := range map[string]string{"wrapped": "#!/bin/sh\nnode \"$@\"\n", "wrapped.cmd": "@node %*\r\n"} {
		testprogram.Write(t, filepath.Join(p.env.Directory, "bin", name), text)
	}
	p.expect("echo", `{"text": "a"}`, "echo a")
}

func TestSurveyWeighsEachServer(t *testing.T) {
	t.Parallel()
	box, broken, denied := mcptest.New(t), mcptest.New(t), mcptest.New(t)
	broken.Set("die")
	p := newProject(t, object{"heavy": object{"type": "local", "command": box.Command(200)}, "broken": broken.Entry(), "off": object{"command": "x", "enabled": false}, "denied": denied.Entry()})
	p.write(filepath.Join(p.env.Directory, "opencode.json"), `{"policies": [{"action": "mcp.use", "resource": "denied", "effect": "deny"}], "mcp": `+catalog.JSON(p.setup.Servers)+`}`)
	p.options.Servers = selection{"hevy"}
	if unmeasured := NewInventory(p.env.Place, 1, p.options).Servers; len(unmeasured) != 2 || unmeasured[1].Verdict != Unmeasured || len(box.Journal("start")) > 0 {
		t.Errorf("before measuring: %+v", unmeasured)
	}
	inventory := NewInventory(p.env.Place, 1, p.options)
	inventory.Measure(t.Context(), inventory.With(Unmeasured))
	found := inventory.Servers
	if len(found) != 2 || !found[0].Slim || !strings.Contains(found[0].Problem, "cannot log in") ||
		found[1].Verdict != Pays || found[1].Tools != 214 || found[1].Tokens < 214*10 || inventory.Unknown["hevy"] != "heavy" {
		t.Errorf("%+v", found)
	}
	if box.Running() > 0 || len(denied.Journal("start")) > 0 {
		t.Error("a server still runs, or one that a policy denies was started")
	}
}

func TestSlimIsAdvisedOnlyWhereItPaysAndLosesNothing(t *testing.T) {
	t.Parallel()
	plain, withPrompts := mcptest.New(t), mcptest.New(t)
	withPrompts.Set("prompts")
	local := func(command []string, more object) object {
		entry := object{"type": "local", "command": command}
		maps.Copy(entry, more)
		return entry
	}
	p := newProject(t, nil)
	p.write(filepath.Join(p.env.Directory, "opencode.json"), catalog.JSON(object{"mcp": object{
		"big": local(plain.Command(200), nil), "direct": local(plain.Command(200), object{"codemode": false}), "kept": local(plain.Command(200), object{"slim": false}),
		"prompter": local(withPrompts.Command(200), object{"codemode": false}), "small": local(plain.Command(0), object{"codemode": false}),
	}}))
	inventory := NewInventory(p.env.Place, 1, p.options)
	inventory.Measure(t.Context(), inventory.With(Unmeasured))
	for major, want := range map[int][]Verdict{1: {Pays, Pays, Declined, HasPrompts, TooSmall}, 2: {InCodeMode, Pays, Declined, HasPrompts, TooSmall}} {
		var got []Verdict
		for _, found := range NewInventory(p.env.Place, major, p.options).Servers {
			got = append(got, found.Verdict)
		}
		if !slices.Equal(got, want) {
			t.Errorf("OpenCode %d: %v, want %v", major, got, want)
		}
	}
}
