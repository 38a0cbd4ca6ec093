package host

import (
	"fmt"
	"os"
	"slices"
	"testing"
)

// T is the part of testing.TB that the harness needs. Every function here ends
// the test through Fatalf instead of returning an error. A program gets a T
// from Standalone.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
	Logf(format string, args ...any)
	Cleanup(func())
}

// Standalone runs body outside a test, then its clean-ups, and returns what
// Fatalf reported.
func Standalone(body func(T)) (err error) {
	t := &standalone{}
	defer func() {
		for _, cleanup := range slices.Backward(t.cleanups) {
			cleanup()
		}
		if t.failure != nil {
			_ = recover()
			err = t.failure
		}
	}()
	body(t)
	return nil
}

type standalone struct {
	cleanups []func()
	failure  error
}

func (t *standalone) Helper()                         {}
func (t *standalone) Cleanup(f func())                { t.cleanups = append(t.cleanups, f) }
func (t *standalone) Logf(format string, args ...any) { progress(format, args...) }

func (t *standalone) Fatalf(format string, args ...any) {
	t.failure = fmt.Errorf(format, args...)
	panic(t.failure)
}

// Each runs test once for each major, in parallel.
func Each(t *testing.T, test func(t *testing.T, version Version)) {
	t.Parallel()
	for _, version := range []Version{V1, V2} {
		t.Run(version.String(), func(t *testing.T) {
			t.Parallel()
			test(t, version)
		})
	}
}

func skipIfShort(t T) {
	if test, ok := t.(testing.TB); ok && testing.Short() {
		test.Skip("needs a real host or an npm package")
	}
}

func check(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func progress(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }
