package journal

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"slices"
	"sort"

	"github.com/opencode-tare/tare/handlers/lib/store"
)

// A journal's file has a record on each line, with a checksum:
//
//	{"version":1,"sum":2914371650,"data":{"at":"5c1f…+0","entries":{…}}}
//
// Lines are only ever appended, each in one write, so processes need no lock and
// damage costs only the lines that it touches. Every line also goes to a twin,
// <name>.copy, from which such lines are read.
const (
	formatVersion = 1
	twinSuffix    = ".copy"
)

type line struct {
	Version int             `json:"version"`
	Sum     uint32          `json:"sum"`
	Data    json.RawMessage `json:"data"`
}

// A File is where one session's records are kept. The zero value keeps nothing.
type File struct {
	path string
	// size is how long the file is if no other process has written to it.
	size int64
	// unwritten holds the records that a full disk refused, to be tried again.
	unwritten []Record
	// newer says that a later release wrote the file, which is then left alone.
	newer bool
}

// Path returns where the file is, or "".
func (f *File) Path() string { return f.path }

// Changed reports whether another process has written since the last Read.
func (f *File) Changed() bool { return f.path != "" && sizeOf(f.path) > f.size }

func sizeOf(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}

// Read returns all records that can be read. The error is store.ErrNewer, or
// store.ErrDamaged if neither the file nor its twin is whole.
func (f *File) Read() ([]Record, error) {
	if f.path == "" {
		return slices.Clone(f.unwritten), nil
	}
	raw, _ := os.ReadFile(f.path) // a file that is missing has no lines
	f.size = int64(len(raw))
	lines, problem := readLines(raw)
	if problem != nil || f.size != sizeOf(f.path+twinSuffix) {
		lines, problem = f.mendFromTwin(lines, problem)
	}
	f.newer = errors.Is(problem, store.ErrNewer)
	records := make([]Record, 0, len(lines))
	for _, data := range lines {
		var record Record
		if err := json.Unmarshal(data.Data, &record); err != nil {
			problem = store.ErrDamaged
			continue
		}
		records = append(records, record)
	}
	if problem != nil {
		problem = fmt.Errorf("%s: %w", f.path, problem)
	}
	return append(records, f.unwritten...), problem
}

// mendFromTwin adds the lines that only the twin has. Nothing is lost, and so
// there is no problem, if the twin is whole and holds every line.
func (f *File) mendFromTwin(own []line, problem error) ([]line, error) {
	raw, _ := os.ReadFile(f.path + twinSuffix) // a twin that is missing has no lines
	twins, twinProblem := readLines(raw)
	all := merged(own, twins)
	switch {
	case errors.Is(problem, store.ErrNewer) || errors.Is(twinProblem, store.ErrNewer):
		return all, store.ErrNewer
	case twinProblem == nil && len(twins) > 0 && len(twins) == len(all):
		return all, nil
	case len(own) == 0:
		return all, cmp.Or(problem, twinProblem)
	default:
		return all, problem
	}
}

func readLines(raw []byte) (lines []line, problem error) {
	for text := range bytes.Lines(raw) {
		if len(bytes.TrimSpace(text)) == 0 {
			continue
		}
		var read line
		switch err := json.Unmarshal(text, &read); {
		case err == nil && read.Version > formatVersion:
			return nil, store.ErrNewer
		case err != nil || len(read.Data) == 0 || read.Sum != crc32.ChecksumIEEE(read.Data):
			problem = store.ErrDamaged
		default:
			lines = append(lines, read)
		}
	}
	return lines, problem
}

// merged returns the lines of both lists, which are each in the order of writing:
// a c d and a b d give a b c d.
func merged(own, twins []line) []line {
	inOwn := map[uint32]bool{}
	for _, l := range own {
		inOwn[l.Sum] = true
	}
	var all []line
	for _, twin := range twins {
		if !inOwn[twin.Sum] {
			all = append(all, twin)
		} else if at := slices.IndexFunc(own, func(l line) bool { return l.Sum == twin.Sum }); at >= 0 {
			all, own = append(all, own[:at+1]...), own[at+1:]
		}
	}
	return append(all, own...)
}

// Append adds records. Those that the disk does not take are kept in memory, and go with the next.
func (f *File) Append(records ...Record) error {
	f.unwritten = append(f.unwritten, records...)
	if f.path == "" || len(f.unwritten) == 0 {
		return nil
	}
	if f.newer {
		return store.ErrNewer
	}
	// The line break comes first, to close a line that a crash or a full disk cut short.
	var text []byte
	ends := []int{0}
	for _, record := range f.unwritten {
		data, err := json.Marshal(record)
		if err != nil {
			return err
		}
		text = fmt.Appendf(text, "\n{\"version\":%d,\"sum\":%d,\"data\":%s}", formatVersion, crc32.ChecksumIEEE(data), data)
		ends = append(ends, len(text))
	}
	written, err := appendTo(f.path, text)
	f.size += int64(written)
	// A disk can fill in mid-write. What arrived whole must not be written again.
	whole := sort.SearchInts(ends, written+1) - 1
	if f.unwritten = slices.Delete(f.unwritten, 0, whole); whole > 0 {
		_, _ = appendTo(f.path+twinSuffix, text[:ends[whole]]) // the records are safe without it
	}
	return err
}

func appendTo(path string, text []byte) (int, error) {
	file, err := store.OpenToAppend(path)
	if err != nil {
		return 0, err
	}
	written, err := file.Write(text)
	return written, errors.Join(err, file.Close())
}

// Sync has the system put a journal on the disk. That takes milliseconds, so it
// belongs off the request path: a crash of the process loses nothing without it.
func Sync(path string) {
	for _, name := range []string{path, path + twinSuffix} {
		if file, err := os.OpenFile(name, os.O_WRONLY, 0); err == nil {
			_ = errors.Join(file.Sync(), file.Close()) // a failing disk shows at the next write
		}
	}
}
