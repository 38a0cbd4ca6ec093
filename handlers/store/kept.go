package store

import (
	"errors"
	"io/fs"
	"os"
)

// A kept file has a twin, <path>.copy, for what cannot be rebuilt from anything
// else. Damage to either one loses nothing.
const twin = ".copy"

// LoadKept is Load for a file that UpdateKept wrote.
func LoadKept[T any](path string, version int) (T, error) {
	value, err := Load[T](path, version)
	if errors.Is(err, ErrDamaged) {
		if copied, failure := Load[T](path+twin, version); failure == nil {
			return copied, nil
		}
	}
	return value, err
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
