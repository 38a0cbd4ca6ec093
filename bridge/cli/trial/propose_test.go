package trial

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/opencode-tare/tare/handlers/lib/handlerstest"
	"github.com/opencode-tare/tare/handlers/lib/report"
)

func (c checkout) taskFile() string { return filepath.Join(c.Worktree, "tare-trial.jsonc") }

// initialise does what --init does, and returns the screen and the file.
func (c checkout) initialise(search Search) (screen, file string) {
	c.t.Helper()
	search.Place, search.File, search.Commits, search.Timeout = c.Place, c.taskFile(), cmp.Or(search.Commits, 12), cmp.Or(search.Timeout, time.Hour)
	proposal, err := Propose(c.t.Context(), search)
	if err != nil {
		c.t.Fatal(err)
	}
	before, after := report.NewPage(false, 80), report.NewPage(false, 80)
	proposal.Announce(before)
	progress, err := os.Create(filepath.Join(c.Home, "progress"))
	if err = cmp.Or(err, proposal.Try(c.t.Context(), progress), progress.Close(), proposal.Write(after)); err != nil {
		c.t.Fatal(err)
	}
	text, _ := os.ReadFile(search.File)
	// The file's folder is another each time, and so are the ends of the lines that name it.
	outcome := strings.Join(strings.Fields(strings.ReplaceAll(after.String(), c.Worktree+"/", "")), " ")
	return before.String() + tailOf(progress.Name()) + "\n" + outcome + "\n", string(text)
}

const runEach = `for test in {tests}; do sh "$test" || exit; done`

func TestTasksComeFromTheHistory(t *testing.T) {
	c := newCheckout(t, files{"a.sh": "echo 0\n", "b.sh": "echo 0\n"})
	expects := func(program, output string) string { return `test "$(sh ` + program + `)" = ` + output + "\n" }
	const hostile = "tests/it's $(touch pwned) \"é\".sh"
	c.commit("Print 1 from a.sh, where it printed 0\n\n*/ \"}] `touch pwned` \x1b[2J\n\nSigned-off-by: test", files{"a.sh": "echo 1\n", hostile: expects("a.sh", "1")})
	c.commit("Describe it", files{"README.md": "text"})
	c.commit("Fix #12", files{"b.sh": "echo 2\n", "tests/b.sh": expects("b.sh", "2")})
	c.commit("Tidy a script, and test what it did already", files{"c.sh": "true\n", "tests/same.sh": expects("b.sh", "2")})
	c.commit("Add a script whose test needs a server", files{"d.sh": "true\n", "tests/d.sh": "printf '\\033[31mno server\\033[0m'; false\n"})
	c.commit("Count on, without a test", files{"b.sh": "echo 3\n"})
	c.commit("Print 4 from b.sh, where it printed 3", files{"b.sh": "echo 4\n", "tests/b.sh": expects("b.sh", "4")})
	c.commit("Draw the screen", files{"a.sh": "echo 5\n", "tests/screen.golden": "5\n"})
	c.commit(`Revert "Print 4"`, files{"b.sh": "echo 3\n", "tests/b.sh": expects("b.sh", "3")})

	screen, _ := c.initialise(Search{})
	handlerstest.Golden(t, "init-nothing", screen)
	screen, file := c.initialise(Search{Check: runEach, Setup: "touch ready"})
	handlerstest.Golden(t, "init", screen)
	handlerstest.Golden(t, "init-file", file)

	tasks, err := ReadTasks(t.Context(), c.taskFile(), c.Worktree)
	if err != nil || len(tasks) != 2 || len(tasks[0].Turns) != 2 || !slices.Equal(tasks[0].Turns[0].Check.Tests.Files, []string{hostile}) {
		t.Fatalf("got %+v, %v", tasks, err)
	}
	if _, err := Propose(t.Context(), Search{Place: c.Place, File: c.taskFile()}); err == nil {
		t.Error("the tasks would be replaced")
	}
	c.write(files{"tare-trial.jsonc": strings.Replace(file, `["tests/b.sh"]`, `["tests/c.sh"]`, 1)})
	if _, err := ReadTasks(t.Context(), c.taskFile(), c.Worktree); err == nil || !strings.Contains(err.Error(), `has no file "tests/c.sh"`) {
		t.Errorf("a misspelt test gave %v", err)
	}
}

