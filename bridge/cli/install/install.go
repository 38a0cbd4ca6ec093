// Package install registers Tare with OpenCode.
package install

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/opencode-tare/tare/bridge/cli/internal/host"
	"github.com/opencode-tare/tare/bridge/cli/internal/interrupt"
	"github.com/opencode-tare/tare/bridge/cli/internal/setup"
	"github.com/opencode-tare/tare/bridge/config"
	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/report"
	"github.com/opencode-tare/tare/handlers/mcp"
	"github.com/opencode-tare/tare/handlers/opencode/hostconfig"
	jsloader "github.com/opencode-tare/tare/js-loader"
)

// Command is tare install.
type Command struct {
	Project bool  `help:"Register for the project in the current folder only, in a config file that git ignores."`
	DryRun  bool  `help:"Show the changes, and make none. It starts no MCP server."`
	Replace *bool `negatable:"" help:"Replace the plugins whose work Tare does, and carry their options over. In a terminal, the default is to ask."`
	Slim    *bool `negatable:"" help:"Start your MCP servers to measure them, and make slim those where that pays. In a terminal, the default is to ask."`
	// Binary is the one to install, if not the one that runs.
	Binary string `kong:"-"`
}

func (Command) Help() string {
	return `Copies the plugin and this binary to your data folder, and lists the copy first in OpenCode's config, for OpenCode 1 and 2. MCP entries that OpenCode 1 would refuse are rewritten. Your comments and layout stay. Run it again from a newer version to update.

OpenCode sends the tools of your MCP servers with every request. Those of a slim server are sent only when the model needs them. Run this in a project to include that project's servers.

Examples:
  tare install
  tare install --replace --slim
  tare install --dry-run
  tare install --project`
}

func (c Command) Run(con *setup.Console, features []handlers.Feature) (err error) {
	defer con.Flush()
	if c.Binary == "" {
		if c.Binary, err = os.Executable(); err != nil {
			return err
		}
	}
	opencode, _ := host.Serving(context.Background(), con.Place) // without one, the notes are for either major
	scope := setup.Scope{Place: con.Place, Project: c.Project, Major: opencode.Major}
	plan, err := c.plan(con, scope, features)
	if err != nil {
		return fmt.Errorf("nothing was changed: %w", err)
	}
	changed, err := con.CarryOut(plan, c.DryRun, fmt.Sprintf("Tare %s is already installed.", jsloader.Version()))
	if changed {
		con.Tell(fmt.Sprintf("Tare %s is installed. %s", jsloader.Version(), setup.RestartHint(scope.Major, "to load it")))
		if _, err := exec.LookPath("tare"); err != nil {
			con.Line("The tare command is at %s", report.Plain(setup.Binary(con.Place)))
		}
		con.Line("To check the set-up, run: tare doctor")
		con.Line("To undo all of this, run: tare uninstall%s", map[bool]string{true: " --project"}[c.Project])
	}
	return err
}

// plan puts its questions, and returns what comes of the answers.
func (c Command) plan(con *setup.Console, scope setup.Scope, features []handlers.Feature) (*setup.Plan, error) {
	old, err := scope.Old()
	if err != nil {
		return nil, err
	}
	choices := setup.Choices{Replace: c.Replace != nil && *c.Replace}
	if c.Replace == nil && len(old) > 0 && con.Ask != nil {
		con.Line("Tare does the work of these plugins:")
		for _, entry := range old {
			con.TellAfter("  ", entry.Package+", in "+entry.File)
		}
		choices.Replace = con.Agrees(nil, "Replace them, and carry their options over?", true)
		con.Line("")
	}
	plan, err := scope.Install(c.Binary, choices)
	if err != nil || c.Slim != nil && !*c.Slim {
		return plan, err
	}

	options := config.Section[mcp.Options](config.Load(features, con.Place, hostconfig.TareOptions(con.Place, scope.Major)))
	if len(mcp.PluginsInTheWay(options, plan.Loaded)) > 0 {
		return plan, nil // a note says why no server can be slim
	}
	inventory := mcp.NewInventory(con.Place, scope.Major, options)
	chosen, err := c.chooseSlim(con, plan, inventory, scope.Major)
	if choices.Slim = mcp.Selection(options, chosen); err != nil || choices.Slim == nil {
		return plan, err
	}
	return scope.Install(c.Binary, choices)
}

// chooseSlim returns the servers to make slim. It starts none without the user's leave.
func (c Command) chooseSlim(con *setup.Console, plan *setup.Plan, inventory *mcp.Inventory, major int) ([]string, error) {
	const meaning = "OpenCode sends the tools of your MCP servers with every request. Tare can make a server slim, so that its tools are sent only when the model needs them."
	var unmeasured []string
	for _, server := range inventory.Servers {
		if server.Verdict == mcp.Unmeasured && server.Eligible {
			unmeasured = append(unmeasured, server.Server)
		}
	}
	if len(unmeasured)+len(inventory.With(mcp.Pays)) == 0 {
		return nil, nil
	}
	if c.Slim == nil && con.Ask == nil {
		plan.Notes = append(plan.Notes, meaning+" To measure your servers, and make slim those where that pays, run: tare install --slim")
		return nil, nil
	}
	con.Tell(meaning)
	defer con.Line("")
	switch names := strings.Join(unmeasured, ", "); {
	case names == "":
	case c.DryRun:
		con.Tell("A dry run starts no server, so these are not measured: " + names)
	default:
		con.Tell("To see where that pays, it has to start these once, as OpenCode would: " + names)
		if !con.Agrees(c.Slim, "Start and measure them now?", true) {
			con.Line("You can do that later, with: tare doctor --fix")
			return nil, nil
		}
		con.Flush()
		if err := interrupt.During(func(ctx context.Context) { inventory.Measure(ctx, unmeasured) }); err != nil {
			return nil, err
		}
	}
	if len(inventory.With(mcp.Unmeasured)) < len(inventory.Servers) || !c.DryRun {
		showCosts(con, inventory.Servers, major)
	}

	paying := inventory.With(mcp.Pays)
	if len(paying) == 0 || !con.Agrees(c.Slim, fmt.Sprintf("Make %s slim?", report.Plain(strings.Join(paying, ", "))), true) {
		return nil, nil
	}
	return paying, nil
}

func showCosts(con *setup.Console, servers []mcp.Finding, major int) {
	rows := [][]string{{"Server", "Tools", "Tokens", "Make it slim?"}}
	for _, server := range servers {
		row := []string{report.Plain(server.Server), report.Count(server.Tools), report.Count(server.Tokens), "No, " + setup.WhyNotSlim(server.Verdict)}
		if server.Verdict == mcp.Unmeasured {
			row = []string{row[0], "", "", "Not measured"}
		}
		if server.Slim {
			row[3] = "It already is"
		} else if server.Verdict == mcp.Pays {
			row[3] = con.Good("Yes, that pays")
		}
		rows = append(rows, row)
	}
	con.Line("")
	con.Table("*rrl", rows...)
	con.Remark("Tokens is about what the server adds to every request" + setup.OnHost(major) + ".")
	for _, server := range servers {
		if server.Problem != "" {
			con.TellAfter(con.Warn("Note: "), fmt.Sprintf("%s was not measured. %s", server.Server, server.Problem))
		}
	}
}
