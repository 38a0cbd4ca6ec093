package trial

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/opencode-tare/tare/handlers/lib/tokens"
)

// Usage is what the provider reported, at the host's prices. The four kinds of tokens do not overlap.
type Usage struct {
	Cost       float64 `json:"cost"`
	Input      int     `json:"input"`
	CacheRead  int     `json:"cacheRead"`
	CacheWrite int     `json:"cacheWrite"`
	Output     int     `json:"output"`
	// Estimated is how many of those tokens Tare counted itself, for calls whose usage the host
	// withholds, and for steps that were cut short.
	Estimated int `json:"estimated,omitempty"`
}

// Tokens adds up the four kinds.
func (u Usage) Tokens() int { return u.Input + u.CacheRead + u.CacheWrite + u.Output }

func (u *Usage) add(more Usage) {
	u.Cost += more.Cost
	u.Input += more.Input
	u.CacheRead += more.CacheRead
	u.CacheWrite += more.CacheWrite
	u.Output += more.Output
	u.Estimated += more.Estimated
}

// Work is what one or more runs took, subagents and compactions included.
type Work struct {
	Usage
	Steps   int `json:"steps"`
	Calls   int `json:"calls"`
	Batches int `json:"batches"`
	Folds   int `json:"folds"`
	Recalls int `json:"recalls"`
	Rereads int `json:"rereads"`
	// Refused counts the calls that would have asked the user.
	Refused int     `json:"refused"`
	Seconds float64 `json:"seconds"`
	// CheckedTurns counts the turns that have a check of their own.
	CheckedTurns int `json:"checkedTurns"`
	PassedTurns  int `json:"passedTurns"`
}

func (w *Work) addWork(more Work) {
	w.add(more.Usage)
	w.Steps += more.Steps
	w.Calls += more.Calls
	w.Batches += more.Batches
	w.Folds += more.Folds
	w.Recalls += more.Recalls
	w.Rereads += more.Rereads
	w.Refused += more.Refused
	w.Seconds += more.Seconds
	w.CheckedTurns += more.CheckedTurns
	w.PassedTurns += more.PassedTurns
}

// An event is one line from meter.js.
type event struct {
	At   int64 // milliseconds since 1970
	Kind string

	ID, Session, Model string // of a request
	Characters         int    // of its system prompt and tools
	Tool               string // of a call, or the permission that it asks for
	Input              json.RawMessage
	Cost               float64 // of a step
	Tokens             struct {
		Input, Output, Reasoning float64
		Cache                    struct{ Read, Write float64 }
	}
	Prompt, Answer string // of a side call
	Price          struct{ Input, Output float64 }
	Error          failure // of a retry or an error
}

func (e event) usage() Usage {
	if e.Kind == "side" {
		input, output := tokens.Count(e.Prompt), tokens.Count(e.Answer)
		cost := (float64(input)*e.Price.Input + float64(output)*e.Price.Output) / 1e6
		return Usage{Cost: cost, Input: input, Output: output, Estimated: input + output}
	}
	t := e.Tokens
	return Usage{Cost: e.Cost, Input: int(t.Input), CacheRead: int(t.Cache.Read), CacheWrite: int(t.Cache.Write), Output: int(t.Output + t.Reasoning)}
}

// A failure is an error of the host, in either major's words.
type failure struct {
	Type, Message string
	Status        int
}

func (f failure) Error() string { return cmp.Or(f.Message, f.Type) }

var (
	fromProvider = pattern(`^provider\.|^(API|ProviderAuth|Unknown)Error$`)
	aboutContent = pattern(`invalid-request|invalid-output|content-filter`)
	aboutMoney   = pattern(`(?i)credit balance|quota|billing|usage limit`)
)

// isOutage tells a provider that serves nobody just now from one that refuses
// this request. A refusal may be Tare's doing, so it must count against the run.
func (f failure) isOutage() bool {
	refused := aboutContent().MatchString(f.Type) || slices.Contains([]int{400, 413, 422}, f.Status)
	return fromProvider().MatchString(f.Type) && (!refused || aboutMoney().MatchString(f.Message))
}

