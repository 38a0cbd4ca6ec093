package trial

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
)

// Hidden tests call functions, fill fields and look for messages, and no agent can
// guess what the commit's author called those. So a prompt lists what the tests' new
// lines share with the source's new lines: a declaration without its body, a bare name,
// or a text. This goes by patterns that fit most languages, and rather gives one name too
// many. What it misses, the failure of the tests before the commit often tells.

// mostNames is as many as a prompt can give without dictating the solution.
const mostNames = 20

var errTooManyNames = fmt.Errorf("its tests need more than %d new names or texts, which would dictate the solution", mostNames)

// A change is the text that newNames compares, without comments.
type change struct {
	// before and after hold the changed source files by path. A file that was not there is missing.
	before, after map[string]string
	// known is what the agent can see beside those, and tests the lines that the hidden tests add.
	known, tests string
}

// readChange reads what some sources gained since a start, and what a commit added to its tests.
func readChange(ctx context.Context, start tree, sources []string, c *commit) (change, error) {
	const mostNeighbours = 40
	var fault error
	read := func(from tree, file string) (source, tests string) {
		source, tests, err := from.parts(ctx, file)
		fault = cmp.Or(fault, err)
		return withoutComments(file, source), withoutComments(file, tests)
	}
	ch := change{before: map[string]string{}, after: map[string]string{}}
	for _, file := range sources {
		if start.has(file) {
			ch.before[file], _ = read(start, file)
		}
		if c.after.has(file) {
			ch.after[file], _ = read(c.after, file)
		}
	}
	for _, file := range c.tests {
		_, before := read(c.parent, file)
		_, after := read(c.after, file)
		_, seen := read(start, file)
		ch.known, ch.tests = ch.known+seen, ch.tests+addedLines(before, after)
	}
	neighbours := slices.DeleteFunc(slices.Sorted(maps.Keys(start.modes)), func(file string) bool {
		return isTest(file) || slices.Contains(sources, file) || !slices.ContainsFunc(sources, func(source string) bool {
			return path.Dir(source) == path.Dir(file) && path.Ext(source) == path.Ext(file)
		})
	})
	for _, file := range neighbours[:min(len(neighbours), mostNeighbours)] {
		source, _ := read(start, file)
		ch.known += source
	}
	return ch, fault
}

const doubleQuoted, singleQuoted = `"(?:\\.|[^"\\\n])*"`, `'(?:\\.|[^'\\\n])*'`

// These match each text in quotes and each comment, so that neither is found inside the other.
var (
	withHashes  = pattern(`(?s:""".*?""")|` + doubleQuoted + `|` + singleQuoted + `|#.*`)
	withSlashes = pattern(doubleQuoted + `|` + singleQuoted + "|`[^`]*`" + `|//.*|/\*(?s:.*?)\*/`)
	withRunes   = pattern(doubleQuoted + `|'\\?.'` + "|`[^`]*`" + `|//.*|/\*(?s:.*?)\*/`)
)

func lexerFor(file string) *regexp.Regexp {
	switch path.Ext(file) {
	case ".py", ".rb", ".sh", ".toml", ".yml", ".yaml":
		return withHashes()
	case ".go", ".rs":
		return withRunes()
	}
	return withSlashes()
}

func withoutComments(file, text string) string {
	return lexerFor(file).ReplaceAllStringFunc(text, func(token string) string {
		if token[0] == '#' || token[0] == '/' || strings.HasPrefix(token, `"""`) {
			return ""
		}
		return token
	})
}

var (
	word = pattern(`[\pL_][\pL\pN_]*`)
	// member matches a name that is used as a field, a key or a named argument, and constant one that is no ordinary local.
	member   = pattern(`\.(\w+)|(\w+)(?::[^=]|=[^=])`)
	constant = pattern(`^\p{Lu}`)
	// uncalled matches each name, with the character after it that would make it another's function or module.
	uncalled = pattern(`([\pL_][\pL\pN_]*)([.(!]|::)?`)
	imports  = pattern(`(?m)^import \([^)]*\)|^(?:import|from|use) .*|require\(.*?\)`)
	// placeholder matches what a program fills in, or escapes, in a text.
	placeholder = pattern(`%[-+#.\d\[\]]*\w|\$?\{[^}]*\}|\\.`)
)

