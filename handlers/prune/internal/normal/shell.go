package normal

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// This file takes a command line apart. What the parts mean is in command.go.

// A program is one simple command of a command line.
type program struct {
	setting
	// name is in lower case and without its folder, and args are unquoted. An
	// argument that the shell computes stays as it was written.
	name string
	args []string
	// source is how the program and its arguments were written, and document is its here-document.
	source, document string
	// readsFile says that its input is redirected from a file.
	readsFile bool
	// replaces and extends name the files that its output goes to.
	replaces, extends []string
}

// A setting is what the rest of a line means for one part of it.
type setting struct {
	folder string
	// piped says that it reads what the program before it printed.
	piped bool
	// mayNotRun says that it stands behind a condition. With needsSuccess, it is
	// known to have run and succeeded only if the whole line did.
	mayNotRun, needsSuccess bool
}

// A script is a command line, taken apart.
type script struct {
	text     string
	programs []program
	// inner are the programs inside an argument, as in $(…). What they print is not shown as it is.
	inner []program
	// documents holds where the here-documents start and end.
	documents [][2]uint
}

// parseScript lists the programs in the order that they are written. It fails for
// another shell's syntax.
func parseScript(text string, at setting) (s script, ok bool) {
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if err != nil {
		return script{text: text}, false
	}
	s.text = text
	s.addList(file.Stmts, at)
	inside := script{text: text}
	for node := range syntax.Preorder(file) {
		switch node := node.(type) {
		case *syntax.CmdSubst:
			inside.addList(node.Stmts, at)
		case *syntax.ProcSubst:
			inside.addList(node.Stmts, at)
		}
	}
	s.inner = append(s.inner, inside.programs...)
	return s, true
}

// addList and add return the folder that the shell is in afterwards.
func (s *script) addList(statements []*syntax.Stmt, at setting) (folder string) {
	for i, statement := range statements {
		its := at
		its.needsSuccess = at.needsSuccess && i == len(statements)-1
		at.folder = s.add(statement, its)
	}
	return at.folder
}

func (s *script) add(statement *syntax.Stmt, at setting) (folder string) {
	call, simple := statement.Cmd.(*syntax.CallExpr)
	if !simple {
		call = &syntax.CallExpr{}
	}
	p := s.programOf(call, statement.Redirs, at)
	if simple {
		return s.addProgram(p)
	}
	// A loop or a group has redirections too: while read line; do …; done < FILE.
	if len(statement.Redirs) > 0 {
		s.programs = append(s.programs, p)
	}
	switch command := statement.Cmd.(type) {
	case nil:
	case *syntax.BinaryCmd:
		return s.addPair(command, at)
	case *syntax.Block:
		return s.addList(command.Stmts, at)
	case *syntax.Subshell:
		s.addList(command.Stmts, at)
	default:
		at.mayNotRun = true
		syntax.Walk(command, func(node syntax.Node) bool {
			inner, found := node.(*syntax.Stmt)
			if found {
				at.folder = s.add(inner, at)
			}
			return !found
		})
	}
	return at.folder
}

func (s *script) addPair(pair *syntax.BinaryCmd, at setting) (folder string) {
	first, earlier := at, len(s.programs)
	first.needsSuccess = at.needsSuccess && pair.Op == syntax.AndStmt
	at.folder = s.add(pair.X, first)
	switch pair.Op {
	case syntax.OrStmt:
		at.mayNotRun = true
	case syntax.AndStmt:
		mayFail := slices.ContainsFunc(s.programs[earlier:], func(p program) bool { return p.name != "cd" && p.name != "mkdir" })
		at.mayNotRun = at.mayNotRun || mayFail && !at.needsSuccess
	default:
		at.piped = true
	}
	return s.add(pair.Y, at)
}

var (
	// wrappers run the program that their arguments name, and shells the script after -c.
	wrappers = wordSet("sudo env command exec nohup nice timeout stdbuf")
	shells   = wordSet("sh bash zsh dash")
	// wrapperArgument matches a variable, a duration, or an option that takes no value.
	wrapperArgument = regexp.MustCompile(`^(?:\w+=|[\d.]+[smh]?$|-[-EiHn]$|-o\w+$)`)
	scriptOption    = regexp.MustCompile(`^-[a-z]*c$`)
)

func (s *script) addProgram(p program) (folder string) {
	switch named := len(p.args) == 1 && p.args[0] != "-"; {
	case (p.name == "cd" || p.name == "pushd") && named:
		p.folder = resolve(p.folder, p.args[0])
	case p.name == "cd" || p.name == "popd":
		p.folder = "/$OLDPWD" // as unknown as any other variable
	}
	if shells[p.name] && len(p.args) == 2 && scriptOption.MatchString(p.args[0]) && len(p.replaces)+len(p.extends) == 0 {
		if inner, ok := parseScript(p.args[1], p.setting); ok {
			s.programs, s.inner = append(s.programs, inner.programs...), append(s.inner, inner.inner...)
			return p.folder
		}
	}
	s.programs = append(s.programs, p)
	return p.folder
}

