package recall

import (
	"regexp"
	"slices"
	"strings"

	"github.com/opencode-tare/tare/handlers/prune/internal/normal"
	"github.com/opencode-tare/tare/handlers/prune/internal/render"
	"github.com/opencode-tare/tare/handlers/prune/internal/texts"
)

const (
	// An answer is carried by every later request, so it is kept small.
	maxHits        = 12
	maxAnswerBytes = 10_000
	// maxCounted ends the search once the answer can say that there are many more.
	maxCounted = 100
	// A text up to wholeBytes is shown whole. Of a longer one, up to maxMatches
	// are shown, each with the lines around it.
	wholeBytes              = 1000
	maxMatches              = 4
	linesBefore, linesAfter = 2, 4
	// reach is how much of a long line is shown on each side of a match.
	reach = 250
)

// A source is one text that can match.
type source struct {
	message *normal.Message
	// result is nil for the message's own text, and isCall tells its arguments from its output.
	result *normal.Result
	isCall bool
}

// Search returns what matches a pattern among all of a history that the view does not show,
// newest first. The history may be another than the view's, such as all that the host has stored.
func Search(history *normal.History, view *render.View, given string) (string, error) {
	pattern, err := compile(given)
	if err != nil {
		return "", err
	}
	var hits []string
	size, more := 0, 0
	shown := map[string]bool{}
	for _, s := range unseen(history, view) {
		if more == maxCounted {
			break
		}
		text, found := matching(pattern, s.text())
		if !found || shown[text] {
			continue
		}
		shown[text] = true
		if len(hits) == maxHits || size > maxAnswerBytes {
			more++
			continue
		}
		hit := s.hit(history, excerpt(text, pattern))
		hits, size = append(hits, hit), size+len(hit)
	}
	return texts.Fill("hits", texts.Facts{"Hits": hits, "More": more, "Many": more == maxCounted}), nil
}

func unseen(history *normal.History, view *render.View) []source {
	sent := map[string]*normal.Message{}
	for m := range view.Unfolded {
		sent[m.ID] = m
	}
	var sources []source
	for _, m := range slices.Backward(history.Messages) {
		own := sent[m.ID]
		gone := own == nil
		for _, r := range slices.Backward(m.Results) {
			if r.Kind == normal.Recalling {
				continue // it only repeats another
			}
			if shown := !gone && r.Place < len(own.Results) && view.Shows(own.Results[r.Place]); !shown && !r.Fixed {
				sources = append(sources, source{message: m, result: r})
			}
			if gone {
				sources = append(sources, source{message: m, result: r, isCall: true})
			}
		}
		if gone && m.Text != "" {
			sources = append(sources, source{message: m})
		}
	}
	return sources
}

func (s source) text() string {
	switch {
	case s.result == nil:
		return s.message.Text
	case s.isCall:
		return argumentsOf(s.result)
	default:
		return s.result.Output
	}
}

func (s source) hit(history *normal.History, excerpt string) string {
	facts := texts.Facts{"Age": history.Steps - s.message.Step + 1, "Role": s.message.Role, "ID": normal.StepsID([]*normal.Message{s.message}), "Excerpt": excerpt}
	if r := s.result; r != nil {
		facts["Tool"], facts["Subject"], facts["IsCall"], facts["Ending"] = r.Name, r.Subject, s.isCall, r.Outcome.String()
		if !s.isCall {
			facts["ID"], facts["Excerpt"] = r.ID, warningFor(history, r)+excerpt
		}
	}
	return texts.Fill("hit", facts)
}

// excerpt returns a small text whole, and of a large one the lines around its first matches.
func excerpt(text string, pattern *regexp.Regexp) string {
	if len(text) <= wholeBytes {
		return strings.TrimRight(text, "\n")
	}
	var parts []string
	for done := 0; done < len(text); {
		match := pattern.FindStringIndex(text[done:])
		if match == nil {
			break
		}
		if len(parts) == maxMatches {
			parts = append(parts, texts.Fill("more matches", nil))
			break
		}
		start, end := done+match[0], done+min(match[1], match[0]+reach)
		from := max(characterStart(text, max(lineStart(text, start, linesBefore), start-reach)), done)
		to := characterStart(text, min(lineEnd(text, end, linesAfter), end+2*reach))
		parts, done = append(parts, strings.Trim(text[from:to], "\n")), max(to, done+1)
	}
	return "…\n" + strings.Join(parts, "\n…\n") + "\n…"
}

// lineStart returns the start of the line that is count lines above an offset's.
func lineStart(text string, at, count int) int {
	for range count + 1 {
		if at = strings.LastIndexByte(text[:at], '\n'); at < 0 {
			return 0
		}
	}
	return at + 1
}

// lineEnd returns the end of the line that is count lines below an offset's.
func lineEnd(text string, at, count int) int {
	for range count + 1 {
		next := strings.IndexByte(text[at:], '\n')
		if next < 0 {
			return len(text)
		}
		at += next + 1
	}
	return at
}
