package route

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/report"
	"github.com/opencode-tare/tare/handlers/lib/store"
)

// A provider's error seldom says what it minds, so Tare finds out by trial. An
// error opens a doubt: a list of the savings to go without, one set for each
// following try. The provider's next answer decides.
//
//	request   goes without       the provider   then
//	1         nothing            400            a doubt: the prompt, the tools, or both
//	2         the slim prompt    400            on to the next
//	3         the slim tools     answers        remembered
//
// Had the last try failed too, the error would not be Tare's, and every saving
// would come back. Only the host or the user ever makes a try: Tare sends nothing.

// An Attempt is a request, as far as a refusal of it is concerned.
type Attempt struct {
	Session string
	Model   handlers.ModelRef
	// Without is what it went without.
	Without handlers.Savings
	// Made is what it carried, and Untried the part of that which the route has not
	// yet answered in this session.
	Made, Untried handlers.Savings
	Ending        Ending
}

// An Ending tells a request by its last messages, the newest first, back to the
// last answer. The same request sent again has them too, perhaps before a newer one.
type Ending []mark

// A mark knows a user's message by its text too, since sending it again gives it a new id.
type mark struct {
	ID   string `json:"id"`
	Text string `json:"text,omitempty"`
}

// EndingOf returns a history's Ending.
func EndingOf(messages []handlers.Message) (ending Ending) {
	for _, message := range slices.Backward(messages) {
		if message.Role == handlers.User {
			ending = append(ending, mark{message.ID, store.Key(message.Text)})
		} else if message.Bytes() > 0 {
			return append(ending, mark{ID: message.ID})
		}
	}
	return ending
}

func (e Ending) repeats(earlier Ending) bool {
	return len(earlier) > 0 && slices.ContainsFunc(e, func(m mark) bool {
		return m.ID == earlier[0].ID || m.Text != "" && m.Text == earlier[0].Text
	})
}

// A Failure is a provider's error.
type Failure struct {
	// Status is that of HTTP, or zero for an error within a stream.
	Status int    `json:"status"`
	Reason string `json:"reason"`
	// CanRetry says that the host will make the request again if it is asked to, so
	// that a try costs the user nothing.
	CanRetry bool `json:"canRetry"`
}

// unrelated matches the errors that providers send with the status of a refusal,
// though they concern the account, the load or the size.
const unrelated = `(?i)credit|balance|billing|quota|rate.?limit|overloaded|try again later|(?:api.?key|token) (?:is )?(?:not valid|invalid|expired)|(?:invalid|incorrect) (?:x-)?api.?key|too (?:long|large|many tokens)|context.(?:length|window)|maximum context`

// signs match the words by which an error points at one saving.
var signs = map[handlers.Savings]string{
	handlers.SlimPrompt: `(?i)instructions|system.(?:prompt|message)|only (?:authorized|be used)|third.party`,
	handlers.SlimTools:  `(?i)\btools[.\[]\d|(?:tool|function)s?.{0,30}(?:description|schema|definition|declaration)`,
	handlers.Batches:    `(?i)thinking|signature`,
	handlers.Folds:      `(?i)(?:call|tool.use).{0,2}ids?\b|without its required|immediately (?:after|follow)`,
}

// says compiles its pattern at each use. Errors are rare, and every process would pay for it at its start.
func (f Failure) says(pattern string) bool { return regexp.MustCompile(pattern).MatchString(f.Reason) }

func (f Failure) pointsAt() (savings handlers.Savings) {
	for saving, sign := range signs {
		if f.says(sign) {
			savings |= saving
		}
	}
	return savings
}

func (f Failure) mayBeRefusal() bool {
	refusing := []int{http.StatusBadRequest, http.StatusForbidden, http.StatusConflict, http.StatusUnprocessableEntity}
	return (slices.Contains(refusing, f.Status) || f.Status == 0 && f.pointsAt() != 0) && !f.says(unrelated)
}

// varying matches what differs between two errors of one cause, such as a request's id.
const varying = `\S*\d\S*`

func (f Failure) gist() string {
	return store.Key(regexp.MustCompile(varying).ReplaceAllString(f.Reason, ""))
}

// tries returns what to go without, the likeliest first. Where a try costs the user
// a turn, it takes back everything in question at once, unless the error names something.
func (f Failure) tries(attempt Attempt) (tries []handlers.Savings) {
	named := f.pointsAt() & attempt.Made
	order := []handlers.Savings{named}
	if f.CanRetry {
		order = append(order, handlers.Folds, handlers.Batches, handlers.SlimPrompt, handlers.SlimTools, handlers.SlimHead)
	}
	for _, try := range append(order, handlers.Batches|handlers.SlimHead) {
		if try &= attempt.Untried | named; try != 0 && !slices.Contains(tries, try) {
			tries = append(tries, try)
		}
	}
	return tries
}

// A doubt is a refusal whose cause is not known yet.
type doubt struct {
	Session string `json:"session"`
	Ending  Ending `json:"ending"`
	Reason  string `json:"reason"`
	// Tries has the present one first.
	Tries []handlers.Savings `json:"tries"`
	// Named is what the error points at.
	Named handlers.Savings `json:"named,omitempty"`
	// Excused says that the same error has come without Tare's changes.
	Excused bool      `json:"excused,omitempty"`
	Until   time.Time `json:"until"`
}

// isTriedBy reports whether an attempt puts the doubt to the test. Any session can
// do so for the head, since a user may well start a new one instead of going on.
func (d doubt) isTriedBy(attempt Attempt) bool {
	return d.Tries[0]&^attempt.Without == 0 && (d.Session == attempt.Session || d.Tries[0]&^handlers.SlimHead == 0)
}

