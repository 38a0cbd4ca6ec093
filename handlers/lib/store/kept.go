package store

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
)

// A kept file has a twin, <path>.copy, for what cannot be rebuilt from anything
// else. Losing either one loses nothing.
const twin = ".copy"

// LoadKept is Load for a file that UpdateKept wrote. It reads the twin when the
// file is missing, unreadable, damaged or holds null.
func LoadKept[T any](path string, version int) (T, error) {
	value, err := Load[*T](path, version)
	if value == nil && !errors.Is(err, ErrNewer) {
		if copied, failure := Load[*T](path+twin, version); copied != nil || errors.Is(failure, ErrNewer) {
			value, err = copied, failure
		}
	}
	if value == nil {
		var none T
		return none, err
	}
	return *value, nil
}

// ListKept returns the sorted names of a folder's files, where a twin stands for
// its file, so that one which is missing is listed too. A missing folder has none.
func ListKept(folder string) ([]string, error) {
	entries, err := os.ReadDir(folder)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var names []string
	for _, entry := range entries {
		names = append(names, strings.TrimSuffix(entry.Name(), twin))
	}
	slices.Sort(names)
	return slices.Compact(names), err
}

// UpdateKept is Update for a file with a twin.
func UpdateKept[T any](path string, version int, change func(*T)) error {
	return update(path, LoadKept[T], version, func(value *T) error {
		change(value)
		if err := Save(path, version, value); err != nil {
			return err
		}
		// The change is made, and a caller told otherwise would make it again.
		_ = Save(path+twin, version, value)
		return nil
	})
}

// RemoveKept removes a kept file with all that belongs to it, as far as it can.
func RemoveKept(path string) {
	for _, suffix := range []string{"", twin, ".lock", ".damaged"} {
		_ = os.Remove(path + suffix)
	}
}

// update loads a file under its lock, and has save change and write it.
func update[T any](path string, load func(string, int) (T, error), version int, save func(*T) error) error {
	return Locked(path, func() error {
		value, err := load(path, version)
		if errors.Is(err, ErrDamaged) {
			err = os.Rename(path, path+".damaged")
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return save(&value)
	})
}
