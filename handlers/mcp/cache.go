package mcp

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/store"
	"github.com/opencode-tare/tare/handlers/mcp/internal/catalog"
	"github.com/opencode-tare/tare/handlers/mcp/internal/client"
)

const cacheVersion = 1

// A record is what is kept of a server between starts.
type record struct {
	Manifest manifest `json:"manifest"`
	// Catalog is nil when the server failed the last time that it was tried.
	Catalog *catalog.Catalog `json:"catalog,omitempty"`
	// Prompts counts those that the server offers, if it has been measured.
	Prompts *int `json:"prompts,omitempty"`
	// Failure is set when the next start should hand it back untried.
	Failure *failureMark `json:"handBack,omitempty"`
}

type manifest struct {
	Server  string    `json:"server"`
	Written time.Time `json:"written"`
	Tare    string    `json:"tare"`
}

type failureMark struct {
	State state `json:"state"`
	// Login is a few digits of the token's hash. A new login lifts the mark.
	Login string `json:"login"`
}

// A cache is the path of one server's record.
type cache string

// cacheOf keys by all that can change what a server offers, secrets included,
// of which only a hash shows.
func cacheOf(place handlers.Place, server string, target client.Target) cache {
	return cache(filepath.Join(folderOf(place), "catalogs", store.Key(catalog.JSON([]any{server, target}))+".json"))
}

// load returns the zero record for a file that is missing or of no use.
func (c cache) load() record {
	kept, _ := store.Load[record](string(c), cacheVersion)
	if kept.Catalog != nil {
		kept.Catalog.Sort()
		touch(string(c))
	}
	return kept
}

func touch(path string) {
	_ = os.Chtimes(path, time.Time{}, time.Now()) // at worst it is swept and made anew
}

// sweep removes what no project has used for long: every change of a server's
// configuration leaves a catalog behind.
func sweep(place handlers.Place) {
	for _, kind := range []string{"catalogs", "skills"} {
		store.Sweep(filepath.Join(folderOf(place), kind))
	}
}

// remember replaces what is kept of the server.
func (s *server) remember(kept record) {
	kept.Manifest = manifest{Server: s.name, Written: time.Now().UTC().Truncate(time.Second), Tare: s.pool.env.Version}
	if _, err := store.Load[struct{}](string(s.cache), cacheVersion); errors.Is(err, store.ErrNewer) {
		return
	}
	if err := store.Save(string(s.cache), cacheVersion, kept); err != nil {
		s.pool.env.Report.Warn(fmt.Sprintf("MCP servers will be started every time to list their tools, because %s cannot be written.", folderOf(s.pool.env.Place)))
	}
}
