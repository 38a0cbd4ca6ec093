package skills

import (
	"cmp"
	"html"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/opencode-tare/tare/handlers"
)

// This file finds the lists of skills in the host's texts.

// A catalog is one list, and the place that it takes in a text.
type catalog struct {
	from, to int
	skills   []handlers.Skill
	// change marks the bare entries of one of OpenCode 2's updates.
	change bool
	// userLoads says that the host's introduction tells of skills that the user loads.
	userLoads bool
	// remarks are lines of the introduction that are unknown here, and so are kept.
	remarks string
}

const (
	entryStart = "  <skill>\n"
	listEnd    = "</available_skills>"
)

var (
	// opening matches up to the first entry of a whole catalog, of an empty one
	// or of an update's list.
	opening = regexp.MustCompile(`(?m)^(?:Skills provide specialized .*\nUse the skill tool .*\n(The user may also invoke .*\n)?((?:.+\n){0,3}?)` +
		`(?:(<available_skills>)\n|No skills are currently available\.$)|((?:New skills are available|The following skills have changed).*:\n))`)
	// entryHead matches OpenCode 1's name, or OpenCode 2's id and name. Neither
	// is escaped, so they may span lines, and so may a location.
	entryHead = regexp.MustCompile(`^` + entryStart + `(?s:    <id>(.*?)</id>\n)?    <name>((?s).*?)</name>\n    <description>`)
	entryTail = regexp.MustCompile(`^</description>\n(?:    <location>([^<]*)</location>\n)?  </skill>(?:\n|$)`)
	// userInstructions matches the start of an AGENTS.md, or of a change to one.
	userInstructions = regexp.MustCompile(`(?m)^(?:Instructions from: |The instructions from .* changed)`)
)

// findCatalogs returns everything in text that has the exact form of a catalog.
// An empty catalog has no skills.
func findCatalogs(text string) []catalog {
	var found []catalog
	for at := 0; ; {
		match := opening.FindStringSubmatchIndex(text[at:])
		if match == nil {
			return found
		}
		matched := func(group int) bool { return match[2*group] >= 0 }
		list := catalog{from: at + match[0], userLoads: matched(1), change: matched(4)}
		if matched(2) {
			list.remarks = text[at+match[4] : at+match[5]]
		}
		at += match[1]
		if !list.change && !matched(3) {
			list.to = at
			found = append(found, list)
			continue
		}
		var length int
		list.skills, length = parseEntries(text[at:])
		switch end := at + length; {
		case length == 0:
		case list.change:
			list.from, list.to = at, at+len(strings.TrimSuffix(text[at:end], "\n"))
			found = append(found, list)
		case strings.HasPrefix(text[end:], listEnd):
			list.to = end + len(listEnd)
			found = append(found, list)
		}
		at += length
	}
}

// parseEntries reads the entries at the start of text, and says how long they are.
func parseEntries(text string) (skills []handlers.Skill, length int) {
	for {
		head := entryHead.FindStringSubmatch(text[length:])
		if head == nil {
			return skills, length
		}
		// Descriptions are not escaped, so one may hold the closing tag itself.
		body, end := text[length+len(head[0]):], 0
		var tail []string
		for ; tail == nil; end++ {
			next := strings.Index(body[end:], "</description>")
			if next < 0 {
				return skills, length
			}
			end += next
			tail = entryTail.FindStringSubmatch(body[end:])
		}
		description := body[:end-1]
		skills = append(skills, handlers.Skill{Name: cmp.Or(head[1], head[2]), Description: description, Path: pathOf(tail[1])})
		length += len(head[0]) + len(description) + len(tail[0])
	}
}

// pathOf reads a location, which is escaped as HTML unless it is a URL.
func pathOf(location string) string {
	return cmp.Or(pathInURL(location), html.UnescapeString(location))
}

// pathInURL returns the path in a file URL, which OpenCode 1.15 gives for one, or "".
func pathInURL(text string) string {
	address, err := url.Parse(text)
	if err != nil || address.Scheme != "file" {
		return ""
	}
	if onDrive := strings.TrimPrefix(address.Path, "/"); filepath.VolumeName(onDrive) != "" {
		return filepath.FromSlash(onDrive)
	}
	return filepath.FromSlash(address.Path)
}

// beforeInstructions returns the part of one of OpenCode 2's texts that can hold
// a real catalog: the user's files come after it, and may quote one.
func beforeInstructions(text string) string {
	if match := userInstructions.FindStringIndex(text); match != nil {
		return text[:match[0]]
	}
	return text
}
