package main

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestTheLoadersTypesAreCurrent(t *testing.T) {
	want, err := generate()
	if err != nil {
		t.Fatal(err)
	}
	written, err := os.ReadFile("../../../js-loader/src/protocol.d.ts")
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(strings.Split(string(written), "\n"), strings.Split(want, "\n")); diff != "" {
		t.Errorf("protocol.d.ts is stale. Run: go generate ./js-loader\n%s", diff)
	}
}
