package setup

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/report"
	"github.com/opencode-tare/tare/handlers/mcp"
	"github.com/opencode-tare/tare/handlers/opencode/hostconfig"
)

// A Console is the screen of the commands that edit OpenCode's config: install, uninstall and doctor.
type Console struct {
	*report.Page
	Place handlers.Place
	// Ask is nil if nobody is there to answer.
	Ask func(question string, usual bool) bool
}

// NewConsole returns that of the terminal.
func NewConsole(place handlers.Place) *Console {
	con := &Console{Page: report.PageFor(os.Stdout), Place: place}
	if report.CanAsk() {
		con.Ask = report.Ask
	}
	return con
}

// Flush shows what has been written.
func (c *Console) Flush() {
	_, _ = io.WriteString(c.Out, strings.ReplaceAll(c.String(), glue, " ")) // with no screen there is nobody to tell
	c.Reset()
}

// Agrees returns the value of a flag, or if that was not given the answer to a question.
// With nobody to ask, that is no.
func (c *Console) Agrees(flag *bool, question string, usual bool) bool {
	if flag != nil {
		return *flag
	}
	c.Flush()
	return c.Ask != nil && c.Ask(question, usual)
}

// glue stands for the spaces of a command, which must stay on one line to be copied.
const glue = "\uE000"

var command = regexp.MustCompile(`\b(tare (install|uninstall|doctor)|opencode (service stop|upgrade))( --[a-z-]+)*`)

// Tell writes a paragraph, with ~ for the home folder, and breaks no command in it.
func (c *Console) Tell(text string) { c.TellAfter("", text) }

// TellAfter is Tell after a lead, such as a bullet.
func (c *Console) TellAfter(lead, text string) {
	c.SayAfter(lead, nil, command.ReplaceAllStringFunc(c.short(text), func(words string) string { return strings.ReplaceAll(words, " ", glue) }))
}

func (c *Console) short(text string) string {
	const separator = string(filepath.Separator)
	return strings.ReplaceAll(" "+text, " "+c.Place.Home+separator, " ~"+separator)[1:]
}

// ShowPlan lists each file with the lines that change, and then the notes.
func (c *Console) ShowPlan(plan *Plan) {
	file := func(path string) { c.Line("%s", c.Bold(report.Plain(c.short(path)))) }
	if plan.Copy {
		file(Folder(c.Place))
		c.Line("  %s", c.Good("+ the plugin and its binary"))
	}
	for _, d := range plan.edited() {
		file(d.path)
		c.showChange(d.original, d.text)
	}
	if plan.Delete {
		file(Folder(c.Place))
		c.Line("  %s", c.Bad("- the plugin and its binary"))
	}
	for _, note := range plan.Notes {
		c.TellAfter(c.Warn("Note: "), note)
	}
}

// showChange shows only the lines that change, and of those no other settings,
// which may hold API keys.
func (c *Console) showChange(before, after string) {
	tidy := strings.NewReplacer("\r\n", "\n", "\r", "\n", "\t", "  ")
	shown := func(text string) []byte { return []byte(tidy.Replace(outline(text))) }
	_, hunks, _ := strings.Cut(string(diff.Diff("", shown(before), "", shown(after))), "\n@@")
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

// CarryOut applies a plan unless this is a dry run, and shows it. It reports whether anything
// was changed. If there was nothing to do, it says idle.
func (c *Console) CarryOut(plan *Plan, dryRun bool, idle string) (changed bool, err error) {
	hasWork := plan.HasEdits() || plan.Copy || plan.Delete
	if !dryRun {
		if err := plan.Apply(); err != nil {
			return false, err
		}
	}
	c.ShowPlan(plan)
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

// RestartHint names the background service where it may keep the plugin as it was.
func RestartHint(major int, purpose string) string {
	switch restart := "Restart OpenCode " + purpose; major {
	case 1:
		return restart + "."
	case 2:
		return restart + ". If its background service is running, first run: opencode service stop"
	default:
		return restart + " (on OpenCode 2, first run: opencode service stop)."
	}
}

// WhyNotSlim words a verdict against making a server slim.
func WhyNotSlim(verdict mcp.Verdict) string {
	return map[mcp.Verdict]string{
		mcp.Declined:   "your config says so",
		mcp.TooSmall:   "it is too small to gain",
		mcp.InCodeMode: "OpenCode 2 already shortens it",
		mcp.HasPrompts: "you would lose its slash commands",
	}[verdict]
}

// OnHost marks a server's cost as that on OpenCode 1, if the host is not known.
func OnHost(major int) string {
	if major == hostconfig.Either {
		return " (on OpenCode 1; OpenCode 2 sends far less)"
	}
	return ""
}
