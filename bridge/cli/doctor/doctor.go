// Package doctor finds what keeps Tare from saving in one folder. It reads the
// hosts' config files and the status of running binaries, and edits none.
package doctor

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/opencode-tare/tare/bridge/cli/internal/host"
	"github.com/opencode-tare/tare/bridge/cli/internal/outgrown"
	"github.com/opencode-tare/tare/bridge/cli/internal/setup"
	"github.com/opencode-tare/tare/bridge/config"
	"github.com/opencode-tare/tare/bridge/ledger"
	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/route"
	"github.com/opencode-tare/tare/handlers/lib/userfile"
	"github.com/opencode-tare/tare/handlers/opencode/hostconfig"
)

// A Level says how much a finding matters.
type Level string

// The levels. Advice is for a set-up that works but could be better.
const (
	OK      Level = "ok"
	Advice  Level = "advice"
	Problem Level = "problem"
)

// A Finding is one thing that was checked.
type Finding struct {
	// Check is a stable name for scripts.
	Check   string `json:"check"`
	Level   Level  `json:"level"`
	Message string `json:"message"`
	// Fix is set unless the level is OK.
	Fix string `json:"fix,omitempty"`
}

// An examination is what examine found, and what further checks need to know.
type examination struct {
	findings []Finding
	place    handlers.Place
	// host has the major hostconfig.Either if none was found.
	host    host.Program
	running []ledger.Status
	loaded  []hostconfig.Plugin
	// tare is the entry that counts, or one that the host ignores, or the zero value.
	tare hostconfig.Plugin
	// options are as the plugin would get them.
	options config.Options
	// slimmable names the MCP servers that should be made slim.
	slimmable []string
}

// can returns what the host does. One that was not found is taken for OpenCode 1,
// which asks more of a configuration.
func (e *examination) can() handlers.Capabilities { return handlers.CapabilitiesOf(e.host.Major) }

func (e *examination) at(level Level) []Finding {
	return slices.DeleteFunc(slices.Clone(e.findings), func(f Finding) bool { return f.Level != level })
}

// examine runs every check. With measure, it starts the MCP servers whose size is not known.
func examine(ctx context.Context, place handlers.Place, features []handlers.Feature, measure bool) *examination {
	e := &examination{place: place, running: ledger.Running(place)}
	e.checkHost(ctx)
	files := hostconfig.Read(place, e.host.Major)
	e.checkFiles(files)
	tare := e.checkPlugins(withoutVariables(files))
	e.checkCopies(ctx, tare)

	e.options = config.Load(features, place, []byte(tare.Options))
	e.checkOptions(files)
	e.checkOrder()
	e.checkEntries(files)
	e.checkState()
	e.checkSessions()
	e.checkNames()
	e.checkTexts()
	e.checkRefusals()
	e.checkCosts(ctx, measure)
	e.addWarnings()
	return e
}

func (e *examination) checkOptions(files []hostconfig.File) {
	for _, warning := range e.options.Warnings {
		e.add("options", Problem, warning, "Correct or remove the setting, then restart OpenCode.")
	}
	for _, note := range e.options.Notes {
		e.add("options", Advice, note, "Nothing needs to change. Remove those keys to be rid of this note.")
	}
	if len(e.options.Warnings) == 0 && !anyUnread(files) {
		e.add("options", OK, "Tare's options are valid.", "")
	}
}

func (e *examination) checkFiles(files []hostconfig.File) {
	var faults []error
	for _, file := range files {
		if file.Err == nil && file.Path != hostconfig.Inline {
			file.Err = setup.Check(file.Path)
		}
		faults = append(faults, file.Err)
	}
	for _, path := range setup.SidebarPaths(e.place) {
		faults = append(faults, setup.Check(path))
	}
	for _, fault := range faults {
		if fault != nil {
			e.add("config", Problem, fault.Error(), "Correct this first, since OpenCode may not start with it. Other findings may be due to it.")
		}
	}
}

// withoutVariables has a file whose {file:…} leads nowhere stand as it is written,
// so that its plugins are not taken for missing.
func withoutVariables(files []hostconfig.File) []hostconfig.File {
	files = slices.Clone(files)
	for i, file := range files {
		if file.Err == nil {
			continue
		}
		if written, err := userfile.JSON(file.Path); err == nil {
			files[i] = hostconfig.File{Path: file.Path, JSON: written}
		}
	}
	return files
}

func anyUnread(files []hostconfig.File) bool {
	return slices.ContainsFunc(files, func(file hostconfig.File) bool { return file.Err != nil })
}

// add records a finding, once.
func (e *examination) add(check string, level Level, message, fix string) {
	if !slices.ContainsFunc(e.findings, func(f Finding) bool { return f.Message == message }) {
		e.findings = append(e.findings, Finding{check, level, message, fix})
	}
}

// addWarnings adds what the running binaries have warned of. It comes last,
// because a check that found the same fault knows more about the fix.
func (e *examination) addWarnings() {
	for _, status := range e.running {
		if status.Off {
			e.add("running", Advice, "OpenCode runs here with TARE_OFF set, so Tare does nothing.",
				"Unset it and restart OpenCode. On OpenCode 2, also run: opencode service stop")
		}
		for _, warning := range status.Warnings {
			e.add("running", Problem, warning, "The warning stays until OpenCode restarts. For more, run: tare logs")
		}
	}
}

func (e *examination) checkState() {
	err := os.MkdirAll(e.place.State, 0o700)
	if err == nil {
		var probe string
		if probe, err = os.MkdirTemp(e.place.State, ".doctor-"); err == nil {
			err = os.Remove(probe)
		}
	}
	if err != nil {
		e.add("state", Problem, fmt.Sprintf("Tare cannot write to %s, so it records no savings and the sidebar stays empty: %v", e.place.State, err),
			"Make the folder writable, or point XDG_STATE_HOME at one that is.")
	} else if _, err := ledger.Totals(e.place); err != nil {
		e.add("state", Advice, fmt.Sprintf("tare stats leaves some days out: %v", err), "Delete a damaged file. For a newer one, update Tare.")
	}
}

// checkSessions names those that need Tare, in every project.
func (e *examination) checkSessions() {
	for _, session := range outgrown.Find(e.place) {
		e.add("outgrown", Advice, fmt.Sprintf("The session %s. It fits only with Tare.", session),
			"Before you use it without Tare or with TARE_OFF, open it and run /compact. tare uninstall offers to do that.")
	}
}

func (e *examination) checkRefusals() {
	for _, refusal := range route.Open(e.place).Refusals() {
		message := fmt.Sprintf("%s goes without %s until %s, because of this: %s",
			refusal.Route, refusal.Savings, refusal.Until.Local().Format("2006-01-02 15:04"), refusal.Reason)
		e.add("refused", Advice, message, "Nothing needs to change. To try again sooner, run: tare doctor --forget-refusals")
	}
}
