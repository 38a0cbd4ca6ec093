package sidebar

import (
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/opencode-tare/tare/bridge/ledger"
	"github.com/opencode-tare/tare/handlers/lib/report"
	"github.com/opencode-tare/tare/handlers/mcp/mcptest"
	"github.com/opencode-tare/tare/integration/host"
	"github.com/opencode-tare/tare/integration/internal/published"
	"github.com/opencode-tare/tare/integration/model"
	"github.com/opencode-tare/tare/integration/terminal"
)

const (
	window = 100_000
	// The old steps can be folded, since enough calls follow them in the newer ones.
	oldSteps, newerSteps, callsInNewerStep = 6, 9, 3
	// escapes prints codes that would rename the terminal and clear it.
	escapes = `printf 'before\033]2;renamed\007\033[2Jafter\n'; cat alpha.txt`
	keys    = "esc close"
)

// A user works in one session of one window, and keeps an eye on Tare.
type user struct {
	*terminal.Window
	t *testing.T
	h *host.Host
	// turns counts the prompts, which are all that may reach the model.
	turns int
}

func TestAUserSeesAndOverrulesWhatTareDoes(t *testing.T) {
	host.Each(t, func(t *testing.T, version host.Version) {
		files := map[string]string{}
		for _, name := range []string{"notes", "alpha", "beta", "gamma"} {
			files[name+".txt"] = prose(name, 900)
		}
		for i := range 3 {
			files[fmt.Sprint("late", i, ".txt")] = prose(fmt.Sprint("late", i), 900)
		}
		ordinary := map[string]any{"type": "local", "command": mcptest.New(t).Command(10)}
		h := host.New(t, host.Options{
			Version: version, Wire: model.Anthropic, Context: window, Files: files,
			Config: map[string]any{"mcp": map[string]any{"slender": mcptest.New(t).Entry(), "ordinary": ordinary}},
		})
		u := &user{Window: terminal.Open(t, h), t: t, h: h}

		u.looksBeforeAnyRequest()
		u.readsFiguresThatAddUp()
		u.pausesAndWorks()
		u.prunesNow()
		u.looksAtWhatIsHidden()
		u.pinsAnItem()
		u.restoresEverything()
		u.Close()
		u.explainsInATerminal()
	})
}

func (u *user) looksBeforeAnyRequest() {
	u.Await(`is on\. /tare shows`)
	openReport(u.Window, "Figures appear after the first request")
	u.Dismiss(keys)
	u.tare("off", "needs a session")
	u.Dismiss(keys)
	u.tare("what do you hide?", "sends nothing to the model", "pin ID")
	u.Dismiss(keys)
}

func (u *user) readsFiguresThatAddUp() {
	last := u.work(model.Do(u.h.Read("notes.txt")))
	usage := model.Total(u.h.Model.Requests(model.Main))
	hits := math.Round(100 * float64(usage.CacheRead) / float64(usage.Prompt()))
	u.Await(fmt.Sprintf(`Read from the cache +%.0f%%`, hits), `Tokens saved \(est\.\) +-?[\d.]+k? +[-<]?\$0\.\d+`,
		`shorter prompt and tools +[\d.]+k`, `Tools with shorter texts +[1-9]`, `Cache stays warm for +[1-5] min`,
		`slender +Disabled`, `Run by Tare, so "Disabled" above: *\n.*• slender (connected|starts when called)`)

	var stats ledger.Stats
	if err := json.Unmarshal([]byte(u.command("stats", "--json")), &stats); err != nil {
		u.t.Fatal(err)
	}
	openReport(u.Window, "2 requests sent "+report.Count(usage.Prompt())+" tokens",
		"saved about "+regexp.QuoteMeta(report.Cents(stats.DollarsSaved))+" on 2 requests", "should stay warm", "Nothing is hidden")
	screen := u.Press("c", "Context of the last request: "+report.Count(last.Usage.Prompt())+" tokens", `read +[\d,]+ +notes.txt`)
	sum := 0
	for _, part := range regexp.MustCompile(`([\d,]+) +\d+% +█`).FindAllStringSubmatch(screen, -1) {
		sum += number(part[1])
	}
	if sum != last.Usage.Prompt() {
		u.t.Errorf("the parts of a request of %d tokens add up to %d:\n%s", last.Usage.Prompt(), sum, screen)
	}
	if u.h.Version.Major == 1 { // OpenCode 2 has an ordinary server's tools in its system prompt
		u.Await(`Not seen by Tare \* +\d{3}|Not seen by Tare \* +\d,\d{3}`, "MCP tools that are not slim")
	}
	u.Press("b", "s stats")
	u.Press("s", "By session", `in all +\S+ +`+report.Count(stats.TokensSaved))
	u.Dismiss(keys)
}

