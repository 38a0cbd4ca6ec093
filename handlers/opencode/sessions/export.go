package sessions

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/opencode-tare/tare/handlers/lib/userfile"
)

// ErrNotExport means that a file is not a session export.
var ErrNotExport = errors.New("not an OpenCode session export (make one with `opencode export ID`, or on OpenCode 2 `opencode session export ID`)")

type export struct {
	Info struct {
		ID, Title, Directory, ParentID string
		Location                       struct{ Directory string }
		Time                           times
	}
	// Messages have Info and Parts in an export of OpenCode 1.
	Messages []struct {
		Info  *infoV1
		Parts []partV1
		messageV2
	}
}

// Parse reads the export of either major.
func Parse(raw []byte) (Session, error) {
	text, err := userfile.Decode(raw)
	if err != nil {
		return Session{}, fmt.Errorf("%w: %w", ErrNotExport, err)
	}
	// Redirecting both streams catches OpenCode 1's line of progress too.
	if rest, found := strings.CutPrefix(text, "Exporting session"); found {
		text = rest[max(strings.IndexByte(rest, '{'), 0):]
	}
	var file export
	err = json.Unmarshal([]byte(text), &file)
	// Only a file that was edited needs the slower, forgiving parser.
	if _, edited := errors.AsType[*json.SyntaxError](err); edited {
		if raw, err = userfile.Standardize(text); err != nil {
			return Session{}, fmt.Errorf("%w: %w", ErrNotExport, err)
		}
		err = json.Unmarshal(raw, &file)
	}
	if wrong, found := errors.AsType[*json.UnmarshalTypeError](err); found && wrong.Field != "" {
		return Session{}, fmt.Errorf("%w: %s cannot be a JSON %s", ErrNotExport, wrong.Field, wrong.Value)
	}
	if err != nil || file.Info.ID == "" || file.Messages == nil {
		return Session{}, ErrNotExport
	}

	info := file.Info
	b := newBuilder(Entry{
		ID: info.ID, Parent: info.ParentID, Title: info.Title, Directory: cmp.Or(info.Directory, info.Location.Directory),
		Major: 1, Created: int64(info.Time.Created),
	})
	for _, message := range file.Messages {
		if message.Info != nil {
			b.addV1(*message.Info, message.Parts)
		} else {
			b.Major = 2
			b.addV2(message.messageV2)
		}
	}
	return b.Session, nil
}