func TestACheckThatHangsIsDropped(t *testing.T) {
	c := newCheckout(t, files{"a.sh": ""})
	c.commit("Change it", files{"a.sh": "true\n", "tests/a.sh": "sleep 600\n"})
	if screen, file := c.initialise(Search{Check: runEach, Timeout: time.Second}); file != exampleFor(c.Directory) || strings.Contains(screen, "kept") {
		t.Errorf("got\n%s\n%s", screen, file)
	}
}

func TestACheckThatHangsIsTriedOnce(t *testing.T) {
	c := newCheckout(t, files{"a.sh": "false\n"})
	c.commit("Pass", files{"a.sh": "true\n", "tests/a.sh": "sh a.sh\n"})
	c.commit("Hang", files{"b.sh": "true\n", "tests/b.sh": `echo started >> "$TARE_CHECKOUT/starts"; sleep 600`})
	c.initialise(Search{Check: runEach, Timeout: 6 * time.Second})
	// On a slow machine, time may run out before the first start.
	if starts := tailOf(filepath.Join(c.Worktree, "starts")); strings.Count(starts, "started") > 1 {
		t.Errorf("got %q", starts)
	}
}

func TestANameIsNeverPutBetweenTheUsersQuotes(t *testing.T) {
	c := newCheckout(t, files{"a.sh": ""})
	c.commit("Plain", files{"a.sh": "1", "tests/a.sh": ""})
	c.commit("Odd", files{"a.sh": "2", "tests/$(touch pwned).sh": ""})
	for check, want := range map[string]int{`sh "{tests}"`: 1, `sh -c 'run {tests}'`: 1, `run "it's" {tests} 'a'`: 2, `run \" {tests} \"`: 2} {
		p, err := Propose(t.Context(), Search{Place: c.Place, File: c.taskFile(), Check: check, Commits: 2})
		if err != nil || len(p.candidates) != want || p.candidates[want-1].message != "Plain" {
			t.Errorf("%s: got %+v, %v", check, p, err)
		}
	}
}

func TestCommitsThatWereNotTriedAreNotCalledUseless(t *testing.T) {
	c := newCheckout(t, files{"a.sh": ""})
	p, page := Proposal{Search: Search{Place: c.Place, File: c.taskFile()}, candidates: []*commit{{}}}, report.NewPage(false, 80)
	if err := p.Write(page); err != nil || !strings.HasPrefix(page.String(), "No commit was tried") {
		t.Errorf("got %s, %v", page, err)
	}
}

func TestAMessageWithoutSpacesNeedNotBeThin(t *testing.T) {
	for message, want := range map[string]bool{"修复错误": true, "バグを修正": true, "当输入为空时，计数函数应当返回一，而不是零": false, "入力が空のときは空のリストを返すようにする": false} {
		if got := (&commit{message: message, lines: 5}).isThin(); got != want {
			t.Errorf("%s: got %v", message, got)
		}
	}
}

func TestAPromptNamesANewFileThatTheTestsImport(t *testing.T) {
	for file, want := range map[string]int{"to-slug.js": 1, "lib/dates/index.js": 1, "slu.js": 0, "lib/other/index.js": 0} {
		ch := change{after: files{file: "module.exports = () => 1\n"}, tests: "require('./to-slug')\nrequire('./lib/dates')\n"}
		if got := ch.newNames(); len(got) != want {
			t.Errorf("%s: got %q", file, got)
		}
	}
}

