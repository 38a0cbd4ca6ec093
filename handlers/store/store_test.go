package store

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"sync"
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
