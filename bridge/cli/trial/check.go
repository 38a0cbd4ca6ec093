package trial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/opencode-tare/tare/handlers/lib/process"
)

// So much of the end of a command's output is kept, and so much shown.
const keptBytes, shownBytes = 1 << 20, 600

var errTimeout = errors.New("it ran out of time")

// A failedCommand is a set-up or a check that ran, and did not exit with 0.
type failedCommand struct {
	cause  error
	output string
}

func (f failedCommand) Error() string {
	return strings.TrimSpace(fmt.Sprintf("%v\n%s", f.cause, endOf(f.output, shownBytes)))
}

func (f failedCommand) Unwrap() error { return f.cause }

// shell runs a set-up or a check. A script file needs no quoting, which Windows would get wrong.
func (c clone) shell(ctx context.Context, command string, timeout time.Duration) error {
	if command == "" {
		return nil
	}
	script, log := filepath.Join(c.folder, "script.cmd"), filepath.Join(c.folder, "script.log")
	cmd := exec.Command("sh", script)
	if runtime.GOOS == "windows" {
		cmd = exec.Command(script)
	}
	if err := os.WriteFile(script, []byte(command+"\n"), 0o600); err != nil {
		return err
	}
	defer os.Remove(script) // neither is for the agent to read
	defer os.Remove(log)
	limited, cancel := context.WithTimeoutCause(ctx, timeout, errTimeout)
	defer cancel()
	// Python would leave compiled copies of the hidden tests in the clone.
	cmd.Env = []string{"TARE_CHECKOUT=" + string(c.checkout), "PYTHONDONTWRITEBYTECODE=1"}
	if output, err := execute(limited, cmd, c.directory, log); err != nil {
		return cmp.Or(context.Cause(ctx), error(failedCommand{err, output}))
	}
	return nil
}

// execute runs cmd in a folder, with its Env added to the user's, and returns the end of its output.
func execute(ctx context.Context, cmd *exec.Cmd, folder, logPath string) (string, error) {
	log, err := os.Create(logPath)
	if err != nil {
		return "", err
	}
	defer log.Close()
	cmd.Dir, cmd.Stdout, cmd.Stderr = folder, log, log
	cmd.Env = append(append(environment(), "PWD="+folder), cmd.Env...) // OpenCode 1 goes by PWD
	err = process.Run(ctx, cmd)
	return tailOf(logPath), err
}

func tailOf(path string) string {
	data, _ := os.ReadFile(path)                      // a command that never started has no output
	return ansi.Strip(endOf(string(data), keptBytes)) // some test runners use colour even in a file
}

func endOf(text string, size int) string {
	return strings.TrimSpace(strings.ToValidUTF8(text[max(len(text)-size, 0):], ""))
}

// check runs a check with its hidden tests in place. It then puts the agent's own files
// back, so that the next turn sees nothing of those tests.
func (c clone) check(ctx context.Context, check Check, timeout time.Duration) error {
	if len(check.Tests.Files) == 0 {
		return c.shell(ctx, check.Command, timeout)
	}
	source, err := c.checkout.tree(ctx, check.Tests.commit)
	if err != nil {
		return err
	}
	swap, err := c.openSwap()
	if err != nil {
		return err
	}
	defer swap.Close()
	for _, file := range slices.Concat(check.Tests.Files, c.agentsTests(source, check.Tests.Files)) {
		text, err := source.read(ctx, file)
		if err != nil {
			return err
		}
		if hasTestsInside(file) {
			agents, _ := os.ReadFile(filepath.Join(c.root, file)) // the agent may not have made it
			code, _ := splitRust(string(agents))
			_, tests := splitRust(text)
			text = code + "\n" + tests
		}
		if err := swap.replace(file, text, source.modes[file]); err != nil {
			// It is the agent that has put something in the way.
			return cmp.Or(swap.undo(), error(failedCommand{cause: err}))
		}
	}
	failure := c.shell(ctx, check.Command, timeout)
	return cmp.Or(swap.undo(), failure)
}

// agentsTests lists the tests that the agent added beside the hidden ones. A
// compiler would find two tests of one name, so they are left out of the check.
func (c clone) agentsTests(source tree, hidden []string) (added []string) {
	for _, file := range hidden {
		entries, _ := os.ReadDir(filepath.Join(c.root, path.Dir(file))) // the folder may be new
		for _, entry := range entries {
			beside := path.Join(path.Dir(file), entry.Name())
			if testName().MatchString(entry.Name()) && !source.has(beside) && !slices.Contains(hidden, beside) && !slices.Contains(added, beside) {
				added = append(added, beside)
			}
		}
	}
	return added
}

// apply gives files the content that they have in a commit, for good.
func (c clone) apply(ctx context.Context, source tree, files []string) error {
	swap, err := c.openSwap()
	if err != nil {
		return err
	}
	defer swap.Close()
	for _, file := range files {
		text, err := source.read(ctx, file)
		if err != nil {
			return err
		}
		if err := swap.replace(file, text, source.modes[file]); err != nil {
			return err
		}
	}
	return swap.RemoveAll(asideFolder)
}

const asideFolder = "aside"

// A swap replaces files of a clone, and keeps the old ones aside. It writes only
// below the run's folder, wherever the links in the clone may lead.
type swap struct {
	*os.Root
	clone    string
	replaced []string
}

func (c clone) openSwap() (*swap, error) {
	relative, err := filepath.Rel(c.folder, c.root)
	root, failure := os.OpenRoot(c.folder)
	if err = errors.Join(err, failure, os.MkdirAll(filepath.Join(c.folder, asideFolder), 0o700)); err != nil {
		return nil, err
	}
	return &swap{Root: root, clone: relative}, nil
}

func aside(number int) string { return filepath.Join(asideFolder, strconv.Itoa(number)) }

// replace writes a file with one of git's modes, or removes it if there is no mode.
func (s *swap) replace(file, text, mode string) error {
	name := filepath.Join(s.clone, file)
	if err := s.Rename(name, aside(len(s.replaced))); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if s.replaced = append(s.replaced, name); mode == "" {
		return nil
	}
	if err := s.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	switch mode {
	case linkMode:
		return s.Symlink(text, name)
	case executableMode:
		return s.WriteFile(name, []byte(text), 0o755)
	}
	return s.WriteFile(name, []byte(text), 0o644)
}

func (s *swap) undo() (err error) {
	for number, name := range slices.Backward(s.replaced) {
		err = errors.Join(err, s.RemoveAll(name))
		if _, missing := s.Lstat(aside(number)); missing == nil {
			err = errors.Join(err, s.MkdirAll(filepath.Dir(name), 0o755), s.Rename(aside(number), name))
			_ = s.Chtimes(name, time.Time{}, time.Now()) // or a build tool would take what it made of the hidden test as current
			continue
		}
		// The folders that only a hidden test needed go with it.
		for folder := filepath.Dir(name); s.Remove(folder) == nil; {
			folder = filepath.Dir(folder)
		}
	}
	return err
}
