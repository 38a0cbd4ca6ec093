package guest

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/opencode-tare/tare/integration/host"
	"github.com/opencode-tare/tare/integration/model"
)

// secret starts everything that a mask must hide, so that any cut of it shows.
const secret = "s3cr3t"

var token = secret + strings.Repeat("x", 200)

func checkOurMask(t *testing.T, stock *host.Server, options host.Options) {
	options.Files = filesWithSecrets()
	options.Files["private.txt"] = numberedLines(secret, 100)
	checkNothingGetsPast(t, stock, options, "[masked ")
}

func filesWithSecrets() map[string]string {
	key := "BEGIN KEY\n" + numberedLines(secret, 30) + "END KEY\n"
	return map[string]string{
		"key.txt":     "the first line\n" + key + "just below the key\n" + numberedLines("plain", 600),
		"token.txt":   token + "\n" + numberedLines("other", 900),
		"private.txt": numberedLines("open", 100),
		"fail.js":     `console.log("Error: refused", process.argv[2], "\n" + "and more\n".repeat(200)); process.exitCode = 1`,
	}
}

// checkNothingGetsPast has Tare quote secrets in every way that it can.
func checkNothingGetsPast(t *testing.T, stock *host.Server, options host.Options, mark string) {
	// With no steps kept, only the host's store has them after the compaction.
	options.Prices, options.Config = &uncached, object{"compaction": object{"tail_turns": 0}}
	h, server := openProject(t, stock, options)
	h.Model.Route(model.OfKind(model.Other), model.Say("[]"))
	recall := func(name string, args model.Args) model.Call { return withID(name, model.Tool("recall", args)) }
	found := "The service turned the token down, as its log says. It is " + strings.Repeat("really ", 20) + token

	first := server.Run("", strings.Repeat("Please look. ", 25)+token, slices.Concat([]model.Step{
		model.Do(h.Glob("first")),
		model.Do(withID("key", h.Read("key.txt")), h.Read("private.txt"), h.Read("token.txt")),
		{Text: found, Calls: []model.Call{h.Shell("node fail.js " + token)}},
		model.Do(h.Shell(`node -e "fs.writeFileSync('key.txt', fs.readFileSync('key.txt', 'utf8').replace('15 holds', '15 has'))"`)),
		model.Do(h.Read("key.txt")),
		model.Do(model.Tool("prune", nil)),
	}, laterWork(h, 3))...)
	id := regexp.MustCompile(`#(\d{9})\n?$`).FindStringSubmatch(firstSeen(first)["key"])[1]
	host.WaitFor(t, "the analysis", func() bool { return len(h.Model.Requests(model.Other)) > 0 })
	ask := func(session string) {
		t.Helper()
		seen := firstSeen(server.Run(session, "look back", model.Do(
			recall("whole", model.Args{"id": id}),
			recall("lines", model.Args{"id": id, "lines": "1-20"}),
			recall("matches", model.Args{"id": id, "pattern": "holds some"}),
			recall("search", model.Args{"pattern": "just below the key|turned the token down"}),
			recall("probe", model.Args{"pattern": "s3cr.t"}),
		)))
		wantIn(t, "the recalled read", seen["whole"], "the first line", mark, "plain 600 holds")
		wantIn(t, "its first lines", seen["lines"], "the first line", mark)
		wantIn(t, "the search", seen["search"], "just below the key", "turned the token down", mark)
		wantIn(t, "the search for the secret", seen["probe"], "Nothing that was pruned")
	}

	// The steps with secrets come before this one, so they have folded once it has.
	second := goOnUntil(h, server, first.Session, func(r *model.Request) bool { return bytes.Contains(r.Body, []byte("glob nothing-0")) })
	wantIn(t, "the index", fmt.Sprint(second.Last().Results()), "are left out", "Error: refused "+mark)
	server.Restart() // the mask now has other marks
	wantIn(t, "the summariser's request", string(server.Compact(first.Session).Body), "Error: refused "+mark)
	ask(first.Session)
	fork := server.Fork(first.Session)
	server.Restart()
	ask(fork)

	for i, request := range h.Model.Requests(model.Main, model.Compaction, model.Other) {
		if before, after, leaks := strings.Cut(string(request.Body), secret); leaks {
			t.Fatalf("request %d (%v) holds the secret: %s%s%.100s", i, request.Kind, before[max(len(before)-300, 0):], secret, after)
		}
	}
}
