package ledger

import (
	"time"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/store"
)

// Conditions are the facts of a request that only a running host can tell. They
// are stored so that a command can say what the session's next request will meet.
type Conditions struct {
	Route handlers.Route `json:"route"`
	// Cache is what the request was expected to find.
	Cache   handlers.Cache    `json:"cache"`
	Renamed map[string]string `json:"renamed,omitempty"`
	Foreign []string          `json:"foreign,omitempty"`
}

// Next returns a session's next request, as far as its latest tells, and the
// cache that it would find now. Without a record, only the session is known.
func Next(place handlers.Place, id string) (handlers.Request, handlers.Cache) {
	stored, _ := store.LoadKept[storedSession](sessionPath(place, id), sessionVersion)
	known := stored.Last.Conditions
	cache := known.Cache
	cache.Idle = time.Since(time.UnixMilli(stored.Last.At))
	cache.Warm = cache.Idle <= cache.Lifetime && !cache.Absent()
	return handlers.Request{
		Session: id, Parent: stored.Parent, Kind: handlers.Main, Model: stored.Last.Model,
		Route: known.Route, Renamed: known.Renamed, Foreign: known.Foreign,
	}, cache
}
