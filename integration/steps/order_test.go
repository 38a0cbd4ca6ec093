package steps

import (
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/opencode-tare/tare/integration/host"
	"github.com/opencode-tare/tare/integration/model"
)

type object = map[string]any

var (
	//go:embed testdata/ahead.js
	ahead string
	//go:embed testdata/behind.js
	behind string
)

const (
	promise    = "They run in order"
	editFailed = "Not run, because an edit before it"
)

// A project is one of a running host's, with the two plugins of testdata around Tare.
type project struct {
	*testing.T
	*host.Host
	server *host.Server
}

var permissions = object{"edit": object{"*guarded*": "ask", "*locked*": "deny"}}

func options(version host.Version) host.Options {
	shelf := []string{"node", filepath.Join(host.Checkout(), "integration", "steps", "testdata", "shelf.mjs")}
	return host.Options{
		Files:   map[string]string{"crash-after": "x"},
		Version: version, Plugins: []string{ahead}, PluginsAfter: []string{behind},
		Tare: object{"mcp": object{"ignorePlugins": []string{"before-0"}}},
		Env:  map[string]string{"OPENCODE_EXPERIMENTAL_CODE_MODE": "1"},
		Config: object{
			"permission": permissions,
			"mcp": object{
				"shelf":  object{"type": "local", "command": shelf, "slim": true},
				"native": object{"type": "local", "command": shelf},
			},
		},
	}
}

func TestInOneHost(t *testing.T) {
	host.Each(t, func(t *testing.T, version host.Version) {
		h := host.New(t, options(version))
		p := project{t, h, h.Serve()}
		checkOrder(p)
		checkFailedEdits(p)
		checkRejectedCalls(p)
		checkCrashesOnResults(p)
		checkApprovals(p)
		checkDismissedQuestion(p)
		checkLooks(p)
		checkSubagents(p)
		checkExecute(p)
		checkAbort(p)
		checkBackground(p) // last with this model, which OpenCode 2 asks again whenever the command has ended
		checkOptions(p)
		checkWithoutTheBinary(p)
		if version.Major == 1 {
			t.Run("the cache stays through plan mode", func(t *testing.T) { testPlanMode(t, p.server) })
		}
	})
}

// overtake has the plugin ahead hold a write until the last call of the reply has passed it.
func (p project) overtake() *model.Request {
	turn := p.server.Run("", "go", model.Do(
		p.Write("order.txt", "one until-passed\n"), p.Read("order.txt"), p.Edit("order.txt", "one", "two"),
		p.Shell("cat order.txt"), p.Edit("order.txt", "two", "three"), p.Shell("cat order.txt # raise-passed"),
	))
	p.expect(turn, "", "one until", "", "two until", "", "three until")
	return turn.Last()
}

func checkOrder(p project) {
	if system := p.overtake().SystemText(); !strings.Contains(system, promise) {
		p.Errorf("the prompt promises no order:\n%s", system)
	}
}

func checkFailedEdits(p project) {
	touch := p.Shell("echo x > touched")
	for _, edit := range []model.Call{
		p.Edit("order.txt", "absent", "x"), p.Write("locked.txt", "x"), p.Write("a.txt", "refuse-me"),
		model.Tool("edit", model.Args{"wrong": 1}),
	} {
		turn := p.server.Run("", "go", model.Do(p.Shell("echo early"), edit, p.Read("order.txt"), touch), model.Do(p.Shell("echo next")))
		p.expectIn(turn.Main[len(turn.Main)-2], "early", "", "three", editFailed)
		p.expect(turn, "next")
	}
	p.expectNo("touched")
}

func checkRejectedCalls(p project) {
	p.expect(p.server.Run("", "go", model.Do(
		p.Shell("echo refuse-me"), model.Tool("nosuchtool", nil), model.Tool("read", nil), p.Shell("exit 3"),
		p.Shell("echo last"),
	)), "the plugin ahead refuses", "nosuchtool", "", "", "last")

	// Some providers number the calls of each reply from the start.
	again := func(call model.Call) model.Call { call.ID = "call_0"; return call }
	p.expect(p.server.Run("", "go",
		model.Do(again(p.Edit("order.txt", "absent", "x"))),
		model.Do(again(p.Write("again.txt", "until-again")), p.Shell("cat again.txt # raise-again")),
	), "", "until-again")
}

