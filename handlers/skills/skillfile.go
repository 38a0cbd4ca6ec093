package skills

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/userfile"
)

// maxFrontmatter is sixty times the longest description that the format allows.
const maxFrontmatter = 64 << 10

// A parsedSkill is a SKILL.md.
type parsedSkill struct {
	handlers.Skill
	// title is the name in the frontmatter, which OpenCode 2 only displays.
	title string
}

type frontmatter struct {
	Name        string `yaml:"name"`
	Description string `yaml:"description"`
	Manual      string `yaml:"disable-model-invocation"`
	Metadata    any    `yaml:"metadata"`
}

var (
	fenced = regexp.MustCompile(`(?s)^---[ \t]*\n(.*?\n)??---[ \t]*(?:\n|$)`)
	// plainWithColon matches `description: Use when: x`, which is not YAML but which the hosts accept.
	plainWithColon = regexp.MustCompile(`(?m)^([\w-]+):[ \t]+([^\s"'|>].*:.*?)[ \t]*$`)
)

// readSkill reads a SKILL.md, and names the skill as the given major does.
func readSkill(path string, major int) (parsedSkill, error) {
	text, err := userfile.Text(path)
	if err != nil {
		return parsedSkill{}, err
	}
	fields, content, err := parseSkill(text)
	if err != nil {
		return parsedSkill{}, fmt.Errorf("%s: %w", path, err)
	}
	skill := handlers.Skill{Name: fields.Name, Description: fields.Description, Path: path, Content: content}
	if major > 1 {
		skill.Name, skill.Manual = filepath.Base(filepath.Dir(path)), fields.manual()
	}
	if skill.Name == "" || skill.Name != oneLine(skill.Name) {
		return parsedSkill{}, fmt.Errorf(`%s: it needs a name on one line, such as "name: my-skill" between two lines of --- at the top`, path)
	}
	return parsedSkill{skill, cmp.Or(fields.Name, skill.Name)}, nil
}

// parseSkill splits a SKILL.md into its frontmatter, if any, and the rest.
func parseSkill(text string) (fields frontmatter, content string, err error) {
	match := fenced.FindStringSubmatch(text)
	if match == nil {
		return fields, text, nil
	}
	if len(match[1]) > maxFrontmatter {
		return fields, "", fmt.Errorf("the frontmatter is larger than the limit of %d KB", maxFrontmatter>>10)
	}
	source := "\n" + match[1] // so that an error's line is the file's
	if err = yaml.Unmarshal([]byte(source), &fields); err != nil {
		lenient := plainWithColon.ReplaceAllStringFunc(source, func(line string) string {
			parts := plainWithColon.FindStringSubmatch(line)
			return parts[1] + ": " + strconv.Quote(parts[2])
		})
		if fields = (frontmatter{}); yaml.Unmarshal([]byte(lenient), &fields) != nil {
			return fields, "", errors.New("the frontmatter is not valid: " + oneLine(strings.TrimPrefix(err.Error(), "yaml: ")))
		}
	}
	return fields, text[len(match[0]):], nil
}

// manual reads the two ways in which OpenCode 2 keeps a skill out of the catalog.
func (f frontmatter) manual() bool {
	metadata, _ := f.Metadata.(map[string]any)
	if automatic, set := metadata["opencode/autoinvoke"]; set {
		return !isYes(fmt.Sprint(automatic))
	}
	return isYes(f.Manual)
}

func isYes(value string) bool {
	return slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(value))
}

// hostCanRead refuses what OpenCode 1, which is given only the path, would drop in silence.
func hostCanRead(path string, env handlers.Env) error {
	if env.Major > 1 {
		return nil
	}
	raw, err := os.ReadFile(path)
	if err == nil && !utf8.Valid(raw) {
		return fmt.Errorf("%s: OpenCode reads only UTF-8; save it as UTF-8", path)
	}
	return err
}
