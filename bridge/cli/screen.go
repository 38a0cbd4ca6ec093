package cli

import (
	"encoding/json"
	"fmt"
	"os"

	"github.com/opencode-tare/tare/bridge/cli/explain"
	"github.com/opencode-tare/tare/bridge/cli/stats"
	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/report"
)

// screenCommand is run by the plugin's TUI half, which has no pipe to the server
// half's binary. It reads an explain.Question and prints an explain.Screen.
type screenCommand struct{}

func (screenCommand) Run(place handlers.Place) error {
	window := explain.Window{Place: place}
	if err := json.NewDecoder(os.Stdin).Decode(&window.Question); err != nil {
		return fmt.Errorf("this command is for the plugin, and its question cannot be read: %w", err)
	}
	window.Stats = func(page *report.Page) error {
		gathered, err := stats.Gather(place, statsCommand{}.query(place))
		gathered.Write(page)
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(window.Answer())
}
