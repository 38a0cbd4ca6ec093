package cli

import (
	"slices"
	"strings"
	"testing"
)

func TestHelpAndVersionWorkAsWords(t *testing.T) {
	for words, want := range map[string]string{
		"": "--help", "help": "--help", "help install": "install --help", "version": "--version", "import help": "import help",
	} {
		if got := withFlagsForWords(strings.Fields(words)); !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("tare %s became %q", words, got)
		}
	}
}
