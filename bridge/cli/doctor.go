package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"time"

	"github.com/opencode-tare/tare/bridge/cli/doctor"
	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/report"
	"github.com/opencode-tare/tare/handlers/mcp"
	"github.com/opencode-tare/tare/handlers/opencode/hostconfig"
	"github.com/opencode-tare/tare/handlers/skills"
	"github.com/opencode-tare/tare/handlers/system"
	jsloader "github.com/opencode-tare/tare/js-loader"
)

const (
	// surveyLimit is as long as OpenCode waits for a server.
	surveyLimit = 30 * time.Second
	// costlyServer is the size in tokens from which a server clearly outweighs the proxy's tools.
	costlyServer = 500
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

func (c doctorCommand) Run(place handlers.Place, features []handlers.Feature) error {
	// The servers have process groups of their own, which Ctrl-C does not reach.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	exam := doctor.Examine(ctx, place, features)
	addNames(exam, place)
	addTexts(exam, place)
	if !c.SkipServers {
		addServers(ctx, exam, place)
	}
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

// addNames checks what only a feature can: that the folders and tools which its options name exist.
func addNames(exam *doctor.Exam, place handlers.Place) {
	problems, doubts := system.Audit(place, *exam.Options[system.Feature.Name].(*system.Options))
	for _, finding := range problems {
		exam.Add("texts", doctor.Problem, finding.Problem, finding.Fix)
	}
	for _, finding := range doubts {
		exam.Add("texts", doctor.Advice, finding.Problem, finding.Fix)
	}
	everywhere, here := skills.MissingFolders(place, exam.Options[skills.Feature.Name])
	for _, path := range everywhere {
		exam.Add("options", doctor.Problem, fmt.Sprintf("The skills folder %q does not exist. Create it, or take it out of basePaths.", path), "Correct skills.basePaths, then restart OpenCode.")
	}
	for _, path := range here {
		exam.Add("options", doctor.Advice, fmt.Sprintf("The skills folder %q is not in this project.", path), "If it is meant for other projects, nothing is wrong. Otherwise correct skills.basePaths.")
	}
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

func addServers(ctx context.Context, exam *doctor.Exam, place handlers.Place) {
	ctx, cancel := context.WithTimeout(ctx, surveyLimit)
	defer cancel()
	cost := "sent in every request"
	if exam.Can().CodeMode {
		cost = "of which Code Mode sends a part in every request"
	}
	for _, server := range mcp.Survey(ctx, place, exam.Options[mcp.Feature.Name]) {
		name := fmt.Sprintf("The MCP server %q", server.Server)
		size := fmt.Sprintf("%s, about %s tokens", report.Some(server.Tools, "tool"), report.Count(server.Tokens))
		switch {
		case server.Problem != "":
			// The host may hold a login or variables that this command lacks.
			exam.Add("mcp-server", doctor.Advice, name+" was not measured. "+server.Problem, "If it fails in OpenCode too, correct or disable its entry.")
		case server.Slim:
			exam.Add("mcp-server", doctor.OK, fmt.Sprintf("%s is slim (%s).", name, size), "")
		case server.Tokens >= costlyServer:
			exam.Add("mcp-server", doctor.Advice, fmt.Sprintf("%s is not slim: %s, %s.", name, size, cost),
				fmt.Sprintf(`Add "slim": true to its entry, or %q to the option mcp.servers.`, server.Server))
		}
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
	fmt.Fprintf(w, "\n%s.\n", report.Some(result.Problems, "problem"))
}
