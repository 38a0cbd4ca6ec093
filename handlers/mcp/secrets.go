package mcp

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/opencode-tare/tare/handlers/mcp/internal/catalog"
	"github.com/opencode-tare/tare/handlers/mcp/internal/client"
)

const (
	redacted = "[secret]"
	// Shorter values are words and numbers, which would garble the text around them.
	shortestSecret = 6
)

var (
	secretName = regexp.MustCompile(`(?i)token|secret|passw|credential|cookie|authorization|(key|auth|pass|pwd|pat|dsn)$`)
	keyLike    = regexp.MustCompile(`^[\w+=.~-]{20,}$`)
	// unbroken tells a key from a long name, such as a model's.
	unbroken = regexp.MustCompile(`[[:alnum:]]{12}`)
	// namedValue matches a header, or a member of a JSON object.
	namedValue = regexp.MustCompile(`([\w-]+)"?\s*:\s*"?([^"{]+)`)
)

// secrets collects the values that a server was given, and might repeat.
type secrets struct {
	// likely look like secrets by their name or their form. The others are
	// settings, which a tool's description may have good reason to mention.
	likely, others []string
}

func secretsOf(target client.Target, tokens ...string) secrets {
	s := secrets{likely: tokens}
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); secretName.MatchString(name) && name != "PWD" && name != "OLDPWD" {
			s.likely = append(s.likely, value)
		}
	}
	for _, named := range []map[string]string{target.Env, target.Headers} {
		for name, value := range named {
			s.add(name, value)
			s.others = append(s.others, value)
		}
	}
	for i := 1; i < len(target.Command); i++ {
		if name, value, found := strings.Cut(target.Command[i], "="); found {
			s.add(name, value)
		}
		flag := target.Command[i-1]
		if !strings.HasPrefix(flag, "-") || strings.Contains(flag, "=") {
			flag = ""
		}
		s.add(flag, target.Command[i])
	}
	s.add("", target.URL)
	return s
}

func (s *secrets) add(name, value string) {
	if secretName.MatchString(name) || keyLike.MatchString(value) && unbroken.MatchString(value) && strings.ContainsAny(value, "0123456789") {
		// What follows a scheme such as "Bearer" is also repeated alone.
		s.likely = append(s.likely, value, value[strings.LastIndex(value, " ")+1:])
	}
	address, err := url.Parse(value)
	if err != nil || address.Host == "" {
		for _, match := range namedValue.FindAllStringSubmatch(value, -1) {
			s.add(match[1], match[2])
		}
		return
	}
	password, _ := address.User.Password()
	s.likely = append(s.likely, password)
	s.others = append(s.others, address.RawQuery, address.User.String())
	for name, values := range address.Query() {
		s.add(name, values[0])
	}
	for segment := range strings.SplitSeq(address.Path, "/") {
		s.add("", segment)
	}
}

func redactor(values []string) *strings.Replacer {
	var pairs []string
	for _, value := range slices.SortedFunc(slices.Values(values), func(a, b string) int { return cmp.Compare(len(b), len(a)) }) {
		if len(value) >= shortestSecret {
			pairs = append(pairs, value, redacted)
		}
	}
	return strings.NewReplacer(pairs...)
}

// fromMessage takes every value out of an error or a server's stderr.
func (s secrets) fromMessage(text string) string {
	return redactor(slices.Concat(s.likely, s.others)).Replace(text)
}

// fromCatalog takes the likely secrets out of all that a catalog says.
func (s secrets) fromCatalog(listed *catalog.Catalog) {
	replacer := redactor(s.likely)
	listed.Instructions = replacer.Replace(listed.Instructions)
	for i, tool := range listed.Tools {
		var schema any
		_ = json.Unmarshal(tool.Schema, &schema) // it may have none
		listed.Tools[i].Description = replacer.Replace(tool.Description)
		listed.Tools[i].Schema = json.RawMessage(catalog.JSON(redactValues(schema, replacer)))
	}
}

// binding lists the keywords whose values a call must fit. They are left alone,
// since a password may well be "string" or "postgres".
var binding = []string{"type", "required", "enum", "const", "format", "pattern", "$ref"}

func redactValues(value any, replacer *strings.Replacer) any {
	switch value := value.(type) {
	case string:
		return replacer.Replace(value)
	case []any:
		for i, item := range value {
			value[i] = redactValues(item, replacer)
		}
	case map[string]any:
		for key, item := range value {
			if _, nested := item.(map[string]any); nested || !slices.Contains(binding, key) {
				value[key] = redactValues(item, replacer)
			}
		}
	}
	return value
}

const (
	maxCause  = 500
	maxStderr = 600
)

var colourCode = regexp.MustCompile("\x1b\\[[0-9;]*m")

func (s *server) secrets() secrets {
	login := s.login()
	return secretsOf(s.target, login.Access, login.Refresh)
}

// describe turns a failure into one line that is safe to show and to store.
func (s *server) describe(err error) string {
	secrets := s.secrets()
	clean := func(text string) string { return catalog.OneLine(catalog.Inert(secrets.fromMessage(text))) }
	detail := catalog.Shorten(clean(err.Error()), maxCause)
	if exit, ok := errors.AsType[*client.Exit](err); ok && strings.TrimSpace(exit.Stderr) != "" {
		stderr := clean(colourCode.ReplaceAllString(exit.Stderr, ""))
		detail += "; stderr ends: " + stderr[catalog.Boundary(stderr, max(0, len(stderr)-maxStderr)):]
	}
	return detail
}
