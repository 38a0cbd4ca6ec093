package prune

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/cache"
	"github.com/opencode-tare/tare/handlers/lib/handlerstest"
	"github.com/opencode-tare/tare/handlers/lib/route"
	"github.com/opencode-tare/tare/handlers/prune/internal/journal"
)

var (
	claude   = priced("anthropic", "claude-sonnet-4-5", handlers.Price{Input: 3, Output: 15, CacheRead: 0.3, CacheWrite: 3.75})
	gpt      = priced("openai", "gpt-5.2", handlers.Price{Input: 2, Output: 10, CacheRead: 0.2})
	uncached = priced("gateway", "qwen3-coder", handlers.Price{Input: 1, Output: 4})
)

func priced(provider, id string, price handlers.Price) handlers.Model {
	return handlers.Model{ModelRef: handlers.ModelRef{Provider: provider, ID: id}, Price: price}
}

// A plugin is the started feature, and the host's side of it.
type plugin struct {
	t        testing.TB
	env      handlers.Env
	recorder *handlerstest.Recorder
	options  *Options
	hooks    handlers.Hooks
	services handlerstest.Services
	toasts   chan string
	// chats holds the sessions that the host has stored.
	chats  map[string]*chat
	now    int64
	serial int
	// onRequest, if set, is shown each history and the edits made to it.
	onRequest func(handlers.History, []handlers.Edit)
}

// A chat is one session, stored as a host would.
type chat struct {
	*plugin
	handlers.Request
	// messages are the history, and compacted those that summaries have replaced.
	messages, compacted []handlers.Message
	// uncleared holds, by a message's time, the calls whose results the host has cleared.
	uncleared  map[int64][]handlers.Call
	provider   *cache.Session
	unchanged  int
	headSaving int
	without    handlers.Savings
	// cacheHolds has the provider report hits only. Otherwise its cache looks poor.
	cacheHolds bool
	// sent holds the results of the latest request, with folded for those that it left out.
	sent []string
}

const folded = "(folded)"

func newChat(t testing.TB, model handlers.Model, change ...func(*Options)) *chat {
	b := &plugin{t: t, options: defaults(), toasts: make(chan string, 1<<14), now: 1.7e12, chats: map[string]*chat{}}
	b.services = handlerstest.Services{"toast": func(params json.RawMessage) (any, error) {
		var toast handlers.Toast
		err := json.Unmarshal(params, &toast)
		b.toasts <- toast.Message
		return nil, err
	}}
	b.env, b.recorder = handlerstest.Env(t, b.services)
	b.env.Transcript = func(_ context.Context, session string) (handlers.Transcript, error) {
		stored := b.chats[session]
		return handlers.Transcript{All: stored.all(), Current: stored.messages}, nil
	}
	for _, apply := range change {
		apply(b.options)
	}
	b.restart()
	c := &chat{plugin: b, headSaving: 4000, Request: handlers.Request{Session: "first", Kind: handlers.Main, Model: model, Tools: []string{recallTool, pruneTool}}}
	c.uncleared = map[int64][]handlers.Call{}
	c.provider, b.chats[c.Session] = new(cache.Learned).Follow(), c
	c.say("do the work")
	return c
}

func immediately(o *Options) { o.Timing = "immediate" }

func (b *plugin) restart() {
	var err error
	if b.hooks, err = start(b.env, b.options); err != nil {
		b.t.Fatal(err)
	}
}

// evict has so many other sessions make a request that the earlier ones are forgotten.
func (b *plugin) evict() {
	for i := range maxSessions {
		other := handlers.Request{Session: fmt.Sprint("other", i), Kind: handlers.Main}
		b.chats[other.Session] = &chat{}
		_, _ = b.tool(recallTool).Run(b.t.Context(), handlers.Invocation{Request: other, Args: []byte(`{"id":"1"}`)}) // it has no such id
	}
}

func (b *plugin) tool(name string) handlers.Tool {
	return b.hooks.Tools[slices.IndexFunc(b.hooks.Tools, func(tool handlers.Tool) bool { return tool.Name == name })]
}

func (b *plugin) folder() journal.Folder { return journal.FolderIn(b.env.State) }

