package trial

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/opencode-tare/tare/handlers"
)

// commands prepare a clone, and run one commit's tests in it.
type commands struct{ setup, check string }

// testsMark stands for the commit's test files in a check that the user gives.
const testsMark = "{tests}"

var shellQuotes = pattern(`(?s)\\.|"(?:\\.|[^"\\])*"|'[^']*'`)

// quotesMark reports whether a check has the mark between quotes, which would undo those around a file's name.
func quotesMark(check string) bool {
	return slices.ContainsFunc(shellQuotes().FindAllString(check, -1), func(part string) bool { return strings.Contains(part, testsMark) })
}

// A toolchain knows how a language's tests are usually run.
type toolchain struct {
	extensions []string
	// manifests mark the folder of a project.
	manifests []string
	// installs are the set-ups, each known by a file in that folder or above. The first that fits is taken.
	installs [][2]string
	// test is the command that runs the project's test files, or "" if it finds no test in them.
	test func(project) string
}

var toolchains = []toolchain{
	{[]string{".go"}, []string{"go.mod"}, [][2]string{{"go.mod", "go mod download"}}, goTest},
	{[]string{".rs"}, []string{"Cargo.toml"}, [][2]string{{"Cargo.toml", "cargo fetch"}}, cargoTest},
	{
		[]string{".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx"}, []string{"package.json"},
		[][2]string{
			{"bun.lock", "bun install"}, {"pnpm-lock.yaml", "pnpm install"}, {"yarn.lock", "yarn install"},
			{"package-lock.json", "npm ci"}, {"package.json", "npm install --no-package-lock"},
		},
		npmTest,
	},
	{
		[]string{".py"}, []string{"pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini"},
		[][2]string{{"uv.lock", "uv sync"}, {"poetry.lock", "poetry install"}}, pythonTest,
	},
}

// A project is the folder of a commit's tests that one toolchain builds.
type project struct {
	commit tree
	folder string
	// manifest is the text of the file that marks it, and install the file that chose its set-up.
	manifest, install string
	// files are the tests, from the folder, and texts what each holds.
	files []string
	texts map[string]string
	// before is what they all held at the commit's parent.
	before string
}

// commandsFor returns the user's commands, or where none is given the usual ones.
// They run in the clone's counterpart of the current folder.
func commandsFor(ctx context.Context, place handlers.Place, c *commit, given commands) (commands, error) {
	enter := func(folder string) string {
		if relative := fromCurrent(place, folder); relative != "." {
			return "cd " + quoted(relative) + " && "
		}
		return ""
	}
	var usual commands
	for _, chain := range toolchains {
		p, err := chain.projectOf(ctx, c)
		if err != nil {
			return usual, err
		}
		if len(p.files) == 0 {
			continue
		}
		for _, install := range chain.installs {
			if folder, found := c.after.nearest(p.folder, install[0]); found {
				p.install, usual.setup = install[0], enter(folder)+install[1]
				break
			}
		}
		if test := chain.test(p); test != "" {
			usual.check = enter(p.folder) + test
			break
		}
	}
	var files []string
	for _, file := range c.tests {
		if c.after.has(file) && !isTestData(file) {
			files = append(files, fromCurrent(place, file))
		}
	}
	chosen := commands{cmp.Or(given.setup, usual.setup), cmp.Or(strings.ReplaceAll(given.check, testsMark, quoted(files...)), usual.check)}
	switch {
	case chosen.check == "":
		return chosen, errors.New("no usual command runs its tests; give one with --check")
	case quotesMark(given.check) && slices.ContainsFunc(files, func(file string) bool { return !plainWord().MatchString(file) }):
		return chosen, errors.New("the shell would misread the name of one of its tests; write " + testsMark + " outside quotes in --check")
	case runtime.GOOS == "windows" && strings.ContainsAny(strings.Join(c.tests, ""), "%!"):
		return chosen, errors.New("cmd would take the name of one of its tests for a variable")
	}
	return chosen, nil
}

func isTestData(file string) bool {
	return strings.Contains("/"+file, "/testdata/") || strings.Contains(file, "/fixtures/")
}

func fromCurrent(place handlers.Place, file string) string {
	relative, _ := filepath.Rel(place.Directory, filepath.Join(place.Worktree, file)) // both are absolute
	return filepath.ToSlash(relative)
}

