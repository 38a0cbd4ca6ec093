package report

import (
	"bufio"
	"io"
	"strings"
	"testing"
)

func TestFormats(t *testing.T) {
	var encoded strings.Builder
	if err := JSON(&encoded, "é<\x1b\u009b\u202e"); err != nil {
		t.Fatal(err)
	}
	for _, pair := range [][2]string{
		{Count(0), "0"}, {Count(-123), "-123"}, {Count(-1234567), "-1,234,567"}, {Count(123456), "123,456"},
		{Dollars(12.345), "$12.35"}, {Dollars(-0.0021), "-$0.0021"}, {Dollars(0), "$0.00"},
		{Cents(1234.5), "$1,234.50"}, {Cents(0.004), "<$0.01"}, {Cents(-0.004), "$0.00"}, {Cents(-0.25), "-$0.25"},
		{Percent(-0.001), "0%"}, {Percent(0.256), "26%"},
		{Fit("src/components/index.ts", 15), "src/com…ndex.ts"}, {Fit("日本語のファイル名", 8), "日本…名"},
		{Clip("fix\x1b the cart", 8), "fix  th…"}, {Clip("日本語", 6), "日本語"},
		{Some(1, "step"), "1 step"}, {Some(1200, "step"), "1,200 steps"},
		{encoded.String(), `"é<\u001b\u009b\u202e"` + "\n"},
		{Bar(-1, 4, 8), "██"}, {Bar(1, 0, 8), ""},
		{Plain("a\x1b[31m\u009b\u202eb"), "a [31m  b"},
		{Style(false).Bad("x"), "x"}, {Style(true).Bad("x"), "\x1b[31mx\x1b[0m"},
	} {
		if pair[0] != pair[1] {
			t.Errorf("got %q, want %q", pair[0], pair[1])
		}
	}
}

func TestColumnsStayStraightBesideWideLettersAndColours(t *testing.T) {
	page := NewPage(true, 60)
	page.Table("*rr",
		[]string{"買い物かごを直す", page.Good("$1.50"), "7"},
		[]string{strings.Repeat("長", 40), "$12.00", "1,200"},
		[]string{"cart", "", "3"},
	)
	for line := range strings.Lines(page.String()) {
		if Width(line) != 60 {
			t.Errorf("%q takes %d cells", line, Width(line))
		}
	}
}

func TestAParagraphBreaksOnlyAtSpaces(t *testing.T) {
	page := NewPage(false, 60)
	page.Warning(strings.Repeat("語", 26) + " --dry-run\x1b ends")
	if want := "! " + strings.Repeat("語", 26) + "\n  --dry-run ends\n"; page.String() != want {
		t.Errorf("got %q", page.String())
	}
}

func TestOnlyAYesAgrees(t *testing.T) {
	for typed, want := range map[string][2]bool{
		"y\n": {true, true}, " Yes\r\n": {true, true}, "\n": {false, true}, "n\n": {}, "yikes\n": {}, "": {},
	} {
		for i, usual := range []bool{false, true} {
			if got := ask(bufio.NewReader(strings.NewReader(typed)), io.Discard, "Go?", usual); got != want[i] {
				t.Errorf("%q, where the usual answer is %v: got %v", typed, usual, got)
			}
		}
	}
}
