package ledger

import (
	"fmt"
	"strings"
	"testing"

	"github.com/opencode-tare/tare/integration/host"
	"github.com/opencode-tare/tare/integration/model"
)

// The mock refuses outdated thinking as Claude does, so a batch on a route that
// does not ask for the drop would fail the second turn.
func (b *bench) testBoundThinking(t *testing.T) {
	b.Model.BindThinking()
	for id, batches := range map[string]bool{"best": true, "claude-opus-5-1": false, "claude-sonnet-5-5": false} {
		prune := model.Func(func(r *model.Request) model.Step {
			return model.Step{Thinking: "done with it", Calls: []model.Call{pruneCall(r.NewestResults()[0])}}
		})
		first := b.say("", id, "read it", model.Step{Thinking: "hm", Calls: []model.Call{b.Read("big.txt")}}, prune, model.Step{Thinking: "so", Text: "read"})
		next := b.say(first.Session, id, "go on").Last()
		if hidden := !strings.Contains(next.Results()[0].Text, "good order\n"); hidden != batches || (next.DroppedThinking > 0) != batches {
			t.Errorf("%s: hidden %v, with %d thoughts dropped", id, hidden, next.DroppedThinking)
		}
	}
}

// small has a window of 100,000 tokens, half of which the settings reserve.
const small = "claude-sonnet-4-6"

func (b *bench) testSmallWindow(t *testing.T) {
	var reads []model.Step
	for i := range 10 {
		name := fmt.Sprint("part-", i, ".txt")
		host.WriteFiles(t, b.Project, map[string]string{name: strings.Repeat(fmt.Sprintln("this is a line of part", i, "and it is kept in good order"), 400)})
		reads = append(reads, model.Do(b.Read(name)))
	}
	turn := b.say("", small, "read all the parts", reads...)
	read := 0
	for _, request := range turn.Requests {
		if request.Kind == model.Compaction {
			t.Fatal("the host compacted before a batch relieved the window")
		}
		for _, result := range request.NewestResults() {
			read += len(result.Text) / 4
		}
	}
	if got := b.expected(t, turn.Session).Route.CompactAt; got != 50_000 || read < got {
		t.Errorf("the session reads %d tokens, and the host compacts at %d", read, got)
	}
}