// fillDisk lets the session's journal be read but not written, until free is
// called. Permissions would not bind root, so a folder takes its place, and
// reading falls to its twin.
func (c *chat) fillDisk() (free func()) {
	c.recorder.Wait()
	path, aside := c.journalPath(), filepath.Join(c.t.TempDir(), "aside")
	if err := errors.Join(os.Rename(path, aside), os.Mkdir(path, 0o700)); err != nil {
		c.t.Fatal(err)
	}
	return func() {
		c.recorder.Wait()
		if err := errors.Join(os.Remove(path), os.Rename(aside, path)); err != nil {
			c.t.Fatal(err)
		}
	}
}

func (c *chat) journalPath() string {
	file, found := c.folder().Open(c.Session)
	if !found {
		c.t.Fatal("the session has no journal")
	}
	return file.Path()
}

func (b *plugin) pause(length time.Duration) { b.now += length.Milliseconds() }

func (b *plugin) shownToasts() (toasts []string) {
	b.recorder.Wait()
	for len(b.toasts) > 0 {
		toasts = append(toasts, <-b.toasts)
	}
	return toasts
}

func (c *chat) add(message handlers.Message) {
	c.serial++
	c.pause(5 * time.Second)
	message.ID, message.Created = fmt.Sprint("msg", c.serial), c.now
	c.messages = append(c.messages, message)
}

// all returns every message as the host has stored it, oldest first.
func (c *chat) all() []handlers.Message {
	all := slices.Concat(c.compacted, c.messages)
	for i, message := range all {
		if calls, cleared := c.uncleared[message.Created]; cleared {
			all[i].Calls = calls
		}
	}
	slices.SortStableFunc(all, func(a, b handlers.Message) int { return cmp.Compare(a.Created, b.Created) })
	return all
}

// clearResults empties the results of the first so many messages, as OpenCode 1's own pruning does.
func (c *chat) clearResults(count int) {
	c.messages, c.unchanged = slices.Clone(c.messages), 0
	for i, message := range c.messages[:count] {
		if _, cleared := c.uncleared[message.Created]; cleared {
			continue
		}
		c.uncleared[message.Created], c.messages[i].Calls = message.Calls, slices.Clone(message.Calls)
		for j, made := range message.Calls {
			if !made.Failed {
				c.messages[i].Calls[j] = handlers.Call{ID: made.ID, Tool: made.Tool, Input: made.Input, Fixed: true}
			}
		}
	}
}

// say sends a user's message, and returns the results in the request.
func (c *chat) say(text string) []string {
	c.add(handlers.Message{Role: handlers.User, Text: text})
	return c.request()
}

// finish ends the turn.
func (c *chat) finish() {
	c.add(handlers.Message{Role: handlers.Assistant, Model: c.Model.ModelRef, Text: "done", Thinking: 9})
}

// step makes calls, and returns the results in the request that follows.
func (c *chat) step(calls ...handlers.Call) []string {
	c.store(calls...)
	return c.request()
}

func (c *chat) store(calls ...handlers.Call) {
	for i := range calls {
		if calls[i].ID == "" {
			calls[i].ID = fmt.Sprint("call", c.serial, "-", i)
		}
	}
	usage := handlers.Usage{Input: 5000}
	if c.Model.Price.CacheRead > 0 {
		usage.CacheRead = 3000
	}
	if c.cacheHolds {
		usage = handlers.Usage{Input: 10, CacheRead: 8000}
	}
	c.add(handlers.Message{Role: handlers.Assistant, Model: c.Model.ModelRef, Usage: usage, Thinking: 9, Calls: calls})
}

// idle makes steps that use nothing.
func (c *chat) idle(steps int) []string {
	for range steps {
		c.step(shell(fmt.Sprint("echo ", c.serial), "ok"))
	}
	return c.sent
}

// resume ends the turn, and starts the next when every cache has expired.
func (c *chat) resume() []string {
	c.finish()
	c.pause(48 * time.Hour)
	return c.say("go on")
}