// projectOf finds the project of the commit's first test in this language, and its other tests there.
func (chain toolchain) projectOf(ctx context.Context, c *commit) (p project, err error) {
	p = project{commit: c.after, texts: map[string]string{}}
	for _, file := range c.tests {
		if !c.after.has(file) || !slices.Contains(chain.extensions, path.Ext(file)) || isTestData(file) {
			continue
		}
		folder := chain.folderOf(ctx, c.after, file)
		if p.folder = cmp.Or(p.folder, folder); folder == p.folder {
			name := strings.TrimPrefix(file, folder+"/")
			p.files = append(p.files, name)
			_, before, failure := c.parent.parts(ctx, file)
			if _, p.texts[name], err = c.after.parts(ctx, file); cmp.Or(err, failure) != nil {
				return p, cmp.Or(err, failure)
			}
			p.before += before
		}
	}
	p.manifest, err = c.after.read(ctx, path.Join(p.folder, chain.manifests[0]))
	return p, err
}

// folderOf finds the project that runs a test. A package without a script for that leaves it to its workspace.
func (chain toolchain) folderOf(ctx context.Context, t tree, file string) string {
	folder, _ := t.nearest(path.Dir(file), chain.manifests...)
	if chain.manifests[0] == "package.json" && folder != "." {
		manifest, _ := t.read(ctx, path.Join(folder, "package.json")) // one that cannot be read has no script
		if _, inWorkspace := t.nearest(path.Dir(folder), "package.json"); inWorkspace && testScript(manifest) == "" {
			return chain.folderOf(ctx, t, folder)
		}
	}
	return folder
}

// nearest finds the first folder, from one upwards, that holds any of the files. Without one it gives the root.
func (t tree) nearest(folder string, names ...string) (string, bool) {
	for ; ; folder = path.Dir(folder) {
		found := slices.ContainsFunc(names, func(name string) bool { return t.has(path.Join(folder, name)) })
		if found || folder == "." {
			return folder, found
		}
	}
}

// named returns the first group of each match that the commit added or
// changed. If it changed only what the tests share, that is all of them.
func (p project) named(test *regexp.Regexp) []string {
	var all, changed []string
	for _, file := range p.files {
		for _, match := range test.FindAllStringSubmatch(p.texts[file], -1) {
			if all = append(all, match[1]); !strings.Contains(p.before, match[0]) {
				changed = append(changed, match[1])
			}
		}
	}
	if len(changed) > 0 {
		all = changed
	}
	return union(all, nil)
}

// runnable leaves the helpers out, if the tests can be told from them by name.
func (p project) runnable() []string {
	named := slices.DeleteFunc(slices.Clone(p.files), func(file string) bool {
		return !testName().MatchString(path.Base(file)) || path.Base(file) == "conftest.py"
	})
	if len(named) == 0 {
		return p.files
	}
	return named
}

// goTestName matches a whole test function: the lines up to its closing brace. TestMain takes a testing.M.
var goTestName = pattern(`(?m)^func ((?:Test|Example|Fuzz)[\pL\pN_]*)\((?:\w+ \*[\w.]*[TF])?\) \{(?:.*\}$|(?s:.*?)^\})`)

func goTest(p project) string {
	var packages []string
	for _, file := range p.runnable() {
		packages = append(packages, strings.TrimSuffix("./"+path.Dir(file), "/."))
	}
	only := ""
	if names := p.named(goTestName()); len(names) > 0 {
		only = "-run " + quoted("^("+strings.Join(names, "|")+")$") + " "
	}
	return "go test " + only + quoted(union(packages, nil)...)
}

var (
	rustTestName = pattern(`#\[(?:\w+::)*test\b.*\]\s*(?:#\[.*\]\s*)*(?:pub )?(?:async )?fn (\w+)(?s:.*?)(?m:^ {0,4}\}|\z)`)
	rustTarget   = pattern(`^tests/([^/]+)\.rs$`)
)

func cargoTest(p project) string {
	command := []string{"cargo test"}
	for _, file := range p.files {
		target := rustTarget().FindStringSubmatch(file)
		if target == nil { // the tests are inside the crate, or a module of some target
			return strings.TrimSpace("cargo test --tests -- " + quoted(p.named(rustTestName())...))
		}
		command = append(command, "--test="+shellWord(target[1]))
	}
	return strings.Join(command, " ")
}

var (
	// npmRunner finds the command of a script that runs tests. Its groups are the variables
	// that it sets, the program with any that starts it, the runner's name, and the arguments.
	npmRunner = pattern(`(?:^|[&;|]) *((?:\w+=(?:"[^"]*"|'[^']*'|\S*) +)*)((?:[^&;|]*?[ /])??` +
		`(vitest|jest|(?:react-scripts|craco|bun) test|mocha|ava|tap|(?:node|tsx)(?: -[\w=./:@-]+(?: tsx)?)* --test)(?:\.js)?)( [^&;|]*|$)`)
	// ownChoice matches the tests that a script names, with the flag that they may belong to,
	// its wish to watch them, and the flags of onlyThese that vitest refuses to be given twice.
	ownChoice = pattern(` (?:--?[\w.-]+ )?(?:[^-\s]\S*\*\S*|\*\S*|['"]?(?:\./)?(?:tests?|specs?|src)(?:/[^\s.]*|/\S*\.(?:test|spec)\.\S*)?['"]?)\s` +
		`|^ (?:watch|dev)\s| --(?:watch|watchAll|run|coverage\.enabled\S*)\s`)
)

