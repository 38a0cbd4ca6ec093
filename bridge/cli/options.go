package cli

import (
	"fmt"

	"github.com/opencode-tare/tare/bridge/config"
	"github.com/opencode-tare/tare/handlers"
)

// loadOptions applies the JSON of an --options flag. What would cost a warning in a config file is an error here.
func loadOptions(features []handlers.Feature, place handlers.Place, flag string) (config.Options, error) {
	options := config.Load(features, place, []byte(flag))
	if len(options.Mistakes) > 0 {
		return options, fmt.Errorf("--options: %s", options.Mistakes[0])
	}
	return options, nil
}