// muchLater is resume after so many turns, and a few calls, that every step is old.
func (c *chat) muchLater() []string {
	for range 100 {
		c.finish()
		c.add(handlers.Message{Role: handlers.User, Text: "and?"})
	}
	for range 3 {
		c.store(shell(fmt.Sprint("echo ", c.serial), filler))
	}
	return c.resume()
}

// filler is the output of the calls of muchLater, which sent leaves out.
const filler = "later"

func (c *chat) edits() []handlers.Edit {
	return c.editsOf(c.messages)
}

func (c *chat) editsOf(messages []handlers.Message) []handlers.Edit {
	terms := cache.TermsOf(route.Listing{Model: c.Model}, route.Settings{Can: c.env.Can(), Version: c.env.HostVersion})
	c.Route = terms.Route
	c.Route.Without = c.without
	history := handlers.History{Request: c.Request, Messages: messages, Unchanged: c.unchanged, HeadSaving: c.headSaving}
	history.Cache = c.provider.Expect(terms, history)
	edits, err := c.hooks.History(c.t.Context(), history)
	if err != nil {
		c.t.Fatal(err)
	}
	c.provider.Sent(history, edits)
	if c.onRequest != nil {
		c.onRequest(history, edits)
	}
	c.unchanged = len(messages)
	return edits
}

func (c *chat) request() []string {
	edited, gone := map[[2]int]string{}, map[int]bool{}
	for _, edit := range c.edits() {
		edited[[2]int{edit.Message, edit.Call}], gone[edit.Message] = edit.Text, edit.Fold
	}
	c.sent = nil
	for i, message := range c.messages {
		for j, call := range message.Calls {
			if call.Output == filler {
				continue
			}
			text, found := edited[[2]int{i, j}]
			if gone[i] {
				text = folded
			} else if !found {
				text = call.Output
			}
			c.sent = append(c.sent, text)
		}
	}
	return c.sent
}

func (c *chat) fork() *chat {
	c.serial++
	fork := *c
	fork.Session, fork.messages, fork.unchanged = fmt.Sprint("fork", c.serial), slices.Clone(c.messages), 0
	fork.uncleared = maps.Clone(c.uncleared)
	fork.provider, c.chats[fork.Session] = new(cache.Learned).Follow(), &fork
	for i := range fork.messages {
		fork.messages[i].ID += fork.Session
	}
	return &fork
}

// undo removes the user's latest message and all that followed.
func (c *chat) undo() {
	for i, message := range slices.Backward(c.messages) {
		if message.Role == handlers.User {
			c.messages, c.unchanged = slices.Clip(c.messages[:i]), min(c.unchanged, i)
			return
		}
	}
}

// compact has a summariser shown all but the last keep messages, and replaces them.
func (c *chat) compact(keep int) {
	c.Kind, c.unchanged = handlers.Compaction, 0
	c.editsOf(c.messages[:len(c.messages)-keep])
	c.Kind = handlers.Main
	c.summarise(keep)
}

// summarise is a compaction as the host stores it. OpenCode 2 keeps no messages.
func (c *chat) summarise(keep int) {
	head, tail := c.messages[:len(c.messages)-keep], c.messages[len(c.messages)-keep:]
	c.compacted, c.messages, c.unchanged = slices.Concat(c.compacted, head), nil, 0
	summary := handlers.Message{Role: handlers.User, Summary: true, Text: "what happened"}
	if !c.env.Can().CompactInPlace {
		c.add(handlers.Message{Role: handlers.User})
		summary.Role = handlers.Assistant
	}
	c.add(summary)
	c.messages = append(c.messages, tail...)
}

// run calls one of the feature's tools, and returns the call as the history would hold it.
func (c *chat) run(name string, args any) handlers.Call {
	made := call(c.NameOf(name), args, "")
	result, err := c.tool(name).Run(c.t.Context(), handlers.Invocation{Request: c.Request, Args: made.Input})
	if made.Output, made.Media = result.Text, result.Media; err != nil {
		made.Output, made.Failed = err.Error(), true
	}
	return made
}

func (c *chat) recall(id string) handlers.Call { return c.run(recallTool, object{"id": id}) }

func (c *chat) search(pattern string) string {
	return c.run(recallTool, object{"pattern": pattern}).Output
}

