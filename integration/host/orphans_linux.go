package host

import (
	"os/exec"
	"syscall"
)

// dieWithParent ends a host whose test process is killed or times out, when no clean-up runs.
func dieWithParent(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
