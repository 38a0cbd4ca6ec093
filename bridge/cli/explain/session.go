// Package explain shows what Tare did in a session, and lets the user overrule it.
//
// A [Session] joins what the host, the journal and the ledger have stored. Each view
// of it is written onto a page, which `tare explain` and `tare overrule` print and
// /tare shows in a dialog. So the terminal and the TUI cannot disagree.
package explain

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/opencode-tare/tare/bridge/config"
	"github.com/opencode-tare/tare/bridge/ledger"
	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/opencode/hostconfig"
	"github.com/opencode-tare/tare/handlers/opencode/sessions"
	"github.com/opencode-tare/tare/handlers/prune"
)

// A Session is all that is stored of one: the messages that the host keeps, the
// journal of what was changed, and the ledger of what that cost.
type Session struct {
	sessions.Session
	// Faults names what could not be read, without which the rest still shows.
	Faults []error

	journal *prune.Inspector
	ledger  ledger.Session
	records []ledger.Record
	// booked holds the records by the step that answered them.
	booked map[string]ledger.Record
	// servedSince is when Tare took over a session that began without it, or zero.
	servedSince int64
	// next and cache describe the request that an order would go with.
	next  handlers.Request
	cache handlers.Cache
}

// load reads the session that an id or an export file names, or for "" the latest
// of the place's project. Its options are those of its own folder.
func load(place handlers.Place, name string) (*Session, error) {
	stored, err := fromHost(place, name)
	if err != nil {
		return nil, err
	}
	return join(handlers.PlaceOf(cmp.Or(stored.Directory, place.Directory)), stored), nil
}

func fromHost(place handlers.Place, name string) (stored sessions.Session, err error) {
	isFile := name != "" && (!strings.HasPrefix(name, "ses_") || strings.ContainsAny(name, "."+string(filepath.Separator)))
	if name == "" {
		if name, err = latestIn(place); err != nil {
			return stored, err
		}
	}
	if isFile {
		stored, err = sessions.Read(name, "", "")
	} else {
		stored, err = sessions.Load(place, name)
	}
	if err != nil && !errors.Is(err, sessions.ErrNoHost) {
		err = fmt.Errorf("%s: %w", name, err)
	}
	return stored, err
}

// latestIn passes over subagents' sessions. A file that cannot be read is an error
// only if no other file has a session of the project.
func latestIn(place handlers.Place) (string, error) {
	store, err := sessions.Open(place)
	if err != nil {
		return "", err
	}
	defer store.Close()
	entries, err := store.List()
	entries = slices.DeleteFunc(entries, func(entry sessions.Entry) bool { return entry.Parent != "" || !entry.IsIn(place.Worktree) })
	if len(entries) == 0 {
		return "", cmp.Or(err, fmt.Errorf("OpenCode has no session in %s; go to a project's folder, or name a session, which `tare stats` lists", place.Worktree))
	}
	return slices.MaxFunc(entries, func(a, b sessions.Entry) int { return cmp.Compare(a.Updated, b.Updated) }).ID, nil
}

func join(place handlers.Place, stored sessions.Session) *Session {
	s := &Session{Session: stored}
	var accountErr, recordsErr error
	s.ledger, accountErr = ledger.LoadSession(place, s.ID)
	s.next, s.cache = s.ledger.Next()
	s.records, recordsErr = ledger.Records(place, s.ID)
	if err := cmp.Or(recordsErr, accountErr); err != nil && !errors.Is(err, fs.ErrNotExist) {
		s.Faults = append(s.Faults, fmt.Errorf("savings are left out: %w", err))
	}
	s.booked = map[string]ledger.Record{}
	for _, record := range s.records {
		s.booked[record.Step] = record
	}
	s.servedSince = s.firstServed()
	s.journal = prune.Inspect(place, pruneOptions(place, s.Major), s.next, s.History(), s.servedSince)
	if damage := s.journal.Damage; damage != nil {
		s.Faults = append(s.Faults, fmt.Errorf("what was hidden may show as sent: %w", damage))
	}
	return s
}

// firstServed returns the time of the first step that the ledger has, if the session made
// requests of its own before that. The steps that a fork has copied are not its own.
func (s *Session) firstServed() int64 {
	ranWithout := false
	for _, message := range s.Messages {
		if _, found := s.booked[message.ID]; found {
			return either(ranWithout, message.Created, 0)
		}
		ranWithout = ranWithout || message.Usage.Prompt() > 0 && message.Created >= s.Created
	}
	return 0
}

// pruneOptions returns those that the plugin is given in a place.
func pruneOptions(place handlers.Place, major int) *prune.Options {
	return config.Section[prune.Options](config.Load([]handlers.Feature{prune.Feature}, place, hostconfig.TareOptions(place, major)))
}
