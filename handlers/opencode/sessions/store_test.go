package sessions

import (
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/opencode-tare/tare/handlers"
)

// bothMajors is a file that OpenCode 2 took over from OpenCode 1. It copied two
// sessions and went on with one of them.
const bothMajors = `
PRAGMA journal_mode = WAL;
CREATE TABLE session (id, parent_id, title, directory, time_created, time_updated);
CREATE TABLE session_v2 (id, parent_id, title, directory, time_created, time_updated);
CREATE TABLE message (id, session_id, time_created, data);
CREATE TABLE part (id, message_id, session_id, data);
CREATE TABLE session_message (id, session_id, type, seq, data);
CREATE TABLE session_part (message_id, session_id, ordinal, data);
INSERT INTO session VALUES ('left', NULL, 'Left', '/p', 1, 1), ('continued', NULL, 'Continued', '/p', 2, 2), ('damaged', 'left', 'Damaged', '/p', 3, 3);
INSERT INTO session_v2 VALUES ('left', NULL, 'Left', '/p', 1, 1), ('continued', NULL, NULL, '/p', 2, 9);
INSERT INTO message VALUES ('m1', 'left', 1, '{"role": "user"}'), ('m2', 'damaged', 1, '{"role": "us');
INSERT INTO part VALUES ('p2', 'm1', 'left', '{"type": "text", "text": "two"}'), ('p1', 'm1', 'left', '{"type": "text", "text": "one"}');
INSERT INTO session_message VALUES ('m3', 'continued', 'assistant', 1, '{"content": []}');
INSERT INTO session_part VALUES ('m3', 'continued', 0, '{"type": "text", "text": "still running"}');
`

