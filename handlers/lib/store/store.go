// Package store keeps Tare's own files: versioned, private to the user, written
// atomically, and safe with several processes at once.
package store

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/gofrs/flock"
)

var (
	// ErrDamaged means that a file is not one that Save wrote.
	ErrDamaged = errors.New("the file is damaged")
	// ErrNewer means that a later release wrote the file, which must be left alone.
	ErrNewer = errors.New("the file was written by a newer Tare")
)

// lockWait bounds the wait for a process that is stuck while it holds a lock.
const lockWait = 3 * time.Second

type envelope struct {
	Version int             `json:"version"`
	Data    json.RawMessage `json:"data"`
}

// Key turns any text, such as a path or an id from outside, into a file name.
func Key(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:8])
}

// Load reads a file that Save wrote in the given format version. Its error may
// be fs.ErrNotExist, ErrDamaged or ErrNewer.
func Load[T any](path string, version int) (T, error) {
	var value, none T
	raw, err := os.ReadFile(path)
	if err != nil {
		return none, err
	}
	var file envelope
	err = json.Unmarshal(raw, &file)
	if err == nil && file.Version > version {
		return none, fmt.Errorf("%s: %w", path, ErrNewer)
	}
	if err != nil || file.Version != version || json.Unmarshal(file.Data, &value) != nil {
		return none, fmt.Errorf("%s: %w", path, ErrDamaged)
	}
	return value, nil
}

// Save writes value as {"version": version, "data": value}.
func Save(path string, version int, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return WriteFile(path, fmt.Appendf(nil, "{\"version\":%d,\"data\":%s}\n", version, data), 0o600)
}

// Update loads a file, changes its value and saves it, while no other process
// can. A missing file starts from the zero value, and so does a damaged one,
// which is kept beside it as <path>.damaged.
func Update[T any](path string, version int, change func(*T)) error {
	return update(path, Load[T], version, func(value *T) error {
		change(value)
		return Save(path, version, value)
	})
}

// Locked runs work while holding the lock that guards path.
func Locked(path string, work func() error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), lockWait)
	defer cancel()
	lock := flock.New(path + ".lock")
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return fmt.Errorf("lock %s: %w", path, err)
	}
	return errors.Join(work(), lock.Unlock())
}

// keptUnused is long past the life of any provider's cache.
const keptUnused = 90 * 24 * time.Hour

// Sweep removes all in a folder that has been unchanged for 90 days, but for the spared names.
func Sweep(folder string, spared ...string) {
	entries, _ := os.ReadDir(folder) // no folder, no files
	for _, entry := range entries {
		info, err := entry.Info()
		if err == nil && time.Since(info.ModTime()) > keptUnused && !slices.Contains(spared, entry.Name()) {
			_ = os.RemoveAll(filepath.Join(folder, entry.Name())) // the next start tries again
		}
	}
}

// Advice words why a file could not be written, and what the user can do. It
// names no temporary file, so that one fault always gives one message.
func Advice(err error) string {
	switch {
	case errors.Is(err, ErrNewer):
		return "A newer Tare wrote the files there, and they are left alone. Update Tare."
	case errors.Is(err, context.DeadlineExceeded):
		return "Another process holds a lock there. Close the OpenCode that is stuck."
	}
	if refusal, ok := errors.AsType[syscall.Errno](err); ok {
		err = refusal
	}
	return fmt.Sprintf("The system says: %v. Check the folder's permissions and the free space.", err)
}