func (r *record) doubtTriedBy(attempt Attempt) int {
	return slices.IndexFunc(r.Doubts, func(d doubt) bool { return d.isTriedBy(attempt) })
}

// takeDoubt removes the doubt that an attempt has put to the test.
func (r *record) takeDoubt(attempt Attempt) (taken doubt, found bool) {
	if at := r.doubtTriedBy(attempt); at >= 0 {
		taken, found = r.Doubts[at], true
		r.Doubts = slices.Delete(r.Doubts, at, at+1)
	}
	return taken, found
}

// Withheld returns the savings that a session's next request must go without.
func (m *Memory) Withheld(model handlers.ModelRef, session string) (savings handlers.Savings) {
	m.read(model, func(r *record) {
		savings = r.refused()
		for _, d := range r.Doubts {
			if d.Session == session {
				savings |= d.Tries[0]
			} else {
				// The user may have given that session up, and should not lose a turn in the next.
				savings |= d.Tries[0] & (handlers.SlimHead | d.Named)
			}
		}
	})
	return savings
}

// A Verdict is what follows from a provider's error. The zero value is nothing.
type Verdict struct {
	// TakeBack is what the next try goes without, or zero if there is none.
	TakeBack handlers.Savings
	// GiveBack is what this try went without, to no avail.
	GiveBack handlers.Savings
}

// Refused takes in a provider's error.
func (m *Memory) Refused(attempt Attempt, failure Failure) (verdict Verdict) {
	tries, inDoubt := failure.tries(attempt), false
	m.read(attempt.Model, func(r *record) { inDoubt = r.doubtTriedBy(attempt) >= 0 })
	if !failure.mayBeRefusal() || len(tries) == 0 && !inDoubt {
		return Verdict{}
	}
	m.update(attempt.Model, func(r *record) {
		d, found := r.takeDoubt(attempt)
		if found {
			verdict.GiveBack, d.Tries = d.Tries[0], d.Tries[1:]
		} else {
			const shown = 200
			d = doubt{Tries: tries, Named: failure.pointsAt(), Reason: report.Clip(strings.Join(strings.Fields(failure.Reason), " "), shown), Excused: r.Excused == failure.gist()}
		}
		if len(d.Tries) == 0 {
			r.Excused = failure.gist()
			return
		}
		d.Session, d.Ending, d.Until = attempt.Session, attempt.Ending, time.Now().Add(doubtLasts)
		r.Doubts, verdict.TakeBack = append(r.Doubts, d), d.Tries[0]
	})
	return verdict
}

// Answered takes in a provider's answer, and returns what the route has thereby been
// shown to refuse, if anything.
//
// The proof is that the refused request passes without the savings. Another request
// may pass only because it lacks the real cause, such as a broken image. So it counts
// only the second time, or if the error spoke of the prompt.
//
// An error that went away by itself looks just like that proof. So unless the error
// names the savings, the first refusal lasts a short while, and only a second one long.
func (m *Memory) Answered(attempt Attempt) (refusal Refusal) {
	// A head that is answered as it is was not the cause of an earlier error.
	isDisproved := func(hint Refusal) bool { return hint.Savings&(attempt.Without|^handlers.SlimHead) == 0 }
	news := false
	m.read(attempt.Model, func(r *record) {
		news = r.Excused != "" || r.doubtTriedBy(attempt) >= 0 || slices.ContainsFunc(r.Hints, isDisproved)
	})
	if !news {
		return Refusal{}
	}
	m.update(attempt.Model, func(r *record) {
		r.Excused, r.Hints = "", slices.DeleteFunc(r.Hints, isDisproved)
		d, found := r.takeDoubt(attempt)
		if !found || d.Excused {
			return
		}
		savings := d.Tries[0]
		named, proved := savings&^d.Named == 0, attempt.Ending.repeats(d.Ending)
		again := slices.ContainsFunc(r.Hints, func(hint Refusal) bool { return hint.Savings&savings != 0 })
		switch {
		case again, named && (proved || savings == handlers.SlimPrompt):
			refusal = r.remember(attempt.Model, savings, d.Reason, refusalLasts)
		case proved:
			refusal = r.remember(attempt.Model, savings, d.Reason, firstRefusalLasts)
		}
		r.Hints = append(r.Hints, Refusal{attempt.Model.FullName(), savings, d.Reason, time.Now().Add(2 * refusalLasts)})
	})
	return refusal
}

// titles is how a route's title calls have fared. The hosts show a plugin no error
// of theirs, so all that can be seen is whether the session got a name.
type titles struct {
	// Passed says that a filtered call has given a name.
	Passed bool `json:"passed,omitempty"`
	// Missed counts the latest filtered calls in a row that gave none.
	Missed int `json:"missed,omitempty"`
}

// DoubtsTitleFilter reports whether the route's next title call should try going
// without the filter. Where the filter has worked before, one miss is not enough.
func (m *Memory) DoubtsTitleFilter(model handlers.ModelRef) (doubts bool) {
	m.read(model, func(r *record) { doubts = r.Titles.Missed > 1 || r.Titles.Missed == 1 && !r.Titles.Passed })
	return doubts
}

// Titled takes in how a title call ended: a filtered one, or the try without the filter.
func (m *Memory) Titled(model handlers.ModelRef, filtered, named bool) {
	usual := false
	m.read(model, func(r *record) { usual = filtered && named && r.Titles == titles{Passed: true} })
	if usual {
		return
	}
	m.update(model, func(r *record) {
		switch {
		case filtered && named:
			r.Titles = titles{Passed: true}
		case filtered:
			r.Titles.Missed++
		case named:
			r.Titles = titles{}
			r.remember(model, handlers.TitleFilter, "a session got its name only without the filter", refusalLasts)
		default:
			r.Titles.Missed = 0
		}
	})
}
