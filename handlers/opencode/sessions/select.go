package sessions

import (
	"cmp"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/opencode-tare/tare/handlers"
)

// A Query says which sessions a command is asked about.
type Query struct {
	// Names are export files, folders of them and session ids. None means every
	// session that OpenCode has stored.
	Names []string
	// Since and Project, unless zero, keep only the sessions that were used since
	// then, and in that folder or below it.
	Since   time.Time
	Project string
	// Host, unless empty, is the program that exports a session id.
	Host string
	// Depth is that to which stored sessions are read.
	Depth Depth
}

// A Selection is the sessions that a Query names, yet to be loaded.
type Selection struct {
	// Stored lists all that OpenCode has, selected or not.
	Stored []Entry
	// Faults names the storage and the folders that could not be listed.
	Faults []error

	query Query
	store *Store
	// loads each run once, and return nil for a session that turns out not to fit the query.
	loads []func() *Loaded
}

// A Loaded is one session, or what kept it from loading.
type Loaded struct {
	Session Session
	Err     error
	// Name is what to call it in a message, and Named says that the user asked for this very session.
	Name  string
	Named bool
}

// Select resolves a query. The selection must be closed.
func Select(place handlers.Place, query Query) *Selection {
	s := &Selection{query: query}
	var storeErr error
	if s.store, storeErr = Open(place); storeErr == nil {
		s.Stored, storeErr = s.store.List()
	}
	if len(query.Names) == 0 {
		s.addStored(storeErr)
	}
	for _, name := range query.Names {
		switch info, err := os.Stat(name); {
		case err == nil && info.IsDir():
			s.addFolder(name)
		case err != nil && s.store != nil && query.Host == "" && sessionID.MatchString(name):
			s.add(name, true, func() (Session, error) { return s.store.LoadPaid(name, query.Depth) })
		default:
			s.add(name, true, func() (Session, error) { return Read(name, cmp.Or(query.Host, "opencode"), place.Cache) })
		}
	}
	return s
}

// Len counts the sessions, with those that may yet turn out not to fit the query.
func (s *Selection) Len() int { return len(s.loads) }

// All loads the sessions in order, a few ahead of their use. It can be run once.
func (s *Selection) All() iter.Seq[*Loaded] {
	return func(yield func(*Loaded) bool) {
		const ahead = 2
		var loading sync.WaitGroup
		defer loading.Wait() // none may outlive the storage
		for i, load := range s.loads {
			s.loads[i] = nil // it would keep its session in memory
			for _, later := range s.loads[i+1 : min(i+1+ahead, len(s.loads))] {
				loading.Go(func() { later() })
			}
			if next := load(); next != nil && !yield(next) {
				return
			}
		}
	}
}

// Close releases OpenCode's storage.
func (s *Selection) Close() {
	if s.store != nil {
		s.store.Close()
	}
}

func (s *Selection) addStored(err error) {
	if err != nil {
		s.Faults = append(s.Faults, err)
	}
	for _, entry := range s.Stored {
		if s.query.admits(entry) {
			s.loads = append(s.loads, sync.OnceValue(func() *Loaded {
				session, err := s.store.LoadPaid(entry.ID, s.query.Depth)
				return &Loaded{Session: session, Err: err, Name: fmt.Sprintf("%s (%s)", entry.ID, entry.Title)}
			}))
		}
	}
}

func (s *Selection) addFolder(folder string) {
	files, err := os.ReadDir(folder)
	files = slices.DeleteFunc(files, func(file os.DirEntry) bool { return !isExportName(file) })
	if err == nil && len(files) == 0 {
		err = fmt.Errorf("%s: the folder has no .json file", folder)
	}
	if err != nil {
		s.Faults = append(s.Faults, err)
	}
	for _, file := range files {
		path := filepath.Join(folder, file.Name())
		s.add(path, false, func() (Session, error) { return Read(path, "", "") })
	}
}

// isExportName leaves out hidden files, such as those that macOS puts beside a copy.
func isExportName(file os.DirEntry) bool {
	return !file.IsDir() && !strings.HasPrefix(file.Name(), ".") && strings.EqualFold(filepath.Ext(file.Name()), ".json")
}

// add takes a session whose time and folder are known only once it is loaded.
func (s *Selection) add(name string, named bool, load func() (Session, error)) {
	s.loads = append(s.loads, sync.OnceValue(func() *Loaded {
		session, err := load()
		entry := Entry{Directory: session.Directory}
		for _, message := range session.Messages {
			entry.Updated = max(entry.Updated, message.Created)
		}
		if err == nil && !s.query.admits(entry) {
			return nil
		}
		return &Loaded{session, err, name, named}
	}))
}

func (q Query) admits(entry Entry) bool {
	return !time.UnixMilli(entry.Updated).Before(q.Since) && (q.Project == "" || entry.IsIn(q.Project))
}