func TestPythonIsTheProjectsOwnAndLeavesNoCopyOfTheTests(t *testing.T) {
	const folder = "my $app"
	c := newCheckout(t, files{".gitignore": ".venv\n", folder + "/setup.py": ""})
	c.commit("Add a", files{folder + "/a.py": "a", folder + "/test_a.py": ""})
	c.write(files{folder + "/.venv/bin/python": "#!/bin/sh\ntest -f a.py && test -n \"$PYTHONDONTWRITEBYTECODE\"\n"})
	if err := os.Chmod(filepath.Join(c.Worktree, folder, ".venv/bin/python"), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PYTHONDONTWRITEBYTECODE", "")
	if screen, _ := c.initialise(Search{}); !strings.Contains(screen, "kept, as the start") {
		t.Error(screen)
	}
}

func TestTheUsualCommandsRunOnlyTheCommitsTests(t *testing.T) {
	script := func(test string) string { return `{"scripts": {"test": "` + test + `"}}` }
	rustModule := "fn f() {}\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn adds() {}\n}\n"
	c := newCheckout(t, files{"p/a_test.go": "func TestSame(t *T) {\n}\nfunc TestB(t *T) {\n\told()\n}\n"})
	for _, example := range []struct {
		files files
		want  commands
	}{
		{
			files{"go.mod": "", "p/a.go": "a", "p/a_test.go": "func TestMain(m *M) {}\nfunc TestA(t *T) {}\nfunc TestSame(t *T) {\n}\nfunc TestB(t *T) {\n}\n", "p/testdata/x.go": ""},
			commands{"go mod download", "go test -run '^(TestA|TestB)$' ./p"},
		},
		{files{"Cargo.toml": "", "src/lib.rs": "a", "tests/it.rs": "b"}, commands{"cargo fetch", "cargo test --test=it"}},
		{files{"Cargo.toml": "", "src/lib.rs": rustModule}, commands{"cargo fetch", "cargo test --tests -- adds"}},
		{files{"package.json": script("jest --ci"), "package-lock.json": "", "-a.test.js": ""}, commands{"npm ci", "npm test -- " + jestFlags + "./-a.test.js"}},
		{
			files{"pnpm-lock.yaml": "", "my app/package.json": script("tsc && vitest run"), "my app/test/a.spec.ts": "", "my app/test/help.ts": ""},
			commands{"pnpm install", "cd 'my app' && npx --no -- vitest run --coverage.enabled=false --run test/a.spec.ts"},
		},
		{
			files{"package.json": script("mocha"), "packages/a/package.json": "{}", "packages/a/test/a.js": ""},
			commands{"npm install --no-package-lock", "npm test -- packages/a/test/a.js"},
		},
		{files{"package.json": script("node --test test/"), "test/a.js": ""}, commands{"npm install --no-package-lock", "node --test test/a.js"}},
		{
			files{"uv.lock": "", "src/a.py": "a", "tests/test_a.py": "", "tests/conftest.py": ""},
			commands{"uv sync", "PYTHONPATH=src uv run python -m pytest -q -p no:cacheprovider tests/test_a.py"},
		},
		{files{"a.py": "a", "test_a.py": "class A(unittest.TestCase)"}, commands{"", "python3 -m unittest test_a.py"}},
	} {
		start := c.git("rev-parse", "HEAD")
		found, err := repository(c.Worktree).readCommit(t.Context(), c.commit("Change", example.files), start)
		if err != nil || found == nil {
			t.Fatalf("%v: got %v, %v", example.files, found, err)
		}
		if got, err := commandsFor(t.Context(), c.Place, found, commands{}); got != example.want {
			t.Errorf("got %q and %v, want %q", got, err, example.want)
		}
		c.git("reset", "-q", "--hard", start)
	}
}

func TestATestScriptKeepsItsSettingsAndRunsOnce(t *testing.T) {
	const jest, vitest = "--watchAll=false --coverage=false --runTestsByPath", "--coverage.enabled=false --run"
	for script, want := range map[string]string{
		"jest --testPathIgnorePatterns e2e":                            "npm test -- " + jest,
		"react-scripts test":                                           "npm test -- " + jest,
		"node --experimental-vm-modules node_modules/jest/bin/jest.js": "npm test -- " + jest,
		"jest --watch": "npx --no -- jest " + jest,
		"eslint jest.config.js && jest -c unit.js; tsc":                "npx --no -- jest -c unit.js " + jest,
		"tsc && NODE_OPTIONS='--a --b' cross-env TZ=UTC jest src test": "NODE_OPTIONS='--a --b' npx --no -- cross-env TZ=UTC jest " + jest,
		"vitest run --silent":                            "npm test -- " + vitest,
		"vitest --run --coverage.enabled --mode dev":     "npx --no -- vitest --mode dev " + vitest,
		"vitest watch --dir src":                         "npx --no -- vitest " + vitest,
		"mocha -r ./test/setup.js 'test/**/*.js' --exit": "npx --no -- mocha -r ./test/setup.js --exit",
		"mocha --recursive test/ test/b.spec.js":         "npx --no -- mocha",
		"node --import tsx --test src/*.test.ts":         "node --import tsx --test",
	} {
		p := project{manifest: `{"scripts": {"test": "` + script + `"}}`, files: []string{"a.test.js"}}
		if got := npmTest(p); got != want+" a.test.js" {
			t.Errorf("%s: got %q, want %q", script, got, want+" a.test.js")
		}
	}
}

func TestACommitThatOnlyRemovesTestsIsUnfit(t *testing.T) {
	if err := (&commit{message: "Drop the old parser", tests: []string{"old.test.js"}}).unfit(); err == nil {
		t.Error("it would be tried")
	}
}

func TestAPromptGivesWhatTheTestsNeedAndNoBody(t *testing.T) {
	for _, example := range []struct {
		file, before, after, tests string
		want                       []string
	}{
		{
			"a.go", "func Old(a int) {}\nfunc Same() {}\n",
			"type Options struct {\n\tLimit int // the secret\n\tName string\n}\n\nconst (\n\tQuiet = 1\n)\n\nfunc Old(a int,\n\tb Options) error {\n" +
				"\tparts := strings.Fields(helper())\n\treturn fmt.Errorf(\"%d is too many\", \"not tested\")\n}\nfunc Same() {}\nfunc helper() {}\n",
			"parts := strings.Fields(x)\nerr := Old(Quiet, Options{Limit: 2})\nSame()\nwant := \"3 is too many\"\n",
			[]string{"`type Options struct { Limit int; Name string }`", "`func Old(a int, b Options) error`", `the text "%d is too many"`, "the name `Quiet`"},
		},
		{
			"a.py", "class Cart:\n    def __init__(self):\n        pass\n",
			"class Cart:\n    def __init__(self, tax=0):\n        self.coupons = []\n\n    def total(self) -> int:\n        \"\"\"It's secret.\"\"\"\n        return 42\n",
			"cart = Cart(tax=2)\nassert cart.total() == 1 and cart.coupons == []\n",
			[]string{"`def __init__(self, tax=0)` in `class Cart`", "`def total(self) -> int` in `class Cart`", "the name `coupons`"},
		},
		{
			"b.py", "", "def one(a: int) -> int: return secret(a)\n\ndef cut(text, by='x', at=\"(\", to='['):\n    return secret(text)\n", "one(1), cut('')\n",
			[]string{"`def one(a: int) -> int`", "`def cut(text, by='x', at=\"(\", to='[')`"},
		},
		{
			"a.js", "", "import fs from 'node:fs';\nexport const slug = (text, options) => options.strict ? secret(text) : text;\nexport class A {\n  size(unit) {\n    return 1;\n  }\n}\n",
			"import fs from 'node:fs';\nslug('a', { strict: true });\na.size(1);\n",
			[]string{"`export const slug = (text, options) =>`", "`size(unit)` in `export class A`", "the name `strict`"},
		},
		{
			"a.rs", "", "#[derive(Debug, PartialEq)]\npub enum Fault {\n    Empty,\n}\nimpl<'a> Parser<'a> {\n    pub fn next(&mut self) -> Result<&'a str, Fault> {\n        secret()\n    }\n}\n",
			"assert_eq!(p.next(), Err(Fault::Empty));\n",
			[]string{"`#[derive(Debug, PartialEq)] pub enum Fault { Empty, }`", "`pub fn next(&mut self) -> Result<&'a str, Fault>` in `impl<'a> Parser<'a>`"},
		},
	} {
		got := change{before: files{example.file: example.before}, after: files{example.file: withoutComments(example.file, example.after)}, tests: example.tests}.newNames()
		if got, want := strings.Join(got, "\n"), example.file+": "+strings.Join(example.want, "\n"+example.file+": "); got != want {
			t.Errorf("got\n%s\nwant\n%s", got, want)
		}
	}
	failure := "a_test.go:3: undefined: p.Given\na_test.go:4: x.y undefined (type T has no field or method missed)"
	if got := missedNames(failure, "func Given()"); !slices.Equal(got, []string{"the name `missed`"}) {
		t.Errorf("the failure gave %q", got)
	}
}
