package ledger

import (
	"testing"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/handlerstest"
	"github.com/opencode-tare/tare/handlers/lib/tokens"
)

func TestAToolThatGaveWayIsChargedUnderItsNewName(t *testing.T) {
	f := open(handlerstest.Place(t))
	defer f.Close()
	f.allowCounting()
	f.Added("prune", []handlers.Tool{{Name: "recall"}}, nil)
	request := handlers.Request{Renamed: map[string]string{"recall": "tare_recall"}}
	for name, want := range map[string]string{"recall": "", "tare_recall": "prune"} {
		f.Defined(request, handlers.Definition{Name: name, Description: "Gets things back."}, nil)
		tools := f.head.offered(handlers.Request{Tools: []string{name}})
		costs := tools.saved["prune"] < 0
		if got := f.head.chargedTo(handlers.Call{Tool: name}); got != want || costs != (want != "") {
			t.Errorf("a call of %s is charged to %q, and its definition costs Tare: %v", name, got, costs)
		}
	}
}

func TestTheHeadSavingIsMeasuredNetOfTaresOwnTools(t *testing.T) {
	f := open(handlerstest.Place(t))
	defer f.Close()
	request, recall := mainRequest("s"), handlers.Definition{Name: "recall", Description: "Gets it back."}
	f.Added("prune", []handlers.Tool{{Name: "recall"}}, nil)
	f.Defined(request, recall, nil)
	f.Defined(request, handlers.Definition{Name: "bash"}, []Change{{Feature: "system", Before: long + long}})
	f.book(request.Session).Prompted(request, []Change{{Feature: "system", Before: long}})

	request.Tools = []string{"recall"}
	custom, own := request, tokens.Estimate(Wire(recall))
	custom.Agent = "custom"
	replaced := request
	replaced.Model.ID, replaced.Route.OwnPrompt = "opus", true
	if f.book("s").Prompted(replaced, []Change{{Feature: "system", Before: long}}); f.HeadSaving(replaced) != 0 {
		t.Error("a prompt that is not sent is credited")
	}
	if got, other := f.HeadSaving(request), f.HeadSaving(custom); got != tokens.Estimate(long)-own || other != 0 {
		t.Errorf("%d, and %d for an agent whose prompt stays", got, other)
	}
}