func wordsOf(text string) map[string]bool {
	words := map[string]bool{}
	for _, w := range word().FindAllString(text, -1) {
		words[w] = true
	}
	return words
}

// newNames lists what the tests need to know, each as a line for the prompt.
func (ch change) newNames() (lines []string) {
	old := strings.Join(slices.Collect(maps.Values(ch.before)), "\n") + "\n" + ch.known
	oldWords, tested, members := wordsOf(old), wordsOf(ch.tests), map[string]bool{}
	for _, match := range member().FindAllStringSubmatch(ch.tests, -1) {
		members[match[1]+match[2]] = true
	}
	for _, file := range slices.Sorted(maps.Keys(ch.after)) {
		var found []string
		before, existed := ch.before[file]
		earlier := declarationsIn(before)
		for _, d := range declarationsIn(ch.after[file]) {
			if tested[d.name] && !slices.Contains(earlier, d) {
				found = append(found, d.text)
			}
		}
		added := addedLines(imports().ReplaceAllString(before, ""), imports().ReplaceAllString(ch.after[file], ""))
		for _, literal := range lexerFor(file).FindAllString(added, -1) {
			if !strings.Contains(old, literal) && ch.expects(literal[1:len(literal)-1], old) {
				found = append(found, "the text "+literal)
			}
		}
		given := wordsOf(strings.Join(slices.Concat(lines, found), " "))
		for _, match := range uncalled().FindAllStringSubmatch(lexerFor(file).ReplaceAllString(added, " "), -1) {
			if name := match[1]; match[2] == "" && !oldWords[name] && !given[name] && (members[name] || tested[name] && constant().MatchString(name)) {
				found, given[name] = append(found, "the name `"+name+"`"), true
			}
		}
		if !existed && len(found) == 0 && ch.importsFile(file) {
			found = append(found, "this is a new file")
		}
		for _, item := range found {
			if line := file + ": " + item; !slices.Contains(lines, line) {
				lines = append(lines, line)
			}
		}
	}
	return lines
}

// importsFile reports whether the tests hold the name by which a file is imported. Go imports no files.
func (ch change) importsFile(file string) bool {
	stem, _, _ := strings.Cut(path.Base(file), ".")
	names := regexp.QuoteMeta(stem)
	if folder := path.Dir(file); folder != "." && slices.Contains([]string{"index", "__init__", "mod"}, stem) {
		names += "|" + regexp.QuoteMeta(path.Base(folder))
	}
	found, _ := regexp.MatchString(`(?:^|[^\pL\pN_])(?:`+names+`)(?:$|[^\pL\pN_])`, ch.tests) // a name that is not UTF-8 is not found
	return found && stem != "" && path.Ext(file) != ".go"
}

// expects reports whether the tests hold something of a text that the old source lacks:
// all of a short piece, or two words in a row of a longer one.
func (ch change) expects(text, old string) bool {
	for _, piece := range placeholder().Split(text, -1) {
		words := strings.Fields(piece)
		for i := range max(len(words)-1, min(len(words), 1)) {
			part := strings.Trim(strings.Join(words[i:min(i+2, len(words))], " "), ".,:;")
			if len(part) >= 3 && word().MatchString(part) && strings.Contains(ch.tests, part) && !strings.Contains(old, part) {
				return true
			}
		}
	}
	return false
}

// A declaration is a function's head or a type, under the name by which a test would use it.
type declaration struct{ name, text string }

