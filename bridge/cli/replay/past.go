package replay

import (
	"cmp"
	"math"
	"slices"

	"github.com/opencode-tare/tare/bridge/ledger"
	"github.com/opencode-tare/tare/handlers/lib/tokens"
	"github.com/opencode-tare/tare/handlers/opencode/sessions"
)

// ledgerSuffix marks a cause as a feature's entry in the ledger.
const ledgerSuffix = " (ledger)"

// PlayRecorded bills a session from the usage and costs that the host recorded.
// The account is the ledger's for this session alone, and is zero if Tare never
// saw it. A session without any usage is simulated.
//
// Each request counts once. It is replayed if stock OpenCode sent it, taken from
// the ledger if Tare did, and left out if a fork only copied it.
func (r *Run) PlayRecorded(recorded Session, account ledger.Account) (Outcome, error) {
	session := sessions.Session(recorded)
	charges := chargesOf(session)
	if len(charges) == 0 {
		return r.Play(recorded)
	}
	isCopy := r.copiesIn(session, charges, account.Requests > 0)
	tareSince := startOfLast(slices.DeleteFunc(charges, isCopy), account.Requests)

	// The provider's own counts correct an estimate, which is many times faster.
	recording := newRecording(session, r.setup, tokens.Estimate)
	p, err := r.newPlayer(session, recording, tokens.Estimate)
	if err != nil {
		return Outcome{}, err
	}
	outcome := newOutcome(session, providerOf(lastModel(session)), sourceRecorded)
	for request := range session.Requests() {
		charge := chargeOf(request.Step, session.Details)
		b := unchanged(recording.read(charge))
		if charge.At < tareSince {
			if b, err = p.play(request); err != nil {
				return Outcome{}, err
			}
		}
		if charge.Usage.Prompt() > 0 && !isCopy(charge) {
			outcome.book(b)
			r.notes.take(session, b)
		}
	}
	for _, charge := range session.Overhead {
		if !isCopy(charge) {
			outcome.add(unchanged(recording.read(charge)))
		}
	}
	if outcome.Requests == 0 {
		return Outcome{}, ErrNoAnswer
	}
	if account.Requests > 0 {
		outcome.addLedger(account, account.Priced && !r.setup.IgnoreCosts)
	}
	return outcome, nil
}

// copiesIn returns a test for the requests that a fork copied and that count
// elsewhere: in an earlier session of the run, or in the ledger of its source.
func (r *Run) copiesIn(session sessions.Session, charges []sessions.Charge, hasLedger bool) func(sessions.Charge) bool {
	copies := map[sessions.Charge]bool{}
	for _, charge := range charges {
		copies[charge] = charge.At < session.Created && (r.seen[charge] || hasLedger)
		r.seen[charge] = true
	}
	return func(charge sessions.Charge) bool { return copies[charge] }
}

// startOfLast returns the time of the first of the last so many charges. Tare may
// have been installed in mid-session, and its ledger knows only their number.
func startOfLast(charges []sessions.Charge, count int) int64 {
	if count <= 0 || len(charges) == 0 {
		return math.MaxInt64
	}
	slices.SortFunc(charges, func(a, b sessions.Charge) int { return cmp.Compare(a.At, b.At) })
	return charges[max(len(charges)-count, 0)].At
}

// addLedger raises the stock bill by what Tare saved. The ledger has no money for
// a model without a price, so its tokens are then valued at the session's mean.
func (o *Outcome) addLedger(account ledger.Account, priced bool) {
	o.Source = sourceLedger
	meanRate := o.Tare.Dollars / float64(max(o.Tare.Tokens, 1))
	var total Amount
	for _, feature := range sortedKeys(account.Saved) {
		saved := Amount{account.Saved[feature].Tokens, account.Saved[feature].Dollars}
		if !priced {
			saved.Dollars = float64(saved.Tokens) * meanRate
		}
		o.Saved[feature+ledgerSuffix], total = saved, total.plus(saved)
	}

	// Each model gets a part of it by its tokens.
	allTokens := float64(o.Whole.Tare.Tokens)
	for name, model := range o.Models {
		part := float64(model.Tare.Tokens) / allTokens
		model.Whole = model.plus(Whole{Stock: Amount{int(part * float64(total.Tokens)), part * total.Dollars}})
		o.Models[name] = model
	}
	o.Stock, o.Whole = o.Stock.plus(total), o.Whole.plus(Whole{Stock: total})
	o.Ratio = ratioOf(o.Stock, o.Tare)
}
