// Package doctor finds what keeps Tare from saving in one folder. It reads the
// hosts' config files and the status of running binaries, and edits none.
package doctor

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/opencode-tare/tare/bridge/cli/install"
	"github.com/opencode-tare/tare/bridge/cli/outgrown"
	"github.com/opencode-tare/tare/bridge/config"
	"github.com/opencode-tare/tare/bridge/ledger"
	"github.com/opencode-tare/tare/handlers"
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

// An Exam is what Examine found, and what further checks need to know.
type Exam struct {
	Findings []Finding
	// Major is the host's, or hostconfig.Either if no host was found.
	Major int
	// Host is its version, or "".
	Host string
	// Options are as the plugin would get them.
	Options config.Options

	// Tare is the entry that counts, or one that the host ignores, or the zero value.
	Tare hostconfig.Plugin
	// Slimmable names the MCP servers that should be made slim.
	Slimmable []string

	place   handlers.Place
	running []ledger.Status
	loaded  []hostconfig.Plugin
}

// Can returns what the host does. One that was not found is taken for OpenCode 1,
// which asks more of a configuration.
func (e *Exam) Can() handlers.Capabilities { return handlers.CapabilitiesOf(e.Major) }

// HostMajor returns that of the OpenCode which serves a place, or hostconfig.Either.
func HostMajor(ctx context.Context, place handlers.Place) int {
	e := &Exam{place: place, running: ledger.Running(place)}
	e.checkHost(ctx)
	return e.Major
}

// Examine runs every check. With measure, it starts the MCP servers whose size is not known.
func Examine(ctx context.Context, place handlers.Place, features []handlers.Feature, measure bool) *Exam {
	e := &Exam{place: place, running: ledger.Running(place)}
	e.checkHost(ctx)
	files := hostconfig.Read(place, e.Major)
	e.checkFiles(files)
	tare := e.checkPlugins(withoutVariables(files))
	e.checkCopies(ctx, tare)

	options := config.Load(features, place, []byte(tare.Options))
	e.Options = options
	for _, warning := range options.Warnings {
		e.Add("options", Problem, warning, "Correct or remove the setting, then restart OpenCode.")
	}
	for _, note := range options.Notes {
		e.Add("options", Advice, note, "Nothing needs to change. Remove those keys to be rid of this note.")
	}
	if len(options.Warnings) == 0 && !anyUnread(files) {
		e.Add("options", OK, "Tare's options are valid.", "")
	}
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

func (e *Exam) checkFiles(files []hostconfig.File) {
	var faults []error
	for _, file := range files {
		if file.Err == nil && file.Path != hostconfig.Inline {
			file.Err = install.Check(file.Path)
		}
		faults = append(faults, file.Err)
	}
	for _, path := range install.SidebarPaths(e.place) {
		faults = append(faults, install.Check(path))
	}
	for _, fault := range faults {
		if fault != nil {
			e.Add("config", Problem, fault.Error(), "Correct this first, since OpenCode may not start with it. Other findings may be due to it.")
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

// Add records a finding, once.
func (e *Exam) Add(check string, level Level, message, fix string) {
	if !slices.ContainsFunc(e.Findings, func(f Finding) bool { return f.Message == message }) {
		e.Findings = append(e.Findings, Finding{check, level, message, fix})
	}
}

// addWarnings adds what the running binaries have warned of. It comes last,
// because a check that found the same fault knows more about the fix.
func (e *Exam) addWarnings() {
	for _, status := range e.running {
		if status.Off {
			e.Add("running", Advice, "OpenCode runs here with TARE_OFF set, so Tare does nothing.",
				"Unset it and restart OpenCode. On OpenCode 2, also run: opencode service stop")
		}
		for _, warning := range status.Warnings {
			e.Add("running", Problem, warning, "The warning stays until OpenCode restarts. For more, run: tare logs")
		}
	}
}

func (e *Exam) checkState() {
	err := os.MkdirAll(e.place.State, 0o700)
	if err == nil {
		var probe string
		if probe, err = os.MkdirTemp(e.place.State, ".doctor-"); err == nil {
			err = os.Remove(probe)
		}
	}
	if err != nil {
		e.Add("state", Problem, fmt.Sprintf("Tare cannot write to %s, so it records no savings and the sidebar stays empty: %v", e.place.State, err),
			"Make the folder writable, or point XDG_STATE_HOME at one that is.")
	} else if _, err := ledger.Totals(e.place); err != nil {
		e.Add("state", Advice, fmt.Sprintf("tare stats leaves some days out: %v", err), "Delete a damaged file. For a newer one, update Tare.")
	}
}

// checkSessions names those that need Tare, in every project.
func (e *Exam) checkSessions() {
	for _, session := range outgrown.Find(e.place) {
		e.Add("outgrown", Advice, fmt.Sprintf("The session %s. It fits only with Tare.", session),
			"Before you use it without Tare or with TARE_OFF, open it and run /compact. tare uninstall offers to do that.")
	}
}
