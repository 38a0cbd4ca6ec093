package catalog

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A signature gives each param's type, and often that is not enough for a right
// call. All the descriptions would triple a guide, so it has only the hints: what
// says something about the value, and not just what the param is for.
//
//	owner: "Repository owner"                 none
//	amount: "The amount, in cents"            amount: The amount, in cents
//	limit: "Page size", with a maximum        limit: Page size (maximum 100)
//
// A wrong guess here costs a few tokens one way and a wrong call the other, so
// whatever might be a hint counts as one.

const maxHint = 400

var (
	// marksOfAForm are digits, examples and their punctuation, an abbreviation such
	// as UTC, and letters that English lacks.
	marksOfAForm = regexp.MustCompile(`[^A-Za-z .,;'()-]|[A-Z]{3}|[ (]['.-]|e\.g\.|i\.e\.`)
	wordsOfAForm = lazily(`(?i)\b(in \w+|as|example|like|one of|either|between|without|not the|never|must|should|` +
		`format\w*|form|syntax|notation|pattern|regex\w*|glob|markdown|separated|delimited|encoded|escaped|quoted|\w*case|prefix\w*|suffix\w*|leading|trailing|` +
		`absolute|relative|full\w*|exact\w*|numeric|digits?|letters?|code|slug|units?|\w*seconds?|ms|minutes?|hours?|days?|cents?|\w*bytes?|percent\w*|` +
		`\w+-(based|indexed)|\w+clusive|max|maximum|min|minimum|at least|at most|epoch|unix|timestamp)\b`)
	// placeWords are an "in" that says where, unlike that of "in hex".
	placeWords = regexp.MustCompile(`(?i)\bin (the|an?|this|which|your)\b`)
	// wordsOfAPurpose are what most descriptions in English hold one of.
	wordsOfAPurpose = regexp.MustCompile(`(?i)\b(the|an?|to|of|for|by|if|is|or|name|id|text|title|whether|optional|required)\b`)
	// countsNoUnit matches the names of numbers that measure nothing.
	countsNoUnit = regexp.MustCompile(`(?i)(id|number|line|page)$`)
	sentenceEnd  = regexp.MustCompile(`([^.]{3}[.!?]) ([A-Z])`)
)

// limits are the keywords that narrow a value, besides those of the signature.
var limits = []string{"format", "pattern", "minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum", "multipleOf", "maxLength", "maxItems", "default"}

// obvious matches the empty defaults, and the bounds that some libraries give every integer.
var obvious = regexp.MustCompile(`^(default (false|0|""|\[\]|\{\})|minimum 0|\w+ -?9007199254740991)$`)

// hints returns a line for each param that has one, nested ones included.
func (t Tool) hints() []string {
	h := hinter{root: parse(t.Schema)}
	h.visit(h.root, "", 0)
	return slices.Compact(h.lines)
}

type hinter struct {
	root    node
	lines   []string
	visited int
}

func (h *hinter) visit(written node, path string, depth int) {
	if h.visited++; written == nil || depth > maxDepth || h.visited > maxNodes {
		return
	}
	n := written.follow(h.root)
	if hint := hintOf(written, n, path); hint != "" && path != "" {
		h.lines = append(h.lines, path+": "+hint)
	}
	for _, name := range n.fields() {
		h.visit(asNode(n.properties()[name]), strings.TrimPrefix(path+"."+fieldName(name), "."), depth+1)
	}
	h.visit(asNode(n["items"]), path+"[]", depth+1)
	for _, alternative := range n.alternatives() {
		h.visit(asNode(alternative), path, depth)
	}
}

// hintOf takes a param as it is written, and what that refers to.
func hintOf(written, n node, path string) string {
	description, own := written["description"].(string)
	if !own {
		description, _ = n["description"].(string)
	}
	var parts, bounds []string
	name := path[strings.LastIndex(path, ".")+1:]
	if kept := constraining(description, name, n); kept != "" {
		parts = append(parts, Shorten(kept, maxHint))
	}
	for _, keyword := range limits {
		if bound := keyword + " " + Literal(JSON(n[keyword])); n[keyword] != nil && !obvious.MatchString(bound) {
			bounds = append(bounds, Shorten(bound, maxHint))
		}
	}
	if len(bounds) > 0 {
		parts = append(parts, fmt.Sprintf("(%s)", strings.Join(bounds, ", ")))
	}
	return strings.Join(parts, " ")
}

// constraining returns the sentences of a description that may be about the value.
func constraining(description, name string, n node) string {
	if len(n.choices()) > 0 || slices.Contains(n.types(), "boolean") || folded(strings.Trim(description, ".")) == folded(name) {
		return "" // the signature has all there is to know of its form
	}
	sentences := strings.Split(sentenceEnd.ReplaceAllString(OneLine(description), "$1\n$2"), "\n")
	if isMeasure(name, n) || isUnfamiliar(description, name) {
		return strings.Join(sentences, " ")
	}
	return strings.Join(slices.DeleteFunc(sentences, func(sentence string) bool {
		return !marksOfAForm.MatchString(sentence) && !wordsOfAForm().MatchString(placeWords.ReplaceAllString(sentence, ""))
	}), " ")
}

// isMeasure holds for a number that may have a unit, of which there are too many to list.
func isMeasure(name string, n node) bool {
	return (slices.Contains(n.types(), "number") || slices.Contains(n.types(), "integer")) && !countsNoUnit.MatchString(name)
}

// isUnfamiliar holds for a description that does not read as a purpose: it is
// terse, as "Kelvin" is, or in another language.
func isUnfamiliar(description, name string) bool {
	return !strings.Contains(folded(description), folded(name)) && !wordsOfAPurpose.MatchString(description)
}
