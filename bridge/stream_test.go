package bridge

import (
	"bytes"
	"encoding/json"
	"io"
	"strings"
	"sync"
	"testing"
)

type endless struct{}

func (endless) Read(buffer []byte) (int, error) { return len(buffer), nil }

func TestAMessagePastTheLimitEndsTheServer(t *testing.T) {
	err := Serve(t.Context(), endless{}, io.Discard, "1.0.0", nil)
	if err == nil || !strings.Contains(err.Error(), "256 MB") {
		t.Errorf("Serve returned %v, want the limit named", err)
	}
}

func FuzzNoLineKeepsTheNextFromItsAnswer(f *testing.F) {
	for _, line := range []string{
		"", "garbage", "null", "[]", `{"id":{}}`, `{"id":1,"method":7}`, `{"id":1,"result":null}`, `{"id":1}`,
		`{"id":-1,"method":"ping"}`, `{"id":1,"method":"history","params":[]}`, `{"method":"cancel","params":{"id":[]}}`,
		"\xff\xfe", strings.Repeat("[", 20_000),
	} {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		var out lockedBuffer
		in := strings.NewReader(line + "\n" + `{"jsonrpc":"2.0","id":"last","method":"ping"}` + "\n")
		if err := Serve(t.Context(), in, &out, "1.0.0", nil); err != nil {
			t.Fatal(err)
		}
		written := out.bytes()
		if !bytes.Contains(written, []byte(`"id":"last"`)) {
			t.Errorf("the ping got no answer: %s", written)
		}
		for reply := range bytes.Lines(written) {
			if !json.Valid(reply) {
				t.Errorf("not JSON: %s", reply)
			}
		}
	})
}

type lockedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(data)
}

func (b *lockedBuffer) bytes() []byte {
	b.mu.Lock()
	defer b.mu.Unlock()
	return bytes.Clone(b.buffer.Bytes())
}
