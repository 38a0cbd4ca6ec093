package process

import (
	"context"
	"os/exec"
)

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
