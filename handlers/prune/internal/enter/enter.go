// Package enter shapes a result before it is first sent, when a change costs no
// cache: noise goes, a repeat becomes a pointer, a re-read becomes a difference,
// and the result gets its id.
//
// The model has not seen the result yet, so an entry edit either loses nothing
// or says what it dropped. The first of these that applies is taken:
//
//	protected, or interrupted       as it is
//	a recall                        as it is, or completed if the host cut it
//	equal to a result in view       a pointer to that
//	a read, close to one in view    their difference, and the id
//	any other read                  every tenth line number, and the id
//	anything else                   without its noise, and the id unless it is small
package enter

import (
	"slices"
	"strings"

	"github.com/opencode-tare/tare/handlers/lib/patch"
	"github.com/opencode-tare/tare/handlers/lib/tokens"
	"github.com/opencode-tare/tare/handlers/prune/internal/journal"
	"github.com/opencode-tare/tare/handlers/prune/internal/normal"
	"github.com/opencode-tare/tare/handlers/prune/internal/recall"
	"github.com/opencode-tare/tare/handlers/prune/internal/render"
	"github.com/opencode-tare/tare/handlers/prune/internal/texts"
)

// MinTokens is the size from which hiding a result is worth its id, its stub and
// the risk of a recall.
const MinTokens = 80

// Options are the user's choices that bear on entry.
type Options struct {
	// EveryTenth keeps only every tenth line number of a read.
	EveryTenth bool
	// KeepNewest sends a repeat in full, because the older copy is about to go.
	KeepNewest bool
	// Remind puts the reminder to prune into this result, if it gets an id.
	Remind bool
	// LostPins are those that a compaction has taken, which this result is to hold.
	LostPins []Pin
	// OnlyAppend leaves the result whole for a plugin whose turn is still to come.
	// Its masks may not match a reshaped text, and it may drop what a pointer leads to.
	OnlyAppend bool
}

// A Pin is an item that the user wants kept in view. Without its Text, the model is asked to recall it.
type Pin struct{ ID, Text string }

// Shape returns how to send a new result, given what the model sees before it.
func Shape(r *normal.Result, view *render.View, options Options) journal.Entry {
	entry, text := shape(r, view, options)
	if text == r.Output || entry.CopyOf != "" {
		return entry
	}
	entry.Patch, entry.Saved = patch.Between(r.Output, text), r.Tokens-tokens.Estimate(text)
	if !entry.DropMedia {
		entry.Saved -= len(r.Media) * tokens.Image
	}
	return entry
}

func shape(r *normal.Result, view *render.View, options Options) (entry journal.Entry, text string) {
	if !r.Editable() || r.Kind == normal.Recalling && options.OnlyAppend {
		return journal.Entry{}, r.Output
	}
	if r.Kind == normal.Recalling {
		return completeRecall(r, view), r.Output
	}
	text = r.Output
	// The binary sees a lone surrogate as U+FFFD. Only appending keeps it intact.
	if !options.OnlyAppend && !strings.Contains(r.Output, "\uFFFD") {
		if earlier := identical(r, view); earlier != nil && !options.KeepNewest {
			pointer := journal.Entry{Cause: journal.CauseRepeat, RefersTo: earlier.Key, DropMedia: len(r.Media) > 0}
			return pointer, texts.Fill("pointer", earlier.ID)
		}
		// What another plugin's tool returns has a form that only it knows.
		if !slices.Contains(view.ForeignTools, r.Tool) {
			entry, text = shorten(r, view, options)
		}
	}
	if text == r.Output {
		entry.Cause = journal.CauseID
	}
	if entry.NamesPins = len(options.LostPins) > 0; entry.NamesPins {
		text = texts.WithLine(text, texts.Fill("lost pins", texts.Facts{"Recall": view.RecallTool, "Pins": options.LostPins}))
	}
	if text == r.Output && r.Tokens < MinTokens {
		return journal.Entry{}, text
	}
	if entry.Reminds = options.Remind; entry.Reminds {
		text = texts.WithLine(text, texts.Fill("reminder", view.PruneTool))
	}
	entry.Tagged = true
	return entry, texts.WithLine(text, "#"+r.ID)
}

func shorten(r *normal.Result, view *render.View, options Options) (journal.Entry, string) {
	if r.Numbered.First == 0 {
		return journal.Entry{Cause: journal.CauseNoise}, denoise(r, view.Directory)
	}
	page, _ := normal.PageOf(r.Output) // it is numbered
	text := r.Output
	if options.EveryTenth {
		text = withFewerNumbers(page)
	}
	if base, difference := differenceOf(r, page, view); base != nil && !options.KeepNewest && clearlySmaller(difference, text) {
		return journal.Entry{Cause: journal.CauseDifference, RefersTo: base.Key}, difference
	}
	return journal.Entry{Cause: journal.CauseNumbers}, text
}

// identical returns the newest result that shows the same content and its id.
func identical(r *normal.Result, view *render.View) *normal.Result {
	if r.Tokens < MinTokens {
		return nil
	}
	for _, earlier := range slices.Backward(view.ByContent[r.Content]) {
		// A file's content cannot point to a copy that was cleaned.
		if earlier.Index < r.Index && canBeReferredTo(earlier, view) && (!r.Literal || view.Form(earlier).Cause != journal.CauseNoise) {
			return earlier
		}
	}
	return nil
}

// canBeReferredTo reports whether the model sees a result's own content, with its id at the end.
func canBeReferredTo(r *normal.Result, view *render.View) bool {
	form := view.Form(r)
	return view.Shows(r) && form.Tagged && form.Base == nil
}

// completeRecall sends the whole original where the host's limits cut a recall short.
func completeRecall(r *normal.Result, view *render.View) journal.Entry {
	target := view.ByID[r.IDs[0]]
	if target == nil || !r.Whole || r.Failed || recall.FitsHost(target.Output) || len(r.Additions) > 0 {
		return journal.Entry{}
	}
	whole := recall.WarningIn(r.Output) + target.Output
	return journal.Entry{
		Cause: journal.CauseRecall, CopyOf: target.Key, Patch: patch.Between(target.Output, whole),
		Saved: tokens.Estimate(r.Output) - tokens.Estimate(whole),
	}
}
