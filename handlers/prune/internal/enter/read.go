package enter

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/opencode-tare/tare/handlers/lib/tokens"
	"github.com/opencode-tare/tare/handlers/prune/internal/normal"
	"github.com/opencode-tare/tare/handlers/prune/internal/render"
	"github.com/opencode-tare/tare/handlers/prune/internal/texts"
)

// withFewerNumbers keeps the first number and every tenth, and any whose line
// would otherwise look numbered itself.
func withFewerNumbers(page normal.Page) string {
	var kept strings.Builder
	kept.WriteString(page.Header)
	for i, line := range page.Lines {
		if number := page.First + i; i == 0 || number%10 == 0 || looksNumbered(line, page.Separator) {
			line = page.Line(number)
		}
		kept.WriteString(line)
	}
	return kept.String() + page.Footer + page.Rest
}

func looksNumbered(line, separator string) bool {
	rest := strings.TrimLeft(line, "0123456789")
	return len(rest) < len(line) && strings.HasPrefix(rest, separator)
}

const (
	// A difference makes the model look in two places, so it must save this many
	// tokens, and be at most this share of the read.
	minDifferenceSaving = 400
	maxDifferenceShare  = 0.4
	// maxChanges keeps it something that a reader can follow.
	maxChanges = 8
)

func clearlySmaller(difference, whole string) bool {
	small, large := tokens.Estimate(difference), tokens.Estimate(whole)
	return large-small >= minDifferenceSaving && float64(small) <= maxDifferenceShare*float64(large)
}

// differenceOf words a re-read by what it changes in the newest earlier read that
// is in view:
//
//	[Read again: only the lines shown here may differ from the read above …]
//	[1-38: as there]
//	39: func total() int {
//	40:     return price * count
//	41: }
//	[42-220: as 44-222 there]
//
// It shows nothing but lines that the file has now, under the numbers that they
// have now, so whatever is quoted from it is right. There are no removed lines and
// no + or - marks to copy by mistake.
func differenceOf(r *normal.Result, page normal.Page, view *render.View) (*normal.Result, string) {
	base := baseOf(r, view)
	if base == nil {
		return nil, ""
	}
	earlier, _ := normal.PageOf(base.Output) // it is numbered
	changes := changesBetween(earlier.Lines, page.Lines)
	if len(changes) > maxChanges {
		return nil, ""
	}
	var text strings.Builder
	text.WriteString(texts.WithLine(page.Header, texts.Fill("difference", base.ID)) + "\n")
	next, earlierNext := 0, 0 // indexes into the lines of each page
	sameUpTo := func(end int) {
		if count := end - next; count > 0 {
			first, was := page.First+next, earlier.First+earlierNext
			same := texts.Facts{"First": first, "Last": first + count - 1, "Was": was, "WasLast": was + count - 1}
			text.WriteString(texts.Fill("unchanged", same) + "\n")
		}
	}
	for _, change := range changes {
		sameUpTo(change.start)
		for i := change.start; i < change.end; i++ {
			text.WriteString(page.Line(page.First + i))
		}
		next, earlierNext = change.end, change.earlierEnd
	}
	sameUpTo(len(page.Lines))
	return base, text.String() + page.Footer + page.Rest
}

// baseOf returns a read of the same file that the model sees in full, and that
// starts where this one does. A model that asks for a part of what it has wants
// to look at that part closely.
func baseOf(r *normal.Result, view *render.View) *normal.Result {
	if len(r.Reads) != 1 || r.Tokens < minDifferenceSaving {
		return nil
	}
	for _, earlier := range slices.Backward(view.ByFile[r.Reads[0].File]) {
		if earlier.Index < r.Index && earlier.Numbered.First == r.Numbered.First && canBeReferredTo(earlier, view) {
			return earlier
		}
	}
	return nil
}

// A change is a range of the new lines, with three unchanged ones on either side,
// and the index in the old lines at which it ends.
type change struct{ start, end, earlierEnd int }

func changesBetween(earlier, later []string) []change {
	unified := diff.Diff("", []byte(closed(earlier)), "", []byte(closed(later)))
	var changes []change
	for line := range strings.Lines(string(unified)) {
		var oldFirst, oldCount, newFirst, newCount int
		if !strings.HasPrefix(line, "@@") {
			continue
		}
		if _, err := fmt.Sscanf(line, "@@ -%d,%d +%d,%d @@", &oldFirst, &oldCount, &newFirst, &newCount); err == nil {
			changes = append(changes, change{newFirst - 1, newFirst - 1 + newCount, oldFirst - 1 + oldCount})
		}
	}
	return changes
}

// closed joins lines, of which the last may lack its end.
func closed(lines []string) string {
	last := len(lines) - 1
	return strings.Join(lines[:last], "") + strings.TrimSuffix(lines[last], "\n") + "\n"
}
