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
	Projects map[string]Account
	// Models and Sessions divide each project's account: by provider/id, and by the
	// id of the user's session. They lack what the first release recorded.
	Models, Sessions map[string]map[string]Account
}

// projectTotals is one project's entry in a day's file.
type projectTotals struct {
	Account
	Models   accounts `json:"models,omitempty"`
	Sessions accounts `json:"sessions,omitempty"`
}

func (t *projectTotals) merge(other projectTotals) {
	t.Add(other.Account)
	t.Models.merge(other.Models)
	t.Sessions.merge(other.Sessions)
}

func totalsFolder(place handlers.Place) string { return filepath.Join(place.State, "totals") }

func (l *Ledger) writeTotals() {
	project := l.setup.Place.Worktree
	for date, entry := range l.unwritten {
		err := store.UpdateKept(filepath.Join(totalsFolder(l.setup.Place), date+".json"), totalsVersion, func(projects *map[string]projectTotals) {
			if *projects == nil {
				*projects = map[string]projectTotals{}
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
		projects, failure := store.LoadKept[map[string]projectTotals](filepath.Join(totalsFolder(place), name), totalsVersion)
		if err = errors.Join(err, failure); failure == nil {
			days = append(days, dayOf(date, projects))
		}
	}
	return days, err
}

func dayOf(date string, projects map[string]projectTotals) Day {
	day := Day{date, map[string]Account{}, map[string]map[string]Account{}, map[string]map[string]Account{}}
	for project, totals := range projects {
		day.Projects[project], day.Models[project], day.Sessions[project] = totals.Account, totals.Models, totals.Sessions
	}
	return day
}
