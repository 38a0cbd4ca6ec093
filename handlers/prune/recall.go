package prune

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/opencode-tare/tare/handlers"
)

// The hosts cut a tool's text beyond these limits.
const (
	hostLines = 2000
	hostBytes = 50 * 1024
)

func fitsHost(text string) bool {
	return len(text) <= hostBytes && strings.Count(text, "\n") < hostLines
}

// A loose value is a string that a model may also have written as bare JSON.
type loose string

func (l *loose) UnmarshalJSON(raw []byte) error {
	if json.Unmarshal(raw, (*string)(l)) != nil {
		*l = loose(raw)
	}
	return nil
}

// plain returns an id without its decoration.
func (l loose) plain() string { return firstLine(strings.Trim(string(l), "#[] \n"), 40) }

type recallArguments struct{ ID, Lines, Pattern loose }

func (a recallArguments) whole() bool { return a.Lines == "" && a.Pattern == "" }

func recallOf(input json.RawMessage) (args recallArguments) {
	_ = json.Unmarshal(input, &args) // anything but an object lacks the id
	return args
}

func (r *result) original() original { return original{r.Output, r.Media} }

func (p *pruner) recall(_ context.Context, call handlers.Invocation) (handlers.Result, error) {
	args := recallOf(call.Args)
	id := args.ID.plain()
	if id == "" {
		return handlers.Result{}, errors.New(text("no id", nil))
	}
	found, err := p.find(call.Session, id)
	if err != nil {
		return handlers.Result{}, err
	}
	answer := handlers.Result{Title: "#" + id}
	if args.whole() {
		answer.Media = found.Media
	}
	answer.Text, err = excerpt(found.Text, args)
	return answer, err
}

func (p *pruner) find(session, id string) (original, error) {
	s, loaded := p.sessions.Peek(session)
	if loaded {
		s.mu.Lock()
		r := s.byID[id]
		s.mu.Unlock()
		if r != nil {
			return r.original(), nil
		}
	}
	if found, ok := p.files.archived(session, id); ok {
		return found, nil
	}
	if !loaded {
		return original{}, errors.New(text("not loaded", nil))
	}
	return original{}, errors.New(text("unknown id", id))
}

// excerpt returns the lines asked for, as far as the host will pass them on.
func excerpt(whole string, args recallArguments) (string, error) {
	if args.whole() && fitsHost(whole) {
		return whole, nil
	}
	lines := slices.Collect(strings.Lines(whole))
	first, last, ok := parseRange(string(args.Lines), len(lines))
	if !ok {
		return "", errors.New(text("bad lines", len(lines)))
	}
	pattern, err := regexp.Compile(string(args.Pattern))
	if err != nil {
		return "", errors.New(text("bad pattern", err))
	}
	const footerLines, footerBytes = 2, 100
	var page strings.Builder
	taken := 0
	for number := first; number <= last; number++ {
		line := lines[number-1]
		if !pattern.MatchString(strings.TrimRight(line, "\r\n")) {
			continue
		}
		if args.Pattern != "" {
			line = fmt.Sprintf("[%d] %s", number, line)
		}
		if taken > 0 && (taken+footerLines >= hostLines || page.Len()+len(line)+footerBytes > hostBytes) {
			return page.String() + text("more", map[string]int{"Next": number, "Last": last}), nil
		}
		page.WriteString(line)
		taken++
	}
	if taken == 0 {
		return text("no match", nil), nil
	}
	return page.String(), nil
}

var lineRange = regexp.MustCompile(`^\s*(\d*)\s*([-–:,]?)\s*(\d*)\s*$`)

// parseRange reads "10-80", "10-", "-80", "10" or "", of a text with count lines.
func parseRange(given string, count int) (first, last int, ok bool) {
	match := lineRange.FindStringSubmatch(strings.Trim(given, "[]"))
	if match == nil {
		return 0, 0, false
	}
	first, last = 1, count
	if match[1] != "" {
		first, _ = strconv.Atoi(match[1]) // an overflow gives the largest number
		if match[2] == "" {
			last = first
		}
	}
	if match[3] != "" {
		last, _ = strconv.Atoi(match[3])
	}
	first, last = max(first, 1), min(last, count)
	return first, last, first <= last
}

// completeRecall sends the whole original where the host's limits cut a recall short.
func (s *session) completeRecall(r *result) {
	args := recallOf(r.Input)
	if target := s.byID[args.ID.plain()]; target != nil && args.whole() && !r.Failed && !fitsHost(target.Output) {
		r.show(target.Output, causeRecall)
	}
}
