package normal

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// This file says what a call may have done: to files, to git's working tree, and
// outside the project, where doing it twice can be costly.

// inPlace matches the option with which sed changes its files.
var inPlace = regexp.MustCompile(`^(?:-[a-zA-Z]*i|--in-place)`)

// changes returns what the program plainly does to files, also to those that a variable names.
func (p program) changes() []Change {
	var changes []Change
	add := func(verb Verb, files ...string) {
		for _, file := range files {
			changes = append(changes, Change{resolve(p.folder, file), verb})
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
		if intoFolder := strings.HasSuffix(files[1], "/") || strings.HasSuffix(files[1], "."); intoFolder {
			files[1] = path.Join(files[1], path.Base(files[0]))
		}
		add(Wrote, files[1])
	case name == "tee" && p.has("-a", "--append"):
		add(Edited, files...)
	case name == "tee":
		add(Wrote, files...)
	case name == "sed" && slices.ContainsFunc(p.args, inPlace.MatchString):
		add(Edited, p.withoutValues(files, "-e", "-f")...)
	}
	return changes
}

func (p program) has(options ...string) bool {
	return slices.ContainsFunc(p.args, func(arg string) bool { return slices.Contains(options, arg) })
}

// What git does to the changes that are not committed yet. These verbs are only in [Command.Effects].
const (
	Staged    Verb = "Staged"
	Committed Verb = "Committed"
	Stashed   Verb = "Stashed"
	Unstashed Verb = "Unstashed"
	// Reverted leaves what is staged, Reset takes that too, and Cleaned takes new files that are not.
	Reverted Verb = "Reverted"
	Reset    Verb = "Reset"
	Cleaned  Verb = "Cleaned"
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

// forced matches the option without which git clean only lists.
var forced = regexp.MustCompile(`^-[dxq]*f[dxqf]*$|^--force$`)

// gitChanges names a file, a folder, or with "" the whole tree.
func (p program) gitChanges() (changes []Change) {
	if p.name != "git" {
		return nil
	}
	git := p.gitCommand()
	paths, verb := git.withoutValues(git.operands(), "-m", "--message"), Reverted
	// Another commit's version of a file is a change, and no revert.
	fromElsewhere := git.name == "checkout" && slices.Index(git.args, "--") > 0 && len(paths) > 1 && !git.has("HEAD") ||
		slices.ContainsFunc(git.args, func(arg string) bool { return arg == "-s" || strings.HasPrefix(arg, "--source") })
	switch action := strings.Join(paths[:min(len(paths), 1)], ""); {
	case git.name == "commit":
		paths, verb = nil, Committed
	case git.name == "add":
		verb = Staged
	case git.name == "reset" && git.has("--hard"):
		paths, verb = nil, Reset
	case git.name == "clean" && slices.ContainsFunc(git.args, forced.MatchString):
		verb = Cleaned
	case git.name == "stash" && (action == "pop" || action == "apply"):
		paths, verb = nil, Unstashed
	case git.name == "stash" && (action == "push" || git.has("--")):
		verb = Stashed
		paths = slices.DeleteFunc(paths, func(word string) bool { return word == "push" })
	case git.name == "stash" && (action == "" || action == "save"):
		paths, verb = nil, Stashed
	case fromElsewhere || len(paths) == 0:
		return nil
	case git.name == "checkout" && git.has("HEAD"), git.name == "restore" && git.has("--staged", "-S") && git.has("--worktree", "-W"):
		verb = Reset
	case git.name == "restore" && !git.has("--staged", "-S"):
	case git.name == "checkout" && !git.has("-b", "-B"): // a branch's name matches no changed file
	default:
		return nil
	}
	if len(paths) == 0 {
		return []Change{{"", verb}}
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
	localPrograms = wordSet("git go gofmt goimports golangci-lint cargo rustc npm npx pnpm yarn bun bunx deno tsc eslint prettier " +
		"biome jest vitest pytest ruff mypy black uv pip pip3 mvn gradle gradlew dotnet cmake gcc clang mkdir rm rmdir mv cp touch chmod ln tee " +
		"diff cmp tr date ps lsof read xargs basename dirname realpath mktemp unset exit wait get-childitem dir get-content gc type select-string " +
		"uvx build lint check typecheck format fmt") // the last are a package's usual scripts
	// taskRunners run the project's own recipes. Those may do anything, unless they have a usual name.
	taskRunners  = wordSet("make just task mise")
	usualRecipe  = regexp.MustCompile(`^(?:all|build|check|clean|cover|coverage|fmt|format|generate|lint|tests?|typecheck|vet)(?:$|[:_-]|\d)`)
	outwardWords = regexp.MustCompile(`^(?:[\w-]+[:-])?(?:push|publish|deploy|release|migrate|send|upload|seed)(?:[:-][\w:-]+)?$`)
	// clients talk to other systems. They only look if they fetch, or are asked to by one of lookingWords.
	clients  = wordSet("gh glab psql mysql sqlite3 mongosh redis-cli kubectl helm terraform aws gcloud az docker ssh scp rsync")
	mailers  = wordSet("mail mailx sendmail")
	fetchers = wordSet("curl wget http invoke-webrequest invoke-restmethod iwr irm")
	sending  = regexp.MustCompile(`^(?:-[a-zA-Z]*[dFTX]|-f$|--(?:data|form|json|upload|post|request|method|field|raw-field|input)|-(?i:method|body)$|(?:POST|PUT|PATCH|DELETE)$|\w+:?=[^=])`)

	lookingWords = wordSet("get list search read find view show fetch describe lookup status diff logs ps checks watch snapshot screenshot docs")
	actingWords  = wordSet("create add set update delete remove send post write edit replace mark run execute insert move merge close submit thread " +
		"append cancel publish push upload upgrade restart rm and or") // as in findAndModify
	nameWord = regexp.MustCompile(`[A-Z]?[a-z]+`)
)

func (p program) reach() Reach {
	operands := p.operands()
	lead := operands[:min(len(operands), 2)]
	leadsWith := func(words map[string]bool) bool {
		return slices.ContainsFunc(lead, func(word string) bool { return words[word] })
	}
	family, _, _ := strings.Cut(p.name, ":") // of a script such as test:unit
	switch other, starts := p.started(); {
	case starts:
		return other.reach()
	case p.looks():
		return Local
	case fetchers[p.name] || p.name == "gh" && slices.Contains(lead, "api"):
		if slices.ContainsFunc(p.args, sending.MatchString) {
			return Outside
		}
		return Local
	case clients[p.name] && leadsWith(lookingWords) && !leadsWith(actingWords):
		return Local
	case p.name == "git" && !p.gitCommand().sendsCommits():
		return Local
	case clients[p.name] || mailers[p.name] || p.name == "git" || outwardWords.MatchString(p.name) || slices.ContainsFunc(lead, outwardWords.MatchString):
		return Outside
	case localPrograms[family] || lookers[family] || p.runsUsualRecipes():
		return Local
	default:
		return Unknown
	}
}

// sendsCommits is asked of git's subcommand.
func (p program) sendsCommits() bool {
	return outwardWords.MatchString(p.name) || p.name != "stash" && p.has("push", "dcommit")
}

func (p program) runsUsualRecipes() bool {
	isOwnRecipe := func(word string) bool {
		return word != "run" && !strings.Contains(word, "=") && !usualRecipe.MatchString(word)
	}
	return taskRunners[p.name] && !slices.ContainsFunc(p.withoutValues(p.operands(), "-C", "-f"), isOwnRecipe)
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
	if looks && !r.MayBeReceipt() { // a name can deceive
		return Local
	}
	return Outside
}

// MayBeReceipt reports whether the result is as short as the word that something has been done.
func (r *Result) MayBeReceipt() bool {
	const receiptTokens = 40
	return r.Tokens <= receiptTokens
}
