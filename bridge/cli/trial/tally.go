package trial

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"strings"
	"time"
)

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
}

type look struct{ session, command, file, offset string }

func (t *tally) add(e event) {
	at := time.UnixMilli(e.At)
	switch e.Kind {
	case "request":
		t.session, t.asked = cmp.Or(t.session, e.Session), cmp.Or(t.asked, at)
	case "retry":
		t.retrying, t.asked = e.Error, cmp.Or(t.asked, at)
	case "error":
		if e.Error.isOutage() {
			t.outage = e.Error
		} else {
			t.refusal = e.Error
		}
	case "call":
		t.answered(at)
		t.call(e)
	case "step", "side":
		t.answered(at)
		t.Usage.add(e.usage())
		if e.Kind == "step" {
			t.Steps++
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
