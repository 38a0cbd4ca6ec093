package sessions

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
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
	Sources []Source
	// Stored lists all that OpenCode has, selected or not.
	Stored []Entry
	// Faults names the storage and the folders that could not be listed.
	Faults []error
	store  *Store
}

// A Source is one session.
type Source struct {
	// Name is what to call it in a message.
	Name string
	// Named says that the user asked for this very session.
	Named bool
	// Load fails with ErrFiltered if the session turns out not to fit the query.
	Load func() (Session, error)
}

// ErrFiltered means that a session is outside a Query's time or project.
var ErrFiltered = errors.New("the session is outside the days or the project asked for")

// Select resolves a query. The selection must be closed after its last Load.
func Select(place handlers.Place, query Query) *Selection {
	s := &Selection{}
	var storeErr error
	if s.store, storeErr = Open(place); storeErr == nil {
		s.Stored, storeErr = s.store.List()
	}
	if len(query.Names) == 0 {
		s.addStored(query, storeErr)
	}
	for _, name := range query.Names {
		if info, err := os.Stat(name); err == nil && info.IsDir() {
			s.addFolder(query, name)
			continue
		}
		s.add(query, Source{Name: name, Named: true}, func() (Session, error) {
			if _, err := os.Stat(name); err != nil && s.store != nil && query.Host == "" && sessionID.MatchString(name) {
				return s.store.LoadPaid(name, query.Depth)
			}
			return Read(name, cmp.Or(query.Host, "opencode"), place.Cache)
		})
	}
	return s
}

// A Loaded is a source with its session, or with what kept that from loading.
type Loaded struct {
	Source
	Session Session
	Err     error
}

// All loads the sessions in order, a few ahead of their use. It passes over those
// that turn out not to fit the query.
func (s *Selection) All() iter.Seq[Loaded] {
	return func(yield func(Loaded) bool) {
		const ahead = 3
		var loading []chan Loaded
		defer func() {
			for _, unwanted := range loading {
				<-unwanted // it must not outlive the storage
			}
		}()
		for rest := s.Sources; len(rest)+len(loading) > 0; {
			for ; len(rest) > 0 && len(loading) < ahead; rest = rest[1:] {
				done := make(chan Loaded, 1)
				loading = append(loading, done)
				go func(source Source) {
					session, err := source.Load()
					done <- Loaded{source, session, err}
				}(rest[0])
			}
			next := <-loading[0]
			if loading = loading[1:]; !errors.Is(next.Err, ErrFiltered) && !yield(next) {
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

func (s *Selection) addStored(query Query, err error) {
	if err != nil {
		s.Faults = append(s.Faults, err)
	}
	for _, entry := range s.Stored {
		if query.admits(entry.Updated, entry.Directory) {
			name := fmt.Sprintf("%s (%s)", entry.ID, entry.Title)
			s.Sources = append(s.Sources, Source{Name: name, Load: func() (Session, error) { return s.store.LoadPaid(entry.ID, query.Depth) }})
		}
	}
}

func (s *Selection) addFolder(query Query, folder string) {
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
		s.add(query, Source{Name: path}, func() (Session, error) { return Read(path, "", "") })
	}
}

// isExportName leaves out hidden files, such as those that macOS puts beside a copy.
func isExportName(file os.DirEntry) bool {
	return !file.IsDir() && !strings.HasPrefix(file.Name(), ".") && strings.EqualFold(filepath.Ext(file.Name()), ".json")
}

// add takes a source whose time and folder are known only once it is loaded.
func (s *Selection) add(query Query, source Source, load func() (Session, error)) {
	source.Load = func() (Session, error) {
		session, err := load()
		var used int64
		for _, message := range session.Messages {
			used = max(used, message.Created)
		}
		if err == nil && !query.admits(used, session.Directory) {
			err = ErrFiltered
		}
		return session, err
	}
	s.Sources = append(s.Sources, source)
}

func (q Query) admits(used int64, directory string) bool {
	if time.UnixMilli(used).Before(q.Since) {
		return false
	}
	below, err := filepath.Rel(q.Project, directory)
	return q.Project == "" || err == nil && filepath.IsLocal(below)
}
