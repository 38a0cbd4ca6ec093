package prune

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/opencode-tare/tare/integration/host"
	"github.com/opencode-tare/tare/integration/model"
)

// The plugin gives one result a lone surrogate, as a host does when it cuts a line.
const surrogatePlugin = `const cut = (text) => text.replace("CUT", "\ud83d");
export default { id: "cut",
  async server() { return { "tool.execute.after": async (_, result) => { result.output = cut(result.output); } }; },
  setup(ctx) { return ctx.tool.hook("execute.after", (event) => {
    if (event.status === "completed" && Array.isArray(event.result.content))
      event.result = { ...event.result, content: event.result.content.map((item) => item.text ? { ...item, text: cut(item.text) } : item) };
  }).then(() => {}); } }`

func runOddPrograms(t *testing.T, h *host.Host, s *host.Server) *model.Request {
	host.WriteFiles(t, h.Project, map[string]string{
		"noisy.js": `process.stdout.write("\x1b[32mPASS\x1b[0m\n1%\r100%\n" + "waiting for the lock\n".repeat(50))`,
		"odd.js":   `process.stdout.write(Buffer.concat([Buffer.from("\x1b[1m<CUT 😀 <|endoftext|> "), Buffer.from([0xff, 0xc3]), Buffer.from(" >" + " word".repeat(200))]))`,
	})
	return s.Run("", "run them", model.Do(h.Shell("node noisy.js"), h.Shell("node odd.js"))).Last()
}

func expectNoiseGoneAndOddTextKept(t *testing.T, stock, tare *model.Request) {
	if got := tare.Results()[0].Text; !strings.HasPrefix(got, "PASS\n100%\nwaiting for the lock\n[and the same line 49 more times]\n") || idIn(got) == "" {
		t.Errorf("the noisy result is sent as %q", got)
	}
	// Gateways refuse a field that they do not know.
	fields := func(r *model.Request) []string {
		var body map[string]any
		if err := json.Unmarshal(r.Body, &body); err != nil {
			t.Fatal(err)
		}
		return slices.Sorted(maps.Keys(body))
	}
	if got, want := fields(tare), fields(stock); !slices.Equal(got, want) {
		t.Errorf("the request has the fields %v, and without Tare %v", got, want)
	}
	onTheWire := func(r *model.Request) string {
		_, rest, _ := strings.Cut(string(r.Body), "[1m<")
		odd, _, _ := strings.Cut(rest, " >")
		return odd
	}
	if got, want := onTheWire(tare), onTheWire(stock); got != want || !strings.Contains(want, "endoftext") || strings.Contains(want, "CUT") || idIn(tare.Results()[1].Text) == "" {
		t.Errorf("the odd text is sent as %q, and by the host alone as %q", got, want)
	}
}

func testListingsMarkIsNoPath(t *testing.T, h *host.Host, s *host.Server) {
	files := map[string]string{}
	for i := range 30 {
		files[fmt.Sprint("services/billing/testdata/case-", i, ".txt")] = "a case"
	}
	host.WriteFiles(t, h.Project, files)
	turn := s.Run("", "add a case",
		model.Do(h.Glob("**/case-*"), h.Shell("seq -f /srv/builds/nightly/shop/case-%g.txt 30")),
		model.Do(h.Read("./services/billing/testdata/case-1.txt")),
		model.Do(h.Shell("mkdir -p …/case-1.txt"), h.Write("…/note.txt", "a note")))
	inProject, opened := turn.Main[1].NewestResults()[0].Text, turn.Main[2].NewestResults()[0].Text
	if !strings.Contains(inProject, "\n./services/billing/testdata/case-1.txt\n") || !strings.Contains(opened, "a case") {
		t.Errorf("the project's listing is sent as %q, and a path from it opens %q", inProject, opened)
	}
	if listing := turn.Main[1].NewestResults()[1].Text; !strings.Contains(listing, "\n…/case-1.txt\n") {
		t.Fatalf("the listing is sent as %q", listing)
	}
	for _, answer := range turn.Last().NewestResults() {
		if _, err := os.Stat(filepath.Join(h.Project, "…")); err == nil || !strings.Contains(answer.Text, "the … is no folder") {
			t.Errorf("%s with a path from the listing gave %q", answer.Tool, answer.Text)
		}
	}
}

func testNoCommandWritesAStub(t *testing.T, h *host.Host, s *host.Server) {
	copyStub := model.Func(func(r *model.Request) model.Step {
		stub := "[Pruned: read a.txt, 200 lines. To see it, recall #" + idIn(r.NewestResults()[0].Text) + "]"
		return model.Do(h.Shell("cat > copy.txt <<'END'\n" + stub + "\nEND"))
	})
	answer := s.Run("", "copy it", model.Do(h.Shell("seq 200")), copyStub).Last().NewestResults()[0].Text
	if _, err := os.Stat(filepath.Join(h.Project, "copy.txt")); err == nil || !strings.Contains(answer, "Nothing was written") {
		t.Errorf("the command gave %q", answer)
	}
}

var (
	hitID    = regexp.MustCompile(`(?m)^--- .*call of .*#(\d+)$`)
	nextPage = regexp.MustCompile(`\n?\[Cut here. For the rest, recall with lines "(.*)"\.\]$`)
)

// The host would cut an answer of over 50 KB, and leave nothing of a single line.
func testHugeLineIsPaged(t *testing.T, h *host.Host, s *host.Server) {
	line := "var bundle=" + strings.Repeat("internationalization,", 15_000) + "end"
	session := s.Run("", "save the bundle", model.Do(h.Write("bundle.js", line))).Session
	s.Run(session, "thanks")
	s.Compact(session)

	var id, recalled string
	page := model.Func(func(r *model.Request) model.Step {
		text := untagged(r.NewestResults()[0].Text)
		if hit := hitID.FindStringSubmatch(text); hit != nil {
			id = hit[1]
			return model.Do(recall(id))
		}
		recalled += nextPage.ReplaceAllString(text, "")
		if next := nextPage.FindStringSubmatch(text); next != nil {
			return model.Do(model.Tool("recall", model.Args{"id": id, "lines": next[1]}))
		}
		return model.Say("That is all of it.")
	})
	h.Model.Route(model.InSession(session), append([]model.Step{model.Do(search("var bundle="))}, slices.Repeat([]model.Step{page}, 12)...)...)
	if last := s.Run(session, "what was in it?").Last(); !strings.Contains(recalled, line) {
		t.Errorf("%d of the line's %d bytes came back, ending in %.300q", len(recalled), len(line), last.NewestResults()[0].Text)
	}
}
