package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"

	"github.com/opencode-tare/tare/bridge/doctor"
	"github.com/opencode-tare/tare/bridge/report"
	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/hostconfig"
	"github.com/opencode-tare/tare/handlers/system"
	jsloader "github.com/opencode-tare/tare/js-loader"
)

type doctorCommand struct {
	SkipServers bool `help:"Do not start MCP servers to measure their tools."`
	JSON        bool `help:"Print JSON."`
}

func (doctorCommand) Help() string {
	return `Run it in the folder where you use OpenCode. It changes no config file and calls no model. It starts each MCP server that it has not measured before, as OpenCode would.

It exits with 1 if there is a problem, and with 0 if there is only advice.

Examples:
  tare doctor
  tare doctor --json | jq '.findings[] | select(.level != "ok")'`
}

// diagnosis is the command's JSON.
type diagnosis struct {
	Version  string           `json:"version"`
	Problems int              `json:"problems"`
	Findings []doctor.Finding `json:"findings"`
}

func (c doctorCommand) Run(place handlers.Place) error {
	// The servers have process groups of their own, which Ctrl-C does not reach.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	exam := doctor.Examine(ctx, place, features)
	addTexts(exam, place)
	exam.AddWarnings()

	result := diagnosis{Version: jsloader.Version(), Findings: exam.Findings}
	for _, finding := range exam.Findings {
		if finding.Level == doctor.Problem {
			result.Problems++
		}
	}
	if !c.JSON {
		printDiagnosis(os.Stdout, report.StyleFor(os.Stdout), result)
	} else if err := report.JSON(os.Stdout, result); err != nil {
		return err
	}
	if result.Problems > 0 {
		return errFindings
	}
	return nil
}

func addTexts(exam *doctor.Exam, place handlers.Place) {
	if exam.Major == hostconfig.Either {
		return // a text fits only one host or the other
	}
	findings := system.Findings(place, exam.Major, exam.Host)
	for _, finding := range findings {
		if strings.HasPrefix(finding.Problem, "Not slimmed:") {
			exam.Add("unrecognised", doctor.Advice, finding.Problem, finding.Fix)
		} else {
			exam.Add("texts", doctor.Problem, finding.Problem, finding.Fix)
		}
	}
	if len(findings) == 0 {
		exam.Add("texts", doctor.OK, "The prompt and tool texts fit this OpenCode.", "")
	}
}

func printDiagnosis(w io.Writer, style report.Style, result diagnosis) {
	paint := map[doctor.Level]func(string) string{doctor.OK: style.Good, doctor.Advice: style.Warn, doctor.Problem: style.Bad}
	fmt.Fprintf(w, "%s\n\n", style.Bold("Tare "+result.Version))
	for _, finding := range result.Findings {
		fmt.Fprintf(w, "%s  %s\n", paint[finding.Level](fmt.Sprintf("%-7s", finding.Level)), report.Plain(finding.Message))
		if finding.Fix != "" {
			fmt.Fprintf(w, "         %s %s\n", style.Bold("Fix:"), report.Plain(finding.Fix))
		}
	}
	fmt.Fprintf(w, "\n%s.\n", some(result.Problems, "problem"))
}
