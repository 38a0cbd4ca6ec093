package transcript

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/opencode-tare/tare/handlers/opencode/sessions"
)

// outline describes each message as a replay reads it, with its times in seconds.
func outline(t *testing.T, convert func([]byte, string) ([]byte, error), transcript string) (lines []string) {
	t.Helper()
	export, err := convert([]byte(strings.ReplaceAll(transcript, `"at":"`, `"timestamp":"1970-01-01T00:00:`)), "title")
	if err != nil {
		t.Fatal(err)
	}
	session, err := sessions.Parse(export)
	if err != nil {
		t.Fatal(err)
	}
	for _, m := range session.Messages {
		line := fmt.Sprintf("%d-%d %s %s %q %v", m.Created/1000, m.Completed/1000, m.Role, m.Model.ID, m.Text, m.Usage)
		if m.Summary {
			line = "summary " + m.Text
		}
		for _, call := range m.Calls {
			line += fmt.Sprintf(" %s%s=%q,failed=%t", call.Tool, call.Input, call.Output, call.Failed)
		}
		lines = append(lines, line)
	}
	return lines
}

func TestClaudeCode(t *testing.T) {
	got := outline(t, FromClaudeCode, `{"type":"progress","message":"of another type"}
{"at":"01Z","type":"user","message":{"content":"look"}}
{"at":"02Z","type":"assistant","message":{"id":"a","model":"claude","content":[{"type":"thinking","thinking":"hm"}],"usage":{"output_tokens":1}}}
{"at":"03Z","type":"assistant","message":{"id":"a","model":"claude","content":[{"type":"tool_use","id":"1","name":"Read","input":{"file_path":"<x>"}}]}}
{"at":"04Z","type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"1","content":"     9→nine\n    10→ten\n\n<system-reminder>\nmind\n</system-reminder>\n"}]}}
{"at":"05Z","type":"assistant","message":{"id":"a","model":"claude","content":[{"type":"tool_use","id":"2","name":"Bash","input":{}}],"usage":{"input_tokens":3,"output_tokens":9,"cache_read_input_tokens":20,"cache_creation_input_tokens":7}}}
{"at":"06Z","type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"2","is_error":true,"content":[{"type":"text","text":"no"}]}]}}
{"at":"07Z","type":"assistant","isSidechain":true,"message":{"id":"b","model":"claude","content":"a subagent"}}
{"at":"08Z","type":"assistant","message":{"id":"c","model":"<synthetic>","content":"a notice"}}
{"at":"09Z","type":"user","isCompactSummary":true,"message":{"content":"so far"}}
`)
	want := []string{
		`1-0 user  "look" {0 0 0 0}`,
		`2-6 assistant claude "" {3 9 20 7} read{"filePath":"<x>"}="9: nine\n10: ten",failed=false bash{}="no",failed=true`,
		`9-0 user  "" {0 0 0 0}`, "summary so far",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestCodex(t *testing.T) {
	const used = `{"type":"event_msg","payload":{"type":"token_count","info":{"last_token_usage":{"input_tokens":%d,"cached_input_tokens":20,"output_tokens":9,"reasoning_output_tokens":4}}}}`
	got := outline(t, FromCodex, fmt.Sprintf(`{"type":"turn_context","payload":{"model":"gpt"}}
{"type":"response_item","payload":{"type":"message","role":"developer","content":[{"text":"rules"}]}}
{"at":"01Z","type":"response_item","payload":{"type":"message","role":"user","content":[{"text":"look"}]}}
{"at":"02Z","type":"response_item","payload":{"type":"message","role":"assistant","content":[{"text":"so"}]}}
{"at":"03Z","type":"response_item","payload":{"type":"function_call","name":"exec_command","arguments":"{\"cmd\":\"ls\"}","call_id":"1"}}
{"at":"04Z","type":"response_item","payload":{"type":"function_call_output","call_id":"1","output":"x"}}
%[1]s
{"at":"05Z","type":"response_item","payload":{"type":"custom_tool_call","name":"apply_patch","input":"patch","call_id":"2"}}
%[1]s
%[2]s
{"at":"06Z","type":"response_item","payload":{"type":"custom_tool_call_output","call_id":"2","output":"done"}}
{"at":"07Z","type":"compacted","payload":{"message":"","replacement_history":[{"role":"user","content":[{"text":"look"}]},{"type":"compaction"}]}}
`, fmt.Sprintf(used, 30), fmt.Sprintf(used, 50)))
	want := []string{
		`1-0 user  "look" {0 0 0 0}`,
		`2-4 assistant gpt "so" {10 9 20 0} bash{"command":"ls"}="x",failed=false`,
		`5-6 assistant gpt "" {30 9 20 0} apply_patch{"patchText":"patch"}="done",failed=false`,
		`7-0 user  "" {0 0 0 0}`, "summary look",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestADamagedLineIsNamed(t *testing.T) {
	if _, err := FromCodex([]byte("{}\n\n{\"type\":"), ""); err == nil || !strings.HasPrefix(err.Error(), "line 3:") {
		t.Error(err)
	}
}
