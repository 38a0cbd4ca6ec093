package ledger

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"math"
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
	Account
	LastMiss *Miss `json:"lastMiss,omitempty"`

	// Last is the agent's latest request, which the next one is priced against.
	Last   step       `json:"last"`
	Twin   Twin       `json:"twin,omitzero"`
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
	stored, err := store.LoadKept[Session](sessionPath(place, id), sessionVersion)
	stored.ID = id
	return stored, err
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

// write adds to the session's file rather than replacing it, because two windows
// can take turns in one session.
func (b *Book) write() {
	l := b.ledger
	l.checkWrite(store.UpdateKept(sessionPath(l.setup.Place, b.id), sessionVersion, func(stored *Session) {
		stored.Add(b.unwritten)
		// Take up what another window has added, unless the file lacks some of our
		// own requests, because a write failed or it was lost.
		if stored.Requests >= b.stored.Requests {
			b.stored.Account = stored.Account
		}
		*stored = b.stored
	}))
	b.changed, b.unwritten = false, Account{}

	if len(b.unrecorded) > 0 {
		err := appendRecords(recordsPath(l.setup.Place, b.id), b.unrecorded)
		if l.checkWrite(err); err == nil {
			b.unrecorded = nil
		}
	}
}

// Forget removes the files of a deleted session. What it saved stays in the totals.
func (l *Ledger) Forget(id string) {
	l.update(func() {
		l.inUse = slices.DeleteFunc(l.inUse, func(b *Book) bool { return b.id == id })
		removeSession(sessionPath(l.setup.Place, id))
	})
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

// Conditions are the facts of a request that only a running host can tell. They
// are stored so that a command can say what the session's next request will meet.
type Conditions struct {
	Route handlers.Route `json:"route"`
	// Cache is what the request was expected to find.
	Cache   handlers.Cache    `json:"cache"`
	Renamed map[string]string `json:"renamed,omitempty"`
	Foreign []string          `json:"foreign,omitempty"`
}

// Next returns the session's next request, as far as its latest tells, and the
// cache that it would find now. Without a record, only the session is known.
func (s Session) Next() (handlers.Request, handlers.Cache) {
	known := s.Last.Conditions
	cache := known.Cache
	cache.Idle = time.Since(time.UnixMilli(s.Last.At))
	cache.Warm = cache.Idle <= cache.Lifetime && !cache.Absent()
	return handlers.Request{
		Session: s.ID, Parent: s.Parent, Kind: handlers.Main, Model: s.Last.Model,
		Route: known.Route, Renamed: known.Renamed, Foreign: known.Foreign,
	}, cache
}

// OwnAccount returns the requests and savings of a session without those of its
// subagents, whose ids are given. It is zero if Tare never saw the session.
func OwnAccount(place handlers.Place, id string, subagents []string) (Account, error) {
	whole, err := LoadSession(place, id)
	if errors.Is(err, fs.ErrNotExist) {
		return Account{}, nil
	}
	if err != nil || whole.Requests == 0 {
		return Account{}, err
	}
	own := Account{Saved: map[string]Cost{}, Requests: whole.Requests, Priced: whole.Priced}
	maps.Copy(own.Saved, whole.Saved)
	for _, subagent := range subagents {
		part, err := LoadSession(place, subagent)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return Account{}, err
		}
		own.Requests -= part.Requests
		for feature, saving := range part.Saved {
			own.Saved[feature] = own.Saved[feature].minus(saving)
		}
	}
	return own, nil
}

// Analysis is the Kind of a Record for a call of a model that only Tare made.
const Analysis handlers.Kind = "analysis"

// A Record is one answered request of a session. A subagent's are in its own.
type Record struct {
	// At is when it was made, in Unix milliseconds.
	At int64 `json:"at"`
	// Kind is empty for a step of the agent, and else Compaction or Analysis.
	Kind handlers.Kind `json:"kind,omitempty"`
	// Step is the id of the message that answered it, and Messages the length of
	// the history that it carried, folded steps included.
	Step     string `json:"step,omitempty"`
	Messages int    `json:"messages,omitempty"`
	// Model is provider/id.
	Model string         `json:"model"`
	Usage handlers.Usage `json:"usage"`
	// Dollars is what it cost, which is zero where the host lists no prices.
	Dollars float64 `json:"dollars,omitempty"`
	// Unedited is the size that the request would have had with none of Tare's changes.
	// Earlier releases did not record it.
	Unedited int `json:"unedited,omitempty"`
	// Saved is net, against the session's Twin, and includes any compaction of that.
	Saved Cost `json:"saved"`
	// Rewrote says that Tare changed what an earlier request had sent.
	Rewrote bool  `json:"rewrote,omitempty"`
	Miss    *Miss `json:"miss,omitempty"`
}

// Records returns a session's requests, oldest first, or none if it has no
// record. A line that a crash has damaged is left out.
func Records(place handlers.Place, session string) ([]Record, error) {
	raw, err := os.ReadFile(recordsPath(place, session))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var records []Record
	for line := range bytes.Lines(raw) {
		var record Record
		if json.Unmarshal(line, &record) == nil && record.At > 0 {
			records = append(records, record)
		}
	}
	return records, err
}

// appendRecords writes once, so that two processes cannot mix their lines. Each
// line starts with its newline, which ends any that a crash left unfinished.
func appendRecords(path string, records []Record) error {
	var lines []byte
	for _, record := range records {
		record.Dollars, record.Saved.Dollars = rounded(record.Dollars), rounded(record.Saved.Dollars)
		line, err := json.Marshal(record)
		if err != nil {
			return err
		}
		lines = append(append(lines, '\n'), line...)
	}
	file, err := store.OpenToAppend(path)
	if err != nil {
		return err
	}
	_, err = file.Write(lines)
	return errors.Join(err, file.Sync(), file.Close())
}

// rounded drops the digits of an amount that only take up room.
func rounded(dollars float64) float64 { return math.Round(dollars*1e8) / 1e8 }
