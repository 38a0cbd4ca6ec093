package ledger

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/store"
)

const (
	sessionVersion = 1
	// sessionLife is how long an untouched session keeps its own files.
	sessionLife = 90 * 24 * time.Hour

	// A session's files differ in their endings. That of the records names their format.
	accountEnding, recordsEnding, outlineEnding = ".json", ".requests-1", ".head"
)

// A Session is what is stored of one, apart from its Records.
type Session struct {
	ID string `json:"id"`
	// Parent is set for a subagent's.
	Parent  string `json:"parent,omitempty"`
	Project string `json:"project"`
	// Subject is the start of the first prompt, without control codes.
	Subject string `json:"subject,omitempty"`
	// Updated is the time of the latest request, in Unix milliseconds.
	Updated int64 `json:"-"`
	Account
	LastMiss *Miss `json:"lastMiss,omitempty"`
}

// storedSession is a session's file.
type storedSession struct {
	Session
	// Last is the latest request, which the next one is priced against.
	Last   step       `json:"last"`
	Streak missStreak `json:"missStreak,omitzero"`
}

func sessionsFolder(place handlers.Place) string { return filepath.Join(place.State, "sessions") }

func sessionPath(place handlers.Place, id string) string {
	return filepath.Join(sessionsFolder(place), store.Key(id)+accountEnding)
}

func recordsPath(place handlers.Place, id string) string {
	return filepath.Join(sessionsFolder(place), store.Key(id)+recordsEnding)
}

func outlinePath(place handlers.Place, id string) string {
	return filepath.Join(sessionsFolder(place), store.Key(id)+outlineEnding)
}

// LoadSession reads one session. The error is fs.ErrNotExist if Tare never served it.
func LoadSession(place handlers.Place, id string) (Session, error) {
	session, err := loadSession(sessionPath(place, id))
	session.ID = id
	return session, err
}

func loadSession(path string) (Session, error) {
	stored, err := store.LoadKept[storedSession](path, sessionVersion)
	stored.Updated = stored.Last.At
	return stored.Session, err
}

// Sessions lists those of every project, the latest first. It leaves out any that
// cannot be read, and those that only the first release served, which stored no id.
func Sessions(place handlers.Place) []Session {
	var sessions []Session
	for _, path := range sessionPaths(place) {
		if session, err := loadSession(path); err == nil && session.ID != "" {
			sessions = append(sessions, session)
		}
	}
	slices.SortFunc(sessions, func(a, b Session) int { return cmp.Compare(b.Updated, a.Updated) })
	return sessions
}

func sessionPaths(place handlers.Place) (paths []string) {
	names, _ := store.ListKept(sessionsFolder(place)) // no folder, no sessions
	for _, name := range names {
		if strings.HasSuffix(name, accountEnding) {
			paths = append(paths, filepath.Join(sessionsFolder(place), name))
		}
	}
	return paths
}

// writeSession adds to the file rather than replacing it, because two windows
// can take turns in one session.
func (l *Ledger) writeSession(s *session) {
	l.checkWrite(store.UpdateKept(sessionPath(l.setup.Place, s.ID), sessionVersion, func(stored *storedSession) {
		stored.Add(s.unwritten)
		// Take up what another window has added, unless the file lacks some of our
		// own requests, because a write failed or it was lost.
		if stored.Requests >= s.Requests {
			s.Account = stored.Account
		}
		*stored = s.storedSession
	}))
	s.unwritten = Account{}

	if len(s.unrecorded) > 0 {
		err := appendRecords(recordsPath(l.setup.Place, s.ID), s.unrecorded)
		if l.checkWrite(err); err == nil {
			s.unrecorded = nil
		}
	}
}

// removeSession takes the path of the account, and removes what it can.
func removeSession(path string) {
	store.RemoveKept(path)
	for _, ending := range []string{recordsEnding, outlineEnding} {
		_ = os.Remove(strings.TrimSuffix(path, accountEnding) + ending)
	}
}

// sweepSessions removes those that have long been unused.
func sweepSessions(place handlers.Place) {
	for _, path := range sessionPaths(place) {
		if info, err := os.Stat(path); err == nil && time.Since(info.ModTime()) > sessionLife {
			removeSession(path)
		}
	}
}
