package prune

import (
	"slices"
)

// This file works out, from what the model does, which results it still needs.

const (
	// recentSteps are never hidden, unless the model names them.
	recentSteps = 3
	// A result goes cold when it has not been used for a while. The chance that it
	// is needed again falls with that time, and what it costs to carry grows with
	// its size. So it is given idleTokenSteps divided by its tokens, and no fewer
	// than the recent steps.
	idleTokenSteps = 8000
	// A file's content is given more, because edits have to quote it.
	fileFactor, fileSteps = 3, 4
	// A new turn often brings a new task, so it counts as this many idle steps.
	turnSteps = 10
	// regretSteps is for how long fetching something hidden makes pruning more patient.
	regretSteps = 40
	maxPatience = 8
)

// relate notes what a new result says about earlier ones. Its content is in
// shown, which is r itself unless r is a pointer.
func (s *session) relate(r, shown *result, files []string) {
	s.use(shown)
	switch r.kind {
	case recalling:
		if target := s.byID[recallOf(r.Input).ID.plain()]; target != nil && target.hidden() {
			s.regrets = append(s.regrets, s.steps)
		}
		return
	case pruning:
		s.markNamed(r)
		return
	default:
	}

	for _, file := range files {
		for _, read := range s.byFile[file] {
			read.used = s.steps
		}
	}
	if r.Failed {
		return // it changed nothing, and replaces nothing
	}
	if r.kind != editing && r.kind != writing {
		call := signature(r.Call)
		if earlier := s.bySignature[call]; earlier != nil && earlier != shown {
			earlier.repeated = true
			s.outdate(earlier)
		}
		s.bySignature[call] = shown
	}
	if len(files) == 1 && (r.kind == reading || r.kind == writing) {
		s.supersedeReads(r, shown, files[0])
	}
}

func (s *session) use(r *result) {
	r.used, r.outdated, r.named, r.released, r.repeated = s.steps, 0, 0, false, false
}

func (s *session) outdate(r *result) {
	if r.outdated == 0 {
		r.outdated = s.steps
	}
}

// supersedeReads outdates the reads of a file that r covers or overwrites.
func (s *session) supersedeReads(r, shown *result, file string) {
	if r.kind == reading {
		shown.lines = spanOf(r.Output)
	}
	s.byFile[file] = slices.DeleteFunc(s.byFile[file], func(read *result) bool {
		if read != shown && (r.kind == writing || shown.lines.covers(read.lines)) {
			s.outdate(read)
		}
		return read == shown || read.outdated > 0 || read.hidden()
	})
	if r.kind == reading {
		s.byFile[file] = append(s.byFile[file], shown)
	}
}

// markNamed reads a call of the prune tool. The history holds it, so it needs no storing.
func (s *session) markNamed(call *result) {
	if call.Failed {
		return
	}
	s.sinceNudge = 0
	ids, _ := parseIDs(call.Input) // the call would have failed
	for _, id := range ids {
		if r := s.byID[id]; r != nil && !r.released && r.step < s.steps {
			r.named, r.released = s.steps, true
		}
	}
}

// patience multiplies the idle time that a result is given.
func (s *session) patience() int {
	recent, _ := slices.BinarySearch(s.regrets, s.steps-regretSteps)
	return min(1+len(slices.Compact(slices.Clone(s.regrets[recent:]))), maxPatience)
}

// A candidate is a result that could be hidden now.
type candidate struct {
	result *result
	cause  string
	// gain is the tokens that hiding it saves, and offset those before it.
	gain, offset int
	// waited counts the requests that have carried it since it became a candidate.
	waited int
	// urgent ones go without waiting for a batch that pays.
	urgent bool
}

func gainOf(candidates []candidate) (gain int) {
	for _, c := range candidates {
		gain += c.gain
	}
	return gain
}

// candidates lists them in the order of the request. With no patience, anything
// outside the recent steps is one.
func (s *session) candidates(patience int) []candidate {
	var found []candidate
	end := 0
	for _, r := range s.results {
		end += r.gap + r.tokens
		if !r.open() {
			continue
		}
		cause, since := s.expiry(r, patience)
		urgent := s.options.immediate() && (r.repeated || cause == causeNamed && since <= s.steps)
		if urgent || since <= s.steps {
			found = append(found, candidate{r, cause, r.gain, end - r.tokens, max(s.steps-since, 0), urgent})
		}
	}
	return found
}

// expiry returns why the result will be a candidate, and from which step.
func (s *session) expiry(r *result, patience int) (cause string, step int) {
	newest := r.newest()
	idle := max(idleTokenSteps/r.gain, recentSteps)
	switch {
	case r.released:
		return causeNamed, r.named
	case r.named > 0:
		return causeNamed, max(r.named, newest+recentSteps)
	case r.outdated > 0:
		return causeOutdated, max(r.outdated, newest+recentSteps)
	case r.Failed:
		cause, idle = causeError, recentSteps
	case len(r.Media) > 0:
		cause = causeImage
	case r.showsFile:
		cause, idle = causeCold, idle*fileFactor+fileSteps
	default:
		cause = causeCold
	}
	step = r.used + idle*patience
	later, _ := slices.BinarySearch(s.turns, r.used)
	for i, turn := range s.turns[later:] {
		// A new turn may well continue the last, so it gets a few steps to show that.
		grace := turn + recentSteps*patience
		if grace >= step {
			break
		}
		step = max(grace, r.used+idle*patience-(i+1)*turnSteps)
	}
	return cause, max(step, newest+recentSteps)
}
