package interrupt

import (
	"os/signal"
	"syscall"
	"testing"
)

func TestACommandUnderNohupOutlivesItsTerminal(t *testing.T) {
	signal.Ignore(syscall.SIGHUP)
	_, stop := Context()
	defer stop()
	if !signal.Ignored(syscall.SIGHUP) {
		t.Error("the hang-up is caught")
	}
}
