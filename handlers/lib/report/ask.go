package report

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"
)

// CanAsk says whether a person is there to answer.
func CanAsk() bool { return term.IsTerminal(int(os.Stdin.Fd())) }

// Ask puts a yes-or-no question. usual is the answer that Enter gives. With nobody to ask, it is no.
func Ask(question string, usual bool) bool {
	return CanAsk() && ask(keyboard, os.Stderr, question, usual)
}

// keyboard is shared, so that an answer typed ahead reaches its question.
var keyboard = bufio.NewReader(os.Stdin)

func ask(in *bufio.Reader, out io.Writer, question string, usual bool) bool {
	choices := "[y/N]"
	if usual {
		choices = "[Y/n]"
	}
	fmt.Fprintf(out, "%s %s ", question, choices)
	answer, err := in.ReadString('\n')
	answer = strings.ToLower(strings.TrimSpace(answer))
	return err == nil && (answer == "y" || answer == "yes" || answer == "" && usual)
}
