package trial

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/opencode-tare/tare/handlers/lib/process"
)

// shownBytes is how much of the end of a command's output is kept.
const shownBytes = 600

// shell runs a task's set-up or check. A script file needs no quoting, which Windows would get wrong.
func (r *run) shell(ctx context.Context, command string) (string, error) {
	if command == "" {
		return "", nil
	}
	script := filepath.Join(r.folder, "script.cmd")
	cmd := exec.Command("sh", script)
	if runtime.GOOS == "windows" {
		cmd = exec.Command(script)
	}
	if err := os.WriteFile(script, []byte(command+"\n"), 0o600); err != nil {
		return "", err
	}
	defer os.Remove(script)
	ctx, cancel := context.WithTimeoutCause(ctx, r.Timeout, errTimeout)
	defer cancel()
	cmd.Env = []string{"TARE_CHECKOUT=" + r.Place.Worktree}
	return execute(ctx, cmd, r.directory, filepath.Join(r.folder, "script.log"))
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
	return tailOf(logPath, shownBytes), err
}

func tailOf(path string, size int) string {
	data, _ := os.ReadFile(path) // a command that never started has no output
	return strings.TrimSpace(strings.ToValidUTF8(string(data[max(len(data)-size, 0):]), ""))
}
