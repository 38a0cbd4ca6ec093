package guest

import (
	"testing"

	"github.com/opencode-tare/tare/integration/host"
)

// Each plugin is tried before Tare and after it, in projects that share one host.
func TestBesideAnotherPlugin(t *testing.T) {
	t.Parallel()
	for _, version := range []host.Version{host.V1, host.V2, host.V1Old} {
		t.Run(version.String(), func(t *testing.T) {
			t.Parallel()
			stock := host.New(t, host.Options{Version: version, Stock: true, Env: map[string]string{"TARE_BINARY": host.Binary(t)}}).Serve()
			beside := func(name, plugin string, check func(*testing.T, *host.Server, host.Options)) {
				for order, options := range bothOrders(version, plugin) {
					t.Run(name+"/"+order, func(t *testing.T) { check(t, stock, options) })
				}
			}

			squatter := newSquatter(t, stock)
			beside("it keeps its tools, and Tare's give way", squatter.source, squatter.check)
			if version == host.V1 {
				t.Run("so does a script in the tools folder", func(t *testing.T) { checkUsersOwnTool(t, stock) })
			}
			if version == host.V1Old {
				return
			}
			beside("what it added stays when the result goes", pluginSource(t, "rules.js"), checkAdditionsStay)
			beside("pruning goes on though it reshapes requests", pluginSource(t, "reshaper.js"), checkPruningGoesOn)
			beside("nothing gets past its mask", pluginSource(t, "mask.js"), checkOurMask)
		})
	}
}
