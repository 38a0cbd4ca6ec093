package legacy

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/opencode-tare/tare/handlers/prune/internal/enter"
	"github.com/opencode-tare/tare/handlers/prune/internal/journal"
	"github.com/opencode-tare/tare/handlers/prune/internal/normal"
	"github.com/opencode-tare/tare/handlers/prune/internal/texts"
)

const (
	pointerText  = "[Identical to the result above that ends with #%s]"
	reminderText = "[Done with earlier results? Pass their ids to prune alongside your next call, never as a step of its own.]"
	printers     = `z?cat|bat|tac|head|tail|sed|awk|nl|less|more|type|gc|get-content|diff|jq|yq|[ez]?grep|rg|curl|wget|unzip|tar`
)

func (r *result) stub(cause string) string {
	body, rules := r.Output, ""
	if r.Kind == normal.Reading || r.Kind == normal.Recalling {
		body, rules = splitRules(r.Output)
	}
	about := strings.TrimSpace(r.Name + " " + r.args.Subject())
	if cause == journal.CauseOutdated {
		about = "outdated " + about
	}
	size := fmt.Sprintf("%d lines", texts.LineCount(body))
	if reason := texts.FirstLine(body, 80); r.Failed && reason != "" {
		size = "failed: " + reason
	} else if len(r.Media) > 0 {
		size = fmt.Sprintf("%d attached", len(r.Media))
	}
	return fmt.Sprintf("[Pruned: %s, %s. To see it, recall #%s]%s", about, size, r.Former.ID, rules)
}

func splitRules(output string) (body, rules string) {
	if at := strings.Index(output, "\n<system-reminder>"); at >= 0 {
		return output[:at], output[at:]
	}
	return output, ""
}

func (m *migration) protects(r *result) bool {
	isRuleFile := func(file string) bool {
		return slices.Contains([]string{"AGENTS.md", "CLAUDE.md", "SKILL.md"}, path.Base(file))
	}
	isSkill := r.Name == "skill" || r.Name == m.history.ProxyTool && !r.Failed
	holdsUsersWords := r.Name == "question" || r.Failed && strings.Contains(r.Output, "feedback")
	files := r.args.Files(m.history.Directory)
	listed := m.history.ProtectsTool(r.Name) || m.history.ProtectsTool(r.Tool) || slices.ContainsFunc(files, m.history.ProtectsFile)
	return isSkill || holdsUsersWords || listed || slices.ContainsFunc(files, isRuleFile)
}

// patterns are compiled for a migration, so that no other start pays for them.
type patterns struct{ printsFiles, filters, namesFile *regexp.Regexp }

func compilePatterns() patterns {
	return patterns{
		regexp.MustCompile(`(?i)(?:^|[\s;&|({"'/])(?:` + printers + `|git\b[^\n;&|]*\s(?:show|blame|log|cat-file|stash|format-patch))(?:[\s"']|$)`),
		regexp.MustCompile(`(?i)([^|])\|\s*(?:` + printers + `)\b`),
		regexp.MustCompile(`(?i)(?:path|file|uri|filename)s?\\?"?\s*:|read_?\w*file`),
	}
}

func (p patterns) showsFile(r *result) bool {
	if r.Kind == normal.Running {
		return p.printsFiles.MatchString(p.filters.ReplaceAllString(r.args.Command, "$1"))
	}
	if r.Kind == normal.Other {
		return strings.Contains(strings.ToLower(r.Name), "file") || p.namesFile.Match(r.Input)
	}
	return r.Kind == normal.Reading || r.Kind == normal.Recalling
}

func (m *migration) denoise(r *result) string {
	switch {
	case r.Kind == normal.Reading && m.options.EveryTenth && !r.Failed:
		return withFewerNumbers(r.Output)
	case r.showsFile:
		return r.Output
	case r.Kind == normal.Searching:
		return enter.WithFolderOnce(r.Output)
	case r.Kind == normal.Running:
		return enter.WithFolderOnce(withoutTerminalNoise(r.Output))
	case r.Kind == normal.Other || r.Kind == normal.Listing:
		return texts.Compacted(withoutTerminalNoise(r.Output))
	default:
		return r.Output
	}
}

func withoutTerminalNoise(output string) string {
	var drawn strings.Builder
	for line := range strings.Lines(texts.WithoutColour(output)) {
		drawn.WriteString(line[strings.LastIndexByte(strings.TrimRight(line, "\r\n"), '\r')+1:])
	}
	return enter.WithRunsCounted(drawn.String())
}

func withFewerNumbers(output string) string {
	body, rules := splitRules(output)
	var kept strings.Builder
	started := false
	for line := range strings.Lines(body) {
		if number, rest, numbered := lineNumber(line); numbered {
			if _, _, ambiguous := lineNumber(rest); started && number%10 != 0 && !ambiguous {
				line = rest
			}
			started = true
		}
		kept.WriteString(line)
	}
	return kept.String() + rules
}

func lineNumber(line string) (number int, text string, found bool) {
	digits, text, found := strings.Cut(line, ": ")
	if !found || digits == "" || digits[0] < '0' || digits[0] > '9' {
		return 0, line, false
	}
	number, err := strconv.Atoi(digits)
	return number, text, err == nil
}
