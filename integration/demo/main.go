// Command demo plays a scripted coding session in real OpenCode, without and
// with Tare, and prints both bills. It needs no API key.
package main

import (
	"flag"
	"fmt"
	"os"

	"github.com/opencode-tare/tare/integration/demo/session"
	"github.com/opencode-tare/tare/integration/host"
)

func main() {
	major := flag.Int("host", 1, "the major `version` of OpenCode: 1 or 2")
	capture := flag.String("capture", "", "play it with Tare only, and draw OpenCode's screen at the end into this SVG `file`")
	flag.Parse()
	version, known := map[int]host.Version{1: host.V1, 2: host.V2}[*major]
	if !known || flag.NArg() > 0 {
		fmt.Fprintln(os.Stderr, "usage: go run ./integration/demo [-host 1|2] [-capture FILE]")
		os.Exit(2)
	}
	err := host.Standalone(func(t host.T) {
		version.Executable(t)
		host.Binary(t)
		if *capture != "" {
			captureScreen(t, version, *capture)
			return
		}
		t.Logf("OpenCode %s without Tare", version.Number)
		stock := session.Play(t, host.Options{Version: version, Stock: true})
		t.Logf("OpenCode %s with Tare", version.Number)
		tare := session.Play(t, host.Options{Version: version})
		fmt.Print(report(stock, tare))
	})
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}
