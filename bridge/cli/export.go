package cli

import (
	"fmt"
	"os"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/report"
	"github.com/opencode-tare/tare/handlers/system"
)

type exportCommand struct{}

func (exportCommand) Help() string {
	return `The output is slim-system's format, with per-model prompts under "prompts" and OpenCode 2's texts under "v2". A text that you have not edited appears as its default.

Examples:
  tare export > backup.json
  tare export | jq -r .tools.bash`
}

func (exportCommand) Run(place handlers.Place) error {
	texts, err := system.FolderIn(place.HostConfig).Export()
	if err != nil {
		return fmt.Errorf("nothing is exported, since it would be incomplete: %w", err)
	}
	return report.JSON(os.Stdout, system.Pack(texts))
}
