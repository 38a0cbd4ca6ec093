// Package ledger tests the cache model and the accounts against real hosts.
package ledger

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/opencode-tare/tare/bridge/ledger"
	"github.com/opencode-tare/tare/integration/host"
	"github.com/opencode-tare/tare/integration/internal/published"
	"github.com/opencode-tare/tare/integration/model"
)

type object = map[string]any

// The two plugins do what the project's file "meddle" names.
const meddling = `import { readFileSync } from "node:fs";
const told = (directory, word) => readFileSync(directory + "/meddle", "utf8").includes(word);
let clock = 0;
const memo = (directory) => told(directory, "clock") ? "The time is " + ++clock : told(directory, "system") ? "Remember the milk." : "";
`

const pluginBefore = meddling + `export default { id: "before",
  async server({ directory }) { return { "experimental.chat.messages.transform": async (_, { messages }) => {
    if (told(directory, "history")) messages[0].parts[0].text += " Please.";
    if (told(directory, "pause")) messages.at(-1).info.time.created += 3600_000;
  } } },
  async setup(ctx) { await ctx.session.hook("context", ({ messages }) => {
    if (told(ctx.location.directory, "history")) messages[0].content[0].text += " Please.";
  }) } }`

const pluginAfter = meddling + `export default { id: "after",
  async server({ directory }) { return {
    "experimental.chat.system.transform": async (_, { system }) => { system[0] += "\n" + memo(directory) },
    "tool.definition": async ({ toolID }, tool) => { if (toolID === "glob" && told(directory, "tools")) tool.description = "Finds files." },
  } },
  async setup(ctx) { await ctx.session.hook("context", (event) => {
    event.system[0] = { ...event.system[0], text: event.system[0].text + "\n" + memo(ctx.location.directory) };
    if (told(ctx.location.directory, "tools")) event.tools.glob = { ...event.tools.glob, description: "Finds files." };
  }) } }`

const (
	usual = "claude-sonnet-4-5"
	// brief has a cache that any pause outlasts, by a setting that only OpenCode 2 has.
	brief = "claude-haiku-4-5"
)

// A bench is one running host. Starting one takes long, so all checks share it.
type bench struct {
	*host.Host
	server *host.Server
}

func TestInARealHost(t *testing.T) {
	host.Each(t, func(t *testing.T, version host.Version) {
		models := modelsOfRoutes()
		models[small] = object{"limit": object{"context": 100_000, "input": 100_000}}
		config := object{"provider": object{"mock": object{"models": models}}, "compaction": object{"reserved": 50_000}}
		if version.Major == 2 {
			config["warming"] = object{"interval": "30 minutes", "duration": fmt.Sprint(warming.Minutes(), " minutes")}
			models[brief] = object{"options": object{"cache": object{"ttl": "1ms"}}}
			models["claude-opus-4-6"] = object{"options": object{"cache": object{"ttl": "1h"}}}
		}
		ids := []string{usual, brief, small, "claude-opus-4-6"}
		for _, route := range routes {
			ids = append(ids, route.id)
		}
		folder := t.TempDir()
		host.WriteFiles(t, folder, map[string]string{"models.json": catalog})
		h := host.New(t, host.Options{
			Version: version, Wire: model.Anthropic, Models: ids, Plugins: []string{pluginBefore}, PluginsAfter: []string{pluginAfter},
			Config: config,
			Tare:   object{"debug": true, "prune": object{"timing": "immediate"}},
			Env:    map[string]string{"OPENCODE_MODELS_PATH": filepath.Join(folder, "models.json")},
			Files:  map[string]string{"meddle": "", "big.txt": strings.Repeat("a line that is kept in good order\n", 400)},
		})
		b := &bench{h, h.Serve()}
		t.Run("routes", b.testRoutes)
		t.Run("tiers", b.testTiers)
		t.Run("bound thinking", b.testBoundThinking)
		t.Run("small window", b.testSmallWindow)
		t.Run("misses", b.testMisses)
		t.Run("never hits", b.testNeverHits)
		t.Run("refused batch", b.testRefusedBatch)
		t.Run("a window that fills", b.testFullWindow) // last, since it moves to other projects
	})
}

// records waits until the ledger has booked all that the model was asked in a session.
func (b *bench) records(t *testing.T, session string) (records []ledger.Record, requests []*model.Request) {
	requests = slices.DeleteFunc(b.Model.Requests(model.Main, model.Compaction), func(r *model.Request) bool { return r.Session != session })
	host.WaitFor(t, "the records", func() bool {
		records, _ = ledger.Records(published.Place(b.Host), session)
		return len(records) >= len(requests)
	})
	return records, requests
}

func (b *bench) say(session, id, text string, steps ...model.Step) host.Turn {
	return b.server.Start(host.Prompt{Session: session, Model: id, Text: text}, steps...).Wait()
}

// longText gives a change of what precedes it something to lose.
var longText = strings.Repeat("Mind this long prompt. ", 600)