func (u *user) pausesAndWorks() {
	before := u.last()
	u.tare("off", "It costs nothing now", "✓ Pruning is paused")
	u.Dismiss(keys)
	u.Await("Pruning paused, see /tare")
	u.Resize(80, 24)

	steps := []model.Step{model.Do(u.h.Shell(escapes)), model.Do(u.h.Read("beta.txt")), model.Do(u.h.Read("gamma.txt"))}
	for i := range oldSteps {
		steps = append(steps, model.Step{Thinking: prose("thought", 80), Calls: u.globs(i, 1)})
	}
	for i := range newerSteps {
		steps = append(steps, model.Step{Thinking: prose("thought", 50), Calls: u.globs(oldSteps+i, callsInNewerStep)})
	}
	last := u.work(steps...)
	if !last.Extends(before) || !holds(last, "899: the beta of item 898") {
		u.t.Error("a paused session has lost its cache, or a new read its line numbers")
	}
}

// globs returns calls that find nothing.
func (u *user) globs(step, count int) (calls []model.Call) {
	for i := range count {
		calls = append(calls, u.h.Glob(fmt.Sprint("nothing-", step, "-", i)))
	}
	return calls
}

func (u *user) prunesNow() {
	before := u.last()
	openReport(u.Window, "Pruning is paused in this session", "p resume")
	screen := u.Press("n", `About [\d,]+ tokens must be written`, `costs about \$[\d.]+ (more|less)`, "y yes")
	u.Press("y", "✓ Done")
	u.Dismiss(keys)

	after := u.work()
	if holds(after, "the alpha of item 500") || len(after.Messages) > len(before.Messages)-10 {
		u.t.Errorf("old results and steps have stayed: %d messages after %d", len(after.Messages), len(before.Messages))
	}
	u.expectAbout(screen, `to ([\d,]+) tokens`, after.Usage.Prompt())
	u.expectAbout(screen, `About ([\d,]+) tokens must`, after.Usage.CacheWrite)
}

func (u *user) looksAtWhatIsHidden() {
	for _, size := range [][2]int{{80, 24}, {160, 64}} {
		u.Resize(size[0], size[1])
		openReport(u.Window, "Tare has saved|more with Tare")
		u.Tmux("send-keys", "-N", "3", "Down")
		u.Await(`tokens missed the cache, which cost \$[\d.]+`, `(?s)because.*your.*own`, "Hidden from the model: about")
		u.Press("e", "Scripted session", "o open a request")
		u.Press("o", "Requests, the latest first")
		u.Press("Enter", fmt.Sprint("Request ", len(u.h.Model.Requests(model.Main)), " of"))
		u.Dismiss(keys)

		u.tare("hidden", "Hidden and pinned", `steps: .* old steps · [\d,]+`, `read notes.txt +unused · [\d,]+`)
		u.Tmux("send-keys", "-l", "alpha")
		u.Until("one item", func(screen string) bool {
			return !strings.Contains(screen, "read notes.txt") && !strings.Contains(screen, "old steps · ")
		})
		u.Press("Enter", "cat alpha.txt", "The model sees instead", "r restore  p pin")
		u.Await(`before ]2;renamed  \[2Jafter`)
		u.Dismiss(keys)
	}
	if title := u.Tmux("display-message", "-p", "#{pane_title}"); strings.Contains(title, "renamed") {
		u.t.Errorf("a result has renamed the terminal to %q", title)
	}
}

