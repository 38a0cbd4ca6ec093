package main

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/opencode-tare/tare/bridge/config"
	"github.com/opencode-tare/tare/handlers/lib/handlerstest"
)

func loadDCP(t *testing.T, user, project, own string) config.Options {
	t.Setenv("OPENCODE_CONFIG_DIR", "")
	place := handlerstest.Place(t)
	handlerstest.WriteFiles(t, place.HostConfig, map[string]string{"dcp.jsonc": user})
	handlerstest.WriteFiles(t, place.Worktree, map[string]string{".opencode/dcp.jsonc": project})
	return config.Load(features, place, []byte(`{"prune": {`+own+`}}`))
}

func pruneOptions(loaded config.Options) string {
	text, _ := json.MarshalIndent(loaded.Features["prune"], "", " ")
	return string(text)
}

func TestALaterDCPKeyActsAsItsEquivalent(t *testing.T) {
	const (
		usual    = `"protectedTools": ["task", "todowrite", "todoread", "prune"`
		noTool   = `"strategies": {"onTool": []}`
		noModels = `"strategies": {"onTool": [], "onIdle": []}`
	)
	for _, c := range []struct{ user, project, own, same, noted string }{
		{user: `{"tools": {"settings": {"protectedTools": ["a"]}}}`, same: usual + `, "a"]`},
		{user: `{"compress": {"protectedTools": ["a_*"]}, "commands": {"protectedTools": []}}`, same: usual + `, "a_*"]`},
		{user: `{"protectedTools": ["a"], "strategies": {"purgeErrors": {"protectedTools": ["b"]}}}`, project: `{"compress": {"protectedTools": ["c"]}}`,
			same: `"protectedTools": ["a", "b", "c"]`},
		{user: `{"compress": {"protectedTools": ["a"]}}`, own: `"protectedTools": ["b"]`, same: `"protectedTools": ["b"]`},
		{user: `{"turnProtection": {"enabled": true}}`, same: `"protectedTurns": 4`},
		{user: `{"turnProtection": {"enabled": false, "turns": 6}}`},
		{user: `{"turnProtection": {"enabled": true, "turns": 6}}`, project: `{"turnProtection": {"turns": 2.0}}`, same: `"protectedTurns": 2`},
		{user: `{"turnProtection": {"enabled": true, "turns": 6}}`, project: `{"turnProtection": {"enabled": false}}`},
		{user: `{"pruneNotification": "off", "pruneNotificationType": "chat"}`, same: `"pruning_summary": "off"`, noted: "pruneNotificationType"},
		{user: `{"pruneNotification": "off"}`, own: `"pruning_summary": "minimal"`, same: `"pruning_summary": "minimal"`},
		{user: `{"experimental": {"allowSubAgents": true, "customPrompts": true}}`, same: `"subagents": true`, noted: "experimental.customPrompts"},
		{own: `"allowSubAgents": true, "maxContextLimit": "70%"`, same: `"subagents": true`, noted: "prune.maxContextLimit"},
		{user: `{"tools": {"settings": {"nudgeEnabled": true, "nudgeFrequency": 7}}}`, same: `"nudge_freq": 7`},
		{user: `{"tools": {"settings": {"nudgeEnabled": false, "nudgeFrequency": 7}}}`, same: `"nudge_freq": 0`},
		{user: `{"tools": {"settings": {"nudgeEnabled": false}}}`, project: `{"tools": {"settings": {"nudgeFrequency": 7}}}`, same: `"nudge_freq": 0`},
		{user: `{"compress": {"permission": "deny"}}`, same: noTool},
		{user: `{"compress": {"permission": "deny"}}`, project: `{"compress": {"permission": "allow"}}`},
		{user: `{"compress": {"permission": "ask", "modelMaxLimits": {"a/b": 1}}}`, noted: "compress.modelMaxLimits.a/b, compress.permission"},
		{user: `{"manualMode": {"enabled": true, "automaticStrategies": true}}`, same: noModels},
		{user: `{"manualMode": {"enabled": true, "automaticStrategies": false}}`, same: noModels + `, "enabled": false`},
		{user: `{"manualMode": {"enabled": false, "automaticStrategies": false}}`},
		{user: `{"strategies": {"onIdle": {"enabled": false, "model": "a/b", "protectedTools": []}}}`, same: `"strategies": {"onIdle": []}, "model": "a/b"`},
		{user: `{"strategies": {"onIdle": ["deduplication", "ai-analysis"], "onTool": ["deduplication"]}}`, same: `"strategies": {"onTool": [], "onIdle": ["ai-analysis"]}`},
		{user: `{"strategies": {"onIdle": {"enabled": true}}}`, same: `"strategies": {"onIdle": ["ai-analysis"]}`},
		{user: `{"pruningMode": "smart"}`, same: `"strategies": {"onIdle": ["ai-analysis"]}`},
		{user: `{"strategies": {"deduplication": {"enabled": true}, "staleTools": {"turns": 3}}}`, noted: "strategies.deduplication.enabled, strategies.staleTools"},
	} {
		got, want := loadDCP(t, c.user, c.project, c.own), loadDCP(t, "", "", c.same)
		if diff := cmp.Diff(pruneOptions(want), pruneOptions(got)); diff != "" || len(got.Warnings)+len(want.Warnings) > 0 {
			t.Errorf("%+v: %q\n%s", c, got.Warnings, diff)
		}
		_, noted, _ := strings.Cut(strings.Join(got.Notes, "\n"), "no equivalent for ")
		if strings.TrimSuffix(noted, ", and applies the rest.") != c.noted {
			t.Errorf("%+v: the notes are %q", c, got.Notes)
		}
	}
}

func TestAWrongValueOfALaterDCPKeyIsNamedAsWrittenAndOnce(t *testing.T) {
	for file, want := range map[string]string{
		`{"pruneNotification": "loud"}`:                                                          `"pruneNotification" must be one of "off"`,
		`{"compress": {"protectedTools": "task"}}`:                                               `"compress.protectedTools" must be a list`,
		`{"turnProtection": {"enabled": true, "turns": 2.5}}`:                                    `"turnProtection.turns" must be a whole number`,
		`{"protectedTool": ["a"]}`:                                                               `Did you mean "protectedTools"?`,
		`{"nudge_freq": -1, "compress": [], "manualMode": {"enabled": {}}, "pruningMode": [[]]}`: `"nudge_freq" must be`,
	} {
		if got := loadDCP(t, "", file, "").Warnings; len(got) != 1 || !strings.Contains(got[0], want) {
			t.Errorf("%s: %q", file, got)
		}
	}
}

func TestDCPIsAlsoReadFromTheChosenConfigFolder(t *testing.T) {
	folder := t.TempDir()
	t.Setenv("OPENCODE_CONFIG_DIR", folder)
	handlerstest.WriteFiles(t, folder, map[string]string{"dcp.json": `{"nudge_freq": 77}`})
	place := handlerstest.Place(t)
	if got := pruneOptions(config.Load(features, place, nil)); !strings.Contains(got, `"nudge_freq": 77`) {
		t.Error(got)
	}
}
