package trial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	// lookBack is how many of the latest commits are looked at.
	lookBack = 300
	// A larger change is more than a commit's message can describe.
	mostFiles, mostLines = 20, 600
)

// A commit is one of the user's that changes both source and tests.
type commit struct {
	id, message   string
	parent, after tree
	// changed is every file that it changes. A Rust file can be among both the sources and the tests.
	changed, sources, tests []string
	// lines counts those that it adds to the source.
	lines int
	commands
}

func (c *commit) title() string { return c.id[:7] + " " + firstLine(c.message) }

// isThin reports whether the message probably says too little to do the work from.
func (c *commit) isThin() bool {
	const fewestWords, linesPerWord, enoughWords = 6, 3, 25
	words := len(strings.Fields(unspacedWord().ReplaceAllString(reference().ReplaceAllString(c.message, ""), " $0 ")))
	return words < fewestWords || words < enoughWords && c.lines > linesPerWord*words
}

// unspacedWord matches about one word of a script that is written without spaces.
var unspacedWord = pattern(`[\p{Han}\p{Hiragana}\p{Katakana}]{1,2}\pP*|[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]{1,5}`)

var (
	testName   = pattern(`[._-](test|spec)s?\.\w+$|^test[_-].*\.\w+$|^(conftest|tests?)\.\w+$|[a-z](Tests?|Spec)\.\w+$`)
	testFolder = pattern(`(^|/)(tests?|specs?|__tests__|__mocks__|__snapshots__|testdata|testutils?|e2e)/`)
	noSource   = pattern(`(?i)\.(md|mdx|rst|adoc|png|jpe?g|gif|svg)$|(^|/)(docs?|\.github)/|(^|/)(LICEN[CS]E|CHANGE(S|LOG)|NEWS|AUTHORS|\.gitignore)(\.txt)?$`)
	recorded   = pattern(`\.(golden|snap|ambr|approved\.\w+)$`)
	trailer    = pattern(`(?mi)^([\w-]+-by|change-id|reviewed-on|cc): .*$|^\(cherry picked from .*$`)
	reference  = pattern(`https?://\S+|\(?#\d+\)?|\b[A-Z]+-\d+\b`)
	undoing    = pattern(`(?i)^(revert|reapply)\b`)
)

func isTest(file string) bool {
	return testFolder().MatchString(file) || testName().MatchString(path.Base(file))
}

// hasTestsInside is true of a Rust source file, which holds its own tests in a module.
func hasTestsInside(file string) bool { return path.Ext(file) == ".rs" && !isTest(file) }

var rustTests = pattern(`(?ms)^#\[cfg\(test\)\]\s*mod \w+ \{.*?^\}\r?\n?`)

func splitRust(text string) (code, tests string) {
	return rustTests().ReplaceAllString(text, ""), strings.Join(rustTests().FindAllString(text, -1), "")
}

// parts returns what a file holds of source and of tests.
func (t tree) parts(ctx context.Context, file string) (source, tests string, err error) {
	text, err := t.read(ctx, file)
	switch text = strings.ReplaceAll(text, "\r\n", "\n"); {
	case isTest(file):
		return "", text, err
	case hasTestsInside(file):
		source, tests = splitRust(text)
		return source, tests, err
	}
	return text, "", err
}

// recentCommits lists pairs of a commit and its parent that touch a folder, no parent before
// its child. A merge is left out, since its own commits say more, and so is a first commit.
func (r repository) recentCommits(ctx context.Context, folder string) (pairs [][2]string, err error) {
	ids, err := r.git(ctx, "rev-list", "--no-merges", "--min-parents=1", "--topo-order", fmt.Sprint("--max-count=", lookBack), "HEAD", "--", folder)
	if err != nil || ids == "" {
		return nil, err
	}
	// With a folder, rev-list would name the last commit that touched it as the parent.
	lines, err := r.git(ctx, append([]string{"rev-list", "--no-walk=unsorted", "--parents"}, strings.Fields(ids)...)...)
	for line := range strings.Lines(lines) {
		if pair := strings.Fields(line); len(pair) == 2 {
			pairs = append(pairs, [2]string(pair))
		}
	}
	return pairs, err
}