// jestFlags also keep jest from reading a path such as app/[id]/a.test.js as a pattern.
const jestFlags = "--watchAll=false --coverage=false --runTestsByPath "

// onlyThese are the flags with which a runner runs some files once. A few files would miss
// the project's threshold for coverage, and a script's last flag could take them for its values.
var onlyThese = map[string]string{"jest": jestFlags, "react-scripts test": jestFlags, "craco test": jestFlags, "vitest": "--coverage.enabled=false --run "}

func testScript(manifest string) string {
	var parsed struct{ Scripts struct{ Test string } }
	_ = json.Unmarshal([]byte(manifest), &parsed) // then it has no script
	return parsed.Scripts.Test
}

// npmTest adds the files to the project's test script. If that does more than run tests,
// or chooses its own, it takes just the runner's command from it.
func npmTest(p project) string {
	script, files := testScript(p.manifest), quoted(p.runnable()...)
	found := npmRunner().FindStringSubmatch(script)
	switch {
	case found != nil:
	case strings.Contains(p.texts[p.runnable()[0]], "node:test"):
		return "node --test " + files
	case script != "":
		return "npm test"
	default:
		return ""
	}
	variables, program, arguments := found[1], found[2], strings.TrimRight(found[4], " ")+" "
	for ownChoice().MatchString(arguments) { // one at a time, since neighbours share a space
		arguments = strings.Replace(arguments, ownChoice().FindString(arguments), " ", 1)
	}
	files = onlyThese[found[3]] + files
	if variables+program+arguments == script+" " {
		return "npm test -- " + files
	}
	if starter, _, _ := strings.Cut(program, " "); !slices.Contains([]string{"node", "bun", "npx", "pnpm", "yarn"}, starter) {
		program = "npx --no -- " + program
	}
	return variables + program + arguments + files
}

// inCheckout finds a file that git need not know, in the project's folder or above. It gives the path from the root, or "".
func (p project) inCheckout(file string) string {
	for folder := p.folder; ; folder = path.Dir(folder) {
		if _, err := os.Stat(filepath.Join(string(p.commit.repository), folder, file)); err == nil {
			return filepath.Join(folder, file)
		} else if folder == "." {
			return ""
		}
	}
}

// liveInQuotes matches what sh still acts on between double quotes.
var liveInQuotes = pattern("[$`\"\\\\]")

func pythonTest(p project) string {
	python, environment := "python3", filepath.Join(".venv", "bin", "python")
	searchPath, checkout := "PYTHONPATH=src ", "$TARE_CHECKOUT"
	if runtime.GOOS == "windows" {
		python, environment = "python", filepath.Join(".venv", "Scripts", "python.exe")
		searchPath, checkout = "set PYTHONPATH=src&& ", "%TARE_CHECKOUT%"
	}
	if p.install != "" {
		python = strings.TrimSuffix(p.install, ".lock") + " run python"
	} else if found := p.inCheckout(environment); found != "" {
		if runtime.GOOS != "windows" {
			found = liveInQuotes().ReplaceAllString(found, `\$0`)
		}
		python = `"` + filepath.Join(checkout, found) + `"` // which has the project's dependencies
	}
	// The clone's package must come before one that was installed from the checkout.
	for file := range p.commit.modes {
		if strings.HasPrefix(file, path.Join(p.folder, "src")+"/") {
			python = searchPath + python
			break
		}
	}
	runner := "unittest"
	if slices.ContainsFunc(p.runnable(), func(file string) bool {
		return !strings.Contains(p.texts[file], "TestCase") || strings.Contains(p.texts[file]+p.manifest, "pytest")
	}) {
		runner = "pytest -q -p no:cacheprovider"
	}
	return python + " -m " + runner + " " + quoted(p.runnable()...)
}

// quoted writes arguments so that they stay text: for the shell, and for a program that takes a dash for a flag.
func quoted(arguments ...string) string {
	words := make([]string, len(arguments))
	for i, argument := range arguments {
		if strings.HasPrefix(argument, "-") || strings.HasPrefix(argument, "@") {
			argument = "./" + argument
		}
		words[i] = shellWord(argument)
	}
	return strings.Join(words, " ")
}

var plainWord = pattern(`^[\w./-]+$`)

func shellWord(text string) string {
	switch {
	case plainWord().MatchString(text):
		return text
	case runtime.GOOS == "windows": // whose file names hold no quotes
		return `"` + text + `"`
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
