package trial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/opencode-tare/tare/handlers/lib/jsonc"
	"github.com/opencode-tare/tare/handlers/lib/search"
	"github.com/opencode-tare/tare/handlers/lib/store"
	"github.com/opencode-tare/tare/handlers/lib/userfile"
)

// A Task is one session of work, and the commands that say whether it was done.
type Task struct {
	Name, Setup, Revision string
	Turns                 []Turn
	// Check runs after the last turn.
	Check Check

	commit       string
	revisionLine int
}

// A Turn is one prompt, and any check that runs once it is answered.
type Turn struct {
	Prompt string
	Check  Check
}

// A Check is a command that exits with 0 if the work was done. The zero value passes.
type Check struct {
	Command string
	Tests   Tests
}

// Tests are files of another commit, which are in the clone only while a check runs.
type Tests struct {
	Revision string
	Files    []string

	commit string
	line   int
}

// checks lists those of the turns, then the task's own.
func (t *Task) checks() (checks []*Check) {
	for i := range t.Turns {
		checks = append(checks, &t.Turns[i].Check)
	}
	return append(checks, &t.Check)
}

func (t Task) hidesTests() bool {
	return slices.ContainsFunc(t.checks(), func(check *Check) bool { return len(check.Tests.Files) > 0 })
}

func (t Task) checkedTurns() (count int) {
	for _, turn := range t.Turns {
		if turn.Check.Command != "" {
			count++
		}
	}
	return count
}

// key changes with anything that the task file says of the task, so that its earlier runs no longer count.
// Stored trials are found by it, so a part that a task does not use must leave it as it is.
func (t Task) key() string {
	parts := []string{t.Name, t.Setup, t.Check.Command, t.Revision}
	for _, turn := range t.Turns {
		parts = append(parts, turn.Prompt)
	}
	if t.hidesTests() || t.checkedTurns() > 0 {
		parts = append(parts, encode(t.checks()))
	}
	return store.Key(fmt.Sprintf("%q", parts))
}

