package patch

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestAPatchQuotesOnlyWhatTheOriginalLacks(t *testing.T) {
	const first, second = "the first long sentence\n", "a different kind of line\n"
	for name, test := range map[string]struct{ original, edited, want string }{
		"a dropped number":   {"8: alpha beta\n9: gamma delta\n", "8: alpha beta\ngamma delta\n#482913770", `[0,14,3,12,"#482913770"]`},
		"nothing in common":  {first, "[stub]", `["[stub]"]`},
		"a step back":        {first + second, second + first, `[24,25,-49,24]`},
		"far ahead":          {strings.Repeat(".", 1000) + first, first, `[1000,24]`},
		"within a character": {"gardens é", "gardens è", `[0,8,"è"]`},
		"an empty original":  {"", "#1", `["#1"]`},
	} {
		if got, err := json.Marshal(Between(test.original, test.edited)); string(got) != test.want || err != nil {
			t.Errorf("%s: %s, %v", name, got, err)
		}
	}
}

func TestAPatchFitsOnlyWhereItStaysWithinTheOriginal(t *testing.T) {
	for stored, want := range map[string]bool{
		`[]`: true, `["words"]`: true, `[0,10]`: true, `[5,5,-10,10]`: true,
		`[0,11]`: false, `[11,0]`: false, `[-1,2]`: false, `[5,-2]`: false, `[5,5,0,1]`: false,
	} {
		var p Patch
		if err := json.Unmarshal([]byte(stored), &p); err != nil || p.Fits(10) != want {
			t.Errorf("%s fits 10 bytes: %v, %v", stored, p.Fits(10), err)
		}
	}
	for _, malformed := range []string{`{}`, `[1]`, `[1,"a"]`, `[null,1]`} {
		if json.Unmarshal([]byte(malformed), new(Patch)) == nil {
			t.Errorf("%s was read", malformed)
		}
	}
}

func FuzzAStoredPatchGivesTheEditedTextBack(f *testing.F) {
	f.Add("1: alpha beta\n2: gamma delta\n", "1: alpha beta\ngamma delta\n#1")
	f.Add("🙂🙂🙂🙂🙂🙂", "🙂🙂🙂🙃🙂🙂🙂🙂🙂")
	f.Add("<a> \u2028 \x00 and more", "\x00 and more <a> \u2028")
	f.Fuzz(func(t *testing.T, original, edited string) {
		if edited == "" || !utf8.ValidString(original) || !utf8.ValidString(edited) {
			t.Skip("no edit is empty, and every text has come through JSON")
		}
		stored, err := json.Marshal(Between(original, edited))
		var p Patch
		if err != nil || json.Unmarshal(stored, &p) != nil || !p.Fits(len(original)) || p.Apply(original) != edited {
			t.Errorf("%s does not give it back (%v)", stored, err)
		}
	})
}

func FuzzAPatchThatFitsCanBeApplied(f *testing.F) {
	for _, seed := range []string{`[0,4,"x",-4,2]`, `[1e30,1e30]`, `[9223372036854775807,0,5,1]`, `[0.5,1.5]`} {
		f.Add(seed, "original")
	}
	f.Fuzz(func(_ *testing.T, stored, original string) {
		var p Patch
		if json.Unmarshal([]byte(stored), &p) == nil && p.Fits(len(original)) {
			p.Apply(original) // it would panic
		}
	})
}
