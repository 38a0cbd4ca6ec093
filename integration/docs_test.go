package integration

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/opencode-tare/tare/bridge/cli"
)

var (
	codeBlock   = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	codeSpan    = regexp.MustCompile("`[^`\n]*`")
	linkTarget  = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
)

// pages returns the text of each page of the documentation, by its path.
func pages(t *testing.T) map[string]string {
	paths, _ := filepath.Glob("../docs/*.md")
	texts := map[string]string{}
	for _, path := range append(paths, "../README.md", "../CHANGELOG.md") {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		texts[filepath.Clean(path)] = strings.ReplaceAll(string(text), "\r\n", "\n")
	}
	return texts
}

// anchors returns the names that GitHub gives a page's headings.
func anchors(page string) (names []string) {
	for _, match := range heading.FindAllStringSubmatch(codeBlock.ReplaceAllString(page, ""), -1) {
		names = append(names, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return names
}

func TestDocsLinksResolve(t *testing.T) {
	texts, checked := pages(t), 0
	for path, text := range texts {
		prose := codeSpan.ReplaceAllString(codeBlock.ReplaceAllString(text, ""), "")
		for _, link := range linkTarget.FindAllStringSubmatch(prose, -1) {
			if strings.Contains(link[1], "://") {
				continue
			}
			checked++
			file, anchor, _ := strings.Cut(link[1], "#")
			target := path
			if file != "" {
				target = filepath.Join(filepath.Dir(path), file)
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s links to %s: %v", path, link[1], err)
			} else if anchor != "" && !slices.Contains(anchors(texts[target]), anchor) {
				t.Errorf("%s links to %s, but there is no such heading", path, link[1])
			}
		}
	}
	if checked < 100 {
		t.Errorf("only %d links were found", checked)
	}
}

func TestDocsCommandsParse(t *testing.T) {
	checked := 0
	for path, text := range pages(t) {
		for _, block := range codeBlock.FindAllStringSubmatch(text, -1) {
			if block[1] != "sh" {
				continue
			}
			script, err := syntax.NewParser().Parse(strings.NewReader(block[2]), path)
			if err != nil {
				t.Errorf("a shell block does not parse: %v", err)
				continue
			}
			syntax.Walk(script, func(node syntax.Node) bool {
				if args, isTare := tareArguments(node); isTare {
					checked++
					if _, err := kong.Must(&cli.Commands{}).Parse(args); err != nil {
						t.Errorf("%s: tare %s: %v", path, strings.Join(args, " "), err)
					}
				}
				return true
			})
		}
	}
	if checked < 20 {
		t.Errorf("only %d commands were found", checked)
	}
}

// tareArguments returns the arguments of a command that runs tare, installed or from a checkout.
func tareArguments(node syntax.Node) ([]string, bool) {
	call, isCall := node.(*syntax.CallExpr)
	if !isCall {
		return nil, false
	}
	words, _ := expand.Fields(nil, call.Args...) // only a command substitution fails, and that is walked too
	for _, program := range [][]string{{"tare"}, {"go", "run", "./bridge/cmd/tare"}} {
		if len(words) > len(program) && slices.Equal(words[:len(program)], program) {
			return words[len(program):], true
		}
	}
	return nil, false
}
