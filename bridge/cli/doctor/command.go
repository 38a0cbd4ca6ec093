package doctor

import (
	"context"
	"fmt"

	"github.com/opencode-tare/tare/bridge/cli/internal/interrupt"
	"github.com/opencode-tare/tare/bridge/cli/internal/setup"
	"github.com/opencode-tare/tare/bridge/config"
	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/report"
	"github.com/opencode-tare/tare/handlers/lib/route"
	"github.com/opencode-tare/tare/handlers/mcp"
	jsloader "github.com/opencode-tare/tare/js-loader"
)

// Command is tare doctor.
type Command struct {
	Fix            bool `xor:"output" help:"Show the fixes that are safe, and make them. In a terminal, it asks first."`
	SkipServers    bool `help:"Do not start MCP servers to measure their tools."`
	ForgetRefusals bool `help:"Let new sessions try again the savings that providers have refused."`
	JSON           bool `xor:"output" help:"Print JSON."`
}

func (Command) Help() string {
	return `Run it in the folder where you use OpenCode. It calls no model, and without --fix changes no config file. It starts each MCP server that it has not measured before, as OpenCode would.

--fix lists Tare first, adds its sidebar, rewrites MCP entries that OpenCode 1 would refuse, and makes MCP servers slim where that pays. tare uninstall reverses all of that.

It exits with 1 if there is a problem, and with 0 if there is only advice.

Examples:
  tare doctor
  tare doctor --fix
  tare doctor --json | jq '.findings[] | select(.level != "ok")'`
}

// diagnosis is the command's JSON.
type diagnosis struct {
	Version  string    `json:"version"`
	Problems int       `json:"problems"`
	Findings []Finding `json:"findings"`
}

func (c Command) Run(con *setup.Console, features []handlers.Feature) (err error) {
	defer con.Flush()
	if c.ForgetRefusals {
		if err := route.Open(con.Place).Forget(); err != nil {
			return fmt.Errorf("the refusals could not be forgotten: %w", err)
		}
	}
	var exam *examination
	if err := interrupt.During(func(ctx context.Context) { exam = examine(ctx, con.Place, features, !c.SkipServers) }); err != nil {
		return fmt.Errorf("%w; --skip-servers leaves out the wait for MCP servers", err)
	}
	if c.JSON {
		err = report.JSON(con.Out, diagnosis{jsloader.Version(), len(exam.at(Problem)), exam.findings})
	} else {
		showFindings(con, exam)
		if exam, err = c.offerFixes(con, exam, features); err == nil {
			con.Line("\n%s.", report.Some(len(exam.at(Problem)), "problem"))
		}
	}
	if err == nil && len(exam.at(Problem)) > 0 {
		return report.ErrShown
	}
	return err
}

// showFindings ends with what matters most, since that stays on the screen.
func showFindings(con *setup.Console, exam *examination) {
	con.Heading("Tare " + jsloader.Version())
	con.Line("")
	paint := map[Level]func(string) string{OK: con.Good, Advice: con.Warn, Problem: con.Bad}
	for _, level := range []Level{OK, Advice, Problem} {
		for _, finding := range exam.at(level) {
			if level != OK {
				con.Line("")
			}
			con.TellAfter(paint[level](fmt.Sprintf("%-9s", level)), finding.Message)
			if finding.Fix != "" {
				con.TellAfter("         "+con.Bold("Fix: "), finding.Fix)
			}
		}
	}
}

// offerFixes makes the safe fixes if the user wants them, and returns how things stand then.
func (c Command) offerFixes(con *setup.Console, exam *examination, features []handlers.Feature) (*examination, error) {
	options := config.Section[mcp.Options](exam.options)
	plan, err := setup.Fix(con.Place, exam.host.Major, exam.tare, nil)
	if err == nil && len(mcp.PluginsInTheWay(options, plan.Loaded)) == 0 {
		plan, err = setup.Fix(con.Place, exam.host.Major, exam.tare, mcp.Selection(options, exam.slimmable))
	}
	canFix := err == nil && plan.HasEdits()
	switch {
	case !c.Fix && canFix:
		con.Line("\nSome of this can be fixed for you. Run: tare doctor --fix")
		return exam, nil
	case !c.Fix:
		return exam, nil
	case err != nil:
		return nil, fmt.Errorf("nothing was changed: %w", err)
	case !canFix:
		con.Line("\nThere is nothing here that Tare can safely fix for you.")
		return exam, nil
	}
	con.Heading("These fixes are safe:")
	con.ShowPlan(plan)
	con.Flush()
	if con.Ask != nil && !con.Ask("Make them?", true) {
		con.Line("Nothing was changed.")
		return exam, nil
	}
	if err := plan.Apply(); err != nil {
		return nil, err
	}
	con.Line("")
	con.Tell("The fixes are made. " + setup.RestartHint(exam.host.Major, "to use them") + " If you ever run tare uninstall, it reverses them too.")
	return examine(context.Background(), con.Place, features, false), nil
}
