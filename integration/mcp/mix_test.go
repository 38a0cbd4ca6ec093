package mcp_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/opencode-tare/tare/handlers/mcp/mcptest"
	"github.com/opencode-tare/tare/integration/host"
	"github.com/opencode-tare/tare/integration/model"
)

// These three features all write about skills. Side by side, similar plugins
// pointed the model at a catalog that another had removed.
func (shared sharedHost) mixes(t *testing.T) {
	config := object{"mcp": object{"box": mcptest.New(t).Entry()}}
	files := map[string]string{".claude/skills/tea/SKILL.md": "---\nname: tea\ndescription: Brew it.\n---\nBoil the water.\n"}
	for mix := range 8 {
		system, skills, mcp := mix&1 > 0, mix&2 > 0, mix&4 > 0
		t.Run(fmt.Sprintf("system %v, skills %v, mcp %v", system, skills, mcp), func(t *testing.T) {
			h, s := shared.open(t, host.Options{Files: files, Config: config, Tare: object{
				"system": object{"enabled": system}, "skills": object{"enabled": skills}, "mcp": object{"enabled": mcp},
				"prune": object{"enabled": system != skills},
			}})
			turn := s.Run("", "make tea", model.Do(h.Skill("tea")))
			first := turn.First()
			prompt, head := first.SystemText(), first.SystemText()
			for _, name := range first.ToolNames() {
				head += first.Tool(name).Description
			}
			for claim, holds := range map[string]bool{
				"the skill is named and loads":             strings.Contains(prompt, "tea") && strings.Contains(turn.Last().NewestResults()[0].Text, "Boil the water."),
				"no text points at a catalog that is gone": strings.Contains(head, "available_skills") == strings.Contains(prompt, "<available_skills>"),
				"skillsearch comes with its feature":       (first.Tool("skillsearch") != nil) == skills && (skills || !strings.Contains(head, "skillsearch")),
				"the proxy comes with its skill":           (first.Tool("mcp") != nil) == mcp && strings.Contains(prompt, "mcp-box") == mcp,
				"recall comes with its feature":            (first.Tool("recall") != nil) == (system != skills),
			} {
				if !holds {
					t.Errorf("it is false that %s", claim)
				}
			}
		})
	}
}
