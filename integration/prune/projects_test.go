package prune

import (
	"fmt"
	"testing"

	"github.com/opencode-tare/tare/integration/host"
)

// projects opens each check's project in one running host, which costs far less than a host for each.
type projects struct {
	t      *testing.T
	host   *host.Host
	server *host.Server
	opened int
}

func TestInOneHost(t *testing.T) {
	host.Each(t, func(t *testing.T, version host.Version) {
		p := &projects{t: t, host: host.New(t, host.Options{Version: version})}
		p.server = p.host.Serve()
		run := func(name string, test func(*testing.T, *projects)) {
			t.Run(name, func(t *testing.T) { test(t, p) })
		}
		run("with the defaults", testDefaults)
		run("an index keeps deeds, and rules stay", testDeedsAndRulesOutlastAFold)
		run("subagents can be left alone", testSubagentsCanBeLeftAlone)
		run("a restricted agent keeps what was hidden", testRestrictedAgents)
		run("explore gets no other plugin's recall", testExploreGetsNoOtherRecall)
		run("a search reaches past the provider's compaction", testSearchAfterTheProvidersCompaction)
		run("every wire takes a fold", testEveryWireTakesAFold)
		run("an analysis leaves no trace", testAnalysisPrunesWhatItNamesAndLeavesNoTrace)
		run("bound thinking is never refused", testBoundThinkingIsNeverRefused)
	})
}

func testDefaults(t *testing.T, p *projects) {
	stockHost, stockServer := p.open(host.Options{Stock: true, Plugins: []string{surrogatePlugin}})
	stock := runOddPrograms(t, stockHost, stockServer)

	h, s := p.open(host.Options{Plugins: []string{surrogatePlugin}, Config: object{"agent": usersAgents}, Files: surveyed})
	t.Run("noise goes and odd text stays", func(t *testing.T) { expectNoiseGoneAndOddTextKept(t, stock, runOddPrograms(t, h, s)) })
	t.Run("a listing's mark is no path", func(t *testing.T) { testListingsMarkIsNoPath(t, h, s) })
	t.Run("no command writes a stub", func(t *testing.T) { testNoCommandWritesAStub(t, h, s) })
	t.Run("a pin outlives a compaction", func(t *testing.T) { testPinOutlivesACompaction(t, h, s) })
	t.Run("a huge line is paged", func(t *testing.T) { testHugeLineIsPaged(t, h, s) })
	t.Run("subagents are pruned", func(t *testing.T) { testSubagentsArePruned(t, h, s) })
}

// open returns the host as it is set up for a new project, until the next call.
func (p *projects) open(options host.Options) (*host.Host, *host.Server) {
	p.opened++
	options.Version = p.host.Version
	server := p.server.Open(fmt.Sprint("project-", p.opened), func(current *host.Options) { *current = options })
	host.WriteFiles(p.t, p.host.Project, options.Files)
	return p.host, server
}
