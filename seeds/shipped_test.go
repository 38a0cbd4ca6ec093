package seeds

import (
	"flag"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "add the present defaults to shipped.sha256")

// A default that is not listed would be taken for the user's edit, and never be updated.
func TestEveryDefaultIsListedAsShipped(t *testing.T) {
	defaults, list := Defaults(1, 2), shipped
	for _, name := range slices.Sorted(maps.Keys(defaults)) {
		if line := shippedLine(name, defaults[name]); !strings.Contains(list, line) {
			list += line
		}
	}
	if *update {
		if err := os.WriteFile("shipped.sha256", []byte(list), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if list != shipped {
		t.Errorf("not listed:\n%srun: go test ./seeds -update", list[len(shipped):])
	}
}
