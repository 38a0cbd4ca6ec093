package route

import (
	"regexp"
	"slices"
	"strings"

	"golang.org/x/mod/semver"
)

// From version 5.1, Claude signs each thinking block together with all that
// precedes it. After a change to the history the provider refuses the request,
// unless the request asks for the outdated blocks to be dropped.
//
// Two questions follow, and their doubts go opposite ways. Whether a model binds
// its thinking is judged from every name that it has, and in doubt it does.
// Whether the host asks for the drop is judged as the host judges it, from the id
// that it sends. So a Bedrock ARN that the user calls claude-opus-5-5 binds, and
// gets no drop.
//
// From GPT-6.2, OpenAI binds reasoning in the same way. It refuses nothing, and
// drops what is outdated without being asked.

type thinkingOptions struct {
	Type string `json:"type"`
	// The binding is false, or says what the provider does on a mismatch.
	BlockBinding      any `json:"blockBinding"`
	SnakeBlockBinding any `json:"block_binding"`
}

const dropBlock = "drop_block"

// onMismatch returns what the options tell the provider to do, or "" if they
// leave that to the host.
func (o Options) onMismatch() string {
	for _, binding := range []any{o.Thinking.BlockBinding, o.Thinking.SnakeBlockBinding, o.ReasoningConfig.BlockBinding} {
		fields, _ := binding.(map[string]any)
		switch {
		case fields["prefixMismatchBehavior"] == dropBlock, fields["prefix_mismatch_behavior"] == dropBlock:
			return dropBlock
		case binding != nil:
			return "error"
		}
	}
	return ""
}

func (o Options) refusesDrop() bool { return o.onMismatch() == "error" }

func (o Options) disablesThinking() bool {
	off := []string{"disabled", "between_tools"}
	return slices.Contains(off, o.Thinking.Type) || slices.Contains(off, o.ReasoningConfig.Type)
}

func (l Listing) bindsThinking() bool {
	if l.Provider == claudeAgent {
		// The host answers a changed history by restarting Claude Code and pasting
		// the later steps in as one text, which loses their thinking in any version.
		return true
	}
	if l.IsClaude() {
		known := l.version(claudeVersion)
		return known == Version{} || known.AtLeast(5, 1)
	}
	return l.dropsUnasked() || l.AsksToDrop != nil || l.sendsBinding() && l.isAlias() && !l.IsLocal()
}

// bedrockVendor matches a Bedrock id, which starts with the model's maker.
var bedrockVendor = regexp.MustCompile(`^[a-z0-9]+(?:\.[a-z]+)?\.[a-z][^/]*$`)

// isAlias reports whether nothing says whose model it is. The host's catalog gives
// each model a family, so only one of the user's own can be an alias.
func (l Listing) isAlias() bool {
	hasVendor := strings.HasSuffix(l.SDK, "amazon-bedrock") && bedrockVendor.MatchString(l.APIID)
	return l.Family == "" && !hasVendor && !otherVendors.MatchString(l.Provider+" "+strings.Join(l.names(), " "))
}

var latestGPT = regexp.MustCompile(`gpt-(?:[a-z]+-)?latest`)

// dropsUnasked reports whether the provider drops outdated reasoning by itself.
func (l Listing) dropsUnasked() bool {
	known := l.GPT()
	return known.AtLeast(6, 2) || known == Version{} && slices.ContainsFunc(l.names(), latestGPT.MatchString)
}

// nativeSDKs starts the names of OpenCode 2's own provider packages.
const nativeSDKs = "@opencode/ai/providers/"

// sendsBinding reports whether the model's package can ask for the drop at all.
func (l Listing) sendsBinding() bool {
	if name, native := strings.CutPrefix(l.SDK, nativeSDKs); native {
		return strings.HasPrefix(name, "anthropic") || strings.HasSuffix(name, "messages") || name == "amazon-bedrock"
	}
	return slices.Contains([]string{"@ai-sdk/anthropic", "@ai-sdk/google-vertex/anthropic", "@ai-sdk/amazon-bedrock"}, l.SDK)
}

// The forms of id in which the two families of packages recognise a version.
var (
	nativeClaudeID = regexp.MustCompile(`(?:^|[./])claude-[a-z]+-(\d+)(?:[.-](\d\d?))?(?:$|[-:@])`)
	aiSDKClaudeID  = regexp.MustCompile(`claude-(?:[a-z]+-)?(\d+)(?:[.-](\d\d?))?(?:$|[-.@])`)
)

func (l Listing) dropsThinking(hostVersion string, agent Options) bool {
	if l.dropsUnasked() {
		return true
	}
	if !l.sendsBinding() || semver.Compare("v"+hostVersion, "v1.19.0") < 0 {
		return false
	}
	// Every variant counts: thinking stays outdated when the user switches to another.
	refused := slices.ContainsFunc(append([]Options{l.Options, agent}, l.Variants...), Options.refusesDrop)
	if refused || l.Options.disablesThinking() || agent.disablesThinking() {
		return false
	}
	id := strings.ToLower(l.APIID)
	switch {
	case l.AsksToDrop != nil:
		return *l.AsksToDrop
	case strings.HasPrefix(l.SDK, nativeSDKs):
		return versionIn(id, nativeClaudeID).AtLeast(5, 1)
	case l.Options.onMismatch() == dropBlock && l.Options.Thinking.SnakeBlockBinding == nil:
		return true // only these packages pass the user's own request on
	}
	sent := versionIn(id, aiSDKClaudeID)
	exempt := sent == Version{5, 1} && strings.Contains(id, "mythos")
	return sent.AtLeast(5, 1) && !exempt
}
