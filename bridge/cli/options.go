package cli

import (
	"fmt"
	"strings"

	"github.com/opencode-tare/tare/bridge/config"
	"github.com/opencode-tare/tare/handlers"
)

// loadOptions applies the JSON of an --options flag. What would cost a warning in a config file is an error here.
func loadOptions(features []handlers.Feature, place handlers.Place, flag string) (config.Options, error) {
	options := config.Load(features, place, []byte(flag))
	if plain := config.Load(features, place, nil); len(options.Warnings) > len(plain.Warnings) {
		_, fault, _ := strings.Cut(options.Warnings[len(plain.Warnings)], ": ")
		return options, fmt.Errorf("--options: %s", fault)
	}
	return options, nil
}
