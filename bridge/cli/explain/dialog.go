package explain

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/opencode-tare/tare/bridge/cli/stats"
	"github.com/opencode-tare/tare/bridge/ledger"
	"github.com/opencode-tare/tare/handlers/lib/report"
)

// /tare keeps no state. The words after it name a screen, and each choice on a
// screen holds the words of the next:
//
//	"" ─h─▶ "hidden" ─▶ "open 123456789" ─p─▶ "pin 123456789" ─y─▶ the same, confirmed

const shownItems = 3

var back = Choice{Key: "b", Label: "back"}

// usage lists the words that /tare takes.
var usage = [][2]string{
	{"hidden, open ID", "What is out of the model's view"},
	{"context", "What the last request was made of"},
	{"explain, request N", "The session request by request"},
	{"off, on", "Pause or resume pruning here"},
	{"restore, restore ID", "Bring everything back, or one item"},
	{"pin ID, unpin ID", "Keep an item in view"},
	{"prune", "Hide all that can go, now"},
	{"stats", "All sessions' spending and saving"},
}

// dialog returns the screen that the words name, or one that says why not. A screen
// without choices of its own leads back.
func (w Window) dialog() Screen {
	p := report.NewPage(true, w.Width)
	screen, err := w.route(p)
	if err != nil {
		if p.Len() == 0 {
			p.Heading("Tare")
		}
		p.Warning(sentence(err))
		screen = Screen{}
	}
	if len(screen.Choices) == 0 {
		screen.Choices = []Choice{back}
	}
	screen.Lines = linesOf(p)
	return screen
}

func (w Window) route(p *report.Page) (Screen, error) {
	action, rest, _ := strings.Cut(strings.Join(strings.Fields(w.Words), " "), " ")
	action = strings.ToLower(action)
	view, isView := views[action]
	switch _, isOrder := verbs[action]; {
	case action == "":
		return w.front(p), nil
	case action == "context":
		w.context(p)
		return Screen{}, nil
	case action == "stats":
		return Screen{}, stats.Command{}.Write(p, w.Place)
	case !isView && !isOrder:
		p.Heading("/tare takes these words, and sends nothing to the model")
		for _, entry := range usage {
			p.Line("%s%s", cell(entry[0], labelWidth), p.Dim(entry[1]))
		}
		return Screen{}, nil
	case w.Session == "":
		return Screen{}, errors.New("that needs a session, and this window has none open")
	}
	s, err := w.load()
	switch {
	case err != nil:
		return Screen{}, err
	case isView:
		return view(s, p, rest)
	default:
		return w.order(s, p, action, rest)
	}
}

// load reads the window's session.
func (w Window) load() (*Session, error) {
	stored, err := fromHost(w.Place, w.Session)
	if err != nil {
		return nil, err
	}
	return join(w.Place, stored), nil
}

// front fits a small window, and starts with what was saved.
func (w Window) front(p *report.Page) Screen {
	status, session := w.Status, w.sessionStatus()
	facts := strings.TrimSuffix(fmt.Sprintf("%s · OpenCode %s · %s", status.Tare, status.Host, status.Model), " · ")
	p.Line("%s %s", p.Bold("Tare"), p.Dim(report.Fit(facts, p.Width-len("Tare "))))
	p.Line("")
	var screen Screen
	if session.Requests == 0 {
		p.Remark("Figures appear after the first request.")
		writeWarnings(p, status)
	} else {
		screen.Choices = w.pruning(p, session)
	}
	if update := featuresOf(status).Update; update.Available {
		p.Heading(releaseTitle(update.Latest))
		p.Quote(update.Steps)
	}
	screen.Choices = append(screen.Choices, Choice{Key: "c", Label: "context", Words: "context"}, Choice{Key: "s", Label: "stats", Words: "stats"})
	return screen
}

func writeWarnings(p *report.Page, status ledger.Status) {
	for _, warning := range status.Warnings {
		p.Warning(warning)
	}
}

