package bridge

import (
	"slices"
	"testing"
	"unicode/utf16"
	"unicode/utf8"
)

func FuzzSpliceRebuildsTheText(f *testing.F) {
	for _, pair := range [][2]string{{"", "a"}, {"aa", "aaa"}, {"é", "è"}, {"😀x😁", "😁x😀"}, {"世界", "世"}, {"aĩ", "aé"}, {"same", "same"}} {
		f.Add(pair[0], pair[1])
	}
	f.Fuzz(func(t *testing.T, before, after string) {
		if !utf8.ValidString(before) || !utf8.ValidString(after) {
			t.Skip("JSON decoding yields only valid text")
		}
		edit, _ := diff(before, after)
		text := utf16.Encode([]rune(before))
		got := slices.Concat(text[:edit.At], utf16.Encode([]rune(edit.Insert)), text[edit.At+edit.Remove:])
		if string(utf16.Decode(got)) != after {
			t.Errorf("diff(%q, %q) = %+v", before, after, edit)
		}
	})
}