// OpenCode 2 says nothing of such a call until the others have ended.
func checkCrashesOnResults(p project) {
	turns := map[string]*host.Pending{}
	for crash, first := range map[string]model.Call{"behind crashes": p.Read("crash-after"), "ahead crashes": p.Shell("echo crash-ahead")} {
		session := p.server.NewSession()
		p.Model.Route(model.InSession(session), model.Do(first, p.Shell("echo went on")))
		turns[crash] = p.server.Start(host.Prompt{Session: session, Text: "go"})
	}
	for crash, pending := range turns {
		own := slices.DeleteFunc(pending.Wait().Main, func(r *model.Request) bool { return r.Session != pending.Session })
		p.expectIn(own[len(own)-1], crash, "went on")
	}
}

func checkDismissedQuestion(p project) {
	choice := []object{{"label": "Yes", "description": "Do it"}}
	question := model.Tool("question", model.Args{"questions": []object{{"question": "Go on?", "header": "Go on", "options": choice}}})
	pending := p.server.Start(host.Prompt{Text: "go", MayFail: true}, model.Do(question, p.Write("touched", "x")))
	list, method, action := "/question", "POST", "/reject"
	if p.Version.Major == 2 {
		list, method, action = "/api/session/"+pending.Session+"/form", "DELETE", ""
	}
	var open []struct{ ID string }
	host.WaitFor(p, "the question", func() bool { p.server.Call("GET", list, nil, &open); return len(open) > 0 })
	p.server.Call(method, list+"/"+open[0].ID+action, nil, nil)
	pending.Wait()
	p.expect(p.server.Run(pending.Session, "and now?"), "dismissed", "Not run, because the user refused")
	p.expectNo("touched")
}

func checkApprovals(p project) {
	pending := p.server.Start(host.Prompt{Text: "go"}, model.Do(p.Write("guarded.txt", "approved"), p.Shell("cat guarded.txt")))
	p.server.Answer(pending.Session, "once")
	p.expect(pending.Wait(), "", "approved")

	pending = p.server.Start(host.Prompt{Text: "go", MayFail: true},
		model.Do(p.Write("guarded.txt", "refused"), p.Read("guarded.txt"), p.Shell("echo x > touched")))
	p.server.Answer(pending.Session, "reject")
	pending.Wait()
	p.expectIn(p.server.Run(pending.Session, "and now?").Last(), "", "approved", "Not run, because the user refused")
	p.expectNo("touched")
}

func checkLooks(p project) {
	host.WriteFiles(p, p.Project, map[string]string{"meet-looks-5.txt": "met", "trace.log": ""})
	shelf := func(tool, note string) model.Call {
		return model.Tool("mcp", model.Args{"server": "shelf", "tool": tool, "params": object{"note": note}})
	}
	p.expect(p.server.Run("", "go", model.Do(
		p.Read("meet-looks-5.txt"), shelf("count", "meet-looks-5"), model.Tool("recall", model.Args{"pattern": "meet-looks-5"}),
		model.Tool("skillsearch", model.Args{"query": "meet-looks-5"}), model.Tool("mcp", model.Args{"server": "shelf", "params": object{"note": "meet-looks-5"}}),
		shelf("stock", ""), shelf("stock", ""), shelf("count", ""),
	)), "met", "count done", "", "", "stock", "stock done", "stock done", "count done")
	want := strings.Repeat("begin shelf_stock\nend shelf_stock\n", 2) + "begin shelf_count\nend shelf_count\n"
	if trace := p.file("trace.log"); !strings.HasSuffix(trace, want) {
		p.Errorf("a tool without the hint did not run alone:\n%s", trace)
	}
}

func checkSubagents(p project) {
	var calls []model.Call
	for _, name := range []string{"left", "right"} {
		job := "meet-agents-2 " + name
		p.Model.Route(model.Asked(job), model.Do(
			p.Write(name+".txt", name+" until-"+name), p.Shell(fmt.Sprintf("cat %s.txt > %[1]s.copy # raise-%[1]s", name))))
		calls = append(calls, p.Subagent("general", job))
	}
	turn := p.server.Run("", "go", model.Do(append(calls, p.Shell("cat left.copy right.copy"))...))
	p.expect(turn, "done", "done", "left until-leftright until-right")
}

func checkExecute(p project) {
	code := `return await Promise.all([tools.native.stock({note: "meet-" + "inner-2"}), tools.native.stock({note: "meet-" + "inner-2"})])`
	host.WriteFiles(p, p.Project, map[string]string{"trace.log": ""})
	p.expect(p.server.Run("", "go", model.Do(p.Write("b.txt", "b"), model.Tool("execute", model.Args{"code": code}), p.Shell("echo last"))),
		"", "stock done", "last")
	if trace := p.file("trace.log"); !strings.Contains(trace, "end write\nbegin execute\n") || !strings.Contains(trace, "end execute\nbegin ") {
		p.Errorf("execute did not run alone:\n%s", trace)
	}
}

