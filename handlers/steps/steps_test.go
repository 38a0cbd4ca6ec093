package steps

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/handlerstest"
)

func TestTheOrderIsPromisedOnlyWhereItIsKept(t *testing.T) {
	env, _ := handlerstest.Env(t, nil)
	hooks, err := start(env, &options{Enabled: true})
	if err != nil {
		t.Fatal(err)
	}
	for id, want := range map[string]bool{"duo-chat-sonnet-4-5": true, "duo-workflow-sonnet-4-5": false} {
		var prompt handlers.Prompt
		prompt.Model.ModelRef = handlers.ModelRef{Provider: "gitlab", ID: id}
		if err := hooks.System(t.Context(), &prompt); err != nil || prompt.CallsInOrder != want {
			t.Errorf("%s is promised the order: %v, error %v", id, prompt.CallsInOrder, err)
		}
	}
}

func TestOnlyRemindersThatAreLongUnusedGo(t *testing.T) {
	env, background := handlerstest.Env(t, nil)
	folder := filepath.Join(env.State, "reminders")
	handlerstest.WriteFiles(t, folder, map[string]string{"old.json": "{}", "recent.json": "{}"})
	for name, days := range map[string]int{"old.json": 91, "recent.json": 89} {
		if err := os.Chtimes(filepath.Join(folder, name), time.Time{}, time.Now().AddDate(0, 0, -days)); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := start(env, &options{Enabled: true}); err != nil {
		t.Fatal(err)
	}
	background.Wait()
	if left, _ := os.ReadDir(folder); len(left) != 1 || left[0].Name() != "recent.json" {
		t.Errorf("left: %v", left)
	}
}
