package system

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/opencode-tare/tare/handlers/lib/store"
	"github.com/opencode-tare/tare/handlers/lib/userfile"
	"github.com/opencode-tare/tare/seeds"
)

// A Folder is the path of the user's texts.
type Folder string

// FolderIn returns the Folder within OpenCode's configuration folder.
func FolderIn(hostConfig string) Folder { return Folder(filepath.Join(hostConfig, "slim-system")) }

// Path returns the file of a text.
func (f Folder) Path(name string) string { return filepath.Join(string(f), filepath.FromSlash(name)) }

// Tools returns the directory of a major's tool texts.
func (f Folder) Tools(major int) string { return f.Path(seeds.ToolDirectory(major)) }

// Prompts returns the directory of a major's prompts.
func (f Folder) Prompts(major int) string { return f.Path(seeds.PromptDirectory(major)) }

// A File is one of the user's texts, or the reason why it cannot be read.
type File struct {
	Path, Text string
	Err        error
}

// readTexts reads the texts in one directory, by id. A missing directory has none.
func readTexts(directory string) (map[string]File, error) {
	entries, err := os.ReadDir(directory)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	files := map[string]File{}
	for _, entry := range entries {
		id, isText := strings.CutSuffix(entry.Name(), seeds.Extension)
		if !isText || checkID(id) != nil { // such as an editor's lock file
			continue
		}
		file := File{Path: filepath.Join(directory, entry.Name())}
		if info, err := os.Stat(file.Path); err == nil && !info.Mode().IsRegular() {
			file.Err = fmt.Errorf("%s: not a regular file", file.Path)
		} else {
			file.Text, file.Err = userfile.Text(file.Path)
		}
		files[id] = file
	}
	return files, err
}

// Read returns the files of the given majors, by name.
func (f Folder) Read(majors ...int) (map[string]File, error) {
	all := map[string]File{}
	var failures []error
	for _, folder := range seeds.Directories(majors...) {
		files, err := readTexts(f.Path(folder))
		failures = append(failures, err)
		for id, file := range files {
			all[folder+"/"+id+seeds.Extension] = file
		}
	}
	return all, errors.Join(failures...)
}

// Edited reports whether the file holds anything that the user could miss.
func (f File) Edited() bool { return f.Err != nil || !seeds.Unedited(filepath.Base(f.Path), f.Text) }

// Seed writes a major's defaults where a file is missing or holds an older default.
func (f Folder) Seed(major int) error {
	files, err := f.Read(major)
	if err != nil {
		return err
	}
	for name, text := range seeds.Defaults(major) {
		if file, found := files[name]; !found || !file.Edited() && strings.TrimSpace(file.Text) != strings.TrimSpace(text) {
			err = errors.Join(err, f.write(name, text))
		}
	}
	return err
}

// Unseed removes the texts that hold only a default, and the folders that this empties.
// A link is the user's own, whatever it leads to.
func (f Folder) Unseed() error {
	files, err := f.Read(1, 2)
	for _, file := range files {
		if info, statErr := os.Lstat(file.Path); statErr == nil && info.Mode().IsRegular() && !file.Edited() {
			err = errors.Join(err, os.Remove(file.Path))
		}
	}
	for _, name := range seeds.Directories(1, 2) {
		for folder := f.Path(name); folder != filepath.Dir(string(f)); folder = filepath.Dir(folder) {
			if info, statErr := os.Lstat(folder); statErr == nil && info.IsDir() {
				_ = os.Remove(folder) // it fails unless the folder is empty
			}
		}
	}
	return err
}

// Reset moves every edited file into a new backup folder, and returns that
// folder, or "" if nothing was edited.
func (f Folder) Reset() (backup string, err error) {
	files, err := f.Read(1, 2)
	if err != nil {
		return "", err
	}
	maps.DeleteFunc(files, func(_ string, file File) bool { return !file.Edited() })
	return f.backUp(slices.Sorted(maps.Keys(files)), os.Rename)
}

// backUp has transfer move or copy each of the named files into a new folder.
func (f Folder) backUp(names []string, transfer func(from, to string) error) (backup string, err error) {
	if len(names) == 0 {
		return "", nil
	}
	if err := os.MkdirAll(f.Path("backup"), 0o700); err != nil {
		return "", err
	}
	if backup, err = os.MkdirTemp(f.Path("backup"), time.Now().Format("2006-01-02-150405-")); err != nil {
		return "", err
	}
	for _, name := range names {
		target := Folder(backup).Path(name)
		if err := os.MkdirAll(filepath.Dir(target), 0o700); err != nil {
			return backup, err
		}
		// A file that is gone was moved by another process, into its own backup.
		if err := transfer(f.Path(name), target); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return backup, err
		}
	}
	return backup, nil
}

// write goes through a link, which is how many people keep their configuration.
func (f Folder) write(name, text string) error {
	path := f.Path(name)
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	return store.WriteFile(path, []byte(text), 0o644)
}