// A tally adds up the events of one run.
type tally struct {
	Work
	// session is that of the first request.
	session         string
	outage, refusal error
	// retrying is what the host is trying to get past, and stalled how long that has taken in all.
	retrying error
	stalled  time.Duration
	// asked is when the provider was first asked for what it has yet to answer, or zero.
	asked time.Time
	// seen holds the reads and commands whose results are still current.
	seen map[look]bool
	// looped says that the host has asked whether an agent may repeat a call for ever.
	looped bool
	// latest holds what each session's last step used, and underWay a guess for each request that has yet to report.
	latest, underWay map[string]Usage
}

func newTally() tally {
	return tally{seen: map[look]bool{}, latest: map[string]Usage{}, underWay: map[string]Usage{}}
}

// sent notes a request that has been let go. The provider bills it even if the run is stopped
// before the host reports it, which is only once its calls have ended. It is taken to use what
// its session's last step did, or at least what the start of every request holds.
func (t *tally) sent(request event) {
	const charactersPerToken = 4
	input := request.Characters / charactersPerToken
	guess := cmp.Or(t.latest[request.Session], Usage{Input: input, Cost: float64(input) * request.Price.Input / 1e6})
	guess.Estimated = guess.Tokens()
	t.latest[request.Session], t.underWay[request.Session] = guess, guess
}

func (t *tally) unreported() (sum Usage) {
	for _, guess := range t.underWay {
		sum.add(guess)
	}
	return sum
}

type look struct{ session, command, file, offset string }

func (t *tally) add(e event) {
	at := time.UnixMilli(e.At)
	switch e.Kind {
	case "request":
		t.session, t.asked = cmp.Or(t.session, e.Session), cmp.Or(t.asked, at)
	case "retry":
		t.retrying, t.asked = e.Error, cmp.Or(t.asked, at)
		delete(t.underWay, e.Session)
	case "refused":
		t.Refused++
		t.looped = e.Tool == "doom_loop"
	case "error":
		delete(t.underWay, e.Session)
		if e.Error.isOutage() && !t.looped {
			t.outage = e.Error
		} else {
			t.refusal = e.Error
		}
	case "call":
		t.answered(at)
		t.Calls++
		t.call(e)
	case "step", "side":
		t.answered(at)
		t.Usage.add(e.usage())
		delete(t.underWay, e.Session)
		if e.Kind == "step" {
			t.Steps++
			t.latest[e.Session] = e.usage()
		}
	}
}

func (t *tally) answered(at time.Time) {
	if t.retrying != nil {
		t.stalled += at.Sub(t.asked)
	}
	t.retrying, t.asked = nil, time.Time{}
}

// call counts recalls, and re-reads: a read of the same place in a file that the
// agent has not edited since, or the same command with no edit at all in between.
func (t *tally) call(e event) {
	var input struct {
		Command, Path, FilePath string
		Offset                  float64
	}
	_ = json.Unmarshal(e.Input, &input) // a model's malformed arguments still fill what they can
	switch e.Tool {
	case "recall", "tare_recall":
		t.Recalls++
	case "edit", "write", "patch", "apply_patch":
		edited := cmp.Or(input.FilePath, input.Path, string(e.Input)) // a patch names its files in its text
		maps.DeleteFunc(t.seen, func(l look, _ bool) bool { return l.command != "" || strings.Contains(edited, filepath.Base(l.file)) })
	case "read", "bash", "shell":
		this := look{e.Session, input.Command, cmp.Or(input.FilePath, input.Path), fmt.Sprint(max(input.Offset, 1))}
		if t.seen[this] {
			t.Rereads++
		}
		t.seen[this] = true
	}
}

const (
	// outagePatience is how long the host may retry. OpenCode 1 would never give up.
	outagePatience = 2 * time.Minute
	// startPatience leaves time to install plugins. Now and then a host stalls at its start for good.
	startPatience = 5 * time.Minute
)

// overdue says why a run that has taken so long must end, if it must. Time lost
// to retries is not the agent's, and neither is a provider's silence.
func (t *tally) overdue(now time.Time, elapsed, timeout time.Duration) error {
	waited := now.Sub(cmp.Or(t.asked, now))
	switch {
	case t.retrying != nil && waited > min(outagePatience, timeout):
		return outage{t.retrying}
	case t.session == "" && elapsed > min(startPatience, timeout):
		return outage{fmt.Errorf("OpenCode sent no request in %s", min(startPatience, timeout))}
	case t.retrying != nil || elapsed-t.stalled <= timeout:
		return nil
	case waited > timeout/2:
		return outage{fmt.Errorf("the provider gave no answer for %s", waited.Round(time.Second))}
	default:
		return errTimeout
	}
}
