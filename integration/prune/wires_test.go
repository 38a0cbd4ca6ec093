package prune

import (
	"math"
	"slices"
	"testing"

	"github.com/opencode-tare/tare/bridge/ledger"
	"github.com/opencode-tare/tare/handlers/lib/tokens"
	"github.com/opencode-tare/tare/integration/host"
	"github.com/opencode-tare/tare/integration/internal/published"
	"github.com/opencode-tare/tare/integration/model"
)

const heavyLines, maxHeavy = 75, 50

// smallWindows fill within some twenty heavy steps, so that those fold in mid-turn.
// OpenCode 2 keeps more of its window in reserve.
var smallWindows = map[int]int{1: 33_000, 2: 40_000}

// workUntilFolded plays one turn, which goes on until a request holds an index. It
// then recalls from that, makes the host compact, and recalls again.
func workUntilFolded(h *host.Host, s *host.Server) host.Turn {
	session, steps := s.NewSession(), 0
	var ending []model.Step
	next := model.Func(func(r *model.Request) (step model.Step) {
		if indexes := indexesIn(r); ending == nil && len(indexes) > 0 {
			recalls := model.Step{Thinking: "what did I decide?", Calls: recallDecision(indexes[0])}
			overflow := ponder(h, 1, 1)
			overflow.Usage = &model.Usage{Input: smallWindows[h.Version.Major], Output: 10}
			ending = []model.Step{recalls, overflow, recalls, model.Say("Found it.")}
		}
		if len(ending) > 0 {
			step, ending = ending[0], ending[1:]
			return step
		}
		steps++
		return heavyStep(h, steps)
	})
	h.Model.Route(model.InSession(session), slices.Repeat([]model.Step{next}, maxHeavy)...)
	return s.Run(session, "check the cards")
}

func heavyStep(h *host.Host, number int) model.Step {
	if number == 2 {
		return decide(h)
	}
	return ponder(h, number, heavyLines)
}

// tailFor sets how much OpenCode 1 keeps beside a summary: so much that it starts among
// the folded steps. Gemini refuses the host's own request if it starts in mid-turn.
func tailFor(version host.Version, wire model.Wire) object {
	switch {
	case version.Major == 2:
		return nil
	case wire == model.Gemini:
		return object{"compaction": object{"tail_turns": 0}}
	default:
		return object{"compaction": object{"preserve_recent_tokens": 14_500}}
	}
}

// Each wire refuses what its provider would: thinking, item ids or signatures that no longer fit.
func testEveryWireTakesAFold(t *testing.T, server *host.Server, version host.Version) {
	for _, wire := range []model.Wire{model.OpenAI, model.Anthropic, model.Responses, model.Gemini} {
		t.Run(wire.String(), func(t *testing.T) {
			h, s := server.Beside(t, host.Options{Wire: wire, Context: smallWindows[version.Major], Config: tailFor(version, wire), Files: cards(maxHeavy)})
			turn := workUntilFolded(h, s)
			fold := slices.IndexFunc(turn.Main, func(r *model.Request) bool { return len(indexesIn(r)) > 0 })
			compaction := slices.IndexFunc(turn.Requests, model.OfKind(model.Compaction))
			if fold < 0 || compaction < 0 {
				t.Fatalf("of %d requests, number %d is the first fold and number %d the compaction", len(turn.Requests), fold, compaction)
			}
			expectDecisionIsFolded(t, turn.Main[fold])
			expectOnlyBatchesChange(t, turn.Main[:fold+2])
			expectNoThinkingDropped(t, turn.Requests)
			expectDecision(t, turn.Main[fold+1].NewestResults())
			expectSummariserKnows(t, "in mid-turn", turn.Requests[compaction])
			expectDecision(t, turn.Last().NewestResults())
			expectLedgerBooksFold(t, h, turn, fold)
		})
	}
}

// expectLedgerBooksFold compares the saving that the ledger books for a turn's fold with what left the wire.
func expectLedgerBooksFold(t *testing.T, h *host.Host, turn host.Turn, fold int) {
	t.Helper()
	var records []ledger.Record
	host.WaitFor(t, "the ledger", func() bool {
		records, _ = ledger.Records(published.Place(h), turn.Session)
		return len(records) > fold
	})
	growth := func(request int) int { return turn.Main[request].Tokens - turn.Main[request-1].Tokens }
	removed := growth(fold-ponderCycle) - growth(fold)
	// Saved would not do: it is measured against a stock OpenCode that may have compacted by now.
	leftOut := func(request int) int { return records[request].Unedited - records[request].Usage.Prompt() }
	// The ledger can only guess what a provider charges for the folded image.
	booked := leftOut(fold) - leftOut(fold-1) - tokens.Image + model.ImageTokens
	if math.Abs(float64(booked)/float64(removed)-1) > 0.05 {
		t.Errorf("the fold took %d tokens off the wire, and the ledger booked %d", removed, booked)
	}
}

func testBoundThinkingIsNeverRefused(t *testing.T, server *host.Server) {
	const maxTurns = 20
	files := cards(2)
	files["a.txt"] = prose("alpha", 50)
	h, s := server.Beside(t, host.Options{
		Wire: model.Anthropic, Models: []string{"claude-opus-5-1"},
		Tare:   object{"prune": object{"timing": "immediate"}},
		Config: object{"provider": object{"mock": object{"models": object{"claude-opus-5-1": object{"reasoning": true}}}}},
		Files:  files,
	})
	h.Model.BindThinking()
	read := model.Step{Thinking: "hm", Calls: []model.Call{h.Read("a.txt")}}
	turn := s.Run("", "read it twice", read, decide(h), ponder(h, 1, 8*heavyLines), read)
	if last := turn.Last(); stubsIn(last)+last.DroppedThinking > 0 {
		t.Error("history changed in mid-turn")
	}
	if turn = s.Run(turn.Session, "go on"); stubsIn(turn.First()) == 0 || turn.First().DroppedThinking == 0 {
		t.Errorf("at the next turn %d duplicates went, and %d thinking blocks were dropped", stubsIn(turn.First()), turn.First().DroppedThinking)
	}

	for turns := 0; len(indexesIn(turn.Last())) == 0 && turns < maxTurns; turns++ {
		turn = s.Run(turn.Session, "go on", ponder(h, 1, 1))
		if last := turn.Last(); !last.Extends(turn.First()) || last.DroppedThinking > turn.First().DroppedThinking {
			t.Fatal("the model lost thinking in mid-turn")
		}
	}
	expectDecisionIsFolded(t, turn.Last())
}
