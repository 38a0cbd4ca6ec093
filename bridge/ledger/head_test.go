package ledger

import (
	"testing"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/tokens"
)

func TestAToolThatGaveWayIsChargedUnderItsNewName(t *testing.T) {
	h := newHead(tokens.Estimate)
	h.added("prune", []handlers.Tool{{Name: "recall"}})
	request := handlers.Request{Renamed: map[string]string{"recall": "tare_recall"}}
	for name, want := range map[string]string{"recall": "", "tare_recall": "prune"} {
		costs := h.defined(request, handlers.Definition{Name: name, Description: "Gets things back."}, nil).saved["prune"] < 0
		if got := h.chargedTo(handlers.Call{Tool: name}); got != want || costs != (want != "") {
			t.Errorf("a call of %s is charged to %q, and its definition costs Tare: %v", name, got, costs)
		}
	}
}
