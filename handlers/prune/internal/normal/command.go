package normal

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/opencode-tare/tare/handlers/prune/internal/texts"
)

// A Command is what a command line is for.
type Command struct {
	// Point is the line as it was written, without the way there and a closing tail:
	// "go test ./..." for "cd /long/path && go test ./... 2>&1 | tail -5".
	Point string
	// Folder is where Point starts, unless that is the project's own folder.
	Folder string
	// Topic is the same for two lines that run the same thing in the same place.
	Topic string
	// Looks says that it only looks at things, as ls, grep and git status do.
	Looks bool
	// Bare says that it prints no words of its own around what its programs show.
	Bare bool
	// Effects are its changes and, in order among them, what git did to earlier ones.
	Effects []Change
	reach   Reach
}

var (
	// printers may print a file, near or far. The word counts wherever it stands,
	// since ssh, docker and the like can come before it.
	printers = wordSet("cat zcat bat batcat tac head tail sed awk gawk nl less more type gc get-content diff jq yq grep egrep zgrep rg " +
		"curl wget unzip tar gunzip cut sort uniq tr paste od xxd strings base64 iconv dd pr rev fold expand column zless bzcat xzcat zstdcat " +
		"ag ack perl glow cmp comm hexdump tee stdout findstr select-string sls import-csv invoke-webrequest invoke-restmethod iwr irm encodedcommand " +
		"open fopen readfile readfilesync read_text readalltext readalllines file_get_contents")
	// gitPrinters do so only under git.
	gitPrinters = wordSet("show blame log stash cat-file format-patch")
	lookers     = wordSet("ls find fd tree rg grep egrep cat sed head tail nl wc pwd which stat file sort uniq awk jq cut du test [ get-childitem dir get-content type select-string findstr")
	gitLookers  = wordSet("status diff show log blame grep ls-files rev-parse")
	// preludes prepare or decorate the programs that matter.
	preludes = wordSet("cd pushd popd echo printf export set source true sleep")

	sedRange  = regexp.MustCompile(`^(\d+)(?:,(\d+|\$))?p$`)
	headCount = regexp.MustCompile(`^-n? ?(\d+)\b`)
)

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

// describeCommand goes through the programs of a line, following its cd's:
//
//	cd src && sed -n 40,90p a.go | head -5 && rm b.go
//	prelude   a read of src/a.go   filter     a change of src/b.go
//
// The result counts as a read only if it shows nothing else, so this one does not.
func (r *Result) describeCommand(args Arguments, directory string) {
	const subjectLength = 40
	start := resolve(directory, cmp.Or(args.Workdir, "."))
	script, parsed := parseScript(args.Command, setting{folder: start, needsSuccess: true})
	line, leftOutCD := script.oneLine()
	if leftOutCD && len(script.programs) > 0 {
		start = script.programs[0].folder
	} else if leftOutCD {
		line = args.Command
	}
	r.Command = Command{Point: withoutMiddle(line), Looks: parsed, Bare: parsed}
	r.Subject = texts.FirstLine(line, subjectLength)
	if start != resolve(directory, ".") {
		r.Command.Folder = start
	}
	if len(script.documents) == 0 {
		r.Command.Topic = Digest(start, line)
	}
	if !parsed {
		r.Literal, r.Command.reach = mayPrintFile(args.Command), Unknown
	}
	r.describePrograms(script.programs)
	for _, p := range script.inner {
		if p.name != "" && !preludes[p.name] {
			r.Literal, r.Command.reach = r.Literal || p.isGivenRules(), max(r.Command.reach, p.reach())
		}
		r.Command.Looks = r.Command.Looks && r.Command.reach == Local && len(p.changes()) == 0
	}
	if r.Literal {
		r.printed = script.printed(start)
	}
	for _, read := range r.Reads {
		r.Files = append(r.Files, read.File)
	}
	for _, change := range r.Changes {
		r.Files = append(r.Files, change.File)
	}
}

func (r *Result) describePrograms(programs []program) {
	var reads []Read
	onlyReads, ending := true, r.Outcome.Ending
	for i, p := range programs {
		changes, byGit := p.changes(), p.gitChanges()
		r.Command.Looks = r.Command.Looks && len(changes) == 0
		changes = slices.DeleteFunc(changes, func(c Change) bool { return strings.ContainsAny(c.File, "$`") })
		// A stash that may have been popped is not said to be there.
		mayUnstash := p.mayNotRun && ending == Done && slices.Contains(byGit, Change{"", Unstashed})
		if mayUnstash || !p.mayNotRun && (ending == Done || ending == Exited && !p.needsSuccess) {
			r.Changes, r.Command.Effects = append(r.Changes, changes...), slices.Concat(r.Command.Effects, changes, byGit)
		}
		r.Literal = r.Literal || p.mayPrintFile()
		r.Command.Bare = r.Command.Bare && p.name != "echo" && p.name != "printf"
		// What is sourced last prepares nothing, so it is run for what it does.
		prepares := preludes[p.name] && (p.name != "source" || i < len(programs)-1)
		if p.name != "" && !prepares && !p.isFilter() {
			r.Command.Looks, r.Command.reach = r.Command.Looks && p.looks(), max(r.Command.reach, p.reach())
			shown := p.reads(programs[i+1:])
			reads, onlyReads = append(reads, shown...), onlyReads && len(shown) > 0
		}
	}
	if ending == Done && onlyReads && !r.Fixed {
		r.Reads = withoutSpansIfCut(reads, r.Output)
	}
}

