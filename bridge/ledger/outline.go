package ledger

import (
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/report"
)

const (
	outlineVersion = 1
	quotedLength   = 160
)

// A SentHead is the start of a request after every plugin has had its turn.
type SentHead struct {
	Session string                `json:"session"`
	System  []string              `json:"system"`
	Tools   []handlers.Definition `json:"tools"`
}

// An outline is a head as checksums of its lines. That is enough to find the
// first line of the next head that differs, and stores none of the user's prompt.
type outline struct {
	System []uint32      `json:"system"`
	Tools  []toolOutline `json:"tools"`
}

type toolOutline struct {
	Name        string   `json:"name"`
	Description []uint32 `json:"description"`
	Schema      uint32   `json:"schema"`
}

func outlineOf(system string, tools []handlers.Definition) outline {
	o := outline{System: checksums(system)}
	for _, tool := range tools {
		o.Tools = append(o.Tools, toolOutline{tool.Name, checksums(tool.Description), crc32.ChecksumIEEE(tool.Schema)})
	}
	return o
}

func checksums(text string) (sums []uint32) {
	for line := range strings.SplitSeq(text, "\n") {
		sums = append(sums, crc32.ChecksumIEEE([]byte(line)))
	}
	return sums
}

// firstChange returns nil for the same head. Providers put the tools first.
func (o outline) firstChange(system string, tools []handlers.Definition) *Miss {
	if detail := o.changedTool(tools); detail != "" {
		return &Miss{Cause: ByTools, Detail: report.Plain(detail)}
	}
	if detail := changedLine(o.System, system); detail != "" {
		return &Miss{Cause: BySystem, Detail: report.Plain(detail)}
	}
	return nil
}

func (o outline) changedTool(tools []handlers.Definition) string {
	for _, old := range o.Tools {
		at := slices.IndexFunc(tools, func(tool handlers.Definition) bool { return tool.Name == old.Name })
		if at < 0 {
			return old.Name + " is gone"
		}
		if detail := changedLine(old.Description, tools[at].Description); detail != "" {
			return old.Name + ", " + detail
		}
		if crc32.ChecksumIEEE(tools[at].Schema) != old.Schema {
			return old.Name + " has other parameters"
		}
	}
	for _, tool := range tools {
		if !slices.ContainsFunc(o.Tools, func(old toolOutline) bool { return old.Name == tool.Name }) {
			return tool.Name + " is new"
		}
	}
	return ""
}

// changedLine describes where a text first differs from an earlier one, or returns "".
func changedLine(earlier []uint32, text string) string {
	lines, sums := strings.Split(text, "\n"), checksums(text)
	at := 0
	for at < min(len(earlier), len(sums)) && earlier[at] == sums[at] {
		at++
	}
	if at == len(lines) && at == len(earlier) {
		return ""
	}
	for at < len(lines) && strings.TrimSpace(lines[at]) == "" {
		at++ // added text often starts with a blank line, which would show nothing
	}
	if at == len(lines) {
		return fmt.Sprintf("it now ends at line %d", at)
	}
	return fmt.Sprintf("line %d is now: %s", at+1, report.Clip(strings.TrimSpace(lines[at]), quotedLength))
}
