// Package tokens measures text in tokens: exactly, which is slow and belongs
// off the request path, or by an estimate that is fast enough to be on it.
package tokens

import (
	"strings"
	"sync"
	"unicode/utf8"
)

// Image is about what providers charge for a screenshot.
const Image = 1000

// piece bounds what the tokenizer sees at once. Its time is quadratic in the
// length of an unbroken run, so 100 KB of one letter would take seconds.
const piece = 1024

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

// An encoding counts a text word by word, and remembers each word's count. The
// tokenizer is slow, and a session says the same words again and again.
type encoding struct {
	encode func(string) []int

	mu    sync.Mutex
	words map[string]int
}

// What an encoding remembers stays within a few megabytes.
const (
	maxWords      = 1 << 15
	maxWordLength = 64
)

func count(load func() *encoding, text string) int {
	total := 0
	for text != "" {
		end := pieceEnd(text)
		total += load().countWord(text[:end])
		text = text[end:]
	}
	return total
}

func (e *encoding) countWord(word string) int {
	if len(word) > maxWordLength {
		return len(e.encode(word))
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	count, known := e.words[word]
	if !known {
		if len(e.words) == maxWords {
			clear(e.words)
		}
		count = len(e.encode(word))
		e.words[strings.Clone(word)] = count // a slice would keep the whole text alive
	}
	return count
}

// pieceEnd cuts between the first word and the space after it: no token spans
// that point, so the pieces add up to the whole. A word that is too long is cut
// between characters.
func pieceEnd(text string) int {
	for end := 1; end < min(len(text), piece+1); end++ {
		if text[end] == ' ' && text[end-1] > ' ' {
			return end
		}
	}
	if len(text) <= piece {
		return len(text)
	}
	end := piece
	for end > piece-utf8.UTFMax && !utf8.RuneStart(text[end]) {
		end--
	}
	return end
}
