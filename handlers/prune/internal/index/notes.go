package index

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/opencode-tare/tare/handlers/lib/tokens"
	"github.com/opencode-tare/tare/handlers/prune/internal/enter"
	"github.com/opencode-tare/tare/handlers/prune/internal/normal"
	"github.com/opencode-tare/tare/handlers/prune/internal/texts"
)

// A note is one line of an index.
type note struct {
	text   string
	weight weight
	// age counts the notes after it.
	age int
}

// A weight says how much a reader would miss a note.
type weight int

const (
	glance    weight = iota // a search, a listing
	aside                   // another tool's answer
	outcome                 // of a test or a build, and the assistant's own findings
	milestone               // a commit, a revert, the user's refusal
	deed                    // a call that may have acted outside, which no budget drops
)

// notesOf lists notes, newest first, until they have the given size, and from
// there on only the deeds. It reports whether it has passed any over.
func notesOf(history *normal.History, steps []*normal.Message, root string, limit int) (notes []note, stopped bool) {
	// Only the last run of a command says how things stand.
	runs := map[string]int{}
	for _, m := range steps {
		for _, r := range m.Results {
			runs[topicOf(r)]++
		}
	}
	changedLater := map[string]bool{}
	add := func(text string, weight weight) {
		if text != "" {
			text = relative(text, root)
			notes, limit = append(notes, note{text, weight, len(notes)}), limit-tokens.Estimate(text)
		}
	}
	for _, m := range slices.Backward(steps) {
		stopped = limit <= 0
		for _, r := range slices.Backward(m.Results) {
			if !stopped {
				add(commitIn(r), milestone)
			}
			if count := runs[topicOf(r)]; count > 0 && (isDeed(r) || !stopped && worthNoting(r, changedLater)) {
				add(describe(r, count, root, history.ProxyTool), weightOf(r))
			}
			delete(runs, topicOf(r))
			for _, change := range r.Changes {
				changedLater[change.File] = true
			}
		}
		if !stopped {
			add(findingIn(m.Text), outcome)
		}
	}
	return notes, stopped
}

// topicOf is the same for the calls that share a note. Two tickets that were opened
// in the same words are still two.
func topicOf(r *normal.Result) string {
	topic := cmp.Or(r.Command.Topic, r.Signature)
	if r.Reach() == normal.Outside {
		return topic + r.Content
	}
	return topic
}

func isDeed(r *normal.Result) bool {
	return r.Reach() != normal.Local && r.Outcome.Ending != normal.Refused && r.Outcome.Ending != normal.Denied
}

// worthNoting fails for bookkeeping, and for what the lists of files and commits say already.
func worthNoting(r *normal.Result, changedLater map[string]bool) bool {
	wentWrong := r.Outcome.Ending != normal.Done
	switch r.Kind {
	case normal.Listing, normal.Pruning, normal.Recalling:
		return false
	case normal.Editing, normal.Writing:
		putRight := !slices.ContainsFunc(r.Files, func(file string) bool { return !changedLater[file] })
		return wentWrong && (!putRight || r.Outcome.Ending == normal.Refused)
	case normal.Running:
		return wentWrong || len(r.Reads) == 0 && !r.Fixed && commitIn(r) == ""
	case normal.Reading:
		return wentWrong
	default:
		return wentWrong || !r.Fixed
	}
}

func weightOf(r *normal.Result) weight {
	switch {
	case isDeed(r):
		return deed
	case r.Outcome.Ending == normal.Refused || r.Outcome.Ending == normal.Denied || slices.ContainsFunc(r.Command.Effects, takesBack):
		return milestone
	case r.Command.Looks || r.Kind == normal.Searching || r.Kind == normal.Reading:
		return glance
	case r.Kind == normal.Other || r.Kind == normal.Fetching:
		return aside
	default:
		return outcome
	}
}

func takesBack(effect normal.Change) bool {
	return effect.Verb == normal.Reverted || effect.Verb == normal.Stashed
}

func describe(r *normal.Result, runs int, root, proxyTool string) string {
	const argumentsLength = 100
	facts := texts.Facts{"Command": r.Command.Point, "Tool": r.Name, "Subject": r.Subject, "Runs": runs, "Ending": r.Outcome.String(), "Output": Gist(r), "Cleared": r.Fixed}
	if r.Kind == normal.Other && (isDeed(r) || r.Subject == "") {
		facts["Subject"] = texts.Opening(normal.ArgumentsOf(r.Call, proxyTool).Given, argumentsLength)
	}
	if r.Command.Folder != root {
		facts["Folder"] = r.Command.Folder
	}
	if r.Tokens >= enter.MinTokens && weightOf(r) > glance {
		facts["ID"] = r.ID
	}
	return texts.Fill("called", facts)
}

// commitLine is how git reports a commit: "[main 12c48f6] Apply the limit once".
var commitLine = regexp.MustCompile(`(?m)^\[[^\]\n]* ([0-9a-f]{7,})\] (.+)$`)

func commitIn(r *normal.Result) string {
	const subjectLength = 100
	if r.Kind != normal.Running || r.Command.Looks {
		return ""
	}
	var commits []string
	for line := range strings.Lines(r.Output) {
		if line[0] != '[' {
			continue
		}
		if match := commitLine.FindStringSubmatch(line); match != nil {
			commits = append(commits, texts.Fill("committed", texts.Facts{"Hash": match[1], "Subject": texts.FirstLine(match[2], subjectLength)}))
		}
	}
	return strings.Join(commits, ". ")
}

var (
	sentenceEnd = regexp.MustCompile(`[.!?:]\s+|\n+`)
	// intention matches a sentence that only announces the next call. In another
	// language such sentences stay, which costs tokens and misleads nobody.
	intention = regexp.MustCompile(`(?i)^(?:(?:good|great|perfect|ok|okay|so|and|then|next|first|now|finally)\b[\s,—-]*)*` +
		`(?:let me|let['’]s|i['’]ll|i will|i need to|i['’]m (?:now |also )?(?:going to|\w+ing))\b|^(?:now|next)\b.*:$|` +
		`^(?:now|next),? (?:add|check|create|fix|remove|replace|run|update|verify|write)\b`)
	// heading matches a line of Markdown that only names what comes next.
	heading = regexp.MustCompile(`(?m)^#{2,6} .*$`)
)

// findingIn returns what the assistant said beside its calls, without the announcements.
func findingIn(text string) string {
	const shortest, longest = 30, 320
	var kept []string
	for rest := strings.TrimSpace(heading.ReplaceAllString(text, "")); rest != ""; {
		end := len(rest)
		if found := sentenceEnd.FindStringIndex(rest); found != nil {
			end = found[1]
		}
		if sentence := strings.TrimSpace(rest[:end]); !intention.MatchString(sentence) {
			kept = append(kept, sentence)
		}
		rest = rest[end:]
	}
	finding := texts.Opening(strings.Join(kept, " "), longest)
	if len(finding) < shortest {
		return ""
	}
	return texts.Fill("said", finding)
}
