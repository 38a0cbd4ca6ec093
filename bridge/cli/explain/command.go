package explain

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/report"
)

// Command is tare explain.
type Command struct {
	Session string `arg:"" optional:"" help:"A session id, or an export of one. Without it, the project's latest session."`
	Request *int   `help:"Show the history of request N as the model got it." placeholder:"N" xor:"view"`
	Item    string `help:"Show what a hidden item holds: a result, or some old steps." placeholder:"ID" xor:"view"`
	JSON    bool   `help:"Print JSON." xor:"view"`
}

func (Command) Help() string {
	return `Shows a session request by request: its size and cost, what Tare hid from the model and why, and each time that the provider's cache was missed. It calls no model and changes nothing.

Examples:
  tare explain
  tare explain ses_39b709b7fffea1aT6PAuEvX6Zq --request 12
  tare explain --item 481920375`
}

func (c Command) Run(place handlers.Place) error {
	session, err := load(place, c.Session)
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
			return report.ErrShown
		}
		return nil
	}
	fmt.Print(page)
	return errors.Join(append(session.Faults, err)...)
}

// OverruleCommand is tare overrule.
type OverruleCommand struct {
	Action  string `arg:"" help:"pause, resume, restore, prune, pin or unpin."`
	ID      string `arg:"" optional:"" help:"The item to restore, pin or unpin, as tare explain lists it. Without one, restore restores everything."`
	Session string `help:"The session's id. Without it, the project's latest session." placeholder:"ID"`
	Yes     bool   `short:"y" help:"Do it without asking."`
}

func (OverruleCommand) Help() string {
	return `Tare hides old results from the model to save money. pause stops that in one session, and resume starts it again. restore brings back what is hidden, pin keeps an item in view until you unpin it, and prune hides all that can go, now.

The change takes effect with the session's next request. If it would lose the provider's cache, the command says what that costs, and asks first. In OpenCode, /tare takes the same words.

Examples:
  tare overrule pause
  tare overrule restore
  tare overrule pin 481920375 --yes`
}

// Validate is called by the command line's parser.
func (c OverruleCommand) Validate() error {
	if c.Action == "" {
		return nil // the parser says so
	}
	_, err := ParseOrder(c.Action, c.ID)
	return err
}

func (c OverruleCommand) Run(place handlers.Place) error {
	order, _ := ParseOrder(c.Action, c.ID) // Validate has passed it
	session, err := load(place, c.Session)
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

// ScreenCommand is run by the plugin's TUI half, which has no pipe to the server
// half's binary. It reads a Question and prints a Screen.
type ScreenCommand struct{}

func (ScreenCommand) Run(place handlers.Place) error {
	window := Window{Place: place}
	if err := json.NewDecoder(os.Stdin).Decode(&window.Question); err != nil {
		return fmt.Errorf("this command is for the plugin, and its question cannot be read: %w", err)
	}
	return json.NewEncoder(os.Stdout).Encode(window.Answer())
}
