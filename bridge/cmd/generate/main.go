// Command generate writes js-loader/src/protocol.d.ts from the Go code, so that
// the loader is type-checked against what the binary really sends and reads.
// After changing a type that crosses the pipe, run:
//
//	go generate ./js-loader
//
// Nothing has to be registered. The loader's calls are the entries of the bridge's
// table of methods, and the host's services are the calls of a handlers.Host.
package main

import (
	_ "embed"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
)

// prelude is the part of the file that no Go type stands for.
//
//go:embed prelude.txt
var prelude string

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: generate FILE")
		os.Exit(2)
	}
	text, err := generate()
	if err == nil {
		err = os.WriteFile(os.Args[1], []byte(text), 0o644)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "protocol:", err)
		os.Exit(1)
	}
}

func generate() (string, error) {
	found, err := findContract()
	if err != nil {
		return "", err
	}
	ts := newTypeScript(found.constants)
	var text strings.Builder
	text.WriteString(prelude)

	text.WriteString("\n/** What the loader may ask of the binary. */\nexport interface Methods {\n")
	for _, name := range slices.Sorted(maps.Keys(found.methods)) {
		method := found.methods[name]
		fmt.Fprintf(&text, "  %s: { params: %s; result: %s };\n", name, ts.allOf(method.params), ts.allOf(method.results))
	}
	text.WriteString("}\n\n/** What the binary may ask of the host. */\nexport interface HostServices {\n")
	for _, name := range slices.Sorted(maps.Keys(found.services)) {
		service := found.services[name]
		fmt.Fprintf(&text, "  %s(params: %s): Answer<%s>;\n", name, ts.allOf(service.params), ts.allOf(service.results))
	}
	text.WriteString("}\n")

	for _, name := range slices.Sorted(maps.Keys(ts.declarations)) {
		text.WriteString("\n" + ts.declarations[name])
	}
	return text.String(), nil
}
