package check

import (
	"testing"

	"github.com/opencode-tare/tare/handlers/lib/handlerstest"
	"github.com/opencode-tare/tare/handlers/lib/report"
	"github.com/opencode-tare/tare/handlers/opencode/stock"
)

func TestTheScreens(t *testing.T) {
	same := comparison{Host: "1.19.5", Tools: 17}
	changed := comparison{Host: "1.20.0", Drift: []stock.Drift{
		{Subject: "tool bash", Summary: "its description changed", Removed: []string{"Runs a command."}, Added: []string{"Runs a \x1b[2Jscript."}},
	}}
	page := report.NewPage(false, 80)
	same.write(page, false)
	changed.write(page, false)
	changed.write(page, true)
	handlerstest.Golden(t, "check", page.String())
}
