package trial

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/opencode-tare/tare/bridge/cli/install/jsonc"
	"github.com/opencode-tare/tare/handlers/lib/search"
	"github.com/opencode-tare/tare/handlers/lib/store"
	"github.com/opencode-tare/tare/handlers/lib/userfile"
)

// A Task is one piece of work, and the command that says whether it was done.
type Task struct {
	Name                   string
	Prompts                []string
	Setup, Check, Revision string

	commit       string
	revisionLine int
}

// key changes with anything that the task file says of the task, so that its earlier runs no longer count.
func (t Task) key() string {
	return store.Key(fmt.Sprintf("%q", append([]string{t.Name, t.Setup, t.Check, t.Revision}, t.Prompts...)))
}

// ReadTasks reads a task file, and finds each task's commit in the repository.
func ReadTasks(path, repository string) ([]Task, error) {
	text, err := userfile.Text(path)
	if err != nil {
		return nil, err
	}
	tasks, err := parseTasks(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if _, err := commitOf(repository, "HEAD"); err != nil {
		return nil, fmt.Errorf("a trial clones the git repository that it is started in, and %s has no commit: %w", repository, err)
	}
	for i, task := range tasks {
		if tasks[i].commit, err = commitOf(repository, cmp.Or(task.Revision, "HEAD")); err != nil {
			return nil, fmt.Errorf("%s: line %d: the revision %q is not a commit of %s", path, task.revisionLine, task.Revision, repository)
		}
	}
	return tasks, nil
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
		file.read(&root, &shared, "tasks", "setup", "check", "revision", "$schema")
		_, list = jsonc.Member(&root, "tasks")
	}
	if list == nil || list.Value.Kind() != '[' || len(jsonc.Items(list)) == 0 {
		file.fault(cmp.Or(list, &root), `there must be a list of "tasks", with at least one; tare trial --init writes an example`)
		list = nil
	}
	var tasks []Task
	for i, item := range jsonc.Items(list) {
		task := shared
		task.Name = fmt.Sprint("task ", i+1)
		faultsBefore := len(file.faults)
		file.read(item.Value, &task, "name", "prompt", "prompts", "setup", "check", "revision")
		switch {
		case len(file.faults) > faultsBefore: // what it lacks is probably what was misspelt
		case len(task.Prompts) == 0:
			file.fault(item.Value, `this task needs a "prompt"`)
		case task.Check == "":
			file.fault(item.Value, `this task needs a "check": a command that exits with 0 once it is solved`)
		case slices.ContainsFunc(tasks, func(other Task) bool { return other.Name == task.Name }):
			file.fault(item.Value, "an earlier task is also named %q", task.Name)
		}
		tasks = append(tasks, task)
	}
	return tasks, errors.Join(file.faults...)
}

// read sets the task's fields from an object that may have the given keys.
func (f *taskFile) read(object *hujson.Value, task *Task, keys ...string) {
	if object.Value.Kind() != '{' {
		f.fault(object, `a task must be an object, such as {"prompt": "…", "check": "…"}`)
		return
	}
	texts := map[string]*string{"name": &task.Name, "setup": &task.Setup, "check": &task.Check, "revision": &task.Revision}
	seen := map[string]bool{}
	for _, item := range jsonc.Items(object) {
		key := strings.Replace(item.Key, "prompts", "prompt", 1)
		switch {
		case !slices.Contains(keys, item.Key):
			f.fault(item.Value, "%q is not a key here; %s", item.Key, hintFor(item.Key, keys))
		case seen[key]:
			f.fault(item.Value, "%q is given twice", key)
		case item.Value.Value.Kind() == 'n': // null says nothing
		case key == "prompt":
			task.Prompts = f.prompts(item.Value)
		case texts[key] != nil && item.Value.Value.Kind() != '"':
			f.fault(item.Value, "%q must be a text in quotes", key)
		case texts[key] != nil:
			*texts[key] = strings.TrimSpace(jsonc.String(item.Value))
		}
		if seen[key] = true; key == "revision" {
			task.revisionLine = f.lineOf(item.Value)
		}
	}
}

func hintFor(key string, keys []string) string {
	if nearest := search.Nearest(key, keys, 1); len(nearest) > 0 {
		return fmt.Sprintf("did you mean %q?", nearest[0])
	}
	return "the keys are " + strings.Join(keys, ", ")
}

func (f *taskFile) prompts(value *hujson.Value) []string {
	items := []jsonc.Item{{Value: value}}
	if value.Value.Kind() == '[' {
		items = jsonc.Items(value)
	}
	var prompts []string
	for _, item := range items {
		prompt := jsonc.String(item.Value)
		if strings.TrimSpace(prompt) == "" {
			f.fault(item.Value, "a prompt must be a text in quotes, and not empty")
		}
		prompts = append(prompts, prompt)
	}
	return prompts
}

func (f *taskFile) fault(at *hujson.Value, format string, args ...any) {
	f.faults = append(f.faults, fmt.Errorf("line %d: %s", f.lineOf(at), fmt.Sprintf(format, args...)))
}

func (f *taskFile) lineOf(value *hujson.Value) int {
	// The braces that stand for an empty file lie past its end.
	return 1 + strings.Count(f.text[:min(value.StartOffset, len(f.text))], "\n")
}
