package journal

import (
	"bytes"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/opencode-tare/tare/handlers/lib/store"
)

// written returns a journal that holds a record at each letter.
func written(t testing.TB, anchors string) (Folder, *File) {
	folder := FolderIn(t.TempDir())
	file := folder.New("session", "root")
	for _, anchor := range anchors {
		if err := file.Append(Record{At: string(anchor)}); err != nil {
			t.Fatal(err)
		}
	}
	return folder, file
}

func anchorsIn(file *File) (anchors string, err error) {
	records, err := file.Read()
	for _, record := range records {
		anchors += record.At
	}
	return anchors, err
}

// A damage changes a file's bytes. With nil the file is deleted.
type damage func([]byte) []byte

func (d damage) apply(t *testing.T, path string) {
	raw, err := os.ReadFile(path)
	if raw = d(raw); raw == nil {
		err = errors.Join(err, os.Remove(path))
	} else {
		err = errors.Join(err, os.WriteFile(path, raw, 0o600))
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestDamageCostsOnlyTheLinesThatBothFilesLack(t *testing.T) {
	replacing := func(old, with string) damage {
		return func(raw []byte) []byte { return bytes.Replace(raw, []byte(old), []byte(with), 1) }
	}
	var (
		whole   damage = bytes.Clone
		deleted damage = func([]byte) []byte { return nil }
		torn    damage = func(raw []byte) []byte { return raw[:len(raw)-3] }
		null    damage = func([]byte) []byte { return []byte(`{"version":1,"data":null}`) }
		newer          = replacing(`"version":1`, `"version":2`)
	)
	for name, test := range map[string]struct {
		own, twin damage
		want      string
		err       error
	}{
		"no damage":              {whole, whole, "abc", nil},
		"deleted":                {deleted, whole, "abc", nil},
		"no twin":                {whole, deleted, "abc", nil},
		"null":                   {null, whole, "abc", nil},
		"a changed letter":       {replacing(`"b"`, `"x"`), whole, "abc", nil},
		"a torn twin":            {whole, torn, "abc", nil},
		"other lines in each":    {replacing(`"b"`, `"x"`), torn, "abc", store.ErrDamaged},
		"the same line in each":  {torn, torn, "ab", store.ErrDamaged},
		"only a torn twin":       {deleted, torn, "ab", store.ErrDamaged},
		"both null":              {null, null, "", store.ErrDamaged},
		"a newer format":         {newer, newer, "", store.ErrNewer},
		"only a twin, and newer": {deleted, newer, "", store.ErrNewer},
	} {
		folder, file := written(t, "abc")
		test.own.apply(t, file.Path())
		test.twin.apply(t, file.Path()+twinSuffix)
		file, found := folder.Open("session")
		if !found {
			t.Fatalf("%s: there is no journal", name)
		}
		if got, err := anchorsIn(file); got != test.want || !errors.Is(err, test.err) || err != nil && !strings.Contains(err.Error(), file.Path()) {
			t.Errorf("%s: %q, %v", name, got, err)
		}
		err := file.Append(Record{At: "d"})
		if got, _ := anchorsIn(file); got != test.want+"d" || errors.Is(err, store.ErrNewer) != errors.Is(test.err, store.ErrNewer) {
			t.Errorf("%s, after one more: %q, %v", name, got, err)
		}
	}
}

func TestAFileKnowsWhenAnotherProcessHasWritten(t *testing.T) {
	folder, ours := written(t, "a")
	if ours.Changed() {
		t.Error("its own record counts as a change")
	}
	theirs, _ := folder.Open("session")
	if err := errors.Join(theirs.Append(Record{At: "b"}), ours.Append(Record{At: "c"})); err != nil || !ours.Changed() {
		t.Errorf("the other's record went unnoticed (%v)", err)
	}
	if got, err := anchorsIn(ours); got != "abc" || err != nil || ours.Changed() {
		t.Errorf("it reads %q, %v", got, err)
	}
}

func TestTheSweepGoesByASessionsNewestFile(t *testing.T) {
	folder, active := written(t, "a")
	idle := folder.New("idle", "root")
	errs := []error{idle.Append(Record{At: "a"})}
	for _, path := range []string{active.Path() + twinSuffix, idle.Path(), idle.Path() + twinSuffix} {
		errs = append(errs, os.Chtimes(path, time.Time{}, time.Now().Add(-2*KeepFor)))
	}
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
	folder.Sweep()
	if left := folder.Find("", ""); len(left) != 2 || left[0] != active.Path() || len(folder.Relatives("root")) != 1 {
		t.Errorf("left: %q", left)
	}
}

func FuzzGarbageAfterARecordCostsNoRecord(f *testing.F) {
	for _, seed := range []string{`{"version":1,"sum":0,"data":{"at":"x"}}`, `{"version":1,"da`, "\x00\x00\n\r\n", `[]`, `null`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, garbage []byte) {
		_, file := written(t, "a")
		damage(func(raw []byte) []byte { return append(append(raw, '\n'), garbage...) }).apply(t, file.Path())
		if err := file.Append(Record{At: "b"}); err != nil {
			t.Fatal(err)
		}
		if got, err := anchorsIn(file); !errors.Is(err, store.ErrNewer) && (!strings.HasPrefix(got, "a") || !strings.HasSuffix(got, "b")) {
			t.Errorf("%q, %v", got, err)
		}
	})
}
