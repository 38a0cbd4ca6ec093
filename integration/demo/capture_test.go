package main

import (
	"strings"
	"testing"
)

func TestACaptureKeepsPlacesAndColoursAndEscapesText(t *testing.T) {
	svg := drawn("日本\x1b[38;2;1;2;3m\x1b[48;2;4;5;6m<a>\nb")
	for _, want := range []string{
		`<text x="32" y="13" textLength="24" fill="rgb(1,2,3)">&lt;a&gt;</text>`,
		`<rect x="0" y="17" width="8" height="17" fill="rgb(4,5,6)"/>`,
	} {
		if !strings.Contains(svg, want) {
			t.Errorf("no %s in:\n%s", want, svg)
		}
	}
}
