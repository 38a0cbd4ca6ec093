package route

import (
	"encoding/json"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/opencode-tare/tare/handlers"
)

// A Listing is a model as the host's models service describes it. What the host
// does not know is zero.
type Listing struct {
	handlers.Model
	// Name and Family may tell what stands behind an alias.
	Name   string `json:"name"`
	Family string `json:"family"`
	// Server is the host name in the provider's address.
	Server string `json:"server"`
	Tiers  []Tier `json:"tiers"`
	// Options are the user's for the model, and Variants those of its variants.
	Options  Options   `json:"options"`
	Variants []Options `json:"variants"`
	// AsksToDrop is OpenCode 2's supportsThinkingBlockBinding, if it is set.
	AsksToDrop *bool `json:"asksToDrop"`
}

// A Tier is the price of a whole request whose prompt is Above a number of tokens.
type Tier struct {
	Above int            `json:"above"`
	Price handlers.Price `json:"price"`
}

// Options are the provider options that bear on the cache, in each host's spelling.
type Options struct {
	Thinking        thinkingOptions `json:"thinking"`
	ReasoningConfig thinkingOptions `json:"reasoningConfig"`

	Cache                ttlOption `json:"cache"`
	CacheControl         ttlOption `json:"cacheControl"`
	PromptCacheOptions   ttlOption `json:"promptCacheOptions"`
	PromptCacheRetention string    `json:"promptCacheRetention"`
}

type ttlOption struct {
	TTL string `json:"ttl"`
	// Warming overrides the setting of that name for one model.
	Warming json.RawMessage `json:"warming"`
}

// UnmarshalJSON skips an option of an unexpected type. The hosts pass any value
// on to the provider, and one odd option must not hide the list of models.
func (o *Options) UnmarshalJSON(data []byte) error {
	type plain Options
	_ = json.Unmarshal(data, (*plain)(o))
	return nil
}

// Lifetime returns the one that the options ask for, or zero.
func (o Options) Lifetime() time.Duration {
	if o.PromptCacheRetention == "in_memory" {
		return 10 * time.Minute
	}
	for _, text := range []string{o.Cache.TTL, o.CacheControl.TTL, o.PromptCacheOptions.TTL, o.PromptCacheRetention} {
		if lifetime := parseDuration(text); lifetime > 0 {
			return lifetime
		}
	}
	return 0
}

// names returns what the model is called, the most telling first.
func (l Listing) names() []string {
	return []string{strings.ToLower(l.APIID), strings.ToLower(l.ID), strings.ToLower(l.Name), strings.ToLower(l.Family)}
}

// Mentions reports whether any of the model's names holds a word, given in lower case.
func (l Listing) Mentions(word string) bool {
	return slices.ContainsFunc(l.names(), func(name string) bool { return strings.Contains(name, word) })
}

// claudeAgent is OpenCode 2's provider that runs Claude Code. Its models have
// names like "opus".
const claudeAgent = "claude-agent"

var (
	claudeName    = regexp.MustCompile(`claude|\b(opus|sonnet|haiku|fable|mythos)\b`)
	claudeVersion = regexp.MustCompile(`(?:claude|opus|sonnet|haiku|fable|mythos)[- ](\d\d?)(?:[.-](\d\d?))?(?:\D|$)`)
	gptVersion    = regexp.MustCompile(`gpt[- ]?(\d)(?:[.-](\d\d?))?(?:\D|$)`)
	kimiVersion   = regexp.MustCompile(`(?:kimi[- ]|^)k(\d)(?:[.p-](\d))?(?:\D|$)`)
	// otherVendors serve their own models in Anthropic's format, or through Bedrock.
	otherVendors = regexp.MustCompile(`minimax|kimi|moonshot|glm|qwen|deepseek|mimo|gpt|gemini|gemma|grok|llama|mistral|nova|muse|nemotron|palmyra|inkling`)
)

// IsClaude reports whether the model is a Claude. It goes by the family first, since
// models that were trained on Claude's answers carry its name too.
func (l Listing) IsClaude() bool {
	named := slices.ContainsFunc(l.names(), claudeName.MatchString)
	return l.Provider == claudeAgent || named && !otherVendors.MatchString(strings.ToLower(l.Family))
}

// A Version is a model's, such as 5.1. The zero value is unknown.
type Version struct{ major, minor int }

// AtLeast is false for an unknown version.
func (v Version) AtLeast(major, minor int) bool {
	return v.major > major || v.major == major && v.minor >= minor
}

// versionIn takes a pattern whose two groups are the major and the minor.
func versionIn(name string, pattern *regexp.Regexp) (found Version) {
	if match := pattern.FindStringSubmatch(name); match != nil {
		found.major, _ = strconv.Atoi(match[1])
		found.minor, _ = strconv.Atoi(match[2]) // none is zero
	}
	return found
}

// GPT returns the model's version if it is a GPT.
func (l Listing) GPT() Version { return l.version(gptVersion) }

// Kimi returns the model's version if it is a Kimi, such as 3 for K3.
func (l Listing) Kimi() Version { return l.version(kimiVersion) }

func (l Listing) version(pattern *regexp.Regexp) Version {
	for _, name := range l.names() {
		if found := versionIn(name, pattern); found != (Version{}) {
			return found
		}
	}
	return Version{}
}

var (
	localProviders = regexp.MustCompile(`^(ollama|lm-?studio|vllm|llama\.?cpp)$`)
	// hostedOnly names models that a server on the user's machine can only relay.
	hostedOnly = regexp.MustCompile(`gpt-\d|gemini|grok|[:-]cloud$`)
)

// IsLocal reports whether the user runs the model. A nearby address alone does
// not show that, since many put a proxy there.
func (l Listing) IsLocal() bool {
	relayed := l.Price.Input > 0 || l.IsClaude() || slices.ContainsFunc(l.names(), hostedOnly.MatchString)
	return !relayed && (localProviders.MatchString(l.Provider) || isNearby(l.Server))
}

func isNearby(server string) bool {
	if address, err := netip.ParseAddr(strings.Trim(server, "[]")); err == nil {
		return address.IsLoopback() || address.IsPrivate() || address.IsUnspecified()
	}
	return server == "localhost" || server == "host.docker.internal" || strings.HasSuffix(server, ".local")
}
