package sessions

import (
	"bytes"
	"context"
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
)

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
