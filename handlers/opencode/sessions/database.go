package sessions

import (
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"
)

// lockWait is how many milliseconds to wait for a host that is writing.
const lockWait = "2000"

// A database is one of OpenCode's SQLite files, opened for reading. The same file
// holds the user's keys, so only the tables of sessions are ever queried.
type database struct {
	*sql.DB
	path string
}

func openDatabase(path string) (*database, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	query := url.Values{"mode": {"ro"}, "_pragma": {"busy_timeout(" + lockWait + ")"}}
	if !hasWriteAheadLog(path) {
		// No host has the file open, and an ordinary reader would leave two files beside it.
		query.Set("immutable", "1")
	}
	// The path of a URI starts with a slash, before a drive letter too.
	address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: query.Encode()}
	db, err := sql.Open("sqlite", address.String())
	return &database{db, path}, err
}

func hasWriteAheadLog(path string) bool {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	_, err := os.Stat(path + "-wal")
	return err == nil
}

// sessionTables names the table of sessions, by major.
var sessionTables = [...]string{1: "session", 2: "session_v2"}

// entries returns the session with the given id, or all if id is empty.
func (db *database) entries(id string) (entries []Entry, err error) {
	err = db.read(func(r reader) error {
		for major := 1; major < len(sessionTables); major++ {
			if !r.tables[sessionTables[major]] {
				continue
			}
			query := `SELECT id, coalesce(parent_id, ''), coalesce(title, ''), coalesce(directory, ''),
				CAST(time_created AS INTEGER), CAST(time_updated AS INTEGER) FROM ` + sessionTables[major] + ` WHERE ? IN ('', id)`
			e := Entry{Major: major}
			columns := []any{&e.ID, &e.Parent, &e.Title, &e.Directory, &e.Created, &e.Updated}
			if err := r.each(query, id, columns, func() error { entries = append(entries, e); return nil }); err != nil {
				return err
			}
		}
		return nil
	})
	return entries, err
}

func (db *database) load(entry Entry) (Session, error) {
	b := newBuilder(entry)
	err := db.read(func(r reader) error {
		if entry.Major == 1 {
			return r.messagesV1(b)
		}
		return r.messagesV2(b)
	})
	return b.Session, err
}

// A reader sees the database as it was at one moment.
type reader struct {
	tx     *sql.Tx
	tables map[string]bool
}

func (db *database) read(work func(reader) error) error {
	tx, err := db.Begin()
	if err != nil {
		return db.describe(err)
	}
	defer func() { _ = tx.Rollback() }() // nothing was written
	r := reader{tx, map[string]bool{}}
	var name string
	err = r.each(`SELECT name FROM sqlite_schema WHERE type = ?`, "table", []any{&name}, func() error { r.tables[name] = true; return nil })
	if err == nil {
		err = work(r)
	}
	return db.describe(err)
}

// describe names the file in an error of SQLite's.
func (db *database) describe(err error) error {
	failure, ours := errors.AsType[*sqlite.Error](err)
	if !ours {
		return err
	}
	const primary = 0xff // the rest of a code refines it
	if code := failure.Code() & primary; code == codes.SQLITE_BUSY || code == codes.SQLITE_LOCKED {
		err = ErrLocked
	}
	return fmt.Errorf("cannot read %s: %w", db.path, err)
}

// each runs a query with one argument, and calls visit with each row in columns.
func (r reader) each(query, argument string, columns []any, visit func() error) error {
	rows, err := r.tx.Query(query, argument)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(columns...); err != nil {
			return err
		}
		if err := visit(); err != nil {
			return err
		}
	}
	return rows.Err()
}
