package faults

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/opencode-tare/tare/integration/host"
	"github.com/opencode-tare/tare/integration/internal/published"
	"github.com/opencode-tare/tare/integration/model"
)

const (
	window = 50_000
	turns  = 9
)

func TestASessionThatOutgrewItsWindowIsNotStranded(t *testing.T) {
	host.Each(t, func(t *testing.T, version host.Version) {
		h := host.New(t, host.Options{Version: version, Stock: true, Context: window, Config: map[string]any{
			"agent": map[string]any{
				"reader": map[string]any{"mode": "primary", "permission": map[string]string{"*": "deny", "read": "allow"}},
				"strict": map[string]any{"mode": "primary", "permission": map[string]string{"recall": "deny"}},
			},
		}})
		defer h.Slot()() // for the hosts that Tare's commands start
		h.Model.Refuse(func(r *model.Request) string {
			if r.Tokens > window {
				return fmt.Sprintf("prompt is too long: %d tokens > %d maximum", r.Tokens, window)
			}
			return ""
		})
		tare := func(args ...string) string {
			output, err := h.Tare(args...).CombinedOutput()
			if err != nil {
				t.Fatalf("tare %v: %v\n%s", args, err, output)
			}
			return strings.Join(strings.Fields(string(output)), " ")
		}
		tare("install")
		session, short, sent := outgrow(t, h)

		t.Log("The binary is missing at the next start, and the agent is a restricted one.")
		h.Configure(func(o *host.Options) { o.Env = map[string]string{"TARE_BINARY": filepath.Join(h.Home, "missing")} })
		server := h.Serve()
		for _, id := range []string{session, server.Fork(session)} {
			resumed := server.Start(host.Prompt{Session: id, Agent: "reader", Text: "go on"}, model.Do(model.Tool("recall", model.Args{"id": "1"}))).Wait()
			if diff := cmp.Diff(sent, resumed.First().Results()); diff != "" {
				t.Errorf("the last edits did not go out:\n%.2000s", diff)
			}
			if got := resumed.Last().NewestResults()[0].Text; !strings.Contains(got, "recall gave no result") {
				t.Errorf("recall answers %q", got)
			}
		}
		resultsOf := func(id, agent string) []model.Result {
			return server.Start(host.Prompt{Session: id, Agent: agent, Text: "go on"}).Wait().First().Results()
		}
		if edited, whole := resultsOf(short, "reader")[0].Text, resultsOf(short, "strict")[0].Text; len(whole) <= len(edited) {
			t.Errorf("an agent that is denied recall by name got an edited result: %.300q", whole)
		}
		if diff := cmp.Diff(sent, resultsOf(server.Fork(session), "strict")[:len(sent)]); diff != "" {
			t.Errorf("that agent lost the edits that its session needs to fit:\n%.2000s", diff)
		}
		if fresh := server.Run("", "hello").First(); fresh.Tool("recall") != nil {
			t.Errorf("a new session is not stock: it has %v", fresh.ToolNames())
		}
		server.Stop()
		h.Configure(func(o *host.Options) { o.Env = nil })

		t.Log("The commands name the session, and call no model unless asked.")
		before := len(h.Model.Requests())
		for _, args := range [][]string{{"doctor", "--skip-servers"}, {"uninstall", "--dry-run", "--compact"}, {"uninstall"}} {
			printed := tare(args...)
			if !strings.Contains(printed, session) || strings.Contains(printed, short) || args[0] == "uninstall" && !strings.Contains(printed, "1 model call, with up to about") {
				t.Errorf("tare %v prints: %s", args, printed)
			}
		}
		if calls := len(h.Model.Requests()) - before; calls > 0 {
			t.Errorf("%d calls were made unasked", calls)
		}

		t.Log("It is compacted under Tare, and goes on without.")
		tare("install")
		failed, err := h.Tare("uninstall", "--compact", "--host", "no-such-opencode").CombinedOutput()
		if err == nil || !strings.Contains(string(failed), "Tare is still installed") {
			t.Errorf("without a host, tare uninstall gives %v: %s", err, failed)
		}
		if printed := tare("uninstall", "--compact", "--host", version.Executable(t)); !strings.Contains(printed, "Tare is uninstalled") {
			t.Errorf("tare uninstall prints: %s", printed)
		}
		if summaries := h.Model.Requests(model.Compaction); len(summaries) != 1 || !strings.Contains(string(summaries[0].Body), "To see it, recall #") {
			t.Errorf("%d summaries were asked for, want one of the pruned history", len(summaries))
		}
		if stock := h.RunWith(host.Prompt{Session: session, Text: "go on"}).First(); stock.Tool("recall") != nil {
			t.Error("Tare is still loaded")
		}
		tare("install")
		if printed := tare("doctor", "--skip-servers"); strings.Contains(printed, session) {
			t.Errorf("the doctor still names the session: %s", printed)
		}
		if refused := slices.IndexFunc(h.Model.Requests(), func(r *model.Request) bool { return r.Rejected != "" }); refused >= 0 {
			t.Errorf("request %d was refused", refused+1)
		}
	})
}

// outgrow plays a session past the window, and a short one, in a host that is then killed.
// It returns their ids, and the results that the long one was last sent.
func outgrow(t *testing.T, h *host.Host) (session, short string, sent []model.Result) {
	server := h.Serve()
	session = server.NewSession()
	for turn := range turns {
		files, reads := map[string]string{}, []model.Call{}
		for part := range 3 {
			name := fmt.Sprintf("part-%d-%d.txt", turn, part)
			files[name], reads = longText(name), append(reads, h.Read(name))
		}
		host.WriteFiles(t, h.Project, files)
		sent = server.Run(session, "read on", model.Do(reads...)).Last().Results()
	}
	short = server.Run("", "look", model.Do(h.Read("part-0-0.txt"))).Session
	if told := h.TimesLogged("only with Tare"); told != 1 {
		t.Errorf("the user was told %d times that the session has outgrown its window", told)
	}
	pid := published.AwaitStatus(t, h).PID
	server.Kill()
	host.WaitFor(t, "the binary to follow its host", func() bool { return !isAlive(pid) })
	return session, short, sent
}

// isAlive is false for a zombie too, which a container may never reap.
func isAlive(pid int) bool {
	process, err := os.FindProcess(pid)
	if err != nil {
		return false
	}
	stat, _ := os.ReadFile(fmt.Sprint("/proc/", pid, "/stat"))
	return process.Signal(syscall.Signal(0)) == nil && !strings.Contains(string(stat), ") Z ")
}

func longText(mark string) string {
	var text strings.Builder
	for i := range 150 {
		fmt.Fprintf(&text, "%s has a line with the number %d\n", mark, i)
	}
	return text.String()
}