func (u *user) pinsAnItem() {
	type item struct{ ID, Title string }
	var explained struct{ Items []item }
	if err := json.Unmarshal([]byte(u.command("explain", "--json")), &explained); err != nil {
		u.t.Fatal(err)
	}
	at := slices.IndexFunc(explained.Items, func(item item) bool { return item.Title == "read notes.txt" })
	if at < 0 {
		u.t.Fatalf("the notes are not among %v", explained.Items)
	}
	id := explained.Items[at].ID
	if opened := u.command("explain", "--item", id); !strings.Contains(opened, "the notes of item 899") {
		u.t.Errorf("the item opens as:\n%.1000s", opened)
	}
	// No yes, no order: the rest stays hidden below.
	if output, err := u.h.Tare("overrule", "restore").CombinedOutput(); err == nil || !strings.Contains(string(output), "written to the cache again") {
		u.t.Errorf("an order without a yes: %v\n%s", err, output)
	}

	u.tare("open "+id, "The model sees instead", "the notes of item 1 ")
	screen := u.Press("p", "Pin #"+id+": read notes.txt", "written to the cache again")
	u.Press("y", "✓ Done")
	u.Dismiss(keys)

	var reads []model.Step
	for i := range 3 {
		reads = append(reads, model.Do(u.h.Read(fmt.Sprint("late", i, ".txt"))))
	}
	next := len(u.h.Model.Requests(model.Main))
	if last := u.work(reads...); !holds(last, "the notes of item 500") || holds(last, "the alpha of item 500") {
		u.t.Error("the pinned result is not the only one that came back")
	}
	u.expectAbout(screen, `About ([\d,]+) tokens must`, u.h.Model.Requests(model.Main)[next].Usage.CacheWrite)
}

func (u *user) restoresEverything() {
	u.tare("restore", "Restore everything", "would overflow the window")
	u.Press("b", "r restore all")
	u.Dismiss(keys)
	u.Resize(80, 24)
	openReport(u.Window, "r restore all")
	screen := u.Press("r", "would overflow the window", "written to the cache again")
	u.Press("y", "✓ Done")
	u.Dismiss(keys)

	next := len(u.h.Model.Requests(model.Main))
	u.work()
	restored := u.h.Model.Requests(model.Main)[next]
	u.expectAbout(screen, `to ([\d,]+) tokens`, restored.Usage.Prompt())
	ours := regexp.MustCompile(`#\d{9}|\[Pruned`)
	if results := restored.Results(); len(results) != oldSteps+newerSteps*callsInNewerStep+7 || slices.ContainsFunc(results, func(r model.Result) bool { return ours.MatchString(r.Text) }) {
		u.t.Errorf("the history of %d results is not the host's own", len(results))
	}
	u.tare("on", "✓ Pruning is on again")
	u.Dismiss(keys)
	u.command("overrule", "pause")
	openReport(u.Window, "Pruning is paused in this session")
	u.Dismiss(keys)
}

func (u *user) explainsInATerminal() {
	timeline := u.command("explain")
	for _, want := range []string{"░ saved by Tare", "Tare left these out, because you asked for it", "Tare brought these back", `− \d+ +old steps`, `\+ \d+ +restored +[\d,]+ +read notes.txt`, "because of your own", "The dearest request was number"} {
		if !regexp.MustCompile(want).MatchString(strings.Join(strings.Fields(timeline), " ")) {
			u.t.Errorf("tare explain lacks %s:\n%s", want, timeline)
		}
	}

	requests := u.h.Model.Requests(model.Main)
	for i, request := range requests {
		if row := fmt.Sprintf(`(?m)^ +%d +\d\d:\d\d +%s `, i+1, report.Count(request.Usage.Prompt())); !regexp.MustCompile(row).MatchString(timeline) {
			u.t.Errorf("tare explain has no row like %s", row)
		}
		if i > 0 && !request.Extends(requests[i-1]) || i == 1 {
			u.expectShownAsSent(i+1, request)
		}
	}
}

func (u *user) expectShownAsSent(number int, request *model.Request) {
	shown := u.command("explain", request.Session, "--request", strconv.Itoa(number))
	if strings.ContainsAny(shown, "\x1b\x07") {
		u.t.Errorf("request %d is shown with control codes", number)
	}
	if calls := strings.Count(shown, "\ncalls "); calls != len(request.Results()) {
		u.t.Errorf("request %d had %d results, and is shown with %d", number, len(request.Results()), calls)
	}
	words := func(text string) string { return strings.Join(strings.Fields(report.Plain(text)), " ") }
	rest := words(shown)
	for _, result := range request.Results() {
		var found bool
		if _, rest, found = strings.Cut(rest, words(result.Text)); !found {
			u.t.Fatalf("request %d is shown without this result:\n%.2000s", number, result.Text)
		}
	}
}

// work sends a prompt, and returns the turn's last request.
func (u *user) work(steps ...model.Step) *model.Request {
	u.t.Helper()
	u.turns++
	answer := fmt.Sprint("Turn ", u.turns, " is over.")
	u.h.Model.Script(append(steps, model.Say(answer))...)
	u.Ask(fmt.Sprint("job number ", u.turns))
	u.Await(answer)
	requests := len(u.h.Model.Requests(model.Main, model.Compaction))
	session := u.last().Session
	// The status comes first, since it costs no process to poll.
	host.WaitFor(u.t, "the ledger to have the turn", func() bool {
		return published.Status(u.h).Sessions[session].Requests == requests && strings.Contains(u.command("stats"), fmt.Sprint("\n", requests, " requests"))
	})
	for _, request := range u.h.Model.Requests() {
		if strings.HasPrefix(request.Prompt(), "/tare") {
			u.t.Fatalf("the model was sent %q", request.Prompt())
		}
	}
	return u.last()
}

func (u *user) last() *model.Request {
	requests := u.h.Model.Requests(model.Main)
	return requests[len(requests)-1]
}

func (u *user) tare(words string, patterns ...string) string {
	u.t.Helper()
	u.Ask("/tare " + words)
	return u.Await(patterns...)
}

func (u *user) command(args ...string) string {
	u.t.Helper()
	output, err := u.h.Tare(args...).CombinedOutput()
	if err != nil {
		u.t.Fatalf("tare %s: %v\n%s", args, err, output)
	}
	return string(output)
}

// expectAbout holds a forecast on a screen to what the provider then counted.
func (u *user) expectAbout(screen, pattern string, counted int) {
	u.t.Helper()
	foreseen := number(regexp.MustCompile(pattern).FindStringSubmatch(screen)[1])
	u.t.Logf("%d tokens were foreseen, and %d counted", foreseen, counted)
	const share, newMessages = 0.1, 500
	if math.Abs(float64(foreseen-counted)) > share*float64(counted)+newMessages {
		u.t.Errorf("%d tokens were foreseen, and %d counted:\n%s", foreseen, counted, screen)
	}
}

func openReport(w *terminal.Window, patterns ...string) string {
	w.Submit("/tare", "Show what Tare saves")
	return w.Await(patterns...)
}

func holds(request *model.Request, text string) bool {
	return slices.ContainsFunc(request.Results(), func(result model.Result) bool { return strings.Contains(result.Text, text) })
}

func number(text string) int {
	value, _ := strconv.Atoi(strings.ReplaceAll(text, ",", "")) // the patterns match only digits
	return value
}

func prose(mark string, lines int) string {
	var text strings.Builder
	for i := range lines {
		fmt.Fprintf(&text, "the %s of item %d is kept in good order\n", mark, i)
	}
	return text.String()
}