// allPages recalls an id, and follows the notes on how to go on.
func allPages(c *chat, id string) (whole string) {
	for lines, more := "", true; more; {
		var text, rest string
		text, rest, more = strings.Cut(c.run(recallTool, object{"id": id, "lines": lines}).Output, `[Cut here. For the rest, recall with lines "`)
		if lines = strings.TrimSuffix(rest, `".]`); strings.Contains(lines, "+") {
			text = strings.TrimSuffix(text, "\n") // the cut is within a line
		}
		whole += text
	}
	return whole
}

// guard returns what Tare says against a call of one of the host's tools.
func (c *chat) guard(tool string, args object) error {
	return c.hooks.Guards[tool](c.t.Context(), handlers.Invocation{Request: c.Request, Args: call(tool, args, "").Input})
}

type object = map[string]any

func call(tool string, args any, output string) handlers.Call {
	input, _ := json.Marshal(args)
	return handlers.Call{Tool: tool, Input: input, Output: output}
}

func shell(command, output string) handlers.Call {
	return call("bash", object{"command": command}, output)
}

func failed(call handlers.Call) handlers.Call {
	call.Failed = true
	return call
}

// prose returns lines of about ten tokens each that all hold the mark.
func prose(mark string, lines int) string {
	var text strings.Builder
	for i := range lines {
		fmt.Fprintf(&text, "the %s of item %d is kept in good order\n", mark, i)
	}
	return text.String()
}

func read(file, mark string, lines int) handlers.Call { return readFrom(file, mark, 1, lines) }

func readFrom(file, mark string, first, lines int) handlers.Call {
	return call("read", object{"filePath": file, "offset": first, "limit": lines}, firstMajorsPage(file, prose(mark, lines), first, "(Showing lines)"))
}

// readOf is a read of a whole file with the given text.
func readOf(file, text string) handlers.Call {
	footer := fmt.Sprintf("(End of file - total %d lines)", strings.Count(text, "\n"))
	return call("read", object{"filePath": file}, firstMajorsPage(file, text, 1, footer))
}

func firstMajorsPage(file, text string, first int, footer string) string {
	return fmt.Sprintf("<path>%s</path>\n<type>file</type>\n<content>\n%s\n%s\n</content>", file, numbered(text, first), footer)
}

func numbered(text string, first int) string {
	var lines strings.Builder
	for i, line := range slices.Collect(strings.Lines(text)) {
		fmt.Fprintf(&lines, "%d: %s", first+i, line)
	}
	return lines.String()
}

var shownID = regexp.MustCompile(`#(\d{9,})\]?(?:\n|$)`)

func idIn(text string) string {
	if match := shownID.FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}

func isStub(text string) bool    { return strings.HasPrefix(text, "[Pruned: ") }
func isPointer(text string) bool { return strings.HasPrefix(text, "[Identical ") }

func isDifference(text string) bool { return strings.Contains(text, "\n[Read again: ") }

// shape writes a request as a letter for each result: folded, hidden, pointer or shown.
func shape(sent []string) string {
	var letters strings.Builder
	for _, text := range sent {
		switch {
		case text == "ok":
		case text == folded:
			letters.WriteByte('f')
		case isStub(text):
			letters.WriteByte('h')
		case isPointer(text):
			letters.WriteByte('p')
		default:
			letters.WriteByte('s')
		}
	}
	return letters.String()
}

func expectShape(t *testing.T, when string, sent []string, want string) {
	t.Helper()
	if got := shape(sent); got != want {
		t.Errorf("%s: the results are %q, want %q", when, got, want)
	}
}

const indexStart = "\n\n[Not part of this result: "

func withoutIndex(text string) string {
	own, _, _ := strings.Cut(text, indexStart)
	return own
}

// indexIn returns the index that a result carries, or "".
func indexIn(text string) string { return strings.TrimSpace(text[len(withoutIndex(text)):]) }

var anyID = regexp.MustCompile(`#(\d{9,})`)

// idsIn returns every id in a text. The first of an index opens its steps.
func idsIn(text string) (ids []string) {
	for _, match := range anyID.FindAllStringSubmatch(text, -1) {
		ids = append(ids, match[1])
	}
	return ids
}
