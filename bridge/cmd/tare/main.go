// Command tare is the binary behind the OpenCode plugin, and its command line.
package main

import (
	"os"

	"github.com/opencode-tare/tare/bridge/cli"
)

func main() { os.Exit(cli.Run(os.Args[1:], features)) }
