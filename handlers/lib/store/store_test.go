package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
)

func increment(n *int) { *n++ }

func TestConcurrentUpdatesLoseNothing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "count.json")
	var all sync.WaitGroup
	for range 20 {
		all.Go(func() {
			if err := Update(path, 1, increment); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	if count, err := Load[int](path, 1); count != 20 || err != nil {
		t.Errorf("Load = %d, %v", count, err)
	}
	if info, _ := os.Stat(path); runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("mode = %v", info.Mode())
	}
}

func TestANewerFileIsLeftAlone(t *testing.T) {
	path := filepath.Join(t.TempDir(), "count.json")
	if err := Save(path, 2, 5); err != nil {
		t.Fatal(err)
	}
	if err := Update(path, 1, increment); !errors.Is(err, ErrNewer) {
		t.Errorf("Update = %v", err)
	}
	if count, _ := Load[int](path, 2); count != 5 {
		t.Errorf("count = %d", count)
	}
}

func TestDamageIsSetAsideAndAKeptFileSurvivesIt(t *testing.T) {
	for want, update := range map[int]func(string, int, func(*int)) error{1: Update[int], 2: UpdateKept[int]} {
		path := filepath.Join(t.TempDir(), "count.json")
		if err := errors.Join(update(path, 1, increment), os.Truncate(path, 9), update(path, 1, increment)); err != nil {
			t.Fatal(err)
		}
		damaged, _ := os.ReadFile(path + ".damaged")
		if count, _ := Load[int](path, 1); count != want || want == 1 && len(damaged) != 9 {
			t.Errorf("count = %d, want %d; set aside %q", count, want, damaged)
		}
	}
}

func TestTheTwinStandsInForAFileThatIsLost(t *testing.T) {
	holding := func(text string) func(string) error {
		return func(path string) error { return os.WriteFile(path, []byte(text), 0o600) }
	}
	for name, lose := range map[string]func(string) error{
		"deleted":      os.Remove,
		"empty":        holding(""),
		"zeroed":       holding("\x00\x00\x00"),
		"null":         holding("null"),
		"null data":    holding(`{"version": 1, "data": null}`),
		"without data": holding(`{"version": 1}`),
	} {
		path := filepath.Join(t.TempDir(), "count.json")
		if err := errors.Join(UpdateKept(path, 1, increment), lose(path)); err != nil {
			t.Fatal(err)
		}
		if names, err := ListKept(filepath.Dir(path)); !slices.Equal(names, []string{"count.json", "count.json.lock"}) {
			t.Errorf("%s: ListKept = %q, %v", name, names, err)
		}
		if err := UpdateKept(path, 1, increment); err != nil {
			t.Fatal(err)
		}
		if count, err := Load[int](path, 1); count != 2 {
			t.Errorf("%s: count = %d, %v", name, count, err)
		}
	}
}

func TestAKeptFileThatNeverWasIsMissing(t *testing.T) {
	if _, err := LoadKept[int](filepath.Join(t.TempDir(), "count.json"), 1); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("LoadKept = %v", err)
	}
}

func TestANewerFileOrTwinIsNamedAsTheCause(t *testing.T) {
	for _, suffix := range []string{"", twin} {
		path := filepath.Join(t.TempDir(), "count.json")
		if err := Save(path+suffix, 2, 5); err != nil {
			t.Fatal(err)
		}
		advice := Advice(UpdateKept(path, 1, increment))
		if !strings.Contains(advice, "newer Tare") || strings.Contains(advice, "free space") {
			t.Errorf("%q: %s", suffix, advice)
		}
		if count, _ := Load[int](path+suffix, 2); count != 5 {
			t.Errorf("%q: count = %d", suffix, count)
		}
	}
}

func TestContentIsSyncedBeforeTheRenameAndTheFolderAfter(t *testing.T) {
	path := filepath.Join(t.TempDir(), "config.json")
	var syncs []string
	var failure error
	t.Cleanup(func() { syncFile = (*os.File).Sync })
	syncFile = func(file *os.File) error {
		synced, _ := os.ReadFile(file.Name()) // nothing, for the folder
		visible, _ := os.ReadFile(path)
		syncs = append(syncs, string(synced)+"/"+string(visible))
		return failure
	}
	if err := WriteFile(path, []byte("old"), 0o600); err != nil || !slices.Equal(syncs, []string{"old/", "/old"}) {
		t.Errorf("synced %q: %v", syncs, err)
	}

	for _, c := range []struct {
		failure error
		want    string
	}{{syscall.ENOSPC, "old"}, {errors.ErrUnsupported, "new"}} {
		failure = c.failure
		err := WriteFile(path, []byte("new"), 0o600)
		if got, _ := os.ReadFile(path); string(got) != c.want || (err == nil) != (c.want == "new") {
			t.Errorf("%v: the file holds %q: %v", c.failure, got, err)
		}
	}
}
