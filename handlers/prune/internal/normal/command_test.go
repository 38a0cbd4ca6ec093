package normal

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/opencode-tare/tare/handlers"
)

// described returns the facts of one call in the project /p.
func described(made handlers.Call, args map[string]any) *Result {
	made.Input, _ = json.Marshal(args)
	return New(Setup{Directory: "/p"}).Add(handlers.Message{Role: handlers.Assistant, Calls: []handlers.Call{made}}).Results[0]
}

func ran(line, output string) *Result {
	return described(handlers.Call{Tool: "bash", Output: output}, map[string]any{"command": line})
}

func TestWhichLinesACommandShows(t *testing.T) {
	for line, want := range map[string]string{
		"cat a":                          "[{/p/a {1 end}}]",
		`cat "a b" c\ d`:                 "[{/p/a b {1 end}} {/p/c d {1 end}}]",
		"cd sub && sed -n '40,90p' ../a": "[{/p/a {40 90}}]",
		`sed -n '7,$p' a; sed -n 3p b`:   "[{/p/a {7 end}} {/p/b {3 3}}]",
		"head -n 20 a b":                 "[{/p/a {1 20}} {/p/b {1 20}}]",
		"nl -ba a | sed -n 5,9p":         "[{/p/a {5 9}}]",
		"echo --- && cat a 2>/dev/null":  "[{/p/a {1 end}}]",
		"tail -n 5 a":                    "[{/p/a {0 0}}]",
		"head -c 100 a":                  "[{/p/a {0 0}}]",
		"sed -n 40,90p a | head -5":      "[{/p/a {0 0}}]",
		"sed -n 1,9p a b":                "[{/p/a {0 0}} {/p/b {0 0}}]",
		"cat a b | head -9":              "[{/p/a {0 0}} {/p/b {0 0}}]",
		"cat a | grep x":                 "[]",
		"cat a > b":                      "[]",
		"cat *.go":                       "[]",
		"cat $FILE":                      "[]",
		"cat a && make":                  "[]",
		"sed s/a/b/ a":                   "[]",
		"sed -n /x/p a":                  "[]",
	} {
		if got := strings.ReplaceAll(fmt.Sprint(ran(line, "text").Reads), fmt.Sprint(ToEnd), "end"); got != want {
			t.Errorf("%s shows %s, want %s", line, got, want)
		}
	}
	for output, want := range map[string]Span{"a\nb\n": {40, 41}, "a\n...9 lines truncated...\nb": {}, "sed: no such file\nExited with code 2": {}} {
		if got := ran("sed -n 40,90p a", output).Lines(); got != want {
			t.Errorf("%q is the lines %v, want %v", output, got, want)
		}
	}
	if got := ran("echo title; sed -n 40,90p a", "title\na").Lines(); got != (Span{}) {
		t.Errorf("with a title before them, the lines are %v", got)
	}
}

func TestWhatACommandChanges(t *testing.T) {
	for line, want := range map[string]string{
		"cat > a <<END\nrm b\nEND":    "[{/p/a Wrote}]",
		"cd sub; echo x >> a":         "[{/p/sub/a Edited}]",
		"rm -rf a /b && git rm c":     "[{/p/a Deleted} {/b Deleted} {/p/c Deleted}]",
		"git mv a b":                  "[{/p/a Deleted} {/p/b Wrote}]",
		"sed -i '' 's/x/y/' a":        "[{/p/a Edited}]",
		"(cd sub && rm a); rm b":      "[{/p/sub/a Deleted} {/p/b Deleted}]",
		"sudo sh -c 'cd sub && rm a'": "[{/p/sub/a Deleted}]",
		"sed -Ei -e s/x/y/ -e p a b":  "[{/p/a Edited} {/p/b Edited}]",
		"mv a sub/":                   "[{/p/a Deleted} {/p/sub/a Wrote}]",
		"pushd sub && rm a && popd":   "[{/p/sub/a Deleted}]",
		"cd sub; cd -; rm a":          "[]",
		"make | tee log":              "[{/p/log Wrote}]",
		"make && rm a":                "[{/p/a Deleted}]",
		"make && rm a; ls":            "[]",
		"make || rm a":                "[]",
		"if make; then rm a; fi":      "[]",
		"cd $X && rm a":               "[]",
		"dir > nul":                   "[]",
		"git rm --cached a":           "[]",
		"make >/dev/null 2>&1":        "[]",
		`rm "$TMP"/a`:                 "[]",
		`echo "rm a" # and then > b`:  "[]",
	} {
		if got := fmt.Sprint(ran(line, "").Changes); got != want {
			t.Errorf("%s changes %s, want %s", line, got, want)
		}
	}
	if got := ran("make && rm a", "Exited with code 1").Changes; got != nil {
		t.Errorf("a command that failed changes %v", got)
	}
	if got := ran("echo x > a; make", "Exited with code 1").Changes; len(got) != 1 {
		t.Errorf("a command that went on to fail changes %v", got)
	}
}

