package prune

import (
	"maps"
	"testing"

	"github.com/opencode-tare/tare/integration/host"
	"github.com/opencode-tare/tare/integration/model"
)

// Each check opens a project in one running host, which costs far less than a host for each.
func TestInOneHost(t *testing.T) {
	host.Each(t, func(t *testing.T, version host.Version) {
		binary := newFragileBinary(t)
		h := host.New(t, host.Options{Version: version, Stock: true, Plugins: []string{surrogatePlugin}, Env: binary.env()})
		server := h.Serve()
		stock := runOddPrograms(t, h, server)
		run := func(name string, test func(*testing.T, *host.Server)) {
			t.Run(name, func(t *testing.T) { test(t, server) })
		}
		t.Run("with the defaults", func(t *testing.T) { testDefaults(t, server, stock) })
		run("subagents can be left alone", testSubagentsCanBeLeftAlone)
		run("explore gets no other plugin's recall", testExploreGetsNoOtherRecall)
		if version.Major == 2 {
			run("a search reaches past the provider's compaction", testSearchAfterTheProvidersCompaction)
		}
		t.Run("every wire takes a fold", func(t *testing.T) { testEveryWireTakesAFold(t, server, version) })
		run("an analysis leaves no trace", testAnalysisPrunesWhatItNamesAndLeavesNoTrace)
		run("bound thinking is never refused", testBoundThinkingIsNeverRefused)
		// This one comes last, since it kills the host.
		t.Run("a long session folds and loses nothing", func(t *testing.T) { testALongSession(t, server, binary) })
	})
}

func testDefaults(t *testing.T, server *host.Server, stock *model.Request) {
	agents := maps.Clone(usersSubagents)
	maps.Copy(agents, restrictedAgents)
	h, s := server.Beside(t, host.Options{
		Plugins: []string{surrogatePlugin, ticketPlugin}, PluginsAfter: []string{agentPlugin}, Config: object{"agent": agents}, Files: surveyed,
	})
	run := func(name string, test func(*testing.T, *host.Host, *host.Server)) {
		t.Run(name, func(t *testing.T) { test(t, h, s) })
	}
	t.Run("noise goes and odd text stays", func(t *testing.T) { expectNoiseGoneAndOddTextKept(t, stock, runOddPrograms(t, h, s)) })
	run("a listing's mark is no path", testListingsMarkIsNoPath)
	run("no command writes a stub", testNoCommandWritesAStub)
	run("a pin outlives a compaction", testPinOutlivesACompaction)
	run("a huge line is paged", testHugeLineIsPaged)
	run("subagents are pruned", testSubagentsArePruned)
	run("a restricted agent keeps what was hidden", testRestrictedAgents)
	run("an index keeps deeds, and rules stay", testDeedsAndRulesOutlastAFold)
}
