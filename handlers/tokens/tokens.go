// Package tokens measures text in tokens: exactly, which is slow and belongs
// off the request path, or by an estimate that is fast enough to be on it.
package tokens

import (
	"errors"
	"maps"
	"path"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/pkoukk/tiktoken-go"
	offline "github.com/pkoukk/tiktoken-go-loader"
)

// Image is about what providers charge for a screenshot.
const Image = 1000

// piece bounds what the tokenizer sees at once. Its time is quadratic in the
// length of an unbroken run, so 100 KB of one letter would take seconds.
const piece = 1024

var (
	o200k  = lazyEncoding(tiktoken.MODEL_O200K_BASE)
	cl100k = lazyEncoding(tiktoken.MODEL_CL100K_BASE)
)

// emptyTables stands in for the library's loader, which downloads. The library
// derives tables for decoding from whatever it is given, at twice the time and
// memory that counting needs. So it gets an empty table, which is filled later.
type emptyTables map[string]map[string]int

var tables = emptyTables{tiktoken.MODEL_O200K_BASE: {}, tiktoken.MODEL_CL100K_BASE: {}}

const tableExt = ".tiktoken"

func init() { tiktoken.SetBpeLoader(tables) }

// LoadTiktokenBpe implements tiktoken.BpeLoader.
func (t emptyTables) LoadTiktokenBpe(address string) (map[string]int, error) {
	return t[strings.TrimSuffix(path.Base(address), tableExt)], nil
}

// lazyEncoding defers the load until the first count.
func lazyEncoding(name string) func() *tiktoken.Tiktoken {
	return sync.OnceValue(func() *tiktoken.Tiktoken {
		encoding, err := tiktoken.GetEncoding(name)
		ranks, unread := offline.NewOfflineLoader().LoadTiktokenBpe(name + tableExt)
		if err := errors.Join(err, unread); err != nil {
			panic(err) // the tables are embedded
		}
		maps.Copy(tables[name], ranks)
		return encoding
	})
}

// Count returns the o200k_base token count of text. That is exact for current
// OpenAI models and an approximation for other vendors'.
func Count(text string) int { return count(o200k, text) }

// CountFor is Count in the encoding of the model with the given id.
func CountFor(modelID, text string) int {
	if usesCl100k(modelID) {
		return count(cl100k, text)
	}
	return Count(text)
}

// usesCl100k reports whether the model is GPT-3.5 or the original GPT-4.
func usesCl100k(modelID string) bool {
	name := modelID[strings.LastIndexByte(modelID, '/')+1:]
	return name == "gpt-4" || strings.HasPrefix(name, "gpt-4-") ||
		strings.HasPrefix(name, "gpt-3.5") || strings.HasPrefix(name, "gpt-35")
}

func count(encoding func() *tiktoken.Tiktoken, text string) int {
	total := 0
	for text != "" {
		end := pieceEnd(text)
		total += len(encoding().EncodeOrdinary(text[:end]))
		text = text[end:]
	}
	return total
}

// pieceEnd cuts, where it can, between a word and the space after it: no token
// spans that point, so the pieces add up to the whole.
func pieceEnd(text string) int {
	if len(text) <= piece {
		return len(text)
	}
	for end := piece; end > 0; end-- {
		if text[end] == ' ' && text[end-1] > ' ' {
			return end
		}
	}
	end := piece
	for end > piece-utf8.UTFMax && !utf8.RuneStart(text[end]) {
		end--
	}
	return end
}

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
