package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/opencode-tare/tare/bridge/cli/check"
	"github.com/opencode-tare/tare/handlers/lib/report"
	"github.com/opencode-tare/tare/handlers/opencode/stock"
)

type checkCommand struct {
	Diff bool   `help:"Show the lines and parameters that differ."`
	Host string `help:"The OpenCode program to check." default:"opencode" placeholder:"PATH"`
	JSON bool   `help:"Print JSON, with the differences."`
}

func (checkCommand) Help() string {
	return `Runs OpenCode once, in a scratch home and against a local stand-in for a model, and compares its prompts, tools and parameters with those that Tare's texts were written for. Your settings and keys are not used, and no model is called. Exits with 1 if anything differs.

Examples:
  tare check
  tare check --diff --host ~/.opencode/bin/opencode`
}

// checkReport is the JSON of tare check.
type checkReport struct {
	Host  string        `json:"host"`
	Tools int           `json:"tools"`
	Drift []stock.Drift `json:"drift"`
}

func (c checkCommand) Run() error {
	executable, err := exec.LookPath(c.Host)
	if err == nil {
		executable, err = filepath.Abs(executable) // it runs in another folder
	}
	if err != nil {
		return fmt.Errorf("OpenCode was not found; name its program with --host: %w", err)
	}
	// An interrupt must still end the host and remove its scratch home.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	capture, err := check.Run(ctx, executable, check.Options{})
	if err != nil {
		return err
	}
	result := checkReport{capture.Version, len(capture.Tools), stock.Compare(capture)}
	if !c.JSON {
		printCheck(os.Stdout, report.StyleFor(os.Stdout), result, c.Diff)
	} else if err := report.JSON(os.Stdout, result); err != nil {
		return err
	}
	if len(result.Drift) > 0 {
		return report.ErrShown
	}
	return nil
}

func printCheck(w io.Writer, style report.Style, result checkReport, diff bool) {
	host := "OpenCode " + report.Plain(result.Host)
	if len(result.Drift) == 0 {
		fmt.Fprintln(w, style.Good(fmt.Sprintf("%s: no change in its prompts, its %d tools or their parameters.", host, result.Tools)))
		return
	}
	fmt.Fprintln(w, style.Bold(host+" differs from what Tare's texts were written for."))
	for _, drift := range result.Drift {
		fmt.Fprintf(w, "%s: %s\n", style.Warn(report.Plain(drift.Subject)), drift.Summary)
		if !diff {
			continue
		}
		for _, line := range drift.Removed {
			fmt.Fprintln(w, style.Bad("  - "+report.Plain(line)))
		}
		for _, line := range drift.Added {
			fmt.Fprintln(w, style.Good("  + "+report.Plain(line)))
		}
	}
	if !diff {
		fmt.Fprintln(w, style.Dim("For the details, run: tare check --diff"))
	}
}
