package client

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/opencode-tare/tare/handlers/lib/process"
)

var errTooLarge = fmt.Errorf("a message is larger than the limit of %d MB", maxMessage>>20)

// pipes is the stdio transport. The SDK's own ends the session at the first
// stray line of output, and leaves the server's children running.
type pipes struct {
	process *process.Process
	lines   *bufio.Scanner
}

func startPipes(target Target) (*pipes, error) {
	started, err := process.Start(target.Command, target.Folder, target.Env)
	if err != nil {
		return nil, err
	}
	lines := bufio.NewScanner(started.Stdout)
	lines.Buffer(nil, maxMessage)
	return &pipes{started, lines}, nil
}

func (p *pipes) Connect(context.Context) (mcp.Connection, error) { return p, nil }

func (p *pipes) SessionID() string { return "" }

func (p *pipes) Read(context.Context) (jsonrpc.Message, error) {
	for p.lines.Scan() {
		if message, err := jsonrpc.DecodeMessage(mend(bytes.Clone(p.lines.Bytes()))); err == nil {
			return message, nil
		}
	}
	return nil, endOf(p.lines)
}

// endOf says why a scanner has stopped.
func endOf(messages *bufio.Scanner) error {
	if errors.Is(messages.Err(), bufio.ErrTooLong) {
		return errTooLarge
	}
	return cmp.Or(messages.Err(), io.EOF)
}

func (p *pipes) Write(ctx context.Context, message jsonrpc.Message) error {
	line, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	// A server that has stopped reading must not hold up an abort.
	written := make(chan error, 1)
	go func() {
		n, err := p.process.Stdin.Write(append(line, '\n'))
		if n < len(line) {
			noteFailure(ctx, ErrUnsent)
		}
		written <- err
	}()
	select {
	case err := <-written:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (p *pipes) Close() error {
	p.process.Stop()
	return nil
}

// explain stops the server, and adds to a failure how it ended.
func (p *pipes) explain(err error) error {
	state, stderr := p.process.Stop()
	for _, kind := range []error{ErrUnsent, ErrBroken} {
		if errors.Is(err, kind) && !errors.Is(err, errTooLarge) {
			err = fmt.Errorf("%w: the server ended (%s)", kind, state)
		}
	}
	return &Exit{Cause: err, Stderr: stderr}
}
