package jsonc

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/tailscale/hujson"
)

func listIn(t *testing.T, text string) (string, *hujson.Value) {
	t.Helper()
	text, root, err := Parse(text)
	if err != nil {
		t.Fatalf("%v in %q", err, text)
	}
	_, list := Member(root, "l")
	return text, list
}

var layouts = []struct{ before, after string }{
	{`{"l":[]}`, `{"l":["x"]}`},
	{`{"port": {env:PORT}, "l": [{file:~/a.json}]}`, `{"port": {env:PORT}, "l": [{file:~/a.json}, "x"]}`},
	{`{"l":["a"]}`, `{"l":["a","x"]}`},
	{`{"l": ["a"]}`, `{"l": ["a", "x"]}`},
	{`{"l": [ "a", ]}`, `{"l": [ "a", "x", ]}`},
	{`{"l": ["a" /* why */]}`, `{"l": ["a", /* why */ "x"]}`},
	{"{\n\t\"l\": [\n\t]\n}", "{\n\t\"l\": [\n\t\t\"x\"\n\t]\n}"},
	{"{\"l\": [\n  // \"off\",\n]}", "{\"l\": [\n  // \"off\",\n  \"x\"\n]}"},
	{"{\"l\": [\n   \"a\" // why  \n]}", "{\"l\": [\n   \"a\", // why  \n   \"x\"\n]}"},
	{"{\"l\": [\r\n  \"a\",\r\n\r\n]}", "{\"l\": [\r\n  \"a\",\r\n  \"x\",\r\n\r\n]}"},
	{"{\"l\": [\r  \"a\" // why\r]}", "{\"l\": [\r  \"a\", // why\r  \"x\"\r]}"},
	{"{\"l\": [\"a\" // why\n]}", "{\"l\": [\"a\", // why\n\"x\"\n]}"},
	{"{\"l\": [\"a\",\n       \"b\"]}", "{\"l\": [\"a\",\n       \"b\",\n       \"x\"]}"},
}

func TestAppendFollowsTheLayoutAndRemoveUndoesIt(t *testing.T) {
	for _, layout := range layouts {
		text, list := listIn(t, layout.before)
		if got := Append(text, list, `"x"`); got != layout.after {
			t.Errorf("appended to %q: got %q, want %q", layout.before, got, layout.after)
		}
		text, list = listIn(t, layout.after)
		if got := Remove(text, list, len(Items(list))-1); got != layout.before {
			t.Errorf("removed from %q: got %q, want %q", layout.after, got, layout.before)
		}
	}
}

// FuzzEdits checks that an edit changes the list as asked, and loses no comment.
func FuzzEdits(f *testing.F) {
	for _, layout := range layouts {
		f.Add(layout.after, uint8(0))
		f.Add(layout.after, uint8(1))
	}
	f.Add("{\"l\":[1 //#\n,2/*#*/,//#\n3]}", uint8(1))
	f.Fuzz(func(t *testing.T, text string, at uint8) {
		text, root, err := Parse(text)
		if _, list := Member(root, "l"); err != nil || list == nil || list.Value.Kind() != '[' {
			return
		}
		elements := func(text string) []string {
			text, list := listIn(t, text)
			var written []string
			for _, item := range Items(list) {
				written = append(written, item.Text(text))
			}
			return written
		}
		_, list := listIn(t, text)
		before := elements(text)
		index := int(at) % (len(before) + 1)
		inserted := Insert(text, list, index, "0")
		if want := slices.Insert(slices.Clone(before), index, "0"); !slices.Equal(elements(inserted), want) || strings.Count(inserted, "#") != strings.Count(text, "#") {
			t.Fatalf("inserting at %d in %q gave %q", index, text, inserted)
		}
		if index == len(before) {
			return
		}
		removed := Remove(text, list, index)
		marks := strings.Count(text, "#") - strings.Count(before[index], "#")
		if !slices.Equal(elements(removed), slices.Delete(before, index, index+1)) || strings.Count(removed, "#") != marks {
			t.Fatalf("removing %d from %q gave %q", index, text, removed)
		}
	})
}

func TestQuoteKeepsAPathReadable(t *testing.T) {
	path := `C:\Zoë & 张 "x"`
	var back string
	if err := json.Unmarshal([]byte(Quote(path)), &back); err != nil || back != path || !strings.Contains(Quote(path), "Zoë & 张") {
		t.Errorf("got %s, %v", Quote(path), err)
	}
}
