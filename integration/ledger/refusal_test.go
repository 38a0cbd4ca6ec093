package ledger

import (
	"strings"
	"testing"

	"github.com/opencode-tare/tare/integration/host"
	"github.com/opencode-tare/tare/integration/model"
)

// Nothing in this model's name says that it binds its thinking, as behind a gateway
// that serves a later model under an earlier one's name. Only its refusal tells.
func (b *bench) testRefusedBatch(t *testing.T) {
	b.Model.BindThinking()
	read := model.Step{Thinking: "hm", Calls: []model.Call{b.Read("big.txt")}}
	prune := model.Func(func(r *model.Request) model.Step {
		return model.Step{Thinking: "done with it", Calls: []model.Call{pruneCall(r.Results()[0])}}
	})
	session := b.server.Start(host.Prompt{Model: usual, Text: "read it", MayFail: true}, read, prune).Wait().Session
	// The second call would make another batch, and fail this turn too.
	next := b.say(session, usual, "go on", prune, model.Say("done"))
	for _, request := range next.Main {
		if result := request.Results()[0].Text; !strings.Contains(result, "good order\n") {
			t.Errorf("after the refusal, the model got %.200q", result)
		}
	}
}
