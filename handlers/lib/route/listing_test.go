package route

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/handlerstest"
)

var (
	first  = Settings{Can: handlers.CapabilitiesOf(1), Version: "1.19.5"}
	second = Settings{Can: handlers.CapabilitiesOf(2), Version: "2.2.5"}
)

// listing decodes the fields of a model as the loader sends them.
func listing(t testing.TB, fields string) (model Listing) {
	if err := json.Unmarshal([]byte("{"+fields+"}"), &model); err != nil {
		t.Fatal(err)
	}
	return model
}

const (
	priced = `,"price":{"input":2,"output":10,"cacheRead":0.2}`
	claude = `"provider":"anthropic","id":"claude-sonnet-4-5","price":{"input":4,"output":20,"cacheRead":0.4,"cacheWrite":5}`
)

func TestThinkingIsDroppedOnlyWhereTheHostAsksForIt(t *testing.T) {
	const (
		anthropic = `,"sdk":"@ai-sdk/anthropic"`
		native    = `,"sdk":"@opencode/ai/providers/anthropic"`
		opus      = `"apiID":"claude-opus-5-5"`
		arn       = `"apiID":"arn:aws:bedrock:us-east-1:1:application-inference-profile/a1","sdk":"@ai-sdk/amazon-bedrock"`
		refuse    = `{"thinking":{"blockBinding":false}}`
	)
	const free, dropped, frozen = "free", "dropped", "frozen"
	for fields, want := range map[string]string{
		opus + anthropic: dropped,
		opus + native:    dropped,
		`"apiID":"us.anthropic.claude-opus-5-5-v1:0","sdk":"@ai-sdk/amazon-bedrock"`:                     dropped,
		opus + `,"sdk":"@opencode/ai/providers/amazon-bedrock/mantle/messages"`:                          dropped,
		`"apiID":"claude-sonnet-4-20250514"` + anthropic:                                                 free,
		`"apiID":"claude-fable-5"` + anthropic:                                                           free,
		`"apiID":"MiniMax-M3"` + anthropic:                                                               free,
		`"apiID":"smart","sdk":"@ai-sdk/openai-compatible"`:                                              free,
		`"apiID":"brand-new","family":"brand"` + anthropic:                                               free,
		`"apiID":"thinkingmachines/Inkling"` + anthropic:                                                 free,
		`"apiID":"us.acme.brand-new-v1:0","sdk":"@ai-sdk/amazon-bedrock"`:                                free,
		`"apiID":"qwen/qwen3.8-27b-fable","family":"qwen"`:                                               free,
		`"apiID":"gpt-6.1-sol"`:                                                                          free,
		`"apiID":"gpt-5-2025-08-07"`:                                                                     free,
		`"apiID":"gpt-6.2-astra","sdk":"@ai-sdk/openai"`:                                                 dropped,
		`"apiID":"openai/gpt-7"`:                                                                         dropped,
		`"apiID":"team-gpt-6-3"`:                                                                         dropped,
		`"apiID":"deployment","name":"GPT 6.2 Sol"`:                                                      dropped,
		`"apiID":"~openai/gpt-sol-latest"`:                                                               dropped,
		arn + `,"id":"claude-sonnet-4-5"`:                                                                free,
		arn + `,"id":"claude-opus-5-5"`:                                                                  frozen,
		arn + `,"id":"team"`:                                                                             frozen,
		`"apiID":"smart","name":"Opus 5.5"` + anthropic:                                                  frozen,
		`"apiID":"claude-opus-latest"` + native:                                                          frozen,
		`"apiID":"claude-5-5-opus"` + native:                                                             frozen,
		`"apiID":"claude-mythos-5-1"` + anthropic:                                                        frozen,
		opus + `,"sdk":"@openrouter/ai-sdk-provider"`:                                                    frozen,
		opus + anthropic + `,"options":` + refuse:                                                        frozen,
		opus + anthropic + `,"variants":[{},` + refuse + `]`:                                             frozen,
		opus + native + `,"asksToDrop":false`:                                                            frozen,
		`"provider":"claude-agent","apiID":"opus","sdk":"aisdk:@opencode/claude-agent"`:                  frozen,
		`"apiID":"smart","asksToDrop":true` + native:                                                     dropped,
		opus + native + `,"options":{"thinking":{"block_binding":{"prefix_mismatch_behavior":"error"}}}`: frozen,
		arn + `,"options":{"reasoningConfig":{"blockBinding":{"prefixMismatchBehavior":"drop_block"}}}`:  dropped,
	} {
		got, route := free, Of(listing(t, fields), first)
		if route.BindsThinking {
			got = map[bool]string{true: dropped, false: frozen}[route.DropsThinking]
		}
		if got != want {
			t.Errorf("%s: %s, want %s", fields, got, want)
		}
	}

	refusing := first
	refusing.Agent = listing(t, `"options":`+refuse).Options
	for _, settings := range []Settings{refusing, {Version: "1.15.13"}, {}} {
		if Of(listing(t, opus+anthropic), settings).DropsThinking {
			t.Errorf("dropped under %+v", settings)
		}
	}
}

