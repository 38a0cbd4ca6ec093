package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/opencode-tare/tare/bridge/cli/explain"
	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/report"
)

type overruleCommand struct {
	Action  string `arg:"" help:"pause, resume, restore, prune, pin or unpin."`
	ID      string `arg:"" optional:"" help:"The item to restore, pin or unpin, as tare explain lists it. Without one, restore restores everything."`
	Session string `help:"The session's id. Without it, the project's latest session." placeholder:"ID"`
	Yes     bool   `short:"y" help:"Do it without asking."`
}

func (overruleCommand) Help() string {
	return `Tare hides old results from the model to save money. pause stops that in one session, and resume starts it again. restore brings back what is hidden, pin keeps an item in view until you unpin it, and prune hides all that can go, now.

The change takes effect with the session's next request. If it would lose the provider's cache, the command says what that costs, and asks first. In OpenCode, /tare takes the same words.

Examples:
  tare overrule pause
  tare overrule restore
  tare overrule pin 481920375 --yes`
}

// Validate is called by the command line's parser.
func (c overruleCommand) Validate() error {
	if c.Action == "" {
		return nil // the parser says so
	}
	_, err := explain.ParseOrder(c.Action, c.ID)
	return err
}

func (c overruleCommand) Run(place handlers.Place) error {
	order, _ := explain.ParseOrder(c.Action, c.ID) // Validate has passed it
	session, err := explain.Load(place, c.Session, placeOf)
	if err != nil {
		return err
	}
	fmt.Printf("%s\n\n", report.Plain(session.Title+" · "+session.ID))
	page, agreed := report.PageFor(os.Stdout), true
	err = session.Order(page, order, func() bool {
		fmt.Print(page)
		page.Reset()
		agreed = c.Yes || report.Ask("\nDo it?", false)
		return agreed
	})
	if fmt.Print(page); !agreed {
		return errors.New("nothing was changed; --yes does it without asking")
	}
	return err
}
