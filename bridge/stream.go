package bridge

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/sourcegraph/jsonrpc2"
)

// maxFrame bounds one message. The loader knows the limit and sends none larger.
const maxFrame = 256 << 20

// stream carries one JSON-RPC message a line. It keeps a request's params from
// the library, which would decode them four times and reorder their keys.
type stream struct {
	in    *bufio.Reader
	pulse *pulse

	writing sync.Mutex
	out     io.Writer

	// params belongs to the request read last. The library calls its handler
	// before it reads again.
	params json.RawMessage
	// ended is told, once, that nothing more will be read, and why.
	ended chan error
}

func newStream(in io.Reader, out io.Writer) *stream {
	s := &stream{in: bufio.NewReaderSize(in, 64<<10), out: out, ended: make(chan error, 1)}
	s.pulse = newPulse(func(sent beat) {
		// A write fails only when the loader is gone, which the read loop notices.
		_ = s.WriteObject(map[string]any{"jsonrpc": "2.0", "method": "pulse", "params": sent})
	})
	return s
}

// ReadObject implements jsonrpc2.ObjectStream.
func (s *stream) ReadObject(message any) error {
	for {
		found, err := s.readMessage(message)
		if found {
			return nil
		}
		if err != nil {
			s.ended <- err
			// The library would close the connection and drop the replies that are
			// still to come. Serve does that when they have been sent.
			select {}
		}
	}
}

// readMessage reads one line. One that holds no message is passed over, with an
// error to the loader unless it is blank.
func (s *stream) readMessage(message any) (found bool, err error) {
	if _, err := s.in.Peek(1); err != nil {
		return false, err
	}
	// A long history takes a while to read, and its sender is waiting already.
	defer s.pulse.owe()()
	line, err := s.readLine()
	if err != nil || len(bytes.TrimSpace(line)) == 0 {
		return false, err
	}
	if err := s.decode(line, message); err != nil {
		refusal := jsonrpc2.Error{Code: jsonrpc2.CodeParseError, Message: err.Error()}
		return false, s.WriteObject(map[string]any{"jsonrpc": "2.0", "id": nil, "error": refusal})
	}
	return true, nil
}

func (s *stream) decode(line []byte, message any) error {
	var request struct {
		ID     json.RawMessage `json:"id,omitempty"`
		Method string          `json:"method"`
		Params json.RawMessage `json:"params,omitempty"`
	}
	err := json.Unmarshal(line, &request)
	if err == nil && request.Method != "" {
		s.params, request.Params = request.Params, nil
		line, err = json.Marshal(request)
	}
	if err != nil {
		return err
	}
	return json.Unmarshal(line, message)
}

// readLine does not use a Scanner, which would hold on to the buffer of the
// largest history for good.
func (s *stream) readLine() ([]byte, error) {
	var pieces [][]byte
	for size := 0; size <= maxFrame; {
		piece, err := s.in.ReadSlice('\n')
		if err == nil && pieces == nil {
			return piece, nil
		}
		pieces, size = append(pieces, bytes.Clone(piece)), size+len(piece)
		if err == nil {
			return bytes.Join(pieces, nil), nil
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return nil, err
		}
	}
	return nil, fmt.Errorf("a message is larger than the limit of %d MB", maxFrame>>20)
}

// WriteObject implements jsonrpc2.ObjectStream. Each message is one Write.
func (s *stream) WriteObject(message any) error {
	line, err := json.Marshal(message)
	if err != nil {
		return err
	}
	s.writing.Lock()
	defer s.writing.Unlock()
	_, err = s.out.Write(append(line, '\n'))
	return err
}

// Close implements jsonrpc2.ObjectStream. The pipes belong to the process.
func (s *stream) Close() error { return nil }
