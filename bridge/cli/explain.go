package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/opencode-tare/tare/bridge/cli/explain"
	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/report"
)

type explainCommand struct {
	Session string `arg:"" optional:"" help:"A session id, or an export of one. Without it, the project's latest session."`
	Request *int   `help:"Show the history of request N as the model got it." placeholder:"N" xor:"view"`
	Item    string `help:"Show what a hidden item holds: a result, or some old steps." placeholder:"ID" xor:"view"`
	JSON    bool   `help:"Print JSON." xor:"view"`
}

func (explainCommand) Help() string {
	return `Shows a session request by request: its size and cost, what Tare hid from the model and why, and each time that the provider's cache was missed. It calls no model and changes nothing.

Examples:
  tare explain
  tare explain ses_39b709b7fffea1aT6PAuEvX6Zq --request 12
  tare explain --item 481920375`
}

func (c explainCommand) Run(place handlers.Place) error {
	session, err := explain.Load(place, c.Session, placeOf)
	if err != nil {
		return err
	}
	page := report.PageFor(os.Stdout)
	switch {
	case c.JSON:
		err = report.JSON(page, session.Explain())
	case c.Request != nil:
		err = session.Request(page, *c.Request)
	case c.Item != "":
		_, err = session.Item(page, c.Item)
	default:
		session.Timeline(page)
		fmt.Printf("%s\n%s\n", page, page.Dim("--request N shows why a request cost what it did, and what the model got.\n--item ID shows what an item holds.\nTo bring an item back, run: tare overrule restore ID"))
		if len(session.Faults) > 0 {
			return errFindings
		}
		return nil
	}
	fmt.Print(page)
	return errors.Join(append(session.Faults, err)...)
}
