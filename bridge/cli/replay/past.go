package replay

import (
	"math"
	"slices"

	"github.com/opencode-tare/tare/bridge/ledger"
	"github.com/opencode-tare/tare/handlers/lib/cache"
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
func (r *Run) PlayRecorded(session sessions.Session, account ledger.Account) (Outcome, error) {
	if len(session.Charges()) == 0 {
		return r.Play(session)
	}
	own := r.counter.Own(session, account.Requests > 0)
	tareSince, unbooked := startOfLast(own, account.Requests), map[sessions.Charge]int{}
	for _, charge := range own {
		unbooked[charge]++
	}
	takes := func(charge sessions.Charge) bool { unbooked[charge]--; return unbooked[charge] >= 0 }

	outcome := Outcome{Session: session.ID, Title: session.Title, Provider: providerOf(lastModel(session)), Source: sourceRecorded}
	for _, branch := range append([]sessions.Session{session}, session.Branches...) {
		if err := r.playBranch(&outcome, branch, tareSince, branch.Major == 2 && len(session.Branches) > 0, takes); err != nil {
			return Outcome{}, err
		}
	}
	if outcome.Requests == 0 {
		return Outcome{}, ErrNoAnswer
	}
	if account.Requests > 0 {
		outcome.addLedger(account, own, r.setup.Price)
	}
	return outcome, nil
}

// playBranch books those of a session's requests that takes accepts.
func (r *Run) playBranch(outcome *Outcome, session sessions.Session, tareSince int64, migrated bool, takes func(sessions.Charge) bool) error {
	// The provider's own counts correct an estimate, which is many times faster.
	recording := newRecording(session, r.setup)
	p, err := r.newPlayer(session, recording, tokens.Estimate)
	if err != nil {
		return err
	}
	for request := range session.Requests() {
		charge := session.ChargeOf(request.Step)
		b := unchanged(recording.read(charge))
		if charge.At < tareSince {
			if b, err = p.play(request); err != nil {
				return err
			}
		}
		if takes(charge) {
			outcome.book(b)
			if migrated {
				b.head = 0 // it was measured on the other major, so it says nothing of the setup
			}
			r.notes.take(session, b)
		}
	}
	for _, charge := range session.Overhead {
		if takes(charge) {
			outcome.add(unchanged(recording.read(charge)))
		}
	}
	return nil
}

// startOfLast returns the time of the first of the last so many requests. Tare may
// have been installed in mid-session, and its ledger knows only their number.
func startOfLast(charges []sessions.Charge, count int) int64 {
	start := int64(math.MaxInt64)
	for _, charge := range slices.Backward(charges) {
		if count > 0 && !charge.Unlisted {
			start, count = charge.At, count-1
		}
	}
	return start
}

// addLedger raises the stock bill by what Tare saved.
func (o *Outcome) addLedger(account ledger.Account, charges []sessions.Charge, price float64) {
	o.Source = sourceLedger
	// The ledger's dollars are billed ones. Where the user sets a price, they follow it.
	recorded, repriced := 0.0, 0.0
	for _, charge := range charges {
		if charge.Dollars > 0 && o.Billed == 0 {
			recorded, repriced = recorded+charge.Dollars, repriced+cache.Bill(cache.Weights(charge.Model, price), charge.Usage)
		}
	}
	// Earlier releases kept only tokens for a model without prices. They are valued at the session's mean.
	onlyTokens := account.Net().Dollars == 0 && account.Net().Weighted == 0
	meanRate, billedShare := o.Tare.Dollars/float64(max(o.Tare.Tokens, 1)), share(float64(o.AtCost.Spent.Tokens), float64(o.Spent.Tokens))

	inCost, inPrice := map[string]Amount{}, map[string]Amount{}
	for feature, saving := range account.Saved {
		billed := Amount{int(billedShare * float64(saving.Tokens)), saving.Dollars}
		assumed := Amount{saving.Tokens - billed.Tokens, float64(saving.Weighted) * price / 1e6}
		if onlyTokens {
			assumed.Dollars = float64(assumed.Tokens) * meanRate
		} else if recorded > 0 {
			assumed.Dollars += saving.Dollars * repriced / recorded
		}
		inCost[feature+ledgerSuffix], inPrice[feature+ledgerSuffix] = billed, assumed
	}
	o.addSaved(inCost, true)
	o.addSaved(inPrice, false)
}

// addSaved raises one part of the stock bill. Each model gets a share by its tokens.
func (o *Outcome) addSaved(saved map[string]Amount, billed bool) {
	part := o.part(billed)
	if part.Spent.Tokens == 0 {
		return
	}
	var total Amount
	for _, cause := range sortedKeys(saved) {
		total = total.plus(saved[cause])
	}
	models := map[string]Whole{}
	for name, bill := range part.models {
		if its := share(float64(bill.Stock.Tokens), float64(part.Spent.Tokens)); its > 0 {
			models[name] = Whole{Stock: Amount{int(its * float64(total.Tokens)), its * total.Dollars}}
		}
	}
	o.addPart(Part{Whole: Whole{Stock: total}, Saved: saved, models: models}, Whole{Stock: total}, billed)
}
