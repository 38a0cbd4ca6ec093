// Command bench measures Tare's speed and memory, on Linux or macOS. It takes
// some minutes and wants a quiet machine. Arguments name the parts to run:
// hosts, sessions, packages.
package main

import (
	"fmt"
	"os"
	"os/exec"
	"slices"

	"github.com/opencode-tare/tare/integration/host"
)

var parts = []struct {
	name string
	run  func(host.T)
}{
	{"hosts", measureHosts},
	{"sessions", func(t host.T) { run(t, "node", "integration/bench/sessions.js") }},
	{"packages", func(t host.T) {
		run(t, "go", "test", "-p=1", "-run=^$", "-bench=.", "./handlers/...", "./integration/mcp")
	}},
}

func main() {
	err := host.Standalone(func(t host.T) {
		ran := 0
		for _, part := range parts {
			if len(os.Args) == 1 || slices.Contains(os.Args[1:], part.name) {
				fmt.Printf("== %s\n", part.name)
				part.run(t)
				ran++
			}
		}
		if ran < len(os.Args)-1 {
			t.Fatalf("the parts are hosts, sessions and packages")
		}
	})
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(t host.T, name string, args ...string) {
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Env = host.Checkout(), append(os.Environ(), "TARE_BINARY="+host.Binary(t))
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil {
		t.Fatalf("%s: %v", cmd, err)
	}
}
