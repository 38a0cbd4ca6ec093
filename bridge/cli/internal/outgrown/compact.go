package outgrown

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/opencode-tare/tare/bridge/cli/internal/host"
	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/process"
	"github.com/opencode-tare/tare/handlers/opencode/sessions"
)

// compactLimit ends a compaction, since the hosts retry a failing provider without end.
const compactLimit = 10 * time.Minute

var listening = regexp.MustCompile(`listening on (http://127\.0\.0\.1:\d+)`)

// Compact has OpenCode compact the session, which calls a model.
// Only a host's server offers that, so one is started in the session's folder.
func (s Session) Compact(ctx context.Context, place handlers.Place, opencode host.Program) error {
	ctx, cancel := context.WithTimeoutCause(ctx, compactLimit, fmt.Errorf("OpenCode did not finish in %v", compactLimit))
	defer cancel()
	password := rand.Text()
	server, err := process.Start([]string{opencode.Path, "serve", "--hostname", "127.0.0.1", "--port", "0"}, s.Directory, map[string]string{
		"OPENCODE_SERVER_USERNAME": "opencode", "OPENCODE_SERVER_PASSWORD": password, "TARE_OFF": "",
	})
	if err != nil {
		return fmt.Errorf("OpenCode could not be started: %w", err)
	}
	defer server.Stop()
	defer context.AfterFunc(ctx, func() { server.Stop() })()

	address := awaitAddress(server.Stdout)
	if address == "" {
		_, stderr := server.Stop()
		return errors.Join(context.Cause(ctx), fmt.Errorf("OpenCode's server did not start: %s", strings.TrimSpace(stderr)))
	}
	post := func(path string, body map[string]string) error { return post(ctx, address+path, password, body) }
	if opencode.Major == 1 {
		err = post("/session/"+s.ID+"/summarize", map[string]string{"providerID": s.Model.Provider, "modelID": s.Model.ID})
	} else if err = post("/api/session/"+s.ID+"/compact", map[string]string{}); err == nil {
		err = post("/api/experimental/session/"+s.ID+"/wait", map[string]string{})
	}
	if err != nil {
		return err
	}
	// The hosts report a refusal by the provider only within the session.
	stored, err := sessions.Load(place, s.ID)
	if err == nil && !isCompactedSince(stored, s.At) {
		err = errors.New("OpenCode stored no summary; open the session to see why")
	}
	return err
}

// awaitAddress returns "" if the server ends first. It goes on reading, so that the server never blocks.
func awaitAddress(output io.Reader) string {
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if match := listening.FindStringSubmatch(lines.Text()); match != nil {
			go func() { _, _ = io.Copy(io.Discard, output) }() // it ends with the server
			return match[1]
		}
	}
	return ""
}

func post(ctx context.Context, url, password string, body map[string]string) error {
	payload, _ := json.Marshal(body) // strings always encode
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(payload))
	if err != nil {
		return err
	}
	request.SetBasicAuth("opencode", password)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusBadRequest {
		return fmt.Errorf("OpenCode answered %s: %.300s", response.Status, reply)
	}
	return err
}