var resultID = regexp.MustCompile(`#\d+\]?\s*$`)

func pruneCall(result model.Result) model.Call {
	return model.Tool("prune", model.Args{"ids": []string{strings.Trim(resultID.FindString(result.Text), "#]\n")}})
}

func (b *bench) testMisses(t *testing.T) {
	first := b.say("", usual, longText, model.Do(b.Read("big.txt")), model.Say(longText))
	session, id, meddle := first.Session, usual, ""
	booked, _ := b.records(t, session)
	if slices.ContainsFunc(booked, func(r ledger.Record) bool { return r.Miss != nil }) {
		t.Errorf("a miss without a reason: %+v", booked)
	}
	expect := func(cause ledger.Cause, detail string, steps ...model.Step) {
		t.Helper()
		host.WriteFiles(t, b.Project, map[string]string{"meddle": meddle})
		b.say(session, id, "go on", steps...)
		earlier, misses := len(booked), 0
		booked, _ = b.records(t, session)
		for _, record := range booked[earlier:] {
			if miss := record.Miss; miss != nil {
				if misses++; miss.Cause != cause || !strings.Contains(miss.Detail, detail) || miss.Dollars <= 0 {
					t.Errorf("%+v, want %s with %q", *miss, cause, detail)
				}
			}
		}
		if (misses == 0) != (cause == "") {
			t.Errorf("%d misses by %q: %+v", misses, cause, booked[earlier:])
		}
	}

	expect(ledger.ByBatch, "", model.Do(pruneCall(first.Last().NewestResults()[0])))
	expect("", "")
	b.Model.ExpireCache()
	expect(ledger.ByProvider, "")
	meddle += " system"
	expect(ledger.BySystem, "is now: Remember the milk.")
	meddle += " tools"
	expect(ledger.ByTools, "glob, line 1 is now: Finds files.")
	meddle += " history"
	expect(ledger.ByHistory, "")
	id = brief
	expect(ledger.ByModel, "to mock/"+brief)
	b.Model.ExpireCache()
	meddle += " pause"
	expect(ledger.ByPause, "of ")
	meddle = strings.TrimSuffix(meddle, " pause")
	id = usual
	expect(ledger.ByModel, "to mock/"+usual)
	b.server.Compact(session)
	expect(ledger.ByCompaction, "")

	b.checkAccounts(t, session)
}

// checkAccounts compares what is shown with what the model billed.
func (b *bench) checkAccounts(t *testing.T, session string) {
	records, requests := b.records(t, session)
	var lastMiss *ledger.Miss
	for i, record := range records {
		if i >= len(requests) || math.Abs(record.Dollars-requests[i].Usage.Bill(model.Sonnet)) > 1e-7 {
			t.Fatalf("record %d of %d requests: %+v", i, len(requests), record)
		}
		lastMiss = cmp.Or(record.Miss, lastMiss)
	}
	var status ledger.SessionStatus
	host.WaitFor(t, "the status", func() bool {
		status = published.Status(b.Host).Sessions[session]
		return status.Requests == len(requests)
	})
	context := status.Context
	parts := context.System + context.Tools + context.Rest + context.Other
	for _, size := range context.Results {
		parts += size
	}
	if reported := requests[len(requests)-1].Usage.Prompt(); parts != reported || context.Other > reported/4 || *status.LastMiss != *lastMiss {
		t.Errorf("the provider reported %d: %+v", reported, status)
	}

	var stats ledger.Stats
	if output, err := b.Tare("stats", "--json").Output(); err != nil || json.Unmarshal(output, &stats) != nil {
		t.Fatalf("tare stats: %v\n%s", err, output)
	}
	if got := stats.BySession[session]; math.Abs(got.Spent.Dollars-model.Total(requests).Bill(model.Sonnet)) > 1e-6 || len(got.Misses) != 8 {
		t.Errorf("in the stats: %+v", got)
	}
	if output, err := b.Tare("stats").Output(); err != nil || !strings.Contains(string(output), "a changed system prompt") || !strings.Contains(string(output), "Scripted session") {
		t.Errorf("tare stats: %v\n%s", err, output)
	}
}

func (b *bench) testNeverHits(t *testing.T) {
	host.WriteFiles(t, b.Project, map[string]string{"meddle": "clock"})
	defer host.WriteFiles(t, b.Project, map[string]string{"meddle": ""}) // a changing prompt would have bound thinking refused
	var steps []model.Step
	for i := range 7 {
		steps = append(steps, model.Do(b.Glob(strconv.Itoa(i))))
	}
	b.records(t, b.say("", usual, longText, steps...).Session)
	host.WaitFor(t, "the warning", func() bool { return len(published.Status(b.Host).Warnings) > 0 })
	if warnings := published.Status(b.Host).Warnings; len(warnings) != 1 || !strings.Contains(warnings[0], "is now: The time is") {
		t.Errorf("warnings: %q", warnings)
	}
}