// ReadTasks reads a task file, and finds the commits that it names in a checkout.
func ReadTasks(ctx context.Context, path, checkout string) ([]Task, error) {
	text, err := userfile.Text(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w; tare trial --init writes a task file", err)
	} else if err != nil {
		return nil, err
	}
	tasks, err := parseTasks(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if _, err := repository(checkout).commitOf(ctx, "HEAD"); err != nil {
		return nil, fmt.Errorf("a trial clones the git repository that it is started in, and %s has no commit: %w", checkout, err)
	}
	for i := range tasks {
		if err := tasks[i].resolve(ctx, repository(checkout)); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	return tasks, nil
}

func (t *Task) resolve(ctx context.Context, checkout repository) (err error) {
	find := func(revision string, line int) (string, error) {
		commit, err := checkout.commitOf(ctx, cmp.Or(revision, "HEAD"))
		if err != nil {
			return "", fmt.Errorf("line %d: the revision %q is not a commit of %s", line, revision, checkout)
		}
		return commit, nil
	}
	if t.commit, err = find(t.Revision, t.revisionLine); err != nil || !t.hidesTests() {
		return err
	}
	start, err := checkout.tree(ctx, t.commit)
	if err != nil {
		return err
	}
	for _, check := range t.checks() {
		tests := &check.Tests
		if len(tests.Files) == 0 {
			continue
		}
		if tests.commit, err = find(tests.Revision, tests.line); err != nil {
			return err
		}
		source, err := checkout.tree(ctx, tests.commit)
		if err != nil {
			return err
		}
		for _, file := range tests.Files {
			if !source.has(file) && !start.has(file) { // one that only the start has is to be removed
				return fmt.Errorf("line %d: %s has no file %q; give its path from the repository's root, with forward slashes", tests.line, tests.Revision, file)
			}
		}
	}
	return nil
}

// A taskFile is the text being read, and the faults found in it so far.
type taskFile struct {
	text   string
	faults []error
}

func parseTasks(text string) ([]Task, error) {
	root, err := userfile.Parse(text)
	if err != nil {
		return nil, err
	}
	file := &taskFile{text: text}
	var shared Task
	list := &root
	if root.Value.Kind() == '{' {
		file.read(&root, file.sharable(&shared, fields{"tasks": nil, "$schema": nil}))
		_, list = jsonc.Member(&root, "tasks")
	}
	if list == nil || list.Value.Kind() != '[' || len(jsonc.Items(list)) == 0 {
		file.fault(cmp.Or(list, &root), `there must be a list of "tasks", with at least one; tare trial --init writes a task file`)
		list = nil
	}
	var tasks []Task
	for i, item := range jsonc.Items(list) {
		task := shared
		task.Name = fmt.Sprint("task ", i+1)
		faultsBefore := len(file.faults)
		turns := func(value *hujson.Value) { task.Turns = file.turns(value) }
		if item.Value.Value.Kind() != '{' {
			file.fault(item.Value, `a task must be an object, such as {"prompt": "…", "check": "…"}`)
		} else {
			file.read(item.Value, file.sharable(&task, fields{"name": &task.Name, "prompt": turns, "prompts": turns, "tests": &task.Check.Tests}))
		}
		switch {
		case len(file.faults) > faultsBefore: // what it lacks is probably what was misspelt
		case len(task.Turns) == 0:
			file.fault(item.Value, `this task needs a "prompt"`)
		case task.Check.Command == "" && (task.checkedTurns() == 0 || task.Check.Tests.Files != nil):
			file.fault(item.Value, `this task needs a "check": a command that exits with 0 once it is solved`)
		case slices.ContainsFunc(tasks, func(other Task) bool { return other.Name == task.Name }):
			file.fault(item.Value, "an earlier task is also named %q", task.Name)
		}
		tasks = append(tasks, task)
	}
	return tasks, errors.Join(file.faults...)
}

// fields says where the value of each key goes: to a text, to Tests, to a function, or with nil nowhere.
type fields map[string]any

// sharable adds the keys that can stand in a task, or beside the list for all tasks.
func (f *taskFile) sharable(task *Task, own fields) fields {
	own["setup"], own["check"] = &task.Setup, &task.Check.Command
	own["revision"] = func(value *hujson.Value) {
		task.Revision, task.revisionLine = f.string("revision", value), f.lineOf(value)
	}
	return own
}

func (f *taskFile) read(object *hujson.Value, known fields) {
	seen := map[string]bool{}
	for _, item := range jsonc.Items(object) {
		key := strings.Replace(item.Key, "prompts", "prompt", 1)
		switch field, isKnown := known[item.Key]; {
		case !isKnown:
			f.fault(item.Value, "%q is not a key here; %s", item.Key, hintFor(item.Key, slices.Sorted(maps.Keys(known))))
		case seen[key]:
			f.fault(item.Value, "%q is given twice", key)
		case item.Value.Value.Kind() != 'n': // null says nothing
			switch field := field.(type) {
			case *string:
				*field = f.string(key, item.Value)
			case *Tests:
				*field = f.tests(item.Value)
			case func(*hujson.Value):
				field(item.Value)
			}
		}
		seen[key] = true
	}
}

func (f *taskFile) string(key string, value *hujson.Value) string {
	if value.Value.Kind() != '"' {
		f.fault(value, "%q must be a text in quotes", key)
	}
	return strings.TrimSpace(jsonc.String(value))
}

func hintFor(key string, keys []string) string {
	if nearest := search.Nearest(key, keys, 1); len(nearest) > 0 {
		return fmt.Sprintf("did you mean %q?", nearest[0])
	}
	return "the keys are " + strings.Join(keys, ", ")
}

// oneOrMore lets a single value stand for a list of it.
func oneOrMore(value *hujson.Value) []jsonc.Item {
	if value.Value.Kind() == '[' {
		return jsonc.Items(value)
	}
	return []jsonc.Item{{Value: value}}
}

func (f *taskFile) turns(value *hujson.Value) (turns []Turn) {
	for _, item := range oneOrMore(value) {
		turn, faultsBefore := Turn{Prompt: jsonc.String(item.Value)}, len(f.faults)
		if item.Value.Value.Kind() == '{' {
			prompt := func(value *hujson.Value) { turn.Prompt = jsonc.String(value) }
			f.read(item.Value, fields{"prompt": prompt, "check": &turn.Check.Command, "tests": &turn.Check.Tests})
		}
		switch {
		case len(f.faults) > faultsBefore:
		case strings.TrimSpace(turn.Prompt) == "":
			f.fault(item.Value, "a prompt must be a text in quotes, and not empty")
		case turn.Check.Command == "" && turn.Check.Tests.Files != nil:
			f.fault(item.Value, `this turn needs a "check" that runs its tests`)
		}
		turns = append(turns, turn)
	}
	return turns
}

func (f *taskFile) tests(value *hujson.Value) Tests {
	tests, faultsBefore := Tests{line: f.lineOf(value)}, len(f.faults)
	if value.Value.Kind() == '{' {
		f.read(value, fields{"revision": &tests.Revision, "files": func(list *hujson.Value) {
			for _, item := range oneOrMore(list) {
				tests.Files = append(tests.Files, path.Clean(jsonc.String(item.Value)))
			}
		}})
	}
	if len(f.faults) == faultsBefore && (tests.Revision == "" || len(tests.Files) == 0) {
		f.fault(value, `"tests" must name a commit and its files, as in {"revision": "4f2a9c1", "files": ["test/parse.test.js"]}`)
	}
	return tests
}

func (f *taskFile) fault(at *hujson.Value, format string, args ...any) {
	f.faults = append(f.faults, fmt.Errorf("line %d: %s", f.lineOf(at), fmt.Sprintf(format, args...)))
}

func (f *taskFile) lineOf(value *hujson.Value) int {
	// The braces that stand for an empty file lie past its end.
	return 1 + strings.Count(f.text[:min(value.StartOffset, len(f.text))], "\n")
}
