//go:build unix

package process

import (
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"syscall"
)

//go:embed watch.sh
var watchScript string

// startTethered starts cmd in the process group of a watcher, which ends the
// group once its own input closes. The system closes that input even when this
// program is killed outright.
func startTethered(cmd *exec.Cmd, stdin *os.File) (end func(<-chan struct{}), err error) {
	watcher := exec.Command("/bin/sh", "-c", watchScript, "tare-watch")
	watcher.Dir = "/"
	watcher.ExtraFiles = []*os.File{stdin}
	watcher.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	lifeline, err := watcher.StdinPipe()
	if err == nil {
		err = watcher.Start()
	}
	if err != nil {
		return nil, err
	}
	end = func(<-chan struct{}) {
		lifeline.Close()
		_ = watcher.Wait() // it ends by killing its own group
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: watcher.Process.Pid}
	if err := cmd.Start(); err != nil {
		end(nil)
		return nil, err
	}
	fmt.Fprintln(lifeline, cmd.Process.Pid)
	return end, nil
}