func waitFor(file string) string { return "until [ -e " + file + " ]; do sleep 0.1; done" }

func checkBackground(p project) {
	server := p.Shell("(" + waitFor("stop") + ") > /dev/null 2>&1 &")
	if p.Version.Major == 2 {
		server = model.Tool("shell", model.Args{"command": waitFor("stop"), "background": true})
	}
	turn := p.server.Run("", "go", model.Do(server, p.Shell("echo x > stop; echo stopped")))
	p.expect(turn, "", "stopped")
}

func checkAbort(p project) {
	blocked := func(name string) model.Call { return p.Shell("echo x > " + name + "; " + waitFor("never")) }
	p.Model.Route(model.Asked("wait for ever"), model.Do(blocked("subagent")))
	for name, first := range map[string]model.Call{"command": blocked("command"), "subagent": p.Subagent("general", "wait for ever")} {
		session := p.server.NewSession()
		p.Model.Route(model.InSession(session), model.Do(first, p.Write("touched", "x"), p.Write("touched", "until-aborted"+name)))
		pending := p.server.Start(host.Prompt{Session: session, Text: "go", MayFail: true})
		host.WaitFor(p, "the "+name, func() bool { return p.file(name) != "" })
		p.expect(p.server.Run("", "go", model.Do(p.Write("other.txt", name), p.Shell("cat other.txt"))), "", name)

		p.server.Abort(session)
		pending.Wait()
		p.Model.Route(model.InSession(session), model.Do(p.Write("after.txt", "until-aborted"+name), p.Shell("cat after.txt # raise-aborted"+name)))
		p.expect(p.server.Run(session, "go on"), "", "until-aborted")
		p.expectNo("touched")
	}
}

// beside opens another project in the same host, with a model of its own.
func (p project) beside(options host.Options) project {
	options.Plugins, options.PluginsAfter = append(options.Plugins, ahead), []string{behind}
	p.Host, p.server = p.server.Beside(p.T, options)
	return p
}

func checkOptions(p project) {
	p = p.beside(host.Options{Config: object{"agent": object{"build": object{"prompt": "You are my own agent."}}}})
	if system := p.overtake().SystemText(); !strings.HasPrefix(system, "You are my own agent.") || strings.Contains(system, promise) {
		p.Errorf("the custom prompt became:\n%s", system)
	}

	p = p.beside(host.Options{Tare: object{"steps": object{"enabled": false}}})
	turn := p.server.Run("", "go", model.Do(p.Shell("echo meet-off-2"), p.Shell("echo meet-off-2")))
	if system := turn.Last().SystemText(); strings.Contains(system, promise) || !strings.Contains(system, "They run at the same time") {
		p.Errorf("the prompt does not say that calls run at once:\n%s", system)
	}
}

func checkWithoutTheBinary(p project) {
	p = p.beside(host.Options{Plugins: []string{chooseBinary}, Files: map[string]string{"gone": ""}, Config: object{"permission": permissions}})
	if request := p.overtake(); request.Tool("recall") != nil {
		p.Error("the binary ran")
	}
	checkFailedEdits(p)
}

// expect checks that each result of the turn's last reply with calls holds its text.
func (p project) expect(turn host.Turn, texts ...string) {
	p.Helper()
	p.expectIn(turn.Last(), texts...)
}

func (p project) expectIn(request *model.Request, texts ...string) {
	p.Helper()
	results := request.Results()
	if len(results) < len(texts) {
		p.Fatalf("only %d results: %+v", len(results), results)
	}
	for i, result := range results[len(results)-len(texts):] {
		wasSkipped, shouldBe := strings.Contains(result.Text, "Not run"), strings.Contains(texts[i], "Not run")
		if !strings.Contains(result.Text, texts[i]) || wasSkipped != shouldBe {
			p.Errorf("call %d, %s: got %q, want %q in it", i+1, result.Tool, result.Text, texts[i])
		}
	}
}

func (p project) expectNo(name string) {
	p.Helper()
	if p.file(name) != "" {
		p.Errorf("a call that must not run wrote %s", name)
	}
}

func (p project) file(name string) string {
	text, _ := os.ReadFile(filepath.Join(p.Project, name)) // a missing file reads as empty
	return string(text)
}
