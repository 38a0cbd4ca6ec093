package sessions

import (
	"database/sql"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	"github.com/opencode-tare/tare/handlers/lib/paths"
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
	db, err := sql.Open("sqlite", paths.URL(path)+"?"+query.Encode())
	if err == nil {
		db.SetMaxIdleConns(4) // a new connection reads the whole schema
	}
	return &database{db, path}, err
}

func hasWriteAheadLog(path string) bool {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	_, err := os.Stat(path + "-wal")
	return err == nil
}

// entries returns the session with the given id, or all if id is empty.
func (db *database) entries(id string) (entries []stored, err error) {
	match := "id = ?"
	if id == "" {
		match = "? = ''"
	}
	err = db.read(func(r reader) error {
		for _, table := range []string{"session", "session_v2"} {
			if !r.has(table) {
				continue
			}
			major, total := r.majorIn(table), "0, 0, 0, 0, 0"
			if major != "1" && strings.Contains(r.tables[table], "tokens_cache_write") {
				total = "cost, tokens_input, tokens_output + tokens_reasoning, tokens_cache_read, tokens_cache_write"
			}
			query := `SELECT id, coalesce(parent_id, ''), coalesce(title, ''), coalesce(directory, ''), CAST(time_created AS INTEGER),
				CAST(time_updated AS INTEGER), ` + major + `, ` + total + ` FROM ` + table + ` AS s WHERE ` + match
			e := stored{db: db}
			var used tokens
			var cost dollars
			columns := []any{&e.ID, &e.Parent, &e.Title, &e.Directory, &e.Created, &e.Updated, &e.Major, &cost, &used.Input, &used.Output, &used.Cache.Read, &used.Cache.Write}
			if err := r.each(query, id, columns, func() error {
				e.total = Charge{Usage: used.usage(), Dollars: cost.plausible()}
				entries = append(entries, e)
				return nil
			}); err != nil {
				return err
			}
		}
		return nil
	})
	return entries, err
}

// majorIn returns the SQL for the major of a table's session s. The previews of
// OpenCode 2, whose file is opencode-next.db, listed theirs in the table of OpenCode 1.
func (r reader) majorIn(table string) string {
	switch {
	case table == "session_v2" || !r.has("message"):
		return "2"
	case r.has("session_v2") || !r.has("session_message"):
		return "1"
	}
	return `iif(EXISTS (SELECT 1 FROM message WHERE session_id = s.id), 1, iif(EXISTS (SELECT 1 FROM session_message WHERE session_id = s.id), 2, 1))`
}

func (s stored) load(how Depth) (Session, error) {
	b := newBuilder(s.Entry)
	err := s.db.read(func(r reader) error {
		if s.Major == 1 {
			return r.messagesV1(b, how)
		}
		return r.messagesV2(b, how)
	})
	return b.Session, err
}

// A reader sees the database as it was at one moment.
type reader struct {
	tx *sql.Tx
	// tables holds the definition of each, by name.
	tables map[string]string
}

func (r reader) has(table string) bool { return r.tables[table] != "" }

func (db *database) read(work func(reader) error) error {
	tx, err := db.Begin()
	if err != nil {
		return db.describe(err)
	}
	defer func() { _ = tx.Rollback() }() // nothing was written
	r := reader{tx, map[string]string{}}
	var name, definition string
	err = r.each(`SELECT name, sql FROM sqlite_schema WHERE type = ?`, "table", []any{&name, &definition}, func() error { r.tables[name] = definition; return nil })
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

// Each row of a message or part holds it as JSON, without its id.

func (r reader) messagesV1(b *builder, how Depth) error {
	wanted := `session_id = ?`
	if how == UsageOnly {
		// Those of the messages that asked for a summary, since they are not the user's turns.
		wanted = `message_id IN (SELECT data ->> 'parentID' FROM message WHERE session_id = ? AND data GLOB '*"summary":*true*')`
	}
	parts, err := partsOf[partV1](r, `SELECT message_id, data FROM part WHERE `+wanted+` ORDER BY id`, b.ID)
	if err != nil {
		return err
	}
	var id string
	var data []byte
	return r.each(`SELECT id, data FROM message WHERE session_id = ? ORDER BY time_created, id`, b.ID, []any{&id, &data}, func() error {
		info := infoV1{ID: id}
		if err := decode(id, data, &info); err != nil {
			return err
		}
		b.addV1(info, parts[id])
		return nil
	})
}

func (r reader) messagesV2(b *builder, how Depth) (err error) {
	// Until a step has ended, its content has rows of its own.
	var running map[string][]partV2
	if how == Whole && r.has("session_part") {
		if running, err = partsOf[partV2](r, `SELECT message_id, data FROM session_part WHERE session_id = ? ORDER BY message_id, ordinal`, b.ID); err != nil {
			return err
		}
	}
	var id, kind string
	var data []byte
	column := "data"
	if how == UsageOnly {
		column = `json_remove(data, '$.content', '$.files', '$.native')` // SQLite passes over them several times as fast
	}
	err = r.each(`SELECT id, type, `+column+` FROM session_message WHERE session_id = ? ORDER BY seq`, b.ID, []any{&id, &kind, &data}, func() error {
		entry := messageV2{ID: id, Type: kind}
		if err := decode(id, data, &entry); err != nil {
			return err
		}
		if parts, found := running[id]; found {
			entry.Content = parts
		}
		b.addV2(entry)
		return nil
	})
	if err != nil || !r.has("blob") {
		return err
	}
	return r.inlineMedia(b)
}

// partsOf returns the rows of a query for a session's parts, by their message's id.
func partsOf[Part any](r reader, query, session string) (map[string][]Part, error) {
	parts := map[string][]Part{}
	var message string
	var data []byte
	return parts, r.each(query, session, []any{&message, &data}, func() error {
		var part Part
		err := decode(message, data, &part)
		parts[message] = append(parts[message], part)
		return err
	})
}

func decode(message string, data []byte, into any) error {
	if err := json.Unmarshal(data, into); err != nil {
		return fmt.Errorf("its message %s is damaged: %w", message, err)
	}
	return nil
}

// inlineMedia replaces OpenCode 2's references to its table of images by their content.
func (r reader) inlineMedia(b *builder) error {
	for _, message := range b.Messages {
		for _, call := range message.Calls {
			for i, media := range call.Media {
				hash, stored := strings.CutPrefix(media.URL, "media:")
				if !stored {
					continue
				}
				var content []byte
				err := r.each(`SELECT data FROM blob WHERE hash = ?`, hash, []any{&content}, func() error {
					call.Media[i].URL = "data:" + media.Mime + ";base64," + base64.StdEncoding.EncodeToString(content)
					return nil
				})
				if err != nil {
					return err
				}
			}
		}
	}
	return nil
}
