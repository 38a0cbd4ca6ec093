package main

import (
	_ "embed"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/opencode-tare/tare/handlers/lib/store"
	"github.com/opencode-tare/tare/integration/bench/internal/transcript"
)

// index lists the public sessions that the bill is measured on. They belong to
// their repositories, and are no part of this one.
//
//go:embed sessions.tsv
var index string

// github serves a repository's files by commit.
const github = "https://raw.githubusercontent.com"

// A publicSession is one line of the index.
type publicSession struct{ set, name, repository, commit, path, format string }

func publicSessions() (sessions []publicSession) {
	_, rows, _ := strings.Cut(index, "\n")
	for row := range strings.Lines(rows) {
		cells := strings.Split(strings.TrimSpace(row), "\t")
		sessions = append(sessions, publicSession{set: cells[0], name: cells[1], repository: cells[2], commit: cells[3], path: cells[4], format: cells[6]})
	}
	return sessions
}

// export returns the file of the session's export in a folder. If it is not there
// yet, the session is downloaded from the server and converted.
func (s publicSession) export(folder, server string) (string, error) {
	path := filepath.Join(folder, s.set, s.name+".json")
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	address := strings.Join([]string{server, s.repository, s.commit, s.path}, "/")
	content, err := download(address)
	if err == nil {
		content, err = s.convert(content)
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", address, err)
	}
	return path, store.WriteFile(path, content, 0o600)
}

func (s publicSession) convert(content []byte) ([]byte, error) {
	switch s.format {
	case "claude-code":
		return transcript.FromClaudeCode(content, s.name)
	case "codex":
		return transcript.FromCodex(content, s.name)
	default:
		return content, nil
	}
}

func download(address string) ([]byte, error) {
	client := http.Client{Timeout: 5 * time.Minute}
	response, err := client.Get(address)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the server answered %s", response.Status)
	}
	return io.ReadAll(response.Body)
}
