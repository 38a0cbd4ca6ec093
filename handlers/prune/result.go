package prune

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"io"
	"strconv"
	"strings"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/tokens"
)

const (
	// minTokens is the size from which hiding a result is worth its id, its stub
	// and the risk of a recall.
	minTokens = 80
	// An id is digits, which cost a token for three. It is longer only where the
	// short one is taken.
	idLength, longIDLength = 9, 15
	idTokens               = 5
)

// Why a result is changed. The causes of hiding are stored.
const (
	causeID       = "ids"
	causeNoise    = "noise"
	causeRepeat   = "repeats"
	causeRecall   = "recalls"
	causeOutdated = "outdated"
	causeError    = "errors"
	causeImage    = "images"
	causeCold     = "cold"
	causeNamed    = "named"
)

// A result is one call's result, and what has become of it. Steps count the
// assistant's messages.
type result struct {
	handlers.Call
	kind kind
	// name and subject say, in its stub, which tool was asked about what.
	name, subject string
	// showsFile says that it holds a file's content, and lines which part.
	showsFile bool
	lines     span
	// key names it in stored decisions, and id to the model. Neither depends on
	// what a fork or a compaction changes.
	key, id   string
	protected bool
	step      int
	// gap is the tokens between the previous result and this one.
	gap int

	// edit is what is sent, and tokens its size.
	edit   handlers.Edit
	tokens int
	// gain is what hiding it would save, and zero for one that is never hidden.
	gain int
	// pointers are the later results that only refer to this one.
	pointers []*result

	// used is the last step that showed a need for it.
	used int
	// outdated and named are the steps since which that holds, or zero.
	outdated, named int
	// released says that the model itself named it, and not an analysis.
	released bool
	// repeated says that the very same call was made again.
	repeated bool
	// examined says that an analysis has seen it.
	examined bool
}

func (r *result) hidden() bool { return r.edit.Hidden }

// open reports whether the result is shown and may be hidden.
func (r *result) open() bool { return r.gain > 0 && !r.hidden() }

// newest returns the last step that holds the result or a pointer to it.
func (r *result) newest() int {
	if len(r.pointers) > 0 {
		return r.pointers[len(r.pointers)-1].step
	}
	return r.step
}

// show sets what the model is sent.
func (r *result) show(text, cause string) {
	r.edit.Text, r.edit.Cause = text, cause
	r.tokens = tokens.Estimate(text)
	if !r.edit.DropMedia {
		r.tokens += len(r.Media) * tokens.Image
	}
}

func (r *result) edited() bool { return r.edit.Text != r.Output || r.edit.DropMedia }

// stub returns what stands in for the result once it is hidden.
func (r *result) stub(cause string) string {
	body, rules := r.Output, ""
	if r.kind == reading || r.kind == recalling {
		body, rules = splitRules(r.Output)
	}
	facts := map[string]any{"Tool": r.name, "Subject": r.subject, "ID": r.id, "Outdated": cause == causeOutdated, "Files": len(r.Media), "Lines": lineCount(body)}
	if r.Failed {
		facts["Error"] = firstLine(body, 80)
	}
	return text("stub", facts) + rules
}

func lineCount(text string) int { return strings.Count(strings.TrimSuffix(text, "\n"), "\n") + 1 }

// contentOf is the same for two results that tell the model the same.
func contentOf(call handlers.Call) string {
	parts := []string{call.Tool, strconv.FormatBool(call.Failed), call.Output}
	for _, media := range call.Media {
		parts = append(parts, media.URL)
	}
	return digest(parts...)
}

func digest(parts ...string) string {
	hash := sha256.New()
	for _, part := range parts {
		_, _ = io.WriteString(hash, part) // a hash takes everything
		hash.Write([]byte{0})
	}
	return hex.EncodeToString(hash.Sum(nil)[:8])
}

// longID turns a digest into digits, the first of which is not zero.
func longID(digest string) string {
	const lowest = 1e14
	raw, _ := hex.DecodeString(digest)
	return strconv.FormatUint(lowest+binary.BigEndian.Uint64(raw)%(9*lowest), 10)
}
