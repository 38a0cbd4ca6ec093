package route

import (
	"strings"
	"testing"

	"github.com/opencode-tare/tare/integration/host"
	"github.com/opencode-tare/tare/integration/model"
)

// `opencode run` exits right after the error, and the next run is a new session in a new process.
func TestARefusalOutlivesTheRunThatItEnds(t *testing.T) {
	t.Parallel()
	h := host.New(t, host.Options{Version: host.V1})
	var slim string
	h.Model.Refuse(func(r *model.Request) string {
		if r.Kind != model.Main {
			return ""
		}
		if slim == "" {
			slim = r.SystemText()[:500]
		}
		if strings.HasPrefix(r.SystemText(), slim) {
			return "Bad request"
		}
		return ""
	})
	if first := h.RunWith(host.Prompt{Text: "hello", MayFail: true}); refusalsIn(first.Main) != len(first.Main) {
		t.Fatal("the first run was not refused")
	}
	h.Run("hello")
	if got := (&bench{Host: h}).remembered("claude-sonnet-4-5"); got == 0 {
		t.Error("the second run has passed, and nothing is remembered")
	}
}
