// Package host finds the user's OpenCode program, and its version.
package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/opencode-tare/tare/bridge/ledger"
	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/opencode/hostconfig"
)

// A Program is an installed OpenCode.
type Program struct {
	Path, Version string
	// Major is 1 or 2, and hostconfig.Either for any other.
	Major int
}

var versionPattern = regexp.MustCompile(`\d+\.\d+\.\d+\S*`)

func programOf(path, printed string) Program {
	version := versionPattern.FindString(printed)
	major, _, _ := strings.Cut(version, ".")
	return Program{path, version, map[string]int{"1": 1, "2": 2}[major]}
}

// Find returns the program that a --host flag names.
func Find(ctx context.Context, name string) (Program, error) {
	path, err := Locate(name)
	if err != nil {
		return Program{}, err
	}
	printed, err := exec.CommandContext(ctx, path, "--version").Output()
	program, unknown := Identify(path, string(printed))
	return program, errors.Join(unknown, err)
}

// Locate returns a program's absolute path, so that it can be run in another folder.
func Locate(name string) (string, error) {
	path, err := exec.LookPath(name)
	if err != nil {
		return "", fmt.Errorf("OpenCode was not found; name its program with --host: %w", err)
	}
	return filepath.Abs(path)
}

// Identify reads what a program printed for --version, and refuses a major that Tare does not know.
func Identify(path, printed string) (Program, error) {
	program := programOf(path, printed)
	if program.Major == hostconfig.Either {
		return program, fmt.Errorf("%s is neither OpenCode 1 nor 2: its version is %.40q", path, strings.TrimSpace(printed))
	}
	return program, nil
}

// Serving returns the OpenCode that is running in a place, whose Path is not known, or else the one on PATH.
func Serving(ctx context.Context, place handlers.Place) (program Program, err error) {
	for _, status := range ledger.Running(place) {
		program = programOf("", status.Host)
	}
	if program.Version != "" {
		return program, nil
	}
	path, err := exec.LookPath("opencode")
	if err != nil {
		return program, err
	}
	version, err := VersionOf(ctx, path)
	return programOf(path, version), err
}

// answerLimit is far more than a program needs to print its version.
const answerLimit = 20 * time.Second

// VersionOf asks a program, be it OpenCode or Tare.
func VersionOf(ctx context.Context, program string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, "--version")
	cmd.WaitDelay = time.Second
	printed, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s does not run: %w", program, cmp.Or(ctx.Err(), err))
	}
	version := versionPattern.Find(printed)
	if version == nil {
		return "", fmt.Errorf("%s prints no version", program)
	}
	return string(version), nil
}
