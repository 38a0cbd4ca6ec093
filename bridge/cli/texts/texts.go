// Package texts prints the prompt and tool texts as JSON, and reads them back.
package texts

import (
	"errors"
	"fmt"
	"os"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/report"
	"github.com/opencode-tare/tare/handlers/lib/userfile"
	"github.com/opencode-tare/tare/handlers/system"
	"github.com/opencode-tare/tare/seeds"
)

// ExportCommand is tare export.
type ExportCommand struct{}

func (ExportCommand) Help() string {
	return `The output is slim-system's format, with per-model prompts under "prompts" and OpenCode 2's texts under "v2". A text that you have not edited appears as its default.

Examples:
  tare export > backup.json
  tare export | jq -r .tools.bash`
}

func (ExportCommand) Run(place handlers.Place) error {
	texts, err := system.FolderIn(place.HostConfig).Export()
	if err != nil {
		return fmt.Errorf("nothing is exported, since it would be incomplete: %w", err)
	}
	return report.JSON(os.Stdout, system.Pack(texts))
}

// ImportCommand is tare import.
type ImportCommand struct {
	File string `arg:"" help:"A file from tare export or opencode-slim-export, or - for standard input."`
}

func (ImportCommand) Help() string {
	return `The whole file is checked first, and a fault in it changes nothing. Texts that it does not hold stay as they are. Edited texts that it replaces are copied into slim-system/backup. Restart OpenCode afterwards.

Examples:
  tare import backup.json
  tare dump | tare import -`
}

func (c ImportCommand) Run(place handlers.Place) error {
	source, err := c.read()
	if err != nil {
		return err
	}
	texts, ignored, err := system.Unpack(source)
	if err != nil {
		return fmt.Errorf("nothing was imported from %s: %w", report.Plain(c.File), err)
	}
	for _, key := range ignored {
		fmt.Fprintf(os.Stderr, "tare: the key %q is ignored\n", key)
	}
	folder := system.FolderIn(place.HostConfig)
	written, backup, err := folder.Import(texts)
	for _, name := range written {
		fmt.Println("wrote", report.Plain(name))
	}
	if backup != "" {
		fmt.Println("The edited texts from before are in", backup)
	}
	if err != nil {
		return err
	}
	fmt.Printf("%d of %d texts changed in %s\n", len(written), len(texts), folder)
	return nil
}

func (c ImportCommand) read() (string, error) {
	if c.File != "-" {
		return userfile.Text(c.File)
	}
	text, err := userfile.Read(os.Stdin)
	if errors.Is(err, userfile.ErrTooLarge) {
		err = fmt.Errorf("standard input is %w", err)
	}
	return text, err
}

// DumpCommand is tare dump.
type DumpCommand struct{}

func (DumpCommand) Help() string {
	return `The format is that of tare export. Your own edits are ignored.

Examples:
  tare dump | jq -r .prompt
  tare dump | tare import -`
}

func (DumpCommand) Run() error {
	return report.JSON(os.Stdout, system.Pack(seeds.Defaults(1, 2)))
}
