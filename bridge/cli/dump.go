package cli

import (
	"os"

	"github.com/opencode-tare/tare/handlers/lib/report"
	"github.com/opencode-tare/tare/handlers/system"
	"github.com/opencode-tare/tare/seeds"
)

type dumpCommand struct{}

func (dumpCommand) Help() string {
	return `The format is that of tare export. Your own edits are ignored.

Examples:
  tare dump | jq -r .prompt
  tare dump | tare import -`
}

func (dumpCommand) Run() error {
	return report.JSON(os.Stdout, system.Pack(seeds.Defaults(1, 2)))
}
