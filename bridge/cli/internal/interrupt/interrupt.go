// Package interrupt lets a command clean up when it is told to end. Ctrl-C does not reach
// the programs that it has started, which have process groups of their own.
//
// Catch signals only after any questions, at which Ctrl-C must simply end the program.
package interrupt

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
)

// ErrInterrupted says that the command must not go on.
var ErrInterrupted = errors.New("interrupted")

// Context ends at Ctrl-C, at a kill, and when the terminal closes.
func Context() (context.Context, context.CancelFunc) {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // catching it would undo nohup
		signals = append(signals, syscall.SIGHUP)
	}
	return signal.NotifyContext(context.Background(), signals...)
}

// During runs work with such a context, and returns ErrInterrupted if that has ended.
func During(work func(context.Context)) error {
	ctx, stop := Context()
	defer stop()
	if work(ctx); ctx.Err() != nil {
		return ErrInterrupted
	}
	return nil
}
