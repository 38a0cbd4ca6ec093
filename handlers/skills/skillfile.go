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
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/store"
	"github.com/opencode-tare/tare/handlers/lib/userfile"
)

// maxFrontmatter is sixty times the longest description that the format allows.
const maxFrontmatter = 64 << 10

// A parsedSkill is a SKILL.md.
type parsedSkill struct {
	handlers.Skill
	// title is the name in the frontmatter, which OpenCode 2 only displays.
	title string
	named bool
}

type frontmatter struct {
	Name        string `yaml:"name"`
	Description string `yaml:"description"`
	Manual      string `yaml:"disable-model-invocation"`
	Metadata    any    `yaml:"metadata"`
}

var (
	fenced = regexp.MustCompile(`(?s)^---[ \t]*\n(.*?\n)??---[ \t]*(?:\n|$)`)
	// plainStart matches a file that OpenCode 1 reads as we do. A byte order mark
	// stops it from mending a frontmatter, and a lone CR is no line end to it.
	plainStart = regexp.MustCompile(`^---\r?\n(?:[^\r\n]*\r?\n)*?---\r?(?:\n|$)`)
	// preamble matches the blank space and the comments that may precede a frontmatter.
	preamble = regexp.MustCompile(`^(?s:\s|<!--.*?-->)*`)
	// plainWithColon matches `description: Use when: x`, which is not YAML but which the hosts accept.
	plainWithColon = regexp.MustCompile(`(?m)^([\w-]+):[ \t]+([^\s"'|>].*:.*?)[ \t]*$`)
)

// readSkill reads a SKILL.md, and names the skill as the host does.
func readSkill(path string, can handlers.Capabilities) (parsedSkill, error) {
	text, err := userfile.Text(path)
	if err != nil {
		return parsedSkill{}, err
	}
	fields, content, err := parseSkill(text)
	if err != nil {
		return parsedSkill{}, fmt.Errorf("%s: %w", path, err)
	}
	skill := handlers.Skill{Name: fields.Name, Description: fields.Description, Path: path, Content: content}
	if can.NameSkillsByFolder || skill.Name == "" {
		skill.Name = filepath.Base(filepath.Dir(path))
	}
	skill.Manual = can.NameSkillsByFolder && fields.manual()
	if strings.ContainsFunc(skill.Name, unicode.IsControl) {
		return parsedSkill{}, fmt.Errorf("%q: its name holds a line break or a control code", path)
	}
	return parsedSkill{skill, cmp.Or(fields.Name, skill.Name), fields.Name != ""}, nil
}

// parseSkill splits a SKILL.md into its frontmatter, if any, and the rest.
func parseSkill(text string) (fields frontmatter, content string, err error) {
	if strings.TrimSpace(text) == "" {
		return fields, "", errors.New("the file is empty")
	}
	skipped := preamble.FindString(text)
	match := fenced.FindStringSubmatch(text[len(skipped):])
	if match == nil {
		return fields, text, nil
	}
	if len(match[1]) > maxFrontmatter {
		return fields, "", fmt.Errorf("the frontmatter is larger than the limit of %d KB", maxFrontmatter>>10)
	}
	source := strings.Repeat("\n", 1+strings.Count(skipped, "\n")) + match[1] // so that an error's line is the file's
	if err = yaml.Unmarshal([]byte(source), &fields); err != nil {
		lenient := plainWithColon.ReplaceAllStringFunc(source, func(line string) string {
			parts := plainWithColon.FindStringSubmatch(line)
			return parts[1] + ": " + strconv.Quote(parts[2])
		})
		if fields = (frontmatter{}); yaml.Unmarshal([]byte(lenient), &fields) != nil {
			return fields, "", errors.New("the frontmatter is not valid: " + oneLine(strings.TrimPrefix(err.Error(), "yaml: ")))
		}
	}
	return fields, text[len(skipped)+len(match[0]):], nil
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

// copyForHost writes a plain copy of a skill that OpenCode 1 would drop, since it
// is given only a path, and returns the copy's. It is "" if none is needed.
func copyForHost(skill parsedSkill, env handlers.Env) (string, error) {
	raw, err := os.ReadFile(skill.Path)
	if err != nil || env.Can().TakeParsedSkills || (skill.named && plainStart.Match(raw)) {
		return "", err
	}
	path := filepath.Join(env.Cache, "skills", store.Key(skill.Path), skillFile)
	text := fmt.Sprintf("---\nname: %q\ndescription: %q\n---\n%s", skill.Name, skill.Description, skill.Content)
	return path, store.WriteFile(path, []byte(text), 0o600)
}
