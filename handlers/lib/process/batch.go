package process

import (
	"errors"
	"regexp"
	"strings"
)

var (
	plainWord = regexp.MustCompile(`^[\w@./:+-]+$`)
	// beforeQuote finds the backslashes that a program would take to escape a quote.
	beforeQuote = regexp.MustCompile(`(\\+)("|$)`)
)

// batchLine returns the command line that runs a Windows batch file, such as
// npx.cmd, so that cmd.exe reads nothing in an argument as its own syntax.
func batchLine(script string, args []string) (string, error) {
	words := append([]string{script}, args...)
	for i, word := range words {
		if strings.ContainsAny(word, "\r\n") {
			return "", errors.New("an argument of a .cmd or .bat file cannot hold a line break")
		}
		if !plainWord.MatchString(word) {
			// Quotes do not stop %NAME% from expanding. An empty expansion after each % does.
			escaped := strings.NewReplacer(`"`, `""`, `%`, `%%cd:~,%`).Replace(beforeQuote.ReplaceAllString(word, "$1$1$2"))
			words[i] = `"` + escaped + `"`
		}
	}
	return `cmd.exe /d /e:on /v:off /s /c "` + strings.Join(words, " ") + `"`, nil
}