var (
	declared = pattern(`(?m)^(?:` + strings.Join([]string{
		`func (?:\(.*?\) )?(\w+)`,
		`(?:#\[derive.*\n)?[ \t]*(?:(?:export|default|pub(?:\(\w+\))?|async|static|abstract|unsafe|const|public) )*(?:def|fn|function\*?|class|struct|enum|trait|interface|type) (\w+)`,
		`(?:export |pub(?:\(\w+\))? )?(?:const|var|let|static) (\w+)`,
		`[ \t]+(?:(?:async|static|get|set|public) )*(\w+)\([^()\n]*\)(?::[^;{\n]*)? \{$`, // a method in JavaScript
	}, "|") + `)`)
	hasFields = pattern(`^[^(]*\b(struct|enum|interface|type)\b|\)\]\n|\) (struct|enum) `)
	arrow     = pattern(`^=\s*(async\s*)?(\([^()]*\)|\w+)\s*(:[^=\n]*)?=>`)
	owner     = pattern(`(?m)^(?:export |default )*(?:class|impl)\b\s*(\w*).*?[ :{]*$`)
)

func declarationsIn(text string) (found []declaration) {
	for _, at := range declared().FindAllStringSubmatchIndex(text, -1) {
		var d declaration
		for group := 2; group < len(at); group += 2 {
			if at[group] >= 0 {
				d = declaration{text[at[group]:at[group+1]], "`" + headOf(text[at[0]:], at[group+1]-at[0]) + "`"}
			}
		}
		isMember := text[at[0]] == ' ' || text[at[0]] == '\t'
		if owners := owner().FindAllStringSubmatch(text[:at[0]], -1); isMember && len(owners) > 0 {
			last := owners[len(owners)-1]
			d.text += " in `" + strings.TrimRight(last[0], " :{") + "`"
			if d.name == "__init__" || d.name == "constructor" {
				d.name = last[1]
			}
		}
		found = append(found, d)
	}
	return found
}

// leadingText matches a text in quotes. Rust's lifetimes, such as 'a, only look like one.
var leadingText = pattern(`^(?:` + doubleQuoted + `|'\w*'|'[^\w'\n][^'\n]*')`)

// headOf returns the declaration that starts a text, on one line, up to its body or its value. A type keeps its fields.
func headOf(text string, nameEnd int) string {
	opening, closing := "([", ")]"
	if hasFields().MatchString(text[:nameEnd]) {
		opening, closing = "([{", ")]}"
	}
	stops := "{;\n"
	if slices.Contains(strings.Fields(text[:nameEnd]), "def") {
		stops += ":" // after which Python may have the body on the same line
	}
	end := nameEnd
	for depth := 0; end < len(text); end++ {
		character := text[end : end+1]
		if literal := leadingText().FindString(text[end:]); literal != "" {
			end += len(literal) - 1 // a bracket in it opens nothing
		} else if strings.Contains(opening, character) {
			depth++
		} else if strings.Contains(closing, character) {
			depth--
		} else if depth <= 0 && (strings.Contains(stops, character) || character == "=" && len(opening) == 2) {
			end += len(arrow().FindString(text[end:]))
			break
		}
	}
	var head string
	for line := range strings.Lines(text[:end]) {
		if line = strings.Join(strings.Fields(line), " "); line == "" {
			continue
		}
		// Go parts the fields of a type by lines alone.
		if head != "" && !strings.ContainsAny(head[len(head)-1:], "({[],;") && !strings.ContainsAny(line[:1], ")}]") {
			head += ";"
		}
		head = strings.TrimSpace(head + " " + line)
	}
	return strings.TrimSuffix(head, ":")
}

// missing matches what compilers and test runners say of a name that does not exist.
var missing = pattern(`(?:undefined: (?:\w+\.)?|no field or method |unknown field |cannot import name '|has no attribute '|` +
	"unexpected keyword argument '|export named '|cannot find [\\w ,]+ `|no (?:field|method named|variant[\\w ]* named) `" + `)(\w+)|(\w+) is not a (?:function|constructor)`)

// missedNames lists the names that the tests failed on, and that the prompts do not hold yet.
func missedNames(failure, prompts string) (lines []string) {
	given := wordsOf(prompts)
	for _, match := range missing().FindAllStringSubmatch(failure, -1) {
		if name := match[1] + match[2]; !given[name] {
			lines, given[name] = append(lines, "the name `"+name+"`"), true
		}
	}
	return lines
}
