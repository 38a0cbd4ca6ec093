package trial

import (
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/opencode-tare/tare/handlers/lib/jsonc"
	"github.com/opencode-tare/tare/handlers/lib/report"
	"github.com/opencode-tare/tare/handlers/lib/store"
)

//go:embed example.jsonc.tmpl
var example string

// wholeSuites are the example's commands, each known by a file of the project. The first that fits is taken.
var wholeSuites = []struct{ file, setup, test string }{
	{"go.mod", "go mod download", "go test ./..."},
	{"Cargo.toml", "cargo fetch", "cargo test"},
	{"bun.lock", "bun install", "bun run test"},
	{"pnpm-lock.yaml", "pnpm install", "pnpm test"},
	{"yarn.lock", "yarn install", "yarn test"},
	{"package.json", "npm install", "npm test"},
	{"uv.lock", "uv sync", "uv run pytest"},
	{"pyproject.toml", "", "python -m pytest"},
	{"pom.xml", "", "mvn test"},
	{"Makefile", "", "make test"},
}

func exampleFor(project string) string {
	setup, check := "", "git add TRIAL.md" // which fails where there is no such file
	for _, suite := range wholeSuites {
		if _, err := os.Stat(filepath.Join(project, suite.file)); err == nil {
			setup, check = suite.setup, check+" && "+suite.test
			break
		}
	}
	return fmt.Sprintf(example, jsonc.Quote(setup), jsonc.Quote(check))
}

// checkFile refuses to replace anything but the untouched example, which an earlier search that found nothing has left.
func (s Search) checkFile() error {
	text, err := os.ReadFile(s.File)
	if errors.Is(err, fs.ErrNotExist) || string(text) == exampleFor(s.Place.Directory) {
		return nil
	} else if err != nil {
		return err
	}
	return fmt.Errorf("%s is already there; name another file", s.File)
}

// Write writes the task file, or the example if no commit made a task, and says what to do next.
func (p *Proposal) Write(page *report.Page) error {
	text, said := exampleFor(p.Place.Directory), "There are no tasks from the history, so "+p.File+" holds an example. Put your own tasks in it, then run:"
	switch {
	case len(p.sessions) > 0:
		text, said = p.taskFile(), p.outcome()
	case p.HasCandidates() && !p.tried:
		said = "No commit was tried, so " + p.File + " holds an example. The same command with --yes replaces it. Or put your own tasks in it, then run:"
	case p.HasCandidates():
		page.Say("If the commands above do not fit this project, give your own with --setup and --check.")
	}
	if err := p.checkFile(); err != nil { // it may have been written while the checks ran
		return err
	}
	if err := store.WriteFile(p.File, []byte(text), 0o644); err != nil {
		return err
	}
	page.Say(said)
	page.Line("  tare trial %s --budget 5", report.Plain(quoted(p.File)))
	return nil
}

func (p *Proposal) outcome() string {
	turns, longest, thin := 0, 0, 0
	for _, s := range p.sessions {
		turns, longest = turns+len(s), max(longest, len(s))
		for _, step := range s {
			if step.isThin() {
				thin++
			}
		}
	}
	text := fmt.Sprintf("Wrote %s, with %s of %s in all.", p.File, report.Some(len(p.sessions), "task"), report.Some(turns, "turn"))
	if thin > 0 {
		text += fmt.Sprintf(" Improve the %s marked THIN.", report.Some(thin, "prompt"))
	}
	if longest < 3 {
		text += " Sessions this short may give pruning nothing to do; a larger --commits can find longer ones."
	}
	return text + " Read the file, then run:"
}

const heading = `// Tasks for ` + "`tare trial`" + `, made from this repository's history. Edit them as you like.
// A task starts at its "revision", and its prompts go to one session in turn. After each,
// the files under "tests" are put in the clone, the "check" runs, and they are taken out.
// Each check failed before its commit, and passed after it.
`

// taskFile lays the sessions out for a person to read. What comes from the repository stands only in quoted texts.
func (p *Proposal) taskFile() string {
	var file strings.Builder
	line := func(depth int, format string, texts ...string) {
		var values []any
		for _, text := range texts {
			values = append(values, jsonc.Quote(text))
		}
		fmt.Fprintf(&file, strings.Repeat("  ", depth)+format+"\n", values...)
	}
	line(0, heading+"{")
	line(1, `"tasks": [`)
	for i, s := range p.sessions {
		task := s.task()
		line(2, "{")
		line(3, `"name": %s,`, task.Name)
		line(3, `"revision": %s,`, task.Revision)
		if task.Setup != "" {
			line(3, `"setup": %s,`, task.Setup)
		}
		line(3, `"prompts": [`)
		for j, step := range s {
			tests := step.Check.Tests
			line(4, "{")
			if step.isThin() {
				line(5, "// THIN: this commit's message may say too little to work from. Add what is missing.")
			}
			line(5, `"prompt": %s,`, step.Prompt)
			line(5, `"check": %s,`, step.Check.Command)
			line(5, `"tests": { "revision": %s, "files": [%s`+strings.Repeat(", %s", len(tests.Files)-1)+"] }", append([]string{tests.Revision}, tests.Files...)...)
			line(4, "}"+commaUnlessLast(j, len(s)))
		}
		line(3, "]")
		line(2, "}"+commaUnlessLast(i, len(p.sessions)))
	}
	line(1, "]")
	line(0, "}")
	return file.String()
}

func commaUnlessLast(i, count int) string { return strings.Repeat(",", min(count-1-i, 1)) }
