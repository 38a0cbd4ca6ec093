package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"slices"

	"github.com/opencode-tare/tare/bridge/cli/doctor"
	"github.com/opencode-tare/tare/bridge/cli/install"
	"github.com/opencode-tare/tare/bridge/config"
	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/report"
	"github.com/opencode-tare/tare/handlers/lib/route"
	"github.com/opencode-tare/tare/handlers/mcp"
	jsloader "github.com/opencode-tare/tare/js-loader"
)

type doctorCommand struct {
	Fix            bool `xor:"output" help:"Show the fixes that are safe, and make them. In a terminal, it asks first."`
	SkipServers    bool `help:"Do not start MCP servers to measure their tools."`
	ForgetRefusals bool `help:"Let new sessions try again the savings that providers have refused."`
	JSON           bool `xor:"output" help:"Print JSON."`
}

func (doctorCommand) Help() string {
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
	Version  string           `json:"version"`
	Problems int              `json:"problems"`
	Findings []doctor.Finding `json:"findings"`
}

func (c doctorCommand) Run(place handlers.Place, features []handlers.Feature) error {
	return c.run(newConsole(place), features)
}

func (c doctorCommand) run(con *console, features []handlers.Feature) (err error) {
	defer con.flush()
	if c.ForgetRefusals {
		if err := route.Open(con.place).Forget(); err != nil {
			return fmt.Errorf("the refusals could not be forgotten: %w", err)
		}
	}
	var exam *doctor.Exam
	interruptibly(func(ctx context.Context) { exam = doctor.Examine(ctx, con.place, features, !c.SkipServers) })
	if c.JSON {
		err = report.JSON(con.out, diagnosis{jsloader.Version(), problemsIn(exam), exam.Findings})
	} else {
		showFindings(con, exam.Findings)
		if exam, err = c.offerFixes(con, exam, features); err == nil {
			con.Line("\n%s.", report.Some(problemsIn(exam), "problem"))
		}
	}
	if err == nil && problemsIn(exam) > 0 {
		return report.ErrShown
	}
	return err
}

// interruptibly lets work stop its MCP servers at Ctrl-C, which does not reach their process groups.
func interruptibly(work func(context.Context)) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	work(ctx)
}

func problemsIn(exam *doctor.Exam) (count int) {
	for _, finding := range exam.Findings {
		if finding.Level == doctor.Problem {
			count++
		}
	}
	return count
}

// showFindings ends with what matters most, since that stays on the screen.
func showFindings(con *console, findings []doctor.Finding) {
	con.Heading("Tare " + jsloader.Version())
	con.Line("")
	paint := map[doctor.Level]func(string) string{doctor.OK: con.Good, doctor.Advice: con.Warn, doctor.Problem: con.Bad}
	for _, level := range []doctor.Level{doctor.OK, doctor.Advice, doctor.Problem} {
		for _, finding := range slices.DeleteFunc(slices.Clone(findings), func(f doctor.Finding) bool { return f.Level != level }) {
			if level != doctor.OK {
				con.Line("")
			}
			con.sayAfter(paint[level](fmt.Sprintf("%-9s", level)), finding.Message)
			if finding.Fix != "" {
				con.sayAfter("         "+con.Bold("Fix: "), finding.Fix)
			}
		}
	}
}

// offerFixes makes the safe fixes if the user wants them, and returns how things stand then.
func (c doctorCommand) offerFixes(con *console, exam *doctor.Exam, features []handlers.Feature) (*doctor.Exam, error) {
	options := config.Section[mcp.Options](exam.Options)
	plan, err := install.Fix(con.place, exam.Major, exam.Tare, nil)
	if err == nil && len(mcp.PluginsInTheWay(options, plan.Loaded)) == 0 {
		plan, err = install.Fix(con.place, exam.Major, exam.Tare, mcp.Selection(options, exam.Slimmable))
	}
	canFix := err == nil && len(plan.Changes()) > 0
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
	con.showPlan(plan)
	con.flush()
	if con.canAsk() && !con.confirm("Make them?", true) {
		con.Line("Nothing was changed.")
		return exam, nil
	}
	if err := plan.Apply(); err != nil {
		return nil, err
	}
	con.Line("")
	con.say("The fixes are made. " + restartHint(exam.Major, "to use them") + " If you ever run tare uninstall, it reverses them too.")
	return doctor.Examine(context.Background(), con.place, features, false), nil
}
