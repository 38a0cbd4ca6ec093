package route

import (
	"cmp"
	"encoding/json"
	"math"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/opencode/hostconfig"
)

// Settings is the host that makes a request, and how the user has set it up.
type Settings struct {
	Can     handlers.Capabilities
	Version string
	// Reserve is the room that compaction keeps free: tokens, or a share such as "20%".
	Reserve json.RawMessage
	// MaxAnswer replaces the host's own bound on an answer, in tokens.
	MaxAnswer int
	// Warming is the setting of that name: true, false or its details.
	Warming json.RawMessage
	// Agent holds the options of the agent that asks.
	Agent Options
	// Subagent says that it is one, whose cache the host does not keep warm.
	Subagent bool
}

// ReadSettings reads the config files, since OpenCode 2 shows its plugins none of this.
func ReadSettings(place handlers.Place, major int, version string) Settings {
	settings := Settings{Can: handlers.CapabilitiesOf(major), Version: version}
	settings.MaxAnswer, _ = strconv.Atoi(os.Getenv("OPENCODE_EXPERIMENTAL_OUTPUT_TOKEN_MAX")) // rarely set
	for _, file := range hostconfig.Read(place, major) {
		var config struct {
			Compaction struct{ Reserved, Buffer json.RawMessage }
			Warming    json.RawMessage
		}
		_ = json.Unmarshal(file.JSON, &config) // the host reports a file that it cannot read
		settings.Reserve = last(settings.Reserve, config.Compaction.Reserved)
		if settings.Can.ReserveShareOfWindow {
			settings.Reserve = last(settings.Reserve, config.Compaction.Buffer)
		}
		settings.Warming = last(settings.Warming, config.Warming)
	}
	return settings
}

func last(weaker, stronger json.RawMessage) json.RawMessage {
	if len(stronger) > 0 {
		return stronger
	}
	return weaker
}

// The hosts' own figures, in tokens.
const (
	maxAnswer    = 32_000
	maxReserve   = 20_000
	leastBuffer  = 16_000
	bufferedPart = 0.15
)

// compactAt returns the size of a request at which the host compacts, or zero.
func (s Settings) compactAt(model handlers.Model) int {
	if s.Can.ReserveShareOfWindow {
		window := min(cmp.Or(model.MaxInput, model.Context), cmp.Or(model.Context, model.MaxInput))
		if reserve, set := s.reserve(window); set && reserve < window {
			return window - reserve
		}
		reserve := int(float64(window) * bufferedPart)
		if window >= 2*leastBuffer {
			reserve = max(reserve, leastBuffer)
		}
		return window - reserve
	}

	limit := cmp.Or(s.MaxAnswer, maxAnswer)
	answer := cmp.Or(min(model.MaxOutput, limit), limit)
	if model.MaxInput == 0 || model.Context == 0 {
		return max(model.Context-answer, 0)
	}
	reserve, set := s.reserve(model.MaxInput)
	if !set {
		reserve = min(answer, maxReserve)
	}
	return max(model.MaxInput-reserve, 0)
}

func (s Settings) reserve(window int) (tokens int, set bool) {
	number, isShare := strings.CutSuffix(strings.Trim(string(s.Reserve), `"`), "%")
	value, err := strconv.ParseFloat(number, 64)
	if isShare {
		value *= float64(window) / 100
	}
	return int(math.Round(value)), err == nil && value >= 0
}

// KeptWarm returns for how long after a request the host renews a cache of the
// given lifetime with requests of its own.
func (s Settings) KeptWarm(model Listing, lifetime time.Duration) time.Duration {
	warming := WarmingOf(last(s.Warming, model.Options.Cache.Warming))
	if !s.Can.WarmCaches || s.Subagent || warming.Interval > lifetime {
		return 0
	}
	return warming.Duration
}

// Warming says that the host makes a request at each Interval of a pause, for the
// Duration. The zero value is off.
type Warming struct{ Interval, Duration time.Duration }

// WarmingOf reads the setting of that name.
func WarmingOf(setting json.RawMessage) Warming {
	usual := Warming{Interval: 4 * time.Minute, Duration: 30 * time.Minute}
	var details *struct{ Interval, Duration string }
	switch {
	case string(setting) == "true":
		return usual
	case json.Unmarshal(setting, &details) != nil || details == nil:
		return Warming{}
	}
	return Warming{cmp.Or(parseDuration(details.Interval), usual.Interval), cmp.Or(parseDuration(details.Duration), usual.Duration)}
}

var (
	durationText = regexp.MustCompile(`^(\d+(?:\.\d+)?)\s*(ms|milli|[smhdw])`)
	units        = map[string]time.Duration{
		"ms": time.Millisecond, "milli": time.Millisecond, "s": time.Second, "m": time.Minute, "h": time.Hour, "d": 24 * time.Hour, "w": 7 * 24 * time.Hour,
	}
)

// parseDuration reads both "1h" and "4 minutes". Anything else is zero.
func parseDuration(text string) time.Duration {
	match := durationText.FindStringSubmatch(text)
	if match == nil {
		return 0
	}
	count, _ := strconv.ParseFloat(match[1], 64) // the pattern admits only numbers
	return time.Duration(count * float64(units[match[2]]))
}
