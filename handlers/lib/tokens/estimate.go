package tokens

import "unicode/utf8"

// Estimate guesses Count from one pass over the bytes, without loading a table.
func Estimate(text string) int {
	// Weights are in hundredths of a token, by the class of each byte and of
	// the one before it.
	total := 0
	previous := space
	for i := range len(text) {
		current := classes[text[i]]
		total += weights[previous][current]
		previous = current
	}
	return (total + 99) / 100
}

type class uint8

const (
	space class = iota
	newline
	lower
	upper
	digit
	mark
	wide // a byte of a character outside ASCII
)

var classes = func() (table [256]class) {
	for b := range table {
		switch {
		case b >= utf8.RuneSelf:
			table[b] = wide
		case b == ' ' || b == '\t':
			table[b] = space
		case b == '\n' || b == '\r':
			table[b] = newline
		case 'a' <= b && b <= 'z':
			table[b] = lower
		case 'A' <= b && b <= 'Z':
			table[b] = upper
		case '0' <= b && b <= '9':
			table[b] = digit
		default:
			table[b] = mark
		}
	}
	return table
}()

// weights[a][b] is the chance that a byte of class b after one of class a
// starts a token.
var weights = [...][7]int{
	space:   {space: 12, newline: 80, lower: 100, upper: 100, digit: 200, mark: 100, wide: 100},
	newline: {space: 50, newline: 5, lower: 100, upper: 100, digit: 100, mark: 90, wide: 100},
	lower:   {space: 0, newline: 100, lower: 3, upper: 100, digit: 100, mark: 100, wide: 50},
	upper:   {space: 0, newline: 100, lower: 5, upper: 20, digit: 100, mark: 100, wide: 50},
	digit:   {space: 0, newline: 100, lower: 100, upper: 100, digit: 15, mark: 100, wide: 100},
	mark:    {space: 0, newline: 5, lower: 35, upper: 50, digit: 100, mark: 20, wide: 100},
	wide:    {space: 0, newline: 50, lower: 50, upper: 100, digit: 100, mark: 100, wide: 22},
}
