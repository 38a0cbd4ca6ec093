package ledger

import (
	"errors"
	"path/filepath"
	"strings"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/store"
)

const totalsVersion = 1

// A Day is the totals of one calendar day, by project folder.
type Day struct {
	Date     string
	Projects map[string]ProjectTotals
}

// ProjectTotals is one project's entry in a day's file.
type ProjectTotals struct {
	Account
	// Models and Sessions divide the account: by provider/id, and by the id of the
	// user's session. They lack what the first release recorded.
	Models   accounts `json:"models,omitempty"`
	Sessions accounts `json:"sessions,omitempty"`
}

func (t *ProjectTotals) merge(other ProjectTotals) {
	t.Add(other.Account)
	t.Models.merge(other.Models)
	t.Sessions.merge(other.Sessions)
}

func totalsFolder(place handlers.Place) string { return filepath.Join(place.State, "totals") }

func (l *Ledger) writeTotals() {
	project := l.setup.Place.Worktree
	for date, entry := range l.unwritten {
		err := store.UpdateKept(filepath.Join(totalsFolder(l.setup.Place), date+".json"), totalsVersion, func(projects *map[string]ProjectTotals) {
			if *projects == nil {
				*projects = map[string]ProjectTotals{}
			}
			total := (*projects)[project]
			total.merge(entry)
			(*projects)[project] = total
		})
		if l.checkWrite(err); err == nil {
			delete(l.unwritten, date)
		}
	}
}

// Totals returns every recorded day, oldest first. Days that cannot be read are
// left out and named in the error.
func Totals(place handlers.Place) ([]Day, error) {
	names, err := store.ListKept(totalsFolder(place))
	var days []Day
	for _, name := range names {
		date, found := strings.CutSuffix(name, ".json")
		if !found {
			continue
		}
		projects, failure := store.LoadKept[map[string]ProjectTotals](filepath.Join(totalsFolder(place), name), totalsVersion)
		if err = errors.Join(err, failure); failure == nil {
			days = append(days, Day{date, projects})
		}
	}
	return days, err
}

// Stats is the totals, added up in each way that `tare stats` shows.
type Stats struct {
	TokensSaved  int     `json:"tokensSaved"`
	DollarsSaved float64 `json:"dollarsSaved"`
	// Priced is false when no model that was used had a price.
	Priced       bool `json:"priced"`
	Requests     int  `json:"requests"`
	TokensSent   int  `json:"tokensSent"`
	TokensCached int  `json:"tokensCached"`

	Days     map[string]Cost `json:"days"`
	Projects map[string]Cost `json:"projects"`
	Features map[string]Cost `json:"features"`

	// Total is the whole bill, and the four that follow divide it.
	Total     Account            `json:"total"`
	ByDay     map[string]Account `json:"byDay"`
	ByProject map[string]Account `json:"byProject"`
	ByModel   map[string]Account `json:"byModel"`
	BySession map[string]Account `json:"bySession"`
}

// A Filter narrows the totals. Its zero value lets everything through.
type Filter struct {
	// Since is the first date to count, as 2006-01-02.
	Since   string
	Project string
}

// Covers reports whether the filter lets a project through.
func (f Filter) Covers(project string) bool { return f.Project == "" || project == f.Project }

// Summarize adds up the days that pass the filter.
func Summarize(days []Day, filter Filter) Stats {
	total := Account{Saved: map[string]Cost{}}
	byDay, byProject, byModel, bySession := accounts{}, accounts{}, accounts{}, accounts{}
	for _, day := range days {
		for project, totals := range day.Projects {
			if day.Date < filter.Since || !filter.Covers(project) {
				continue
			}
			total.Add(totals.Account)
			byDay.add(day.Date, totals.Account)
			byProject.add(project, totals.Account)
			byModel.merge(totals.Models)
			bySession.merge(totals.Sessions)
		}
	}
	return Stats{
		TokensSaved: total.Net().Tokens, DollarsSaved: total.Net().Dollars, Priced: total.Priced,
		Requests: total.Requests, TokensSent: total.Sent, TokensCached: total.Cached,
		Days: byDay.net(), Projects: byProject.net(), Features: total.Saved,
		Total: total, ByDay: byDay, ByProject: byProject, ByModel: byModel, BySession: bySession,
	}
}

func (all *accounts) net() map[string]Cost {
	net := map[string]Cost{}
	for name, account := range *all {
		net[name] = account.Net()
	}
	return net
}
