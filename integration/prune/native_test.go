package prune

import (
	"strings"
	"testing"

	"github.com/opencode-tare/tare/integration/host"
	"github.com/opencode-tare/tare/integration/model"
)

// A provider's own compaction leaves the user's messages and a sealed item, and no summary.
// Only OpenCode 2 asks for one.
func testSearchAfterTheProvidersCompaction(t *testing.T, server *host.Server) {
	native := object{"provider": object{"mock": object{"options": object{"compaction": object{"type": "native"}}}}}
	h, s := server.Beside(t, host.Options{Wire: model.Responses, Config: native, Files: map[string]string{"notes.txt": "The gate code is 7741.\n"}})
	session := s.NewSession()
	s.Run(session, "look", model.Do(h.Read("notes.txt")))
	s.Compact(session)
	turn := s.Run(session, "what was it?", model.Do(search("gate code")))
	if len(turn.First().Results()) > 0 || !strings.Contains(string(turn.First().Body), `"type":"compaction"`) {
		t.Fatalf("the provider has not compacted:\n%s", turn.First().Body)
	}
	if found := turn.Last().NewestResults()[0].Text; !strings.Contains(found, "7741") {
		t.Errorf("the search answers %q", found)
	}
}