func TestWhatACommandIsFor(t *testing.T) {
	for line, want := range map[string]struct {
		point          string
		looks, literal bool
	}{
		"cd /long/path && CI=1 go test ./... 2>&1 | tail -5": {"CI=1 go test ./...", false, false},
		"make && make install || echo no":                    {"make && make install || echo no", false, false},
		"go test | grep FAIL":                                {"go test | grep FAIL", false, false},
		"cat > a <<END\nrm b\nEND\nmake":                     {"cat > a <<END … ↵ make", false, true},
		"ssh host <<END\ncat a\nEND":                         {"ssh host <<END …", false, true},
		`python -c "print(open('a').read())"`:                {`python -c "print(open('a').read())"`, false, true},
		`cmd /c "type a.txt"`:                                {`cmd /c "type a.txt"`, false, true},
		"sudo bash -lc 'ls a'":                               {"sudo bash -lc 'ls a'", true, false},
		"git status --short; ls":                             {"git status --short; ls", true, false},
		"git -C sub show HEAD:a":                             {"git -C sub show HEAD:a", true, true},
		"ls > list":                                          {"ls > list", false, false},
		"./convert < a.csv":                                  {"./convert < a.csv", false, true},
		"while read l; do echo $l; done < a":                 {"while read l; do echo $l; done < a", false, true},
		`echo "$(<a)"`:                                       {`echo "$(<a)"`, true, true},
		"if ($a) { Get-Content a }":                          {"if ($a) { Get-Content a }", false, true},
	} {
		if r := ran(line, ""); r.Command.Point != want.point || r.Command.Looks != want.looks || r.Literal != want.literal {
			t.Errorf("%s: %+v, and literal is %v", line, r.Command, r.Literal)
		}
	}
}

func TestHowFarACommandReaches(t *testing.T) {
	for reach, lines := range map[Reach][]string{
		Local: {
			"cd $(git rev-parse --show-toplevel) && go test ./...", "npm run test:unit", "npx -y tsc", "uv run pytest", "golangci-lint run",
			"ls | xargs -I {} wc -l {}", "find . -exec grep x {} +", "gh issue view 7", "curl -s localhost/?a=b", "git stash push",
			"make", "make -j4 -C api lint test-unit V=1", "mise run build", "source .venv/bin/activate && pytest",
		},
		Unknown: {
			"go run ./cmd/notify", "cargo run", "uv run python bill.py", "npx vercel --prod", "npm run db:reset", "diff a <(./notify)",
			"make test notify", "just invoice", "source ./ship.sh", "./generate_invoices", "npm run clean-accounts",
		},
		Outside: {
			"ID=$(gh issue create -t x)", `bash -c 'echo "$(curl -X POST localhost)"'`, "cat ids | xargs -n 1 gh issue close", `find . -exec curl -d @{} localhost \;`,
			"npx prisma db push", "pnpm --filter web run deploy", "git send-email a", "redis-cli set status ok", "http :80/refunds amount=5",
			"git subtree push --prefix web origin pages", "mail -s status team", "make deploy",
		},
	} {
		for _, line := range lines {
			if r := ran(line, ""); r.Reach() != reach || reach != Local && r.Command.Looks {
				t.Errorf("%s has the reach %d, want %d, and looks is %v", line, r.Reach(), reach, r.Command.Looks)
			}
		}
	}
}

func FuzzACommandsReadsAndChangesAreAmongItsFiles(f *testing.F) {
	for _, seed := range []string{
		"cat a | sed -n 1,2p", "a=1", "$'a' $\"b\" ''", "cat <<-E >b\r\n\tx\r\nE\r\n", "`echo \\`a\\`` \"", "> a", "cat a\\\n b\x00 'c'", "head -99999999999999999999 a", "git",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, line string) {
		if r := ran(line, "text"); len(r.Files) != len(r.Reads)+len(r.Changes) || strings.Contains(r.Command.Point, "\n") {
			t.Errorf("%q, with the files %q", r.Command.Point, r.Files)
		}
	})
}
