package ledger

// Stats is the totals, added up three ways.
type Stats struct {
	TokensSaved  int     `json:"tokensSaved"`
	DollarsSaved float64 `json:"dollarsSaved"`
	// Priced is false when no model that was used had a price.
	Priced       bool `json:"priced"`
	Requests     int  `json:"requests"`
	TokensSent   int  `json:"tokensSent"`
	TokensCached int  `json:"tokensCached"`

	Days     map[string]Saving `json:"days"`
	Projects map[string]Saving `json:"projects"`
	Features map[string]Saving `json:"features"`
}

// A Filter narrows the totals. Its zero value lets everything through.
type Filter struct {
	// Since is the first date to count, as 2006-01-02.
	Since   string
	Project string
}

// Summarize adds up the days that pass the filter.
func Summarize(days []Day, filter Filter) Stats {
	stats := Stats{Days: map[string]Saving{}, Projects: map[string]Saving{}}
	total := Account{Saved: map[string]Saving{}}
	for _, day := range days {
		for project, account := range day.Projects {
			if day.Date < filter.Since || filter.Project != "" && project != filter.Project {
				continue
			}
			total.Add(account)
			stats.Days[day.Date] = stats.Days[day.Date].plus(account.Net())
			stats.Projects[project] = stats.Projects[project].plus(account.Net())
		}
	}
	stats.TokensSaved, stats.DollarsSaved, stats.Features = total.Net().Tokens, total.Net().Dollars, total.Saved
	stats.Priced, stats.Requests, stats.TokensSent, stats.TokensCached = total.Priced, total.Requests, total.Sent, total.Cached
	return stats
}
