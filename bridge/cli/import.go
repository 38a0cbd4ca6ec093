package cli

import (
	"fmt"
	"io"
	"os"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/report"
	"github.com/opencode-tare/tare/handlers/lib/userfile"
	"github.com/opencode-tare/tare/handlers/system"
)

type importCommand struct {
	File string `arg:"" help:"A file from tare export or opencode-slim-export, or - for standard input."`
}

func (importCommand) Help() string {
	return `The whole file is checked first, and a fault in it changes nothing. Texts that it does not hold stay as they are. Edited texts that it replaces are copied into slim-system/backup. Restart OpenCode afterwards.

Examples:
  tare import backup.json
  tare dump | tare import -`
}

func (c importCommand) Run(place handlers.Place) error {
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

func (c importCommand) read() (string, error) {
	if c.File != "-" {
		return userfile.Text(c.File)
	}
	const maxBytes = 16 << 20 // as for a file
	raw, err := io.ReadAll(io.LimitReader(os.Stdin, maxBytes+1))
	if err != nil {
		return "", err
	}
	if len(raw) > maxBytes {
		return "", fmt.Errorf("standard input is larger than the limit of %d MB", maxBytes>>20)
	}
	return userfile.Decode(raw)
}