// create writes OpenCode's file in a folder whose name a URI must escape.
func create(t testing.TB, script string) (handlers.Place, *sql.DB) {
	t.Helper()
	t.Setenv("OPENCODE_DB", "")
	place := handlers.Place{HostData: filepath.Join(t.TempDir(), "é 100% #1")}
	if err := os.Mkdir(place.HostData, 0o700); err != nil {
		t.Fatal(err)
	}
	db, err := sql.Open("sqlite", filepath.Join(place.HostData, "opencode.db"))
	if err == nil {
		db.SetMaxOpenConns(1)
		_, err = db.Exec(script)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return place, db
}

func open(t *testing.T, place handlers.Place) *Store {
	t.Helper()
	store, err := Open(place)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(store.Close)
	return store
}

func TestEachSessionIsListedOnceAndDamageCostsOnlyItsOwn(t *testing.T) {
	for _, running := range []bool{true, false} {
		place, host := create(t, bothMajors)
		if !running {
			_ = host.Close()
		}
		before, _ := os.ReadDir(place.HostData)
		store := open(t, place)

		list, err := store.List()
		if got, want := fmt.Sprint(list), "[{left Left /p  1 1 1} {continued  /p  2 2 9} {damaged Damaged /p left 1 3 3}]"; err != nil || got != want {
			t.Errorf("listed %s, %v", got, err)
		}
		for id, want := range map[string]string{"left": "one\ntwo", "continued": "still running"} {
			if session, err := store.Load(id); err != nil || session.Messages[0].Text != want {
				t.Errorf("%s: %+v, %v", id, session, err)
			}
		}
		if _, err := store.Load("damaged"); err == nil || !strings.Contains(err.Error(), "message m2 is damaged") {
			t.Errorf("the damaged session: %v", err)
		}
		if _, err := store.Load("other"); !errors.Is(err, ErrNotFound) {
			t.Errorf("an unknown session: %v", err)
		}
		if after, _ := os.ReadDir(place.HostData); len(after) != len(before) {
			t.Errorf("reading turned %v into %v", before, after)
		}
	}
}

func TestAFileThatCannotBeReadIsNamedAndTheOthersAreListed(t *testing.T) {
	place, _ := create(t, bothMajors)
	if err := os.WriteFile(filepath.Join(place.HostData, "opencode-local.db"), []byte(strings.Repeat("no database ", 100)), 0o600); err != nil {
		t.Fatal(err)
	}
	if list, err := open(t, place).List(); len(list) != 3 || err == nil || !strings.Contains(err.Error(), "opencode-local.db: file is not a database") {
		t.Errorf("%d sessions, %v", len(list), err)
	}
	t.Setenv("OPENCODE_DB", "opencode.db")
	if list, err := open(t, place).List(); len(list) != 3 || err != nil {
		t.Errorf("with the file named: %d sessions, %v", len(list), err)
	}
}

func TestAMissingEmptyOrLockedHostIsToldApart(t *testing.T) {
	place, _ := create(t, "CREATE TABLE project (id)")
	if list, err := open(t, place).List(); len(list) != 0 || err != nil {
		t.Errorf("an empty history: %v, %v", list, err)
	}
	if _, err := Open(handlers.Place{HostData: t.TempDir()}); !errors.Is(err, ErrNoHost) {
		t.Errorf("a missing host: %v", err)
	}
	place, _ = create(t, bothMajors+"PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; DELETE FROM part;")
	if _, err := open(t, place).List(); !errors.Is(err, ErrLocked) {
		t.Errorf("a locked host: %v", err)
	}
}

func TestRequestsFollowCompactionsAndClearing(t *testing.T) {
	const read = `[{"type": "tool", "state": {"status": "completed", "output": "x", "time": {"compacted": 35}}}]`
	session, err := Parse([]byte(`{"info": {"id": "s"}, "messages": [
		{"info": {"id": "A", "role": "user"}},
		{"info": {"id": "b", "role": "assistant", "time": {"created": 20}}, "parts": ` + read + `},
		{"info": {"id": "c", "role": "assistant", "time": {"created": 30}}, "parts": [{"type": "text", "text": "so"}]},
		{"info": {"id": "D", "role": "user"}},
		{"info": {"id": "failed", "role": "assistant", "error": {"name": "APIError"}, "tokens": {"input": 7}}},
		{"info": {"id": "e", "role": "assistant", "time": {"created": 40}}, "parts": [{"type": "text", "text": "so"}]},
		{"info": {"id": "O", "role": "user"}, "parts": [{"type": "compaction", "tail_start_id": "D"}]},
		{"info": {"id": "s", "role": "assistant", "parentID": "O", "summary": true, "tokens": {"input": 9}}},
		{"info": {"id": "f", "role": "assistant", "time": {"created": 50}}, "parts": [{"type": "text", "text": "so"}]}]}`))
	if err != nil {
		t.Fatal(err)
	}
	describe := func(history []handlers.Message) (ids string) {
		for _, message := range history {
			if ids += message.ID; len(message.Calls) > 0 && message.Calls[0].Fixed {
				ids += "(cleared)"
			}
		}
		return ids
	}
	var got []string
	for _, request := range slices.Collect(session.Requests()) {
		got = append(got, fmt.Sprint(request.Unchanged, " of ", describe(request.History)))
	}
	if want := []string{"0 of A", "1 of Ab", "1 of Ab(cleared)cD", "0 of OsDe"}; !slices.Equal(got, want) {
		t.Errorf("the requests are %q", got)
	}
	if next := describe(session.History()); next != "OsDef" || len(session.Overhead) != 2 {
		t.Errorf("the next request has %s, and the overhead is %v", next, session.Overhead)
	}
}

// paid has a session that went on in both majors after its first two requests. The total
// of another is above its messages. The preview of OpenCode 2 left a third.
const paid = `
CREATE TABLE session (id, parent_id, title, directory, time_created, time_updated);
CREATE TABLE session_v2 (id, parent_id, title, directory, time_created, time_updated, cost, tokens_input, tokens_output, tokens_reasoning, tokens_cache_read, tokens_cache_write);
CREATE TABLE message (id, session_id, time_created, data);
CREATE TABLE part (id, message_id, session_id, data);
CREATE TABLE session_message (id, session_id, type, seq, data);
INSERT INTO session VALUES ('both', NULL, '', '/p', 1, 40);
INSERT INTO message VALUES ('u', 'both', 1, '{"role": "user", "time": {"created": 1}}'),
	('a', 'both', 10, '{"role": "assistant", "time": {"created": 10}, "cost": 1, "tokens": {"input": 1}}'),
	('o', 'both', 19, '{"role": "user", "time": {"created": 19}}'),
	('s', 'both', 20, '{"role": "assistant", "parentID": "o", "summary": true, "time": {"created": 20, "completed": 21}, "cost": 2, "tokens": {"input": 2}}'),
	('g', 'both', 22, '{"role": "user", "time": {"created": 22}}'),
	('b', 'both', 40, '{"role": "assistant", "time": {"created": 40}, "cost": 4, "tokens": {"input": 4}}');
INSERT INTO part VALUES ('p', 'o', 'both', '{"type": "compaction", "auto": true}');
INSERT INTO session_v2 VALUES ('both', NULL, '', '/p', 1, 50, 11, 11, 0, 0, 0, 0), ('more', NULL, '', '/p', 1, 1, 48, 48, 0, 0, 0, 0);
INSERT INTO session_message VALUES ('u', 'both', 'user', 0, '{"time": {"created": 1}}'),
	('a', 'both', 'assistant', 1, '{"time": {"created": 10}, "cost": 1, "tokens": {"input": 1}}'),
	('v', 'both', 'user', 2, '{"time": {"created": 49}}'),
	('c', 'both', 'assistant', 3, '{"time": {"created": 50}, "cost": 8, "tokens": {"input": 8}}'),
	('d', 'more', 'assistant', 0, '{"time": {"created": 5}, "cost": 16, "tokens": {"input": 16}}');
ATTACH %q AS next;
CREATE TABLE next.session (id, parent_id, title, directory, time_created, time_updated);
CREATE TABLE next.message (id, session_id, time_created, data);
CREATE TABLE next.session_message (id, session_id, type, seq, data);
INSERT INTO next.session VALUES ('preview', NULL, '', '/p', 1, 1);
INSERT INTO next.session_message VALUES ('e', 'preview', 'assistant', 0, '{"time": {"created": 5}, "cost": 64, "tokens": {"input": 64}}');
`

func TestAllThatWasPaidForIsFoundOnce(t *testing.T) {
	place, host := create(t, "")
	if _, err := host.Exec(fmt.Sprintf(paid, filepath.Join(place.HostData, "opencode-next.db"))); err != nil {
		t.Fatal(err)
	}
	store := open(t, place)
	for _, depth := range []Depth{Whole, UsageOnly} {
		for id, want := range map[string]string{"both": "[1 2 4 8] in turns at [1 49]", "more": "[16 32] in turns at []", "preview": "[64] in turns at []"} {
			session, err := store.LoadPaid(id, depth)
			var costs []float64
			for _, charge := range session.Charges() {
				costs = append(costs, charge.Dollars)
			}
			if got := fmt.Sprint(costs, " in turns at ", session.Turns()); err != nil || got != want {
				t.Errorf("%s at depth %d: %s, %v", id, depth, got, err)
			}
		}
	}
}

// BenchmarkManySessions shows whether the time for one grows with their number.
func BenchmarkManySessions(b *testing.B) {
	for _, count := range []int{1000, 8000} {
		b.Run(fmt.Sprint(count, " sessions"), func(b *testing.B) {
			place, _ := create(b, fmt.Sprintf(`
				CREATE TABLE session_v2 (id PRIMARY KEY, parent_id, title, directory, time_created, time_updated);
				CREATE TABLE session_message (id, session_id PRIMARY KEY, type, seq, data);
				WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %d) INSERT INTO session_v2 SELECT 'ses_' || i, NULL, '', '/p', i, i FROM n;
				INSERT INTO session_message SELECT id, id, 'user', 0, '{"text": "hello"}' FROM session_v2;`, count))
			for b.Loop() {
				selection := Select(place, Query{})
				if all := slices.Collect(selection.All()); len(all) != count || all[0].Err != nil {
					b.Fatal(len(all), selection.Faults)
				}
				selection.Close()
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*count), "µs/session")
		})
	}
}
