package catalog

import (
	"cmp"
	_ "embed"
	"slices"
	"strings"
	"text/template"
)

//go:embed guide.txt
var guideText string

var guideTemplate = template.Must(template.New("guide").Parse(guideText))

// These keep a guide within the 2,000 lines and 50 KB at which the hosts cut a result.
const (
	maxInstructions     = 12_000
	maxInstructionLines = 400
	maxToolBytes        = 32_000
	maxToolLines        = 1_400
	maxSummary          = 200
	maxLine             = 2_000
)

// forms are the ways to show a tool, from the fullest to the briefest.
var forms = []func(Tool) []string{
	func(t Tool) []string { return append([]string{t.summarised()}, t.hints()...) },
	func(t Tool) []string { return []string{t.summarised()} },
	func(t Tool) []string { return []string{t.Signature()} },
	func(t Tool) []string { return []string{Alias(t.Name)} },
}

// Guide tells a model how to use the catalog's tools through the tool named proxy.
// A large catalog loses first its hints, then its summaries, then its signatures.
func (c *Catalog) Guide(proxy, server string) string {
	var entries []string
	abridged := false
	for _, form := range forms {
		if entries = fitting(c.Tools, form); len(entries) == len(c.Tools) {
			break
		}
		abridged = true
	}
	instructions := strings.Split(strings.TrimSpace(c.Instructions), "\n")
	if len(instructions) > maxInstructionLines {
		instructions = append(instructions[:maxInstructionLines], "…")
	}
	var guide strings.Builder
	_ = guideTemplate.Execute(&guide, map[string]any{ // a Builder takes any write
		"Server":       JSON(Alias(server)),
		"Proxy":        proxy,
		"Abridged":     abridged,
		"Instructions": Shorten(strings.Join(instructions, "\n"), maxInstructions),
		"Entries":      entries,
		"More":         len(c.Tools) - len(entries),
		"Resources":    c.Resources,
	})
	return Inert(strings.TrimSpace(guide.String()))
}

// fitting returns an entry for each tool, as far as there is room.
func fitting(tools []Tool, form func(Tool) []string) (entries []string) {
	size, height := 0, 0
	for _, tool := range tools {
		lines := form(tool)
		for i, line := range lines {
			lines[i] = Shorten(OneLine(line), maxLine)
		}
		entry := strings.Join(lines, "\n  ")
		size, height = size+len(entry)+len("- \n"), height+len(lines)
		if size > maxToolBytes || height > maxToolLines {
			break
		}
		entries = append(entries, entry)
	}
	return entries
}

// summarised adds as many of the description's sentences as fit.
func (t Tool) summarised() string {
	summary := OneLine(t.Description)
	if summary == "" {
		return t.Signature()
	}
	if len(summary) > maxSummary {
		summary = Shorten(summary, maxSummary)
		if end := strings.LastIndex(summary, ". "); end > 0 {
			summary = summary[:end+1] + " …"
		}
	}
	return t.Signature() + ": " + summary
}

// Past these a signature is abridged, and only the full schema says more.
const (
	maxDepth   = 4
	maxChoices = 24
	maxNodes   = 300
)

// signer writes one tool's signature. References can make a small schema
// unfold without end, so it counts what it visits.
type signer struct {
	root    node
	visited int
}

// Signature returns a line such as `find(text: string, sort?: "new"|"old")`.
func (t Tool) Signature() string {
	s := signer{root: parse(t.Schema)}
	return Alias(t.Name) + "(" + s.fields(s.root.follow(s.root), 0) + ")"
}

func (s *signer) fields(object node, depth int) string {
	var fields []string
	for _, name := range object.fields() {
		mark := "?: "
		if object.requires(name) {
			mark = ": "
		}
		fields = append(fields, fieldName(name)+mark+s.typeOf(asNode(object.properties()[name]), depth+1))
	}
	return strings.Join(fields, ", ")
}

func (s *signer) typeOf(n node, depth int) string {
	if s.visited++; depth > maxDepth || s.visited > maxNodes {
		return "…"
	}
	n = n.follow(s.root)
	var forms []string
	if choices := n.choices(); len(choices) > 0 {
		for _, choice := range choices[:min(len(choices), maxChoices)] {
			forms = append(forms, Literal(JSON(choice)))
		}
		if len(choices) > maxChoices {
			forms = append(forms, "…")
		}
		return strings.Join(forms, "|")
	}
	kinds := n.types()
	if len(kinds) == 0 && n.properties() != nil {
		kinds = []string{"object"}
	}
	for _, kind := range kinds {
		forms = append(forms, s.form(n, kind, depth))
	}
	if len(kinds) == 0 {
		for _, alternative := range n.alternatives() {
			forms = append(forms, s.typeOf(asNode(alternative), depth))
		}
	}
	return cmp.Or(strings.Join(slices.Compact(forms), "|"), "any")
}

func (s *signer) form(n node, kind string, depth int) string {
	switch {
	case kind == "object" && len(n.properties()) > 0:
		return "{" + s.fields(n, depth) + "}"
	case kind == "array":
		item := s.typeOf(asNode(n["items"]), depth)
		if strings.Contains(item, "|") {
			item = "(" + item + ")"
		}
		return item + "[]"
	}
	return kind
}

// fieldName quotes a name that is odd, since a call must have it exactly.
func fieldName(name string) string {
	if isPlain(name) {
		return name
	}
	return Literal(JSON(name))
}
