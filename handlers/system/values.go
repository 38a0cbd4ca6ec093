package system

import (
	"cmp"
	_ "embed"
	"maps"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/opencode-tare/tare/handlers/opencode/stock"
)

// placeholder finds the names that Tare fills in, and three from the host's own
// template that it cannot. Any other ${name} is the user's text.
var placeholder = regexp.MustCompile(`\$\{(os|shell|tmp|timeout|maxLines|maxBytes|year|directory|chaining|callOrder|intro|workdirSection|commandSection)\}|\{\{(year)\}\}`)

// chaining has a line for most shells, then one for Windows PowerShell 5.1.
//
//go:embed chaining.txt
var chaining string

// callOrder has a line for calls that run in order, then one for those that do not.
//
//go:embed callorder.txt
var callOrder string

// fillCallOrder fills in the placeholder that only a prompt has a value for.
func fillCallOrder(prompt string, inOrder bool) string {
	sentence, otherwise, _ := strings.Cut(strings.TrimSpace(callOrder), "\n")
	if !inOrder {
		sentence = otherwise
	}
	return strings.ReplaceAll(prompt, "${callOrder}", sentence)
}

// values holds what the host's own texts have said about this machine.
type values struct {
	directory string

	mu    sync.Mutex
	known map[string]string
}

func (v *values) learn(hostText string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	maps.Copy(v.known, stock.Values(hostText))
}

// learnEnvironment reads only the host's own block of a system prompt.
func (v *values) learnEnvironment(system string) {
	_, block, _ := strings.Cut(system, "\n<env>\n")
	block, _, _ = strings.Cut(block, "</env>")
	v.learn(block)
}

// fill fills in the placeholders of a text, or names the first that has no value.
func (v *values) fill(text string) (filled, missing string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	filled = placeholder.ReplaceAllStringFunc(text, func(written string) string {
		value := v.value(strings.Trim(written, "${}"))
		if value == "" {
			missing = cmp.Or(missing, written)
		}
		return value
	})
	return filled, missing
}

func (v *values) value(name string) string {
	switch name {
	case "directory":
		return v.directory
	case "os":
		return cmp.Or(v.known[name], runtime.GOOS)
	case "year":
		return cmp.Or(v.known[name], strconv.Itoa(time.Now().Year()))
	case "chaining":
		usual, oldPowerShell, _ := strings.Cut(strings.TrimSpace(chaining), "\n")
		if v.known["shell"] == "powershell" {
			return oldPowerShell
		}
		return usual
	}
	return v.known[name]
}
