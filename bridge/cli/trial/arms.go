package trial

import (
	"encoding/json"
	"maps"

	"github.com/opencode-tare/tare/bridge/cli/install"
	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/opencode/hostconfig"
)

// An Arm is one side of the comparison.
type Arm struct {
	Name string
	// Options are Tare's, or nil for OpenCode without it.
	Options map[string]any
	// Changes are those of the options that came from the command line.
	Changes map[string]any
}

// ArmsFor returns the baseline and the arm that is measured against it. No
// change compares stock OpenCode with Tare as the user has set it up, one
// compares that Tare with the changed one, and two compare each other.
func ArmsFor(place handlers.Place, host Host, changes []map[string]any) [2]Arm {
	own := object{}
	for _, entry := range listedPlugins(place, host) {
		if entry.IsTare() {
			own = object{}
			_ = json.Unmarshal([]byte(entry.Options), &own) // an entry may have none
		}
	}
	changed := func(name string, i int) Arm { return Arm{name, merged(own, changes[i]), changes[i]} }
	switch len(changes) {
	case 0:
		return [2]Arm{{Name: "stock"}, {Name: "Tare", Options: own}}
	case 1:
		return [2]Arm{{Name: "Tare A", Options: own}, changed("Tare B", 0)}
	default:
		return [2]Arm{changed("Tare A", 0), changed("Tare B", 1)}
	}
}

func listedPlugins(place handlers.Place, host Host) []install.Entry {
	var entries []install.Entry
	for _, file := range hostconfig.Read(place, host.Major) {
		entries = append(entries, install.Entries(file.Path, string(file.JSON))...)
	}
	return entries
}

// merged lays changes over base, object by object.
func merged(base, changes object) object {
	result := object{}
	maps.Copy(result, base)
	for key, change := range changes {
		if section, ok := change.(object); ok {
			before, _ := base[key].(object)
			change = merged(before, section)
		}
		result[key] = change
	}
	return result
}
