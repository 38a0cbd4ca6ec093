package steps

import (
	"testing"

	"github.com/opencode-tare/tare/handlers"
)

func TestTheOrderIsPromisedOnlyWhereItIsKept(t *testing.T) {
	hooks, err := start(handlers.Env{}, &options{Enabled: true})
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
