package mcp

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/store"
	"github.com/opencode-tare/tare/handlers/mcp/internal/catalog"
)

//go:embed skill.txt
var unlistedText string

const (
	guideOpens  = "<mcp_server>\n"
	guideCloses = "\n</mcp_server>"
	maxName     = 48
	maxPassage  = 1_000
)

var (
	unsafeInSkill = regexp.MustCompile(`[^\p{L}\p{N}_-]`)
	// OpenCode 1 also offers a skill as a command, in whose text !`…` runs a
	// shell and @path attaches a file.
	commandSyntax = regexp.MustCompile("!`|\\B@")
)

// skillName returns a name that is also safe as a folder's, and is not yet taken.
func skillName(server string, taken map[string]bool) string {
	name := "mcp-" + unsafeInSkill.ReplaceAllString(catalog.Shorten(server, maxName), "_")
	if taken[strings.ToLower(name)] {
		name += "-" + store.Key(server)[:6]
	}
	taken[strings.ToLower(name)] = true
	return name
}

// skills writes and returns the skills of the servers that the proxy offers.
func (p *pool) skills(servers []*server) (skills []handlers.Skill) {
	for _, s := range servers {
		if s.isProxied() {
			skills = append(skills, s.writeSkill())
		}
	}
	return skills
}

// writeSkill saves the server's skill. Its description says nothing that the
// server could change, since that would change the system prompt.
func (s *server) writeSkill() handlers.Skill {
	env := s.pool.env
	project := filepath.Join(folderOf(env.Place), "skills", store.Key(env.Directory))
	guide := commandSyntax.ReplaceAllStringFunc(s.guide(handlers.Request{}), func(found string) string { return fmt.Sprintf("&#%d;%s", found[0], found[1:]) })
	skill := handlers.Skill{
		Name:        s.skill,
		Description: "Tools of the MCP server " + catalog.Alias(s.name) + ".",
		Path:        filepath.Join(project, s.skill, "SKILL.md"),
		Content:     guideOpens + guide + guideCloses,
	}
	text := fmt.Sprintf("---\nname: %s\ndescription: %s\n---\n%s\n", skill.Name, catalog.JSON(skill.Description), skill.Content)
	if old, _ := os.ReadFile(skill.Path); string(old) != text {
		if err := store.WriteFile(skill.Path, []byte(text), 0o600); err != nil {
			env.Log.Error().Err(err).Msg("could not write a skill; the mcp tool lists the same")
		}
	}
	touch(project)
	return skill
}

// guide returns how to use the server now, for the agent of a request.
func (s *server) guide(request handlers.Request) string {
	switch now := s.snapshot(); {
	case now.runByHost:
		return s.elsewhere(request).Error()
	case now.catalog == nil:
		return catalog.Inert(fmt.Sprintf(strings.TrimSpace(unlistedText), request.NameOf(proxyName), catalog.JSON(catalog.Alias(s.name))))
	default:
		return visibleTo(s.name, now.catalog, request.Rules).Guide(request.NameOf(proxyName), s.name)
	}
}

// filterSkill puts the current guide into a server's skill as it is loaded. The
// host's copy is from its start, and is the same for every agent.
func (p *pool) filterSkill(ctx context.Context, call handlers.Invocation, output string) (string, error) {
	var args struct{ Name, ID string }
	_ = json.Unmarshal(call.Args, &args) // then it names no skill of ours
	s := p.first(func(s *server) bool { return s.skill == cmp.Or(args.ID, args.Name) })
	before, rest, found := strings.Cut(output, guideOpens)
	if s == nil || !found {
		return output, nil
	}
	s.awaitListing(ctx)
	_, after, _ := strings.Cut(rest, guideCloses)
	return before + guideOpens + s.guide(call.Request) + guideCloses + after, nil
}

// topics returns the passages that lead a search to the server, one for each tool.
func (s *server) topics() func(handlers.Rules) []string {
	var (
		mu       sync.Mutex
		from     *catalog.Catalog
		under    handlers.Rules
		passages []string
	)
	return func(rules handlers.Rules) []string {
		mu.Lock()
		defer mu.Unlock()
		if listed := s.snapshot().catalog; listed != nil && (listed != from || !slices.Equal(rules, under)) {
			from, under, passages = listed, rules, nil
			for _, tool := range visibleTo(s.name, listed, rules).Tools {
				passages = append(passages, tool.Name+" "+catalog.Shorten(tool.Description, maxPassage))
			}
		}
		return passages
	}
}
