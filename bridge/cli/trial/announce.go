package trial

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/report"
	"github.com/opencode-tare/tare/handlers/opencode/hostconfig"
)

// Rules are those of the user's that do not work in a trial as they do at the keyboard.
type Rules struct {
	// Asking would put a question, with nobody there to answer it.
	Asking []hostconfig.WrittenRule
	// Unapplied guard the checkout by its full path, which a clone does not have.
	Unapplied []hostconfig.WrittenRule
}

// Rules sorts out the user's rules.
func (p Plan) Rules() (rules Rules) {
	home := filepath.ToSlash(p.Place.Home)
	expand := strings.NewReplacer("~/", home+"/", "$HOME/", home+"/", `\`, "/")
	for _, rule := range hostconfig.WrittenRules(p.Place, p.Host.Major) {
		_, rest, named := strings.Cut(expand.Replace(rule.Pattern)+" ", filepath.ToSlash(p.Place.Worktree))
		switch {
		case rule.Action == handlers.Allow:
		case named && strings.ContainsAny(rest[:1], `/* "'`):
			rules.Unapplied = append(rules.Unapplied, rule)
		case rule.Action == handlers.Ask:
			rules.Asking = append(rules.Asking, rule)
		}
	}
	return rules
}

// Announce says what Run is about to do, for the user to agree to.
func (t *Trial) Announce(page *report.Page, rules Rules) {
	say := func(format string, args ...any) { page.Say(fmt.Sprintf(format, args...)) }
	say("%s against %s: %s to do, in OpenCode %s with %s.", t.Arms[1].Name, t.Arms[0].Name, report.Some(len(t.pending()), "run"),
		t.Host.Version, cmp.Or(t.Model, t.record.Model, "its default model"))

	page.Line("")
	limit := t.budget().String()
	if !t.budget().Tokens && t.record.Spent.Tokens() == 0 {
		limit += " (or that many tokens, if the model has no price)"
	}
	say("This spends your money: up to %s, and the request that crosses that line.", limit)
	if t.record.Spent.Tokens() > 0 {
		say("Earlier calls have spent %s of it.", t.budget().inUnit(t.record.Spent))
	}
	page.Say(t.forecast(t.usualTurn()))

	page.Line("")
	say("An agent will run commands unattended, as you. It works in a clone, which is no sandbox. The task file's commands run too.")
	if repository(t.Place.Worktree).hasUncommittedChanges() {
		say("Uncommitted changes are left out of the clones, except for OpenCode's settings.")
	}
	loaded := hostconfig.Loaded(t.Place, t.Host.Major)
	if slices.ContainsFunc(loaded, func(plugin hostconfig.Plugin) bool { return !plugin.IsTare() }) {
		say("In a trial Tare loads after your other plugins, so no MCP server is slim unless the option mcp.ignorePlugins names them.")
	}
	for _, entry := range loaded {
		if entry.IsOld() {
			say("Both sides load %s, which does part of Tare's work.", entry.Package)
		}
	}

	page.Line("")
	t.listRules(page, "These rules of yours would ask, and nobody will be there to answer:", rules.Asking)
	t.listRules(page, "These rules name your checkout by its path, so they cannot be applied to a clone:", rules.Unapplied)
	others := "OpenCode itself asks before it leaves the project or reads a .env file."
	if t.Host.hasAccount {
		others += " Your organisation's rules apply too, and may ask for more."
	}
	if t.AllowAsks {
		say("%s Whatever would ask is allowed, as --allow-asks says. Deny rules hold.", others)
	} else {
		say("%s Whatever would ask is refused and counted, unless you allow it (--allow-asks). Deny rules hold.", others)
	}
}

func (t *Trial) listRules(page *report.Page, heading string, rules []hostconfig.WrittenRule) {
	if len(rules) == 0 {
		return
	}
	page.Say(heading)
	for _, rule := range rules {
		source := rule.Source
		if relative, err := filepath.Rel(t.Place.Directory, source); err == nil && filepath.IsLocal(relative) {
			source = relative
		}
		if rule.Agent != "" {
			source += ", for " + rule.Agent
		}
		page.Line("  %s", report.Plain(fmt.Sprintf(`%s "%s": %s (%s)`, rule.Permission, rule.Pattern, rule.Action, source)))
	}
}
