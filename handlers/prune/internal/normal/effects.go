package normal

import (
	"regexp"
	"slices"
	"strings"
)

// This file says what a call may have done: to files, to git's working tree, and
// outside the project, where doing it twice can be costly.

// changes returns what the program plainly does to files.
func (p program) changes() []Change {
	var changes []Change
	add := func(verb Verb, files ...string) {
		for _, file := range files {
			if file = resolve(p.folder, file); !strings.ContainsAny(file, "$`") {
				changes = append(changes, Change{file, verb})
			}
		}
	}
	add(Wrote, p.replaces...)
	add(Edited, p.extends...)
	name, files := p.name, p.files()
	if name == "git" && len(files) > 0 && !p.has("--cached", "-n", "--dry-run") {
		name, files = files[0], files[1:]
	}
	switch {
	case name == "rm" || name == "remove-item" && len(files) == len(p.args):
		add(Deleted, files...)
	case name == "mv" && len(files) == 2:
		add(Deleted, files[0])
		add(Wrote, files[1])
	case name == "tee" && p.has("-a", "--append"):
		add(Edited, files...)
	case name == "tee":
		add(Wrote, files...)
	case name == "sed" && slices.ContainsFunc(p.args, func(arg string) bool { return strings.HasPrefix(arg, "-i") }) && len(files) > 0:
		add(Edited, files[len(files)-1])
	}
	return changes
}

func (p program) has(options ...string) bool {
	return slices.ContainsFunc(p.args, func(arg string) bool { return slices.Contains(options, arg) })
}

// What git does to the changes that are not committed yet. These verbs are only in [Command.Effects].
const (
	Reverted  Verb = "Reverted"
	Stashed   Verb = "Stashed"
	Unstashed Verb = "Unstashed"
	// Secured changes are staged or committed, so that a revert may leave them.
	Secured Verb = "Secured"
)

// gitCommand returns git's subcommand as a program of its own.
func (p program) gitCommand() program {
	for len(p.args) > 0 {
		word := p.args[0]
		if p.args = p.args[1:]; !strings.HasPrefix(word, "-") {
			p.name = word
			break
		}
		if (word == "-C" || word == "-c") && len(p.args) > 0 {
			if word == "-C" {
				p.folder = resolve(p.folder, p.args[0])
			}
			p.args = p.args[1:]
		}
	}
	return p
}

// gitChanges names a file, a folder, or with "" the whole tree.
func (p program) gitChanges() (changes []Change) {
	if p.name != "git" {
		return nil
	}
	git := p.gitCommand()
	paths, verb := git.operands(), Reverted
	switch action := strings.Join(paths[:min(len(paths), 1)], ""); {
	case git.name == "commit" || git.name == "add" && len(paths) == 0:
		return []Change{{"", Secured}}
	case git.name == "add":
		verb = Secured
	case git.name == "reset" && git.has("--hard"):
		return []Change{{"", Reverted}}
	case git.name == "stash" && (action == "pop" || action == "apply"):
		return []Change{{"", Unstashed}}
	case git.name == "stash" && git.has("--"):
		paths, verb = git.args[slices.Index(git.args, "--")+1:], Stashed
	case git.name == "stash" && !slices.Contains([]string{"list", "show", "drop", "clear"}, action):
		return []Change{{"", Stashed}}
	case git.name == "restore" && (!git.has("--staged", "-S") || git.has("--worktree", "-W")):
	case git.name == "checkout" && !git.has("-b", "-B"): // a branch's name matches no changed file
	default:
		return nil
	}
	for _, name := range paths {
		changes = append(changes, Change{resolve(git.folder, name), verb})
	}
	return changes
}

// A Reach says how far a call's effects may go.
type Reach uint8

// The reaches.
const (
	// Local calls look, build, test or change files.
	Local Reach = iota
	// Unknown ones run a program of which nothing is known.
	Unknown
	// Outside ones may well have sent, created or deleted something elsewhere.
	Outside
)

var (
	// localPrograms stay within the machine, unless an argument is one of outwardWords.
	localPrograms = wordSet("git go gofmt goimports golangci-lint cargo rustc make just task mise npm npx pnpm yarn bun bunx deno tsc eslint prettier " +
		"biome jest vitest pytest ruff mypy black uv pip pip3 mvn gradle gradlew dotnet cmake gcc clang mkdir rm rmdir mv cp touch chmod ln tee " +
		"diff cmp tr date ps lsof read xargs basename dirname realpath mktemp unset exit wait get-childitem dir get-content gc type select-string")
	outwardWords = regexp.MustCompile(`^(?:[\w-]+[:-])?(?:push|publish|deploy|release|migrate|send|upload|seed)(?:[:-][\w:-]+)?$`)
	// clients talk to other systems. They only look if they fetch, or are asked to by one of lookingWords.
	clients  = wordSet("gh glab psql mysql sqlite3 mongosh redis-cli kubectl helm terraform aws gcloud az docker ssh scp rsync mail sendmail")
	fetchers = wordSet("curl wget http invoke-webrequest invoke-restmethod iwr irm")
	sending  = regexp.MustCompile(`^(?:-[a-zA-Z]*[dFTX]|-f$|--(?:data|form|json|upload|post|request|method|field|raw-field|input)|-(?i:method|body)$|(?:POST|PUT|PATCH|DELETE)$)`)

	lookingWords = wordSet("get list search read find view show fetch describe lookup status diff logs ps checks watch snapshot screenshot docs resolve")
	actingWords  = wordSet("create add set update delete remove send post write edit replace mark run execute insert move merge close submit thread")
	nameWord     = regexp.MustCompile(`[A-Z]?[a-z]+`)
)

func (p program) reach() Reach {
	operands := p.operands()
	lead := operands[:min(len(operands), 2)]
	switch {
	case p.looks():
		return Local
	case fetchers[p.name] || p.name == "gh" && slices.Contains(lead, "api"):
		if slices.ContainsFunc(p.args, sending.MatchString) {
			return Outside
		}
		return Local
	case clients[p.name] && slices.ContainsFunc(lead, func(word string) bool { return lookingWords[word] }):
		return Local
	case p.name == "git" && p.gitCommand().name != "push":
		return Local
	case clients[p.name] || p.name == "git" || slices.ContainsFunc(lead, outwardWords.MatchString):
		return Outside
	case localPrograms[p.name]:
		return Local
	default:
		return Unknown
	}
}

// Reach goes by a command's programs, or by the name of a tool that is not the host's.
func (r *Result) Reach() Reach {
	if r.Kind != Other {
		return r.Command.reach
	}
	looks := false
	for _, word := range nameWord.FindAllString(r.Name, -1) {
		if word = strings.ToLower(word); actingWords[word] {
			return Outside
		}
		looks = looks || lookingWords[word]
	}
	// A name can deceive, and a short answer is likely to be a receipt.
	const receiptTokens = 40
	if looks && r.Tokens > receiptTokens {
		return Local
	}
	return Outside
}
