package mcp

import (
	"context"
	"crypto/sha256"
	"fmt"
	"mime"
	"path/filepath"

	"github.com/opencode-tare/tare/handlers/lib/store"
	"github.com/opencode-tare/tare/handlers/mcp/internal/client"
	"github.com/opencode-tare/tare/handlers/mcp/internal/form"
)

// clientOptions offers a server what the host would.
func (s *server) clientOptions() client.Options {
	options := client.Options{
		Timeouts: s.timeouts,
		Version:  s.pool.env.Version,
		Root:     s.pool.env.Directory,
		Token:    func() string { return s.login().Access },
		Changed: func() {
			select {
			case s.toolsChanged <- struct{}{}:
			default: // one notice covers any number of changes
			}
		},
	}
	if s.pool.can.Elicit {
		options.Asker = form.NewRelay(s.connectHostTo)
	}
	if s.pool.conventions.savesData {
		options.Save = s.pool.saveData
	}
	return options
}

func (s *server) connectHostTo(ctx context.Context, standIn string) error {
	s.update(func() { s.standIn = standIn })
	return s.pool.apply(ctx)
}

// saveData writes among the host's long outputs. The model may read those without
// asking, and the host removes what is named like them after a week.
func (p *pool) saveData(data []byte, kind string) (string, error) {
	hash := sha256.Sum256(data)
	name := fmt.Sprintf("tool_%x", hash[:13])
	if endings, _ := mime.ExtensionsByType(kind); len(endings) > 0 {
		name += endings[0]
	}
	path := filepath.Join(p.env.HostData, "tool-output", name)
	return path, store.WriteFile(path, data, 0o600)
}
