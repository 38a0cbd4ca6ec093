package check

import (
	"fmt"
	"os"

	"github.com/opencode-tare/tare/bridge/cli/internal/host"
	"github.com/opencode-tare/tare/bridge/cli/internal/interrupt"
	"github.com/opencode-tare/tare/handlers/lib/report"
	"github.com/opencode-tare/tare/handlers/opencode/stock"
)

// Command is tare check.
type Command struct {
	Diff bool   `help:"Show the lines and parameters that differ."`
	Host string `help:"The OpenCode program to check." default:"opencode" placeholder:"PATH"`
	JSON bool   `help:"Print JSON, with the differences."`
}

func (Command) Help() string {
	return `Runs OpenCode once, in a scratch home and against a local stand-in for a model, and compares its prompts, tools and parameters with those that Tare's texts were written for. Your settings and keys are not used, and no model is called. Exits with 1 if anything differs.

Examples:
  tare check
  tare check --diff --host ~/.opencode/bin/opencode`
}

// A comparison is the JSON of tare check.
type comparison struct {
	Host  string        `json:"host"`
	Tools int           `json:"tools"`
	Drift []stock.Drift `json:"drift"`
}

func (c Command) Run() error {
	executable, err := host.Locate(c.Host)
	if err != nil {
		return err
	}
	// An interrupt must still end the host and remove its scratch home.
	ctx, stop := interrupt.Context()
	defer stop()
	capture, err := Run(ctx, executable, Options{})
	if err != nil {
		return err
	}
	result := comparison{capture.Version, len(capture.Tools), stock.Compare(capture)}
	page := report.PageFor(os.Stdout)
	defer page.Flush()
	if !c.JSON {
		result.write(page, c.Diff)
	} else if err := report.JSON(page, result); err != nil {
		return err
	}
	if len(result.Drift) > 0 {
		return report.ErrShown
	}
	return nil
}

func (result comparison) write(page *report.Page, diff bool) {
	name := "OpenCode " + report.Plain(result.Host)
	if len(result.Drift) == 0 {
		fmt.Fprintln(page, page.Good(fmt.Sprintf("%s: no change in its prompts, its %d tools or their parameters.", name, result.Tools)))
		return
	}
	fmt.Fprintln(page, page.Bold(name+" differs from what Tare's texts were written for."))
	for _, drift := range result.Drift {
		fmt.Fprintf(page, "%s: %s\n", page.Warn(report.Plain(drift.Subject)), drift.Summary)
		if !diff {
			continue
		}
		for _, line := range drift.Removed {
			fmt.Fprintln(page, page.Bad("  - "+report.Plain(line)))
		}
		for _, line := range drift.Added {
			fmt.Fprintln(page, page.Good("  + "+report.Plain(line)))
		}
	}
	if !diff {
		fmt.Fprintln(page, page.Dim("For the details, run: tare check --diff"))
	}
}
