// Package journal is the one record of what each request changed, and why.
//
// A record is appended before its request goes out, and what was sent is from
// then on rendered from the record. So a restart, a changed option or a newer
// Tare sends the same bytes again, and the provider's cache holds.
package journal

import (
	"encoding/json"

	"github.com/opencode-tare/tare/handlers/lib/patch"
)

// Why a result is changed or a step left out. These words are stored, and shown in reports.
const (
	CauseID         = "ids"
	CauseNoise      = "noise"
	CauseNumbers    = "line numbers"
	CauseRepeat     = "repeats"
	CauseDifference = "differences"
	CauseRecall     = "recalls"
	CauseOutdated   = "outdated"
	CauseError      = "errors"
	CauseImage      = "images"
	CauseCold       = "cold"
	CauseNamed      = "named"
	CauseFolded     = "folded"
)

// A Record is one line of a journal.
type Record struct {
	// At is the anchor of the request's history. An order has none.
	At string `json:"at,omitempty"`
	// Entries holds, by key, how each new result was sent. They hold wherever
	// the result stands.
	Entries map[string]Entry `json:"entries,omitempty"`
	// HeadSaving is the tokens that Tare took off the system prompt and the tools.
	HeadSaving int `json:"headSaving,omitempty"`
	// Batch and Named hold only in a history that passes through At.
	Batch *Batch `json:"batch,omitempty"`
	// Named holds the keys of the results that an analysis chose.
	Named []string `json:"named,omitempty"`
	// Lifts takes back the batches at At, which the provider has refused.
	Lifts bool `json:"lifts,omitempty"`
	// RefusedBy is no longer written. It lifts them too, and names a model that gets
	// no more batches in this session.
	RefusedBy string `json:"refusedBy,omitempty"`
	Order     *Order `json:"order,omitempty"`
	// Sent holds, by name, how messages went out beside other plugins.
	Sent map[string]Sent `json:"sent,omitempty"`
}

// Sent is a message as every plugin left it, without Tare's edits. The zero value
// is one that a plugin kept from the model.
type Sent struct {
	Sum string `json:"sum,omitempty"`
	// Copy is set if the host's own is known to differ.
	Copy *Words `json:"copy,omitempty"`
}

// Words are all that a message says.
type Words struct {
	Text  string      `json:"text,omitempty"`
	Calls []CallWords `json:"calls,omitempty"`
}

// CallWords are a call's arguments, its result, and the number of files attached to that.
type CallWords struct {
	Input  json.RawMessage `json:"input,omitempty"`
	Output string          `json:"output,omitempty"`
	Media  int             `json:"media,omitempty"`
}

// An Entry is a result as it was first sent. The zero value is the host's own.
type Entry struct {
	Patch patch.Patch `json:"patch,omitempty"`
	Cause string      `json:"cause,omitempty"`
	// Saved is how many tokens shorter the result became. An id makes it negative.
	Saved     int  `json:"saved,omitempty"`
	DropMedia bool `json:"dropMedia,omitempty"`
	// Tagged says that the text ends with the result's id, and Reminds that it
	// holds the reminder to prune.
	Tagged  bool `json:"tagged,omitempty"`
	Reminds bool `json:"reminds,omitempty"`
	// NamesPins says that it holds the pinned results that a compaction took.
	NamesPins bool `json:"namesPins,omitempty"`
	// RefersTo is the key of the result that a pointer or a difference needs in view.
	RefersTo string `json:"refersTo,omitempty"`
	// CopyOf is the key of the result that Patch applies to, if not this one.
	CopyOf string `json:"copyOf,omitempty"`
	// Of is the content that Patch was made for, and OtherOf that of the result
	// which RefersTo or CopyOf names. In former records the keys say as much.
	Of      string `json:"of,omitempty"`
	OtherOf string `json:"otherOf,omitempty"`
	// Foreign is what other plugins added, which only a running loader may know.
	Foreign []string `json:"foreign,omitempty"`
}

// A Batch is a change to what was already sent.
type Batch struct {
	Why string `json:"why"`
	// Rewritten is how many cached tokens the provider had to process again.
	Rewritten int `json:"rewritten,omitempty"`
	// Checked says that it was made beside other plugins, from what they let through.
	Checked bool `json:"checked,omitempty"`
	// RecallTool is the name that the stubs and indexes give that tool.
	RecallTool string `json:"recallTool,omitempty"`
	// Unfolded holds the keys of the results whose index goes and whose steps come
	// back. Restored holds those that are sent as the host has them again.
	Unfolded []string        `json:"unfolded,omitempty"`
	Restored []string        `json:"restored,omitempty"`
	Hidden   map[string]Stub `json:"hidden,omitempty"`
	Folds    []Fold          `json:"folds,omitempty"`
	// Obeyed is the name of the latest order that has been carried out, and
	// ObeyedAt the time of the history's last message then.
	Obeyed   string `json:"obeyed,omitempty"`
	ObeyedAt int64  `json:"obeyedAt,omitempty"`
}

// Changes reports whether the batch does anything to the history. An order that does
// not, such as a pause, is noted in an empty one.
func (b *Batch) Changes() bool { return len(b.Hidden)+len(b.Folds)+len(b.Restored)+len(b.Unfolded) > 0 }

// A Stub stands in for a hidden result.
type Stub struct {
	Cause string `json:"cause"`
	Text  string `json:"text"`
}

// A Fold leaves out a run of steps. It replaces any earlier fold among them.
type Fold struct {
	// Carrier is the key of the last result before the steps, which Index follows.
	Carrier string `json:"carrier"`
	// Steps counts them, and Last is the name of the last one.
	Steps int    `json:"steps"`
	Last  string `json:"last"`
	Index string `json:"index"`
	// Condensed says that the index cannot be made shorter.
	Condensed bool `json:"condensed,omitempty"`
}

// An Order is the user overruling Tare. Any process may append one, and the
// session's next request carries it out.
type Order struct {
	// Name tells it from every other order.
	Name string `json:"name"`
	Verb Verb   `json:"verb"`
	// ID is that of a result or of folded steps, for the verbs that take one.
	ID string `json:"id,omitempty"`
}

// A Verb is what an Order asks for.
type Verb string

// The verbs.
const (
	Pause      Verb = "pause"       // change nothing more, and keep what was sent
	Resume     Verb = "resume"      // end a pause
	RestoreAll Verb = "restore-all" // send the host's own history, and pause
	PruneNow   Verb = "prune-now"   // make the waiting batch, whether or not it pays
	Restore    Verb = "restore"     // bring one item back
	Pin        Verb = "pin"         // bring it back, and keep it
	Unpin      Verb = "unpin"
)