func TestRoutesThatAreNotAnOrdinaryAPI(t *testing.T) {
	for fields, want := range map[string]handlers.Route{
		`"provider":"claude-agent","id":"opus"`:                         {BindsThinking: true, OwnPrompt: true},
		`"provider":"lmstudio","id":"gpt-oss-20b"`:                      {Local: true},
		`"provider":"desk","id":"qwen3","server":"192.168.1.9"`:         {Local: true},
		`"provider":"desk","id":"qwen3","server":"[::1]"`:               {Local: true},
		`"provider":"ollama","id":"qwen3:480b-cloud"`:                   {},
		`"provider":"proxy","id":"gpt-5.2","server":"localhost"`:        {},
		`"provider":"proxy","id":"qwen3","server":"localhost"` + priced: {},
		`"provider":"plan","id":"qwen3","server":"api.example.com"`:     {},
		`"provider":"github-copilot","id":"gpt-5.2"` + priced:           {},
		`"provider":"github-copilot-enterprise","id":"gpt-5.2"`:         {PerRequest: true},
	} {
		if got := Of(listing(t, fields), second); got != want {
			t.Errorf("%s: %+v", fields, got)
		}
	}
}

func TestWhereEachHostCompacts(t *testing.T) {
	for _, c := range []struct {
		major          int
		limits, config string
		want           int
	}{
		{1, `"context":200000,"maxOutput":64000`, `{}`, 168_000},
		{1, `"context":400000,"maxInput":272000,"maxOutput":128000`, `{}`, 252_000},
		{1, `"context":400000,"maxInput":272000`, `{"compaction":{"reserved":0,"buffer":9}}`, 272_000},
		{1, ``, `{}`, 0},
		{2, `"context":200000,"maxOutput":64000`, `{}`, 170_000},
		{2, `"context":40000`, `{}`, 24_000},
		{2, `"context":20000`, `{}`, 17_000},
		{2, `"context":400000,"maxInput":100000`, `{"compaction":{"buffer":"40%"}}`, 60_000},
		{2, `"context":100000`, "\ufeff{\"compaction\":{\"reserved\":50000,},} // mine", 50_000},
		{2, `"context":200000`, `{"compaction":{"buffer":200000}}`, 170_000},
		{2, `"context":200000`, `{"compaction":`, 170_000},
		{2, ``, `{}`, 0},
	} {
		if got := Of(listing(t, c.limits), settingsFrom(t, c.major, c.config)).CompactAt; got != c.want {
			t.Errorf("%+v: %d", c, got)
		}
	}
}

func settingsFrom(t *testing.T, major int, config string) Settings {
	place := handlerstest.Place(t)
	if err := os.MkdirAll(place.HostConfig, 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(place.HostConfig, "opencode.jsonc"), []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	return ReadSettings(place, major, "")
}

func TestOnlyATopLevelSessionOfAHostThatWarmsIsKeptWarm(t *testing.T) {
	const config = `{"warming":{"interval":"4 minutes"}}`
	subagent := settingsFrom(t, 2, config)
	subagent.Subagent = true
	for i, settings := range []Settings{settingsFrom(t, 2, config), subagent, settingsFrom(t, 1, config), settingsFrom(t, 2, `{"warming":false}`)} {
		if kept := settings.KeptWarm(listing(t, claude), 5*time.Minute); (kept == 30*time.Minute) != (i == 0) {
			t.Errorf("case %d: kept warm for %v", i, kept)
		}
	}
}
