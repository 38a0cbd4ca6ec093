package sidebar

import (
	"strings"
	"testing"

	"github.com/opencode-tare/tare/integration/host"
	"github.com/opencode-tare/tare/integration/model"
)

func TestLook(t *testing.T) {
	host.Each(t, func(t *testing.T, version host.Version) {
		h := host.New(t, host.Options{Version: version, Tare: map[string]any{"debgu": true}, Files: map[string]string{"a.txt": strings.Repeat("alpha beta\n", 500)}})
		w := open(t, h)
		w.await("Ask anything")
		h.Model.Script(model.Do(h.Read("a.txt")), model.Say("All read."))
		w.submit("look at it", "look at it")
		w.await("All read", "Cache hits")
		w.report("Largest results")
		w.dismiss("Largest results")
	})
}