// withoutMiddle shortens a long line, whose last program is often the one that counts.
func withoutMiddle(line string) string {
	const head, tail = 60, 40
	letters := []rune(texts.FirstLine(line, len(line)))
	if len(letters) <= head+tail {
		return string(letters)
	}
	return string(letters[:head]) + " … " + string(letters[len(letters)-tail:])
}

var (
	// pathLike matches what may be a path, in any shell's syntax or inside a script.
	pathLike = regexp.MustCompile("[^\\s\"'`;&|<>(){}=,:]+")
	// braced matches a word that stands for several, such as docs/{a,b}.md.
	braced = regexp.MustCompile(`([\w./*-]*)\{([\w./*-]*,[\w./*,-]*)\}([\w./*-]*)`)
)

func namesIn(text, folder string) (names []string) {
	for _, word := range pathLike.FindAllString(text, -1) {
		names = append(names, resolve(folder, word))
	}
	for _, match := range braced.FindAllStringSubmatch(text, -1) {
		for choice := range strings.SplitSeq(match[2], ",") {
			names = append(names, resolve(folder, match[1]+choice+match[3]))
		}
	}
	return names
}

// printed returns every word that may name a file which the script prints.
func (s *script) printed(folder string) []string {
	return slices.DeleteFunc(namesIn(s.text, folder), func(name string) bool {
		// A search's glob says where to look, and not what to print.
		glob := path.Base(name)
		return strings.Contains(glob, "*") && slices.ContainsFunc(s.programs, func(p program) bool {
			return (p.name == "rg" || strings.Contains(p.source, "grep")) && strings.Contains(p.source, glob)
		})
	})
}

func (p program) mayPrintFile() bool {
	return p.readsFile || p.isGivenRules() || !p.isFilter() && mayPrintFile(p.source+" "+p.document)
}

// isGivenRules reports whether a file of rules is named to a program that is not known to leave it unprinted.
func (p program) isGivenRules() bool {
	given := p.args
	switch p.reach() {
	case Local:
		return false
	case Unknown:
		given = pathLike.FindAllString(p.source+" "+p.document, -1)
	case Outside:
	}
	return slices.ContainsFunc(given, func(word string) bool { return rulesIn(word) != "" })
}

// rulesIn returns the name of the file of instructions that a path or a glob may stand for, or "".
func rulesIn(file string) string {
	base := strings.ToLower(path.Base(Slashed(file)))
	for _, rules := range []string{"agents.md", "claude.md", "skill.md"} {
		// A bare * is rather a part of some pattern.
		if matches, _ := path.Match(base, rules); matches && strings.Trim(base, "*?.") != "" {
			return rules
		}
	}
	return ""
}

// mayPrintFile errs towards yes, which only keeps a result as it is.
func mayPrintFile(source string) bool {
	isSeparator := func(r rune) bool { return r != '-' && r != '_' && (r < 'a' || r > 'z') && (r < '0' || r > '9') }
	words := strings.FieldsFunc(strings.ToLower(source), isSeparator)
	underGit := slices.Contains(words, "git")
	printsFile := func(word string) bool { return printers[word] || underGit && gitPrinters[word] }
	return slices.ContainsFunc(words, printsFile) || strings.Contains(source, "$(<")
}

func (p program) looks() bool {
	if p.name == "git" {
		return gitLookers[p.gitCommand().name]
	}
	other, starts := p.started()
	return lookers[p.name] && !p.has("-delete") && (!starts || other.looks() && len(other.changes()) == 0)
}

// reads returns what a plain read such as `sed -n 40,90p FILE` shows, given the
// programs after it, which may be its filters.
func (p program) reads(later []program) []Read {
	span, plain := p.span()
	if !plain || len(p.replaces)+len(p.extends) > 0 {
		return nil
	}
	for _, filter := range later {
		if !filter.piped {
			break
		}
		narrowed, plain := filter.span()
		if !plain {
			return nil
		}
		if span != (Span{1, ToEnd}) {
			narrowed = Span{} // counted from a line other than the file's first
		}
		span = narrowed
	}
	if countsThroughAll := p.name == "sed" || len(later) > 0 && later[0].piped; countsThroughAll && len(p.files()) > 1 {
		span = Span{} // where one file ends and the next starts is not known
	}
	var reads []Read
	for _, file := range p.files() {
		if strings.ContainsAny(file, "*?$`{") {
			return nil
		}
		reads = append(reads, Read{resolve(p.folder, file), span})
	}
	return reads
}

// span returns which lines of its input the program prints, if it prints them as they are.
func (p program) span() (span Span, plain bool) {
	switch operands := p.operands(); p.name {
	case "cat", "nl":
		return Span{1, ToEnd}, true
	case "tail":
		return Span{}, true
	case "head":
		if match := headCount.FindStringSubmatch(strings.Join(p.args, " ")); match != nil {
			span.First = 1
			span.Last, _ = strconv.Atoi(match[1]) // an overflow gives the largest number
		}
		return span, true
	case "sed":
		if len(operands) == 0 || !slices.Contains(p.args, "-n") {
			return Span{}, false
		}
		match := sedRange.FindStringSubmatch(operands[0])
		if match == nil {
			return Span{}, false
		}
		span.First, _ = strconv.Atoi(match[1])
		if span.Last, _ = strconv.Atoi(cmp.Or(match[2], match[1])); match[2] == "$" {
			span.Last = ToEnd
		}
		return span, true
	default:
		return Span{}, false
	}
}

// withoutSpansIfCut forgets which lines were asked for, if the host did not pass them all on.
func withoutSpansIfCut(reads []Read, output string) []Read {
	if strings.Contains(output, "truncated") || strings.Contains(output, "[showing lines") {
		for i := range reads {
			reads[i].Span = Span{}
		}
	}
	return reads
}
