// Package serve runs the server for the plugin.
package serve

import (
	"context"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/opencode-tare/tare/bridge"
	"github.com/opencode-tare/tare/handlers"
	jsloader "github.com/opencode-tare/tare/js-loader"
)

// garbagePercent is half of Go's default. The server holds whole histories for hours,
// and they are mostly text, which costs a collection nothing to pass over.
const garbagePercent = 50

// Command is tare serve.
type Command struct{}

func (Command) Help() string {
	return `The plugin starts this itself. It speaks JSON-RPC 2.0, a message a line, and exits at the end of its input.

Example:
  echo '{"jsonrpc":"2.0","id":1,"method":"ping"}' | tare serve`
}

func (Command) Run(features []handlers.Feature) error {
	// Ctrl-C in the terminal is meant for the host, which closes our input if it
	// exits. A closed output must not end the process before its clean-up either.
	// Unlike ignoring these signals, catching them is not inherited by children.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt, syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(garbagePercent)
	}
	return bridge.Serve(ctx, os.Stdin, os.Stdout, jsloader.Version(), features)
}
