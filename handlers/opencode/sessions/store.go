package sessions

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/opencode-tare/tare/handlers"
)

// The faults that a caller may want to tell apart.
var (
	ErrNoHost   = errors.New("OpenCode has stored no sessions")
	ErrLocked   = errors.New("another program has locked it; close that program or wait for it, and try again")
	ErrNotFound = errors.New("OpenCode has no session with that id")
)

// A Store is the sessions of the installed OpenCode. It is safe for concurrent
// use, and while OpenCode runs.
//
// Both majors keep their sessions in one SQLite file, in tables of their own, and
// a build from another channel has a file beside it. Reading those needs no host,
// where a server would take seconds to start and would migrate the file.
type Store struct{ databases []*database }

// Open finds OpenCode's storage, or fails with ErrNoHost. It reads nothing yet.
func Open(place handlers.Place) (*Store, error) {
	paths := databasePaths(place)
	if len(paths) == 0 {
		return nil, fmt.Errorf("%w in %s", ErrNoHost, place.HostData)
	}
	store := &Store{}
	for _, path := range paths {
		db, err := openDatabase(path)
		if err != nil {
			store.Close()
			return nil, err
		}
		store.databases = append(store.databases, db)
	}
	return store, nil
}

// Load is [Store.Load] for a caller that needs only one session.
func Load(place handlers.Place, id string) (Session, error) {
	store, err := Open(place)
	if err != nil {
		return Session{}, err
	}
	defer store.Close()
	return store.Load(id)
}

func databasePaths(place handlers.Place) (paths []string) {
	if named := os.Getenv("OPENCODE_DB"); named != "" {
		if !filepath.IsAbs(named) {
			named = filepath.Join(place.HostData, named)
		}
		if _, err := os.Stat(named); err != nil {
			return nil
		}
		return []string{named}
	}
	files, _ := os.ReadDir(place.HostData) // no folder, no sessions
	for _, file := range files {
		name := file.Name()
		if name == "opencode.db" || strings.HasPrefix(name, "opencode-") && strings.HasSuffix(name, ".db") {
			paths = append(paths, filepath.Join(place.HostData, name))
		}
	}
	return paths
}

// Close releases the files.
func (s *Store) Close() {
	for _, db := range s.databases {
		_ = db.Close() // nothing was written
	}
}

// A stored is one copy of a session.
type stored struct {
	Entry
	db *database
	// total is the host's own sum of the session's requests, if it keeps one.
	total Charge
}

// List returns every session, subagents' included, oldest first. A file that
// cannot be read is named in the error, and the others are still listed.
func (s *Store) List() ([]Entry, error) {
	found, err := s.find("")
	entries := make([]Entry, 0, len(found))
	for _, copies := range found {
		entries = append(entries, copies[0].Entry)
	}
	slices.SortFunc(entries, func(a, b Entry) int { return cmp.Or(cmp.Compare(a.Created, b.Created), cmp.Compare(a.ID, b.ID)) })
	return entries, err
}

// Load returns a session as it was last used, or ErrNotFound.
func (s *Store) Load(id string) (Session, error) {
	found, err := s.find(id)
	if found[id] == nil {
		return Session{}, cmp.Or(err, ErrNotFound)
	}
	return found[id][0].load(Whole)
}

// A Depth says how much of a session is read.
type Depth int

// UsageOnly is many times faster, and is enough for Session.Charges and Session.Turns.
const (
	Whole Depth = iota
	UsageOnly
)

// LoadPaid is Load with all else that was paid for: the session's Branches, and its Unlisted charge.
func (s *Store) LoadPaid(id string, how Depth) (Session, error) {
	found, err := s.find(id)
	copies := found[id]
	if copies == nil {
		return Session{}, cmp.Or(err, ErrNotFound)
	}
	session, err := copies[0].load(how)
	for _, other := range copies[1:] {
		if other.Updated != copies[0].Updated && err == nil {
			var branch Session
			branch, err = other.load(how)
			session.Branches = append(session.Branches, branch)
		}
	}
	if copies[0].Major == 2 {
		session.addUnlisted(copies[0].total)
	}
	return session, err
}

// find returns the copies of each session by id, the one that was used last first: those
// of one session, or of all if id is empty.
func (s *Store) find(id string) (map[string][]stored, error) {
	found := map[string][]stored{}
	var failures []error
	for _, db := range s.databases {
		entries, err := db.entries(id)
		failures = append(failures, err)
		for _, entry := range entries {
			found[entry.ID] = append(found[entry.ID], entry)
			slices.SortStableFunc(found[entry.ID], func(a, b stored) int { return cmp.Compare(b.Updated, a.Updated) })
		}
	}
	return found, errors.Join(failures...)
}

// HasConsoleAccount reports whether `opencode console login` has left an account
// in the storage. OpenCode 1 then fetches its organisation's providers and rules.
func (s *Store) HasConsoleAccount() bool {
	for _, db := range s.databases {
		var id string
		if db.QueryRow(`SELECT active_account_id FROM account_state WHERE active_account_id IS NOT NULL`).Scan(&id) == nil {
			return true
		}
	}
	return false
}
