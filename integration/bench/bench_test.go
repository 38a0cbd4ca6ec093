package main

import (
	"encoding/xml"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/opencode-tare/tare/bridge/cli/replay"
	"github.com/opencode-tare/tare/handlers/opencode/sessions"
)

func TestEachPublicSessionIsPinned(t *testing.T) {
	pinned := regexp.MustCompile(`^(long-)?sessions [\w.-]+/[\w.-]+ [0-9a-f]{40} (opencode|claude-code|codex)$`)
	names := map[string]bool{}
	for _, s := range publicSessions() {
		if !pinned.MatchString(strings.Join([]string{s.set, s.repository, s.commit, s.format}, " ")) || names[s.name] {
			t.Errorf("%+v", s)
		}
		names[s.name] = true
	}
	if !names[*pictured] {
		t.Errorf("the picture's session %s is not listed", *pictured)
	}
}

func TestASessionIsDownloadedAndConvertedOnce(t *testing.T) {
	downloads := 0
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if downloads++; r.URL.Path != "/owner/repo/abc/a/full.jsonl" {
			http.NotFound(w, r)
			return
		}
		_, _ = w.Write([]byte(`{"type": "user", "message": {"content": "look"}}`))
	}))
	defer server.Close()
	folder, session := t.TempDir(), publicSession{"sessions", "one", "owner/repo", "abc", "a/full.jsonl", "claude-code"}
	for range 2 {
		if path, err := session.export(folder, server.URL); err != nil || path != filepath.Join(folder, "sessions", "one.json") || downloads != 1 {
			t.Fatalf("%s after %d downloads: %v", path, downloads, err)
		}
	}
	if read, err := sessions.Read(filepath.Join(folder, "sessions", "one.json"), "", ""); err != nil || read.Messages[0].Text != "look" {
		t.Errorf("%+v, %v", read, err)
	}
	session.name, session.path = "two", "gone"
	if _, err := session.export(folder, server.URL); err == nil || !strings.Contains(err.Error(), "abc/gone: the server answered 404") {
		t.Error(err)
	}
}

func TestThePictureShowsWhereEachLineEnds(t *testing.T) {
	var session replay.Outcome
	session.Context.Stock, session.Context.Tare = []int{10_000, 90_000}, []int{5000, 33_000}
	session.Cost.Stock, session.Cost.Tare = []float64{1, 3}, []float64{1, 1.5}
	svg, err := pictureOf(session, "<a> & b")
	if err != nil || xml.Unmarshal(svg, new(struct{})) != nil {
		t.Fatalf("%v:\n%s", err, svg)
	}
	for _, want := range []string{">90k<", ">33k<", ">100%<", ">62%<", `points="0.0,142.5 310.0,0.0"`} {
		if !strings.Contains(string(svg), want) {
			t.Errorf("the picture lacks %s", want)
		}
	}
}
