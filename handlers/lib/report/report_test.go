package report

import (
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
