package bridge

import (
	"unicode/utf16"
	"unicode/utf8"
)

// A splice is an edit of a text that the loader holds. Offsets are in UTF-16
// units, as JavaScript counts. What lies outside it never passes through Go's
// strings, which cannot hold a lone surrogate.
type splice struct {
	At     int    `json:"at"`
	Remove int    `json:"remove"`
	Insert string `json:"insert"`
}

// diff returns the one splice that turns before into after, and what it removes.
func diff(before, after string) (splice, string) {
	shortest := min(len(before), len(after))
	start := 0
	for start < shortest && before[start] == after[start] {
		start++
	}
	for start > 0 && start < len(before) && !utf8.RuneStart(before[start]) {
		start--
	}
	tail := 0
	for tail < shortest-start && before[len(before)-1-tail] == after[len(after)-1-tail] {
		tail++
	}
	for tail > 0 && !utf8.RuneStart(before[len(before)-tail]) {
		tail--
	}
	removed := before[start : len(before)-tail]
	return splice{At: units(before[:start]), Remove: units(removed), Insert: after[start : len(after)-tail]}, removed
}

func units(text string) int {
	count := 0
	for _, r := range text {
		count += utf16.RuneLen(r)
	}
	return count
}
