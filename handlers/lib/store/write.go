package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// syncFile is a variable because no test can cut the power.
var syncFile = (*os.File).Sync

// WriteFile replaces a file in one step, creating its folder if need be. A
// reader sees the old content or the new, and a full disk leaves the old.
//
// So does a power cut. A file system may store a rename before the content that
// it names, which leaves an empty file, so the content is synced first. The
// rename itself is an entry in the folder, which is synced after it.
func WriteFile(path string, data []byte, mode fs.FileMode) error {
	folder := filepath.Dir(path)
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	temp, err := os.CreateTemp(folder, ".tare-*")
	if err != nil {
		return err
	}
	_, err = temp.Write(data)
	if err = errors.Join(err, temp.Chmod(mode), syncContent(temp), temp.Close()); err == nil {
		err = os.Rename(temp.Name(), path)
	}
	if err != nil {
		_ = os.Remove(temp.Name()) // the first error is the one to report
		return err
	}
	syncFolder(folder)
	return nil
}

// OpenToAppend opens a private file for adding to it. It creates the file and its folder if need be.
func OpenToAppend(path string) (*os.File, error) {
	open := func() (*os.File, error) { return os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600) }
	file, err := open()
	if errors.Is(err, fs.ErrNotExist) {
		if err = os.MkdirAll(filepath.Dir(path), 0o700); err == nil {
			return open()
		}
	}
	return file, err
}

// syncContent does without on the file systems that cannot sync, such as some shared folders.
func syncContent(file *os.File) error {
	err := syncFile(file)
	if errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.EINVAL) {
		return nil
	}
	return err
}

// syncFolder reports nothing: Windows cannot sync a folder, and the file is
// already replaced, so a caller that was told otherwise would change it twice.
func syncFolder(path string) {
	if folder, err := os.Open(path); err == nil {
		_ = errors.Join(syncFile(folder), folder.Close())
	}
}
