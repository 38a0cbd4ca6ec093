// Package process runs a program so that neither it nor anything it starts can
// outlive this one, however this one ends.
package process

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

const (
	stderrKept = 16 << 10
	// drainLimit is how long output is awaited from whatever still holds the
	// pipes of a process that has ended.
	drainLimit = 500 * time.Millisecond
)

// A Process is a running server with all its descendants.
type Process struct {
	Stdin, Stdout *os.File

	stderr tail
	stop   func()
	exited chan struct{}
	state  *os.ProcessState
}

// Start runs a command in a folder, with env added to this program's environment.
func Start(command []string, folder string, env map[string]string) (*Process, error) {
	if info, err := os.Stat(folder); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("its working folder %s does not exist", folder)
	}
	p := &Process{exited: make(chan struct{})}
	cmd := &exec.Cmd{Args: command, Dir: folder, Stderr: &p.stderr, WaitDelay: drainLimit}
	cmd.Env = cmd.Environ()
	searchPath := os.Getenv("PATH")
	for name, value := range env {
		cmd.Env = append(cmd.Env, name+"="+value)
		if strings.EqualFold(name, "PATH") {
			searchPath = value
		}
	}
	var err error
	if cmd.Path, err = find(command[0], folder, searchPath); err != nil {
		return nil, err
	}

	// These pipes are not the command's own, which Wait would close unread.
	itsStdin, stdin, errIn := os.Pipe()
	stdout, itsStdout, errOut := os.Pipe()
	defer itsStdin.Close()
	defer itsStdout.Close()
	cmd.Stdin, cmd.Stdout, p.Stdin, p.Stdout = itsStdin, itsStdout, stdin, stdout
	var end func(exited <-chan struct{})
	if err = errors.Join(errIn, errOut); err == nil {
		end, err = startTethered(cmd, stdin)
	}
	if err != nil {
		stdin.Close()
		stdout.Close()
		return nil, err
	}
	p.stop = sync.OnceFunc(func() {
		stdin.Close()
		end(p.exited)
		<-p.exited
		time.AfterFunc(drainLimit, func() { stdout.Close() })
	})
	go func() {
		_ = cmd.Wait() // the state says how it ended
		p.state = cmd.ProcessState
		close(p.exited)
		p.stop()
	}()
	return p, nil
}

// Stop closes the server's input, soon ends whatever is left of it, and waits
// for that. It returns how the server ended, and the end of its stderr.
func (p *Process) Stop() (state *os.ProcessState, stderr string) {
	p.stop()
	return p.state, string(p.stderr)
}

// find looks in the server's own PATH, which exec.LookPath cannot be given.
func find(name, folder, searchPath string) (string, error) {
	places := filepath.SplitList(searchPath)
	if filepath.Base(name) != name {
		places = []string{""}
	}
	for _, place := range places {
		candidate := filepath.Join(place, name)
		if !filepath.IsAbs(candidate) {
			candidate = filepath.Join(folder, candidate)
		}
		if found, err := exec.LookPath(candidate); err == nil {
			return found, nil
		}
	}
	return "", fmt.Errorf("the command %q was not found, or is not executable", name)
}

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(data []byte) (int, error) {
	*t = append(*t, data...)
	*t = (*t)[max(0, len(*t)-stderrKept):]
	return len(data), nil
}

// Run runs a command until it exits or ctx ends, and then ends all that it
// started. Its output should go to files, since Wait would wait for a pipe.
func Run(ctx context.Context, cmd *exec.Cmd) error {
	end, err := startTethered(cmd, nil)
	if err != nil {
		return err
	}
	exited := make(chan struct{})
	go func() {
		err = cmd.Wait()
		close(exited)
	}()
	select {
	case <-exited:
		end(exited)
		return err
	case <-ctx.Done():
		end(exited)
		<-exited
		return context.Cause(ctx)
	}
}
