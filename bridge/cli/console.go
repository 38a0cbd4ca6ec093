package cli

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/opencode-tare/tare/bridge/cli/install"
	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/report"
)

// A console is the screen of the commands that edit OpenCode's config: install, uninstall and doctor.
type console struct {
	*report.Page
	place handlers.Place
	out   io.Writer
	// ask is nil if nobody is there to answer.
	ask func(question string, usual bool) bool
}

func newConsole(place handlers.Place) *console {
	con := &console{Page: report.PageFor(os.Stdout), place: place, out: os.Stdout}
	if report.CanAsk() {
		con.ask = report.Ask
	}
	return con
}

func (c *console) flush() {
	_, _ = io.WriteString(c.out, strings.ReplaceAll(c.String(), glue, " ")) // with no screen there is nobody to tell
	c.Reset()
}

func (c *console) canAsk() bool { return c.ask != nil }

func (c *console) confirm(question string, usual bool) bool {
	c.flush()
	return c.ask(question, usual)
}

// glue stands for the spaces of a command, which must stay on one line to be copied.
const glue = "\uE000"

var command = regexp.MustCompile(`\b(tare (install|uninstall|doctor)|opencode (service stop|upgrade))( --[a-z-]+)*`)

func (c *console) say(text string) { c.sayAfter("", text) }

// sayAfter writes a paragraph, with ~ for the home folder.
func (c *console) sayAfter(lead, text string) {
	c.SayAfter(lead, nil, command.ReplaceAllStringFunc(c.short(text), func(words string) string { return strings.ReplaceAll(words, " ", glue) }))
}

func (c *console) short(text string) string {
	const separator = string(filepath.Separator)
	return strings.ReplaceAll(" "+text, " "+c.place.Home+separator, " ~"+separator)[1:]
}

// showPlan lists each file with the lines that change, and then the notes.
func (c *console) showPlan(plan *install.Plan) {
	file := func(path string) { c.Line("%s", c.Bold(report.Plain(c.short(path)))) }
	if plan.Copy {
		file(install.Folder(c.place))
		c.Line("  %s", c.Good("+ the plugin and its binary"))
	}
	for _, change := range plan.Changes() {
		file(change.Path)
		c.showChange(change)
	}
	if plan.Delete {
		file(install.Folder(c.place))
		c.Line("  %s", c.Bad("- the plugin and its binary"))
	}
	for _, note := range plan.Notes {
		c.sayAfter(c.Warn("Note: "), note)
	}
}

// showChange shows only the lines that change, and of those no other settings,
// which may hold API keys.
func (c *console) showChange(change install.Change) {
	tidy := strings.NewReplacer("\r\n", "\n", "\r", "\n", "\t", "  ")
	shown := func(text string) []byte { return []byte(tidy.Replace(install.Outline(text))) }
	_, hunks, _ := strings.Cut(string(diff.Diff("", shown(change.Before), "", shown(change.After))), "\n@@")
	lines := strings.Split(hunks, "\n")
	for _, line := range lines {
		if onlyItsCommaChanges(line, lines) {
			continue
		}
		if added, ok := strings.CutPrefix(line, "+"); ok {
			c.Line("  %s", c.Good("+ "+report.Plain(added)))
		} else if removed, ok := strings.CutPrefix(line, "-"); ok {
			c.Line("  %s", c.Bad("- "+report.Plain(removed)))
		}
	}
}

// onlyItsCommaChanges is true of another setting's line that has become, or stopped being, the last.
func onlyItsCommaChanges(line string, diff []string) bool {
	bare := strings.TrimSuffix(line, ",")
	if !strings.HasSuffix(bare, "…") {
		return false
	}
	opposite := map[byte]string{'+': "-", '-': "+"}[bare[0]] + bare[1:]
	return slices.Contains(diff, opposite) || slices.Contains(diff, opposite+",")
}

// carryOut applies a plan unless this is a dry run, and shows it. It reports whether anything
// was changed. If there was nothing to do, it says idle.
func (c *console) carryOut(plan *install.Plan, dryRun bool, idle string) (changed bool, err error) {
	hasWork := len(plan.Changes()) > 0 || plan.Copy || plan.Delete
	if !dryRun {
		if err := plan.Apply(); err != nil {
			return false, err
		}
	}
	c.showPlan(plan)
	if hasWork || len(plan.Notes) > 0 {
		c.Line("")
	}
	switch {
	case !hasWork:
		c.Line("%s Nothing was changed.", idle)
	case dryRun:
		c.Line("This was a dry run. Nothing was changed.")
	}
	return hasWork && !dryRun, nil
}

// restartHint names the background service where it may keep the plugin as it was.
func restartHint(major int, purpose string) string {
	switch restart := "Restart OpenCode " + purpose; major {
	case 1:
		return restart + "."
	case 2:
		return restart + ". If its background service is running, first run: opencode service stop"
	default:
		return restart + " (on OpenCode 2, first run: opencode service stop)."
	}
}
