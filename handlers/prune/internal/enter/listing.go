package enter

import (
	"strings"

	"github.com/opencode-tare/tare/handlers/prune/internal/texts"
)

const (
	// FolderMark stands for a folder outside the project that a listing names once.
	FolderMark = "…"
	// markBytes is about what the mark and the slash after it cost, in letters.
	markBytes = 8
	// minFolderBytes is the least that naming a folder once must save.
	minFolderBytes = 200
	longestFolder  = 300
)

// withShortPaths shortens the paths of a listing. Those in the project start with
// a dot, which means the same in every result and works in a call.
func withShortPaths(output, project string) string {
	folder := commonFolder(output)
	rest, inProject := strings.CutPrefix(folder, project)
	switch {
	case project == "" || !inProject || strings.IndexAny(rest, `/\`) != 0:
		return marked(output, folder, FolderMark)
	case strings.Contains("\n"+output, "\n."+rest[:1]):
		return output // its own relative paths may start in another folder
	default:
		return shorterOf(output, marked(output, project+rest[:1], "."))
	}
}

// WithFolderOnce names once the folder that most of a listing's lines start with:
//
//	[… stands for /usr/local/go/src]
//	…/a.go
//	…/sub/b.go
func WithFolderOnce(output string) string { return marked(output, commonFolder(output), FolderMark) }

func marked(output, folder, mark string) string {
	if folder == "" {
		return output
	}
	var listing strings.Builder
	listing.WriteString(texts.Fill("folder", texts.Facts{"Mark": mark, "Folder": folder[:len(folder)-1]}) + "\n")
	for line := range strings.Lines(output) {
		if strings.HasPrefix(line, folder) {
			line = mark + line[len(folder)-1:]
		}
		listing.WriteString(line)
	}
	return listing.String()
}

// NamesFolderOnce reports whether WithFolderOnce has shortened a listing.
func NamesFolderOnce(listing string) bool { return strings.HasPrefix(listing, "["+FolderMark+" ") }

// commonFolder returns the folder, with its closing slash, that saves the most, or "".
func commonFolder(output string) string {
	saved, best := map[string]int{}, ""
	for line := range strings.Lines(output) {
		if strings.HasPrefix(line, FolderMark) {
			return "" // the mark would be ambiguous
		}
		if line[0] <= ' ' {
			continue // the text of a match
		}
		for at := 1; at < min(len(line), longestFolder) && continuesPath(line, at); at++ {
			if line[at] != '/' && line[at] != '\\' {
				continue
			}
			folder := line[:at+1]
			if _, seen := saved[folder]; !seen {
				saved[folder] = -len(folder) // it is still written once
			}
			if saved[folder] += len(folder) - markBytes; saved[folder] > saved[best] {
				best = folder
			}
		}
	}
	if saved[best] < minFolderBytes {
		return ""
	}
	return best
}

// continuesPath fails at a control code, and at a colon that follows no drive letter.
func continuesPath(line string, at int) bool { return line[at] >= ' ' && (line[at] != ':' || at == 1) }