// readCommit returns nil for a commit that does not change both source and tests.
func (r repository) readCommit(ctx context.Context, id, parent string) (c *commit, err error) {
	c = &commit{id: id}
	if c.changed, err = r.changed(ctx, parent, id); err != nil {
		return nil, err
	}
	for _, file := range c.changed {
		if isTest(file) {
			c.tests = append(c.tests, file)
		} else if !noSource().MatchString(file) {
			c.sources = append(c.sources, file)
		}
	}
	if len(c.sources) == 0 || len(c.tests) == 0 && !slices.ContainsFunc(c.sources, hasTestsInside) {
		return nil, nil
	}
	var faults [3]error
	c.parent, faults[0] = r.tree(ctx, parent)
	c.after, faults[1] = r.tree(ctx, id)
	c.message, faults[2] = r.git(ctx, "show", "--no-patch", "--no-show-signature", "--encoding=UTF-8", "--format=%B", id)
	if err := cmp.Or(faults[:]...); err != nil {
		return nil, err
	}
	c.message = strings.TrimSpace(trailer().ReplaceAllString(strings.ToValidUTF8(strings.ReplaceAll(c.message, "\r\n", "\n"), "?"), ""))
	if len(c.sources) > mostFiles {
		return c, nil // it is unfit, whatever they hold
	}
	changesSource := false
	for _, file := range c.sources {
		sourceBefore, testsBefore, err := c.parent.parts(ctx, file)
		source, tests, failure := c.after.parts(ctx, file)
		if err = cmp.Or(err, failure); err != nil {
			return nil, err
		}
		changesSource = changesSource || strings.TrimSpace(source) != strings.TrimSpace(sourceBefore)
		c.lines += strings.Count(addedLines(sourceBefore, source), "\n")
		if tests != testsBefore && tests != "" {
			c.tests = append(c.tests, file)
		}
	}
	if !changesSource || len(c.tests) == 0 {
		return nil, nil
	}
	return c, nil
}

// unfit says why a commit can make no fair task, as far as that shows without running anything.
func (c *commit) unfit() error {
	isSetting := func(file string) bool {
		return slices.ContainsFunc(strings.Split(file, "/"), func(name string) bool { return slices.Contains(settings, name) })
	}
	switch {
	case c.message == "":
		return errors.New("it has no message")
	case undoing().MatchString(c.message):
		return errors.New("it goes back to an earlier state, which the agent could look up")
	case len(c.sources) > mostFiles || c.lines > mostLines:
		return fmt.Errorf("it is too large for one prompt: over %d source files or %d new lines", mostFiles, mostLines)
	case !slices.ContainsFunc(c.tests, c.after.has):
		return errors.New("it only removes tests")
	case slices.ContainsFunc(c.tests, recorded().MatchString):
		return errors.New("its tests compare with recorded output, which the agent could not guess")
	case slices.ContainsFunc(c.changed, isSetting):
		return errors.New("it changes OpenCode's settings, which a clone gets as they are today")
	case !utf8.ValidString(strings.Join(c.tests, "")):
		return errors.New("the name of one of its tests is not UTF-8, so a task file cannot hold it")
	}
	return nil
}

// addedLines returns the lines that occur more often in a text than in its earlier version.
func addedLines(before, after string) string {
	old := map[string]int{}
	for line := range strings.Lines(before) {
		old[strings.TrimSpace(line)]++
	}
	var added strings.Builder
	for line := range strings.Lines(after) {
		line = strings.TrimSpace(line)
		if old[line]--; old[line] < 0 && line != "" {
			added.WriteString(line + "\n")
		}
	}
	return added.String()
}
