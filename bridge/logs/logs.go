// Package logs writes and finds the log of each process, and the dumps of the
// system prompt that go with it.
package logs

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/opencode-tare/tare/handlers/lib/store"
)

const (
	// Both kinds of file are named after their time, so names sort by age.
	stamp       = "20060102T150405.000000"
	logPrefix   = "tare-"
	dumpPrefix  = "tare-prompt-"
	keptLogs    = 10
	keptDumps   = 10
	maxLogBytes = 32 << 20
)

// New returns this process's logger. Its file appears with the first line, so a
// quiet run leaves nothing behind.
func New(folder string, debug bool) zerolog.Logger {
	removeOldest(logFiles(folder), keptLogs)
	name := fmt.Sprintf("%s%s-%d.log", logPrefix, time.Now().UTC().Format(stamp), os.Getpid())
	writer := zerolog.ConsoleWriter{
		Out:           &lazyFile{path: filepath.Join(folder, name)},
		NoColor:       true,
		TimeFormat:    time.DateTime,
		PartsOrder:    []string{zerolog.TimestampFieldName, zerolog.LevelFieldName, "feature", zerolog.MessageFieldName},
		FieldsExclude: []string{"feature"},
		FormatPartValueByName: func(feature any, _ string) string {
			if feature == nil {
				feature = "bridge"
			}
			return fmt.Sprintf("%-6s", feature)
		},
	}
	level := zerolog.WarnLevel
	if debug {
		level = zerolog.DebugLevel
	}
	return zerolog.New(writer).Level(level).With().Timestamp().Logger()
}

// Dump stores a system prompt beside the logs, and returns the file's name.
func Dump(folder, text string) (string, error) {
	name := dumpPrefix + time.Now().UTC().Format(stamp) + ".txt"
	err := store.WriteFile(filepath.Join(folder, name), []byte(text), 0o600)
	removeOldest(matching(folder, dumpPrefix+"*.txt"), keptDumps)
	return name, err
}

// Newest returns the path of the log that was started last, or "".
func Newest(folder string) string {
	files := logFiles(folder)
	if len(files) == 0 {
		return ""
	}
	return slices.Max(files)
}

func logFiles(folder string) []string { return matching(folder, logPrefix+"*.log") }

// matching is filepath.Glob for a folder whose own name may hold brackets.
func matching(folder, pattern string) []string {
	entries, _ := os.ReadDir(folder) // an unreadable folder has no logs
	var paths []string
	for _, entry := range entries {
		if matches, _ := filepath.Match(pattern, entry.Name()); matches {
			paths = append(paths, filepath.Join(folder, entry.Name()))
		}
	}
	return paths
}

func removeOldest(paths []string, keep int) {
	for _, path := range paths[:max(len(paths)-keep, 0)] {
		_ = os.Remove(path) // another process may have been quicker
	}
}

// lazyFile never fails: zerolog would report that on stderr, and a log is not
// worth more than the work it describes.
type lazyFile struct {
	path string

	mu      sync.Mutex
	file    *os.File
	written int
}

func (l *lazyFile) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.file == nil {
		l.file, _ = store.OpenToAppend(l.path) // the next line tries again
	}
	if l.file != nil && l.written < maxLogBytes {
		n, _ := l.file.Write(line)
		l.written += n
	}
	return len(line), nil
}
