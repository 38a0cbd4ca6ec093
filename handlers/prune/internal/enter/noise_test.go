package enter

import (
	"cmp"
	"strings"
	"testing"

	"github.com/opencode-tare/tare/handlers/prune/internal/normal"
)

func FuzzCleaningLosesNoDistinctLine(f *testing.F) {
	for _, seed := range []string{"a\r\nb\r", "\x1b[1", strings.Repeat("/a/long/folder/name/x\n", 30), "{\n}", "1: a\n2: 3: b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, output string) {
		if page, isRead := normal.PageOf(output); isRead {
			withFewerNumbers(page)
		}
		withoutIndentation(output)
		clean := withoutTerminalNoise(output)
		for line := range strings.Lines(output) {
			if !strings.ContainsAny(output, "\r\x1b") && !strings.Contains(clean, line) {
				t.Errorf("%q is gone", line)
			}
		}
		if folded := WithFolderOnce(output); folded != output {
			header, rest, _ := strings.Cut(folded, "]\n")
			_, folder, _ := strings.Cut(header, " stands for ")
			if strings.ReplaceAll("\n"+rest, "\n"+FolderMark, "\n"+folder) != "\n"+output {
				t.Errorf("%q cannot be unfolded", folded)
			}
		}
	})
}

func TestOnlyALineThatWasRedrawnGoes(t *testing.T) {
	for line, want := range map[string]string{ // "" if it stays
		"Fetch 10%\rFetch 60%\rFetch 100%, done.\n":  "Fetch 100%, done.\n",
		"[1/3] build\r[2/3] build\r[3/3] build\r\n":  "[3/3] build\r\n",
		"get 900 kB/s\rget 1.2 MB/s\r":               "get 1.2 MB/s\r",
		"⠋ wait\r⠙ wait\r      \rready":              "ready",
		"a,1\rb,2\rc,3\r":                            "",
		"north,10%\rnorth,20%\rnorth,30%\r":          "",
		"10%\t4\r20%\t5\r":                           "",
		"10%;4\r20%;5\r":                             "",
		"10% north\r20% south\r30% west\r":           "",
		"1/2/2024 paid\r1/3/2024 paid\r":             "",
		"an old file\rwith three\rlines":             "",
		"Fetch 10%\rwarning: slow mirror\rFetch 20%": "",
		"a line of Windows\r\n":                      "",
	} {
		if got := lastDrawn(line); got != cmp.Or(want, line) {
			t.Errorf("%q became %q", line, got)
		}
	}
}

func FuzzCleaningThatDropsTextSaysSo(f *testing.F) {
	for _, seed := range []string{strings.Repeat("10%\r", 20) + "done", strings.Repeat("\x1b[1ma\x1b[0m", 9), "\x1b[1ma", strings.Repeat("the same again\n", 9)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, output string) {
		if clean := withoutTerminalNoise(output); clean != output && !strings.HasSuffix(clean, " removed]") && !strings.Contains(clean, " more times]") {
			t.Errorf("it became %q", clean)
		}
	})
}

func TestPathsInTheProjectStartWithADotInEveryListing(t *testing.T) {
	const project = "/home/someone/work/shop"
	many := func(line string) string { return strings.Repeat(line+"\n", 20) }
	for output, want := range map[string]string{
		many(project + "/web/a.go"):            "[. stands for " + project + "]\n" + many("./web/a.go"),
		many(project + "/store/sql/b.go"):      "[. stands for " + project + "]\n" + many("./store/sql/b.go"),
		many(project + "ping/a.go"):            "[… stands for " + project + "ping]\n" + many("…/a.go"),
		many(project+"/web/a.go") + "./b.go\n": many(project+"/web/a.go") + "./b.go\n",
	} {
		if got := withShortPaths(output, project); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
