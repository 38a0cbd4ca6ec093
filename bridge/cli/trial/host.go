package trial

import (
	"cmp"
	"context"
	"crypto/rand"
	_ "embed"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/opencode-tare/tare/bridge/cli/internal/host"
	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/paths"
	"github.com/opencode-tare/tare/handlers/lib/store"
	"github.com/opencode-tare/tare/handlers/lib/userfile"
	"github.com/opencode-tare/tare/handlers/opencode/hostconfig"
	"github.com/opencode-tare/tare/handlers/opencode/sessions"
	jsloader "github.com/opencode-tare/tare/js-loader"
)

//go:embed meter.js
var meterScript []byte

type object = map[string]any

// A Host is the user's OpenCode. It runs with their own home, so that a login
// which it refreshes is stored where they will look for it next.
type Host struct {
	host.Program
	// hasAccount says that the user has logged in to an organisation's console.
	hasAccount bool
}

func (h Host) can() handlers.Capabilities { return handlers.CapabilitiesOf(h.Major) }

func findHost(ctx context.Context, place handlers.Place, name string) (found Host, err error) {
	if storage, err := sessions.Open(place); err == nil {
		found.hasAccount = storage.HasConsoleAccount()
		storage.Close()
	}
	found.Program, err = host.Find(ctx, name)
	return found, err
}

// sharesDatabase reports whether runs must use the user's own database, from which
// each run's session is then deleted. OpenCode 2 keeps all logins there, and OpenCode 1
// the account that brings an organisation's rules. Otherwise a run gets a database of its own.
func (h Host) sharesDatabase() bool { return h.can().KeepLoginsInDatabase || h.hasAccount }

// command keeps a host that has a background service from using it.
func (h Host) command(args ...string) *exec.Cmd {
	if h.can().RunAsService {
		args = append(args, "--standalone")
	}
	return exec.Command(h.Path, args...)
}

// arguments are those of one prompt. The title spares a call whose usage OpenCode 1 does not report.
func (h Host) arguments(session, model string, allowAsks bool) []string {
	args := []string{"run", "--format", "json", "--title", "tare trial"}
	if allowAsks && h.can().RunAsService {
		args = append(args, "--auto")
	} else if allowAsks {
		args = append(args, "--dangerously-skip-permissions") // the name of --auto that every 1.x knows
	}
	if session != "" {
		args = append(args, "--session", session)
	}
	if model != "" {
		args = append(args, "--model", model)
	}
	return args
}

// deleteSession removes a session and its subagents from a shared database, if it was ever created.
func (h Host) deleteSession(session, folder string) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute) // it must run after Ctrl-C too
	defer cancel()
	cmd := h.command("session", "delete")
	cmd.Args = append(cmd.Args, session)
	output, err := execute(ctx, cmd, folder, filepath.Join(folder, "delete.log"))
	if err != nil && !strings.Contains(strings.ToLower(output), "not found") {
		return fmt.Errorf("the session %s could not be deleted: %w: %s", session, err, endOf(output, shownBytes))
	}
	return nil
}

// writePlugin writes the meter, and below it the loader that belongs to this binary. The
// package has Tare's name, by which the binary finds its place among the plugins.
func writePlugin(folder string) error {
	files := map[string][]byte{
		"server.js":    meterScript,
		"package.json": []byte(`{"name": "opencode-tare", "type": "module", "exports": {"./server": "./server.js"}}`),
	}
	for name, content := range jsloader.Files() {
		files["tare/"+name] = content
	}
	for name, content := range files {
		if err := store.WriteFile(filepath.Join(folder, name), content, 0o600); err != nil {
			return err
		}
	}
	return nil
}

// variables load the meter after the user's plugins, and turn off any Tare among
// those. The meter starts its own copy for an arm that has one.
func (h Host) variables(arm Arm, plugin, folder string, allowAsks bool) ([]string, error) {
	binary, err := os.Executable()
	if err != nil {
		return nil, err
	}
	config, err := h.inlineConfig(arm, plugin)
	if err != nil {
		return nil, err
	}
	// Digits are as many tokens in every run.
	digits := strings.Map(func(r rune) rune { return '0' + r%10 }, rand.Text()[:9])
	meter := object{"folder": folder, "mark": "[run " + digits + "]", "allowAsks": allowAsks}
	if arm.Options != nil {
		meter["tareEnv"] = object{"TARE_OFF": "", "TARE_BINARY": binary, handlers.StateVariable: filepath.Join(folder, tareState)}
	}
	variables := []string{
		"TARE_TRIAL=" + encode(meter), hostconfig.Inline + "=" + config, "OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_AUTO_SHARE=0",
		// A release from before TARE_OFF leaves requests alone when it has no binary.
		"TARE_OFF=1", "TARE_BINARY=" + filepath.Join(folder, "none"), handlers.StateVariable + "=" + filepath.Join(folder, "off"),
	}
	if !h.sharesDatabase() {
		variables = append(variables, "OPENCODE_DB="+filepath.Join(folder, "sessions.db"))
	}
	for _, name := range []string{"OPENCODE_CONFIG", "OPENCODE_CONFIG_DIR"} {
		if path, err := filepath.Abs(os.Getenv(name)); err == nil && os.Getenv(name) != "" {
			variables = append(variables, name+"="+path)
		}
	}
	return variables, nil
}

// inlineConfig adds the trial's settings to any that the user passes in the same variable.
func (h Host) inlineConfig(arm Arm, plugin string) (string, error) {
	config := object{}
	standard, err := userfile.Standardize(os.Getenv(hostconfig.Inline))
	if err = cmp.Or(err, json.Unmarshal(standard, &config)); err != nil {
		return "", fmt.Errorf("%s: %w", hostconfig.Inline, err)
	}
	address := paths.URL(plugin)
	options := merged(arm.Options, object{"updateCheck": false})
	list, entries := hostconfig.SharedList, []any{[]any{address, options}}
	if h.can().JoinPluginLists {
		list, entries = hostconfig.SecondList, []any{"-" + jsloader.Name, object{"package": address, "options": options}}
	} else {
		// OpenCode 1 would end the turn at a call that is refused.
		config = merged(config, object{"experimental": object{"continue_loop_on_deny": true}})
	}
	listed, _ := config[list].([]any)
	return encode(merged(config, object{list: append(listed, entries...), "share": "disabled", "snapshot": false})), nil
}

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
func ArmsFor(place handlers.Place, major int, changes []map[string]any) [2]Arm {
	own := object{}
	_ = json.Unmarshal(hostconfig.TareOptions(place, major), &own) // an entry may have none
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

func encode(value any) string {
	data, _ := json.Marshal(value) // it came from JSON, or is plain text
	return string(data)
}
