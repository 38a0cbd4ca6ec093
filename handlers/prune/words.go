package prune

import (
	"cmp"
	"path"
	"strings"

	"github.com/opencode-tare/tare/handlers/prune/internal/journal"
	"github.com/opencode-tare/tare/handlers/prune/internal/normal"
)

// Words put a cause, as the journal and JSON have it, to someone who has not read the manual.
type Words struct {
	// Kind is for a row that sums up many results.
	Kind string
	// State stands beside one item that is out of view, and Reason can follow "because".
	State, Reason string
}

var words = map[string]Words{
	journal.CauseOutdated:   {"results that newer ones replace", "replaced", "a later call or change has replaced it"},
	journal.CauseError:      {"old error messages", "old error", "it is an old error"},
	journal.CauseImage:      {"old images", "old image", "it is an old image"},
	journal.CauseCold:       {"results that are no longer used", "unused", "the model has not used it for a while"},
	journal.CauseNamed:      {"results that the model is done with", "done with", "a model said that it is no longer needed"},
	journal.CauseFolded:     {"old steps replaced by a short list", "old steps", "it is old work, which a short list now sums up"},
	journal.CauseRepeat:     {Kind: "repeated results sent once"},
	journal.CauseDifference: {Kind: "files read again, sent as changes"},
	journal.CauseNoise:      {Kind: "colour codes and progress bars"},
	journal.CauseNumbers:    {Kind: "fewer line numbers"},
	journal.CauseID:         {Kind: "ids added to results"},
	journal.CauseRecall:     {Kind: "results that the model asks for again"},
}

// WordsFor returns the words for a cause. One that it does not know stands for itself.
func WordsFor(cause string) Words {
	known := words[cause]
	return Words{cmp.Or(known.Kind, cause), cmp.Or(known.State, cause), cmp.Or(known.Reason, cause)}
}

// titleOf names a call for the user. The model is given only a file's base name, since it
// sees the call too, but in a list two files of one name would look alike.
func titleOf(r *normal.Result, directory string) string {
	subject := cmp.Or(r.Command.Point, r.Subject)
	if len(r.Files) == 1 && subject != "" && strings.HasPrefix(path.Base(r.Files[0]), strings.TrimSuffix(subject, "…")) {
		subject = strings.TrimPrefix(r.Files[0], normal.Slashed(directory)+"/")
	}
	return strings.TrimSpace(r.Name + " " + subject)
}
