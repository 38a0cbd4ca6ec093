package sessions

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"time"

	"github.com/opencode-tare/tare/handlers/lib/report"
	"github.com/opencode-tare/tare/handlers/lib/userfile"
)

// ErrNotExport means that a file is not a session export.
var ErrNotExport = errors.New("not an OpenCode session export (make one with `opencode export ID`, or on OpenCode 2 `opencode session export ID`)")

type export struct {
	Info struct {
		ID, Title, Directory, ParentID string
		Location                       struct{ Directory string }
		Time                           times
		Tokens                         tokens
		Cost                           dollars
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
	if b.Major == 2 {
		b.addUnlisted(Charge{Usage: info.Tokens.usage(), Dollars: info.Cost.plausible()})
	}
	return b.Session, nil
}

const (
	maxExportBytes = 512 << 20
	exportLimit    = 2 * time.Minute
)

var (
	sessionID = regexp.MustCompile(`^ses_\w+$`)
	majorOne  = regexp.MustCompile(`^\D*[01]\.`)
)

// Read reads an export file, or has the host program export a session id by way
// of a file in the scratch folder.
func Read(name, host, scratch string) (Session, error) {
	file, err := os.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		if !sessionID.MatchString(name) {
			return Session{}, errors.New("there is no such file, and a session id starts with ses_")
		}
		return exportBy(name, host, scratch)
	}
	if err != nil {
		return Session{}, err
	}
	defer file.Close()
	return read(file)
}

func read(file io.Reader) (Session, error) {
	raw, err := io.ReadAll(io.LimitReader(file, maxExportBytes+1))
	if err != nil {
		return Session{}, err
	}
	if len(raw) > maxExportBytes {
		return Session{}, fmt.Errorf("the file is larger than %d MB", maxExportBytes>>20)
	}
	return Parse(raw)
}

func exportBy(id, host, scratch string) (Session, error) {
	ctx, cancel := context.WithTimeout(context.Background(), exportLimit)
	defer cancel()
	version, err := exec.CommandContext(ctx, host, "--version").Output()
	if err != nil {
		return Session{}, fmt.Errorf("OpenCode is needed to export a session; name its program with --host: %w", err)
	}
	args := []string{"session", "export", "--standalone", id}
	if majorOne.Match(version) {
		args = []string{"export", id}
	}
	// OpenCode exits before a pipe has drained, which cuts a long export short.
	if err := os.MkdirAll(scratch, 0o700); err != nil {
		return Session{}, err
	}
	file, err := os.CreateTemp(scratch, "export-")
	if err != nil {
		return Session{}, err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	var complaint bytes.Buffer
	command := exec.CommandContext(ctx, host, args...)
	command.Stdout, command.Stderr = file, &complaint
	if err := command.Run(); err != nil {
		return Session{}, fmt.Errorf("OpenCode could not export the session (%w): %s", err, report.Plain(strings.TrimSpace(complaint.String())))
	}
	return read(io.NewSectionReader(file, 0, maxExportBytes+1))
}