// pruning writes the account and what is hidden, and returns what can be done about it.
func (w Window) pruning(p *report.Page, session ledger.SessionStatus) []Choice {
	s, err := w.load()
	writeAccount(p, session.Account)
	if next, known := w.outlook(func() (*Session, error) { return s, err }); known {
		p.Say(next.sentence())
	}
	writeWarnings(p, w.Status)
	if err != nil {
		p.Warning("What is hidden cannot be listed. " + sentence(err))
		writeLastMiss(p, session.LastMiss)
		return nil
	}
	s.standing(p)
	writeLastMiss(p, session.LastMiss)
	explain := Choice{Key: "e", Label: "each request", Words: "explain"}
	if !s.journal.Served() {
		return []Choice{explain}
	}
	s.writeItems(p, shownItems)
	if waiting := session.Context.Waiting.Tokens; waiting > 0 {
		p.Remark(report.Some(waiting, "more token") + " will go once that saves money.")
	}
	var choices []Choice
	if len(s.items()) > 0 {
		choices = append(choices, Choice{Key: "h", Label: "hidden", Words: "hidden"})
	}
	toggle := either(s.journal.Paused(), "resume", "pause")
	return append(choices, explain, Choice{Key: "p", Label: toggle, Words: toggle},
		Choice{Key: "r", Label: "restore all", Words: "restore"}, Choice{Key: "n", Label: "prune now", Words: "prune"})
}

// context shows what the last request was made of.
func (w Window) context(p *report.Page) {
	if context := w.sessionStatus().Context; context.System > 0 {
		writeContext(p, context, w.Status.Directory)
	} else {
		p.Heading("Context")
		p.Remark("Its parts appear after the next request.")
	}
	writeHead(p, w.Status.Slimmed, featuresOf(w.Status))
}

func (w Window) order(s *Session, p *report.Page, action, id string) (Screen, error) {
	order, err := ParseOrder(action, id)
	if err != nil {
		return Screen{}, err
	}
	var screen Screen
	err = s.Order(p, order, func() bool {
		if !w.Confirmed {
			screen.Choices = []Choice{{Key: "y", Label: "yes, do it", Words: w.Words, Confirmed: true}, back}
		}
		return w.Confirmed
	})
	return screen, err
}

// views holds the screens that only show a session, by their first word.
var views = map[string]func(s *Session, p *report.Page, argument string) (Screen, error){
	"hidden": listItems, "open": openItem, "explain": showTimeline, "requests": listRequests, "request": openRequest,
}

// labelInList leaves room for a note in the hosts' lists, which are narrow.
const labelInList = 34

func listItems(s *Session, p *report.Page, _ string) (Screen, error) {
	screen := Screen{List: "Hidden and pinned"}
	for _, item := range s.items() {
		screen.Choices = append(screen.Choices, Choice{
			Label: report.Fit(item.Title, labelInList), Words: "open " + item.ID,
			Note: report.Plain(stateOf(item)) + " · " + report.Count(item.Tokens),
		})
	}
	if len(screen.Choices) == 0 {
		s.writeItems(p, 0)
		return Screen{}, nil
	}
	return screen, nil
}

func openItem(s *Session, p *report.Page, id string) (screen Screen, err error) {
	if id == "" {
		return listItems(s, p, "")
	}
	item, err := s.Item(p, id)
	if item.Cause != "" {
		screen.Choices = append(screen.Choices, Choice{Key: "r", Label: "restore", Words: "restore " + item.ID})
	}
	toggle := either(item.Pinned, "unpin", "pin")
	screen.Choices = append(screen.Choices, Choice{Key: "p", Label: toggle, Words: toggle + " " + item.ID}, Choice{Key: "b", Label: "back", Words: "hidden"})
	return screen, err
}

func showTimeline(s *Session, p *report.Page, _ string) (Screen, error) {
	s.Timeline(p)
	return Screen{Choices: []Choice{{Key: "o", Label: "open a request", Words: "requests"}, back}}, nil
}

func listRequests(s *Session, _ *report.Page, _ string) (Screen, error) {
	screen := Screen{List: "Requests, the latest first"}
	for step := range s.steps() {
		screen.Choices = append(screen.Choices, Choice{
			Label: report.Clip(fmt.Sprint(step.Number, " ", step.Answer), labelInList), Words: fmt.Sprint("request ", step.Number),
			Note: report.Count(step.Usage.Prompt()),
		})
	}
	slices.Reverse(screen.Choices)
	if len(screen.Choices) == 0 {
		return screen, errors.New("no model has answered in this session yet")
	}
	return screen, nil
}

func openRequest(s *Session, p *report.Page, argument string) (Screen, error) {
	number, err := strconv.Atoi(argument)
	if err != nil {
		return listRequests(s, p, "")
	}
	return Screen{Choices: []Choice{{Key: "b", Label: "back", Words: "requests"}}}, s.Request(p, number)
}