func (s *script) programOf(call *syntax.CallExpr, redirects []*syntax.Redirect, at setting) program {
	p := program{setting: at}
	if len(call.Args)+len(call.Assigns) > 0 {
		p.source = s.sourceOf(call)
	}
	for _, word := range call.Args {
		switch arg := s.unquoted(word); {
		case wrappers[p.name] && len(p.args) == 0 && wrapperArgument.MatchString(arg):
		case p.name == "" || wrappers[p.name] && len(p.args) == 0 && !strings.HasPrefix(arg, "-"):
			p.name = programName(arg)
		default:
			p.args = append(p.args, arg)
		}
	}
	for _, redirect := range redirects {
		switch target := s.unquoted(redirect.Word); {
		case redirect.Hdoc != nil:
			p.document = s.sourceOf(redirect.Hdoc)
			s.documents = append(s.documents, [2]uint{redirect.Hdoc.Pos().Offset(), redirect.Hdoc.End().Offset()})
		case strings.HasPrefix(target, "/dev/") || strings.EqualFold(target, "nul"):
		case redirect.Op == syntax.RdrIn:
			p.readsFile = true
		case redirect.Op == syntax.RdrOut || redirect.Op == syntax.RdrAll || redirect.Op == syntax.RdrClob:
			p.replaces = append(p.replaces, target)
		case redirect.Op == syntax.AppOut || redirect.Op == syntax.AppAll:
			p.extends = append(p.extends, target)
		}
	}
	return p
}

func programName(word string) string {
	return strings.TrimSuffix(strings.ToLower(path.Base(word)), ".exe")
}

var (
	// launchers start the program that they are given, and runners the one after a word such as run.
	launchers = wordSet("xargs npx bunx uvx")
	runners   = wordSet("find npm pnpm yarn bun deno uv go cargo dotnet")
	runWords  = wordSet("run exec dlx -exec -execdir")
)

// started returns the program that this one starts, as `xargs gh issue close` and `go run .` do.
func (p program) started() (other program, starts bool) {
	at := slices.IndexFunc(p.args, func(arg string) bool { return runners[p.name] && runWords[arg] })
	if at < 0 && !launchers[p.name] {
		return program{}, false
	}
	rest := p.args[at+1:]
	if at = slices.IndexFunc(rest, func(arg string) bool { return isOperand(arg) && arg != "{}" }); at < 0 {
		return program{}, true
	}
	return program{name: programName(rest[at]), args: rest[at+1:]}, true
}

func (s *script) sourceOf(node syntax.Node) string {
	end := min(node.End().Offset(), uint(len(s.text)))
	return s.text[min(node.Pos().Offset(), end):end]
}

func (s *script) unquoted(word *syntax.Word) string {
	var text strings.Builder
	for _, part := range word.Parts {
		written := s.sourceOf(part)
		switch part.(type) {
		case *syntax.SglQuoted, *syntax.DblQuoted:
			written = strings.TrimPrefix(written, "$")
			text.WriteString(written[1 : len(written)-1])
		default:
			text.WriteString(strings.ReplaceAll(written, `\ `, " "))
		}
	}
	return text.String()
}

var (
	// wayThere matches the cd that a line starts with, and trimming what only shortens its output.
	wayThere = regexp.MustCompile(`^cd +(?:"[^"]*"|'[^']*'|[^\s;&|]+) *(?:&&|;|\n)\s*`)
	trimming = regexp.MustCompile(`(?: 2>&1)?(?: *\| *tail(?: -n)?(?: -?\d+)?)?$`)
	lineEnds = strings.NewReplacer("\\\n", " ", "&&\n", "&& ", "||\n", "|| ", "|\n", "| ", "\n", " ↵ ")
)

// oneLine returns the script as it was written, on one line, and without its
// here-documents' text. It also leaves out a cd at the start, if there is one.
func (s *script) oneLine() (line string, leftOutCD bool) {
	var kept strings.Builder
	from := uint(0)
	for _, document := range s.documents {
		if start, end := document[0], document[1]; from <= start && start <= end && end <= uint(len(s.text)) {
			kept.WriteString(strings.TrimSuffix(s.text[from:start], "\n") + " …")
			from = end
		}
	}
	line = strings.TrimSpace(kept.String() + s.text[from:])
	way := wayThere.FindString(line)
	return lineEnds.Replace(trimming.ReplaceAllString(line[len(way):], "")), way != ""
}

// operands returns the arguments that are neither options nor their numbers.
func (p program) operands() []string {
	return slices.DeleteFunc(slices.Clone(p.args), func(arg string) bool { return !isOperand(arg) })
}

func isOperand(arg string) bool {
	return !strings.HasPrefix(arg, "-") && strings.Trim(arg, "+0123456789") != ""
}

// withoutValues leaves out the words that follow one of the given options.
func (p program) withoutValues(words []string, options ...string) []string {
	return slices.DeleteFunc(words, func(word string) bool {
		at := slices.Index(p.args, word)
		return at > 0 && slices.Contains(options, p.args[at-1])
	})
}

// scripted are the programs whose first operand is a script or a pattern.
var scripted = []string{"sed", "awk", "grep", "egrep", "rg", "jq", "yq"}

// files returns the operands that name files.
func (p program) files() []string {
	operands := p.operands()
	if slices.Contains(scripted, p.name) && len(operands) > 0 {
		return operands[1:]
	}
	return operands
}

// isFilter reports whether the program shows only what the one before it printed.
func (p program) isFilter() bool {
	filters := slices.Contains(scripted, p.name) || slices.Contains([]string{"cat", "head", "tail", "sort", "uniq", "nl"}, p.name)
	return filters && p.piped && !p.readsFile && len(p.files()) == 0
}
