// Package logs shows the newest log.
package logs

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/opencode-tare/tare/bridge/logs"
	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/report"
)

// Command is tare logs.
type Command struct {
	Follow bool `short:"f" help:"Keep printing, and move on to each newer log."`
}

func (Command) Help() string {
	return `Without the option "debug": true, a log holds only warnings and errors.

Examples:
  tare logs
  tare logs -f`
}

func (c Command) Run(place handlers.Place) error {
	var path string
	var offset int64
	for ; ; time.Sleep(200 * time.Millisecond) {
		if newest := logs.Newest(place.Logs()); newest != path {
			path, offset = newest, 0
			fmt.Fprintln(os.Stderr, path)
		}
		if path != "" {
			printed, err := printFrom(path, offset)
			if err != nil {
				return err
			}
			offset += printed
		}
		switch {
		case c.Follow:
		case path == "":
			return fmt.Errorf(`no log in %s; set the option "debug": true and restart OpenCode`, place.Logs())
		default:
			return nil
		}
	}
}

func printFrom(path string, offset int64) (int64, error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	if _, err := file.Seek(offset, io.SeekStart); err != nil {
		return 0, err
	}
	added, err := io.ReadAll(file)
	fmt.Print(report.PlainLines(string(added)))
	return int64(len(added)), err
}
