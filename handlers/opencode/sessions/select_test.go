package sessions

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestAQuerySelectsByNameTimeAndProject(t *testing.T) {
	place, _ := create(t, bothMajors+`INSERT INTO session VALUES ('ses_below', NULL, '', '/p/sub', 4, 4), ('ses_beside', NULL, '', '/p2', 5, 5);`)
	folder := t.TempDir()
	const export = `{"info": {"id": "exported", "directory": "/p"}, "messages": [{"info": {"role": "user", "time": {"created": 7}}}]}`
	for name, text := range map[string]string{"a.JSON": export, "b.json": export[:30], "._a.json": "\x00", "notes.txt": "so"} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for want, query := range map[string]Query{
		"left continued fault ses_below ses_beside": {},
		"continued ses_beside":                      {Since: time.UnixMilli(5)},
		"left continued fault ses_below":            {Project: "/p"},
		"exported fault ses_below fault":            {Names: []string{folder, "ses_below", "ses_unknown"}},
		"fault":                                     {Names: []string{folder}, Since: time.UnixMilli(8)},
		"1 unlisted":                                {Names: []string{t.TempDir()}},
	} {
		selection := Select(place, query)
		var got []string
		for loaded := range selection.All() {
			if loaded.Err == nil {
				got = append(got, loaded.Session.ID)
			} else {
				got = append(got, "fault")
			}
		}
		if selection.Close(); len(selection.Faults) > 0 {
			got = append(got, fmt.Sprint(len(selection.Faults), " unlisted"))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%+v selects %q, not %q", query, got, want)
		}
	}
}
