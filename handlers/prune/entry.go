package prune

import (
	"slices"
	"strconv"
	"strings"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/tokens"
)

// This file decides how a result looks the first time that it is sent.

// minNudgeTokens is how much must be open to pruning before a reminder pays.
const minNudgeTokens = 6000

func (s *session) enter(call handlers.Call, message, index int) {
	args := argumentsOf(call)
	files := args.files(s.directory)
	r := &result{
		Call: call, kind: kinds[call.Tool], name: args.tool, subject: args.subject(), step: s.steps, used: s.steps, gap: s.gap,
		edit: handlers.Edit{Message: message, Call: index},
	}
	r.showsFile = showsFile(call, args)
	r.protected = s.options.protects(call, args.tool, files)
	content := contentOf(call)
	s.identify(r, content)
	r.show(call.Output, "")
	if call.Missed && !s.decided.Unedited[r.key] {
		s.record(decisions{Unedited: map[string]bool{r.key: true}})
	}

	shown, stock := r, r.tokens
	if !r.protected {
		shown = s.present(r, content)
	}
	s.results, s.size, s.saved = append(s.results, r), s.size+r.tokens, s.saved+stock-r.tokens
	s.byID[shown.id], s.gap = shown, 0
	s.relate(r, shown, files)
}

// identify gives a result its key and its id. Where a provider reuses call ids,
// only results with the same content share an id, so either can answer a recall.
func (s *session) identify(r *result, content string) {
	identity := digest(r.ID, content)
	r.key = identity
	if earlier := s.twins[identity]; earlier > 0 {
		r.key += "." + strconv.Itoa(earlier)
	}
	s.twins[identity]++

	r.id = longID(identity)[:idLength]
	if holder := s.byID[r.id]; holder != nil && !strings.HasPrefix(holder.key, identity) {
		r.id = longID(identity)[:longIDLength]
	}
	s.byKey[r.key], s.byID[r.id] = r, r
	s.lastKey, s.sinceKey = r.key, 0
}

// present makes the entry edit, and returns the result that shows r's content.
func (s *session) present(r *result, content string) *result {
	earlier := s.byContent[content]
	if earlier != nil && earlier.hidden() && earlier.edit.Cause != causeOutdated && r.kind != recalling {
		s.regrets = append(s.regrets, s.steps)
	}
	// The binary sees a lone surrogate as U+FFFD. Only appending keeps it intact.
	intact := !strings.Contains(r.Output, "\uFFFD")
	switch {
	case s.decided.Unedited[r.key]:
	case r.kind == recalling:
		s.completeRecall(r)
	// A file's content cannot point to a copy that may have been cleaned.
	case earlier != nil && !earlier.hidden() && (earlier.showsFile || !r.showsFile) && intact && !s.options.immediate():
		r.edit.DropMedia = len(r.Media) > 0
		r.show(text("pointer", earlier.id), causeRepeat)
		earlier.pointers = append(earlier.pointers, r)
		return earlier
	default:
		if clean := denoise(r, s.options); intact && clean != r.Output {
			r.show(withLine(clean, "#"+r.id), causeNoise)
		} else if r.tokens >= minTokens {
			r.edit.Text, r.edit.Cause, r.tokens = withLine(r.Output, "#"+r.id), causeID, r.tokens+idTokens
		}
		if r.tokens >= minTokens {
			s.byContent[content] = r // a pointer can only name a result that shows its id
		}
	}
	if r.tokens >= minTokens {
		r.gain = gainOfHiding(r)
	}
	return r
}

// gainOfHiding is zero unless the stub is smaller, in tokens and in bytes.
func gainOfHiding(r *result) int {
	stub := r.stub(causeOutdated) // the longest form
	if len(stub) >= min(len(r.edit.Text), len(r.Output)) && len(r.Media) == 0 {
		return 0
	}
	return max(r.tokens-tokens.Estimate(stub), 0)
}

func withLine(text, line string) string {
	if text == "" || strings.HasSuffix(text, "\n") {
		return text + line
	}
	return text + "\n" + line
}

// nudge fixes the reminder into one of a step's fresh results, ahead of its id.
// A message of its own would move with every request and break the cache.
func (s *session) nudge(fresh []*result) {
	s.sinceNudge += len(fresh)
	if s.options.NudgeFreq == 0 || uint(s.sinceNudge) < s.options.NudgeFreq || !s.request.Offers(pruneTool) {
		return
	}
	open := 0
	for _, r := range s.results {
		if r.open() && r.step < s.steps {
			open += r.gain
		}
	}
	for _, r := range slices.Backward(fresh) {
		if body, tagged := strings.CutSuffix(r.edit.Text, "#"+r.id); tagged && r.open() && r.edited() && open >= minNudgeTokens {
			before := r.tokens
			r.show(body+text("nudge", nil)+"\n#"+r.id, r.edit.Cause)
			s.size, s.sinceNudge = s.size+r.tokens-before, 0
			return
		}
	}
}
