// Package handlerstest gives a feature's unit tests an environment to start in.
package handlerstest

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/rs/zerolog"

	"github.com/opencode-tare/tare/handlers"
)

// Services answer a feature's calls to the host, by the service's name.
type Services map[string]func(params json.RawMessage) (any, error)

// Place returns a Place in a temporary folder. None of its folders exist yet.
func Place(t testing.TB) handlers.Place {
	root := t.TempDir()
	home, project := filepath.Join(root, "hôme dir"), filepath.Join(root, "project")
	return handlers.Place{
		Directory: project, Worktree: project, Home: home,
		HostConfig: filepath.Join(home, ".config", "opencode"),
		HostData:   filepath.Join(home, ".local", "share", "opencode"),
		HostCache:  filepath.Join(home, ".cache", "opencode"),
		State:      filepath.Join(home, ".local", "state", "opencode-tare"),
		Cache:      filepath.Join(home, ".cache", "opencode-tare"),
	}
}

// Env returns an environment for OpenCode 1 in a new Place, and the recorder of
// what the feature reports.
func Env(t testing.TB, services Services) (handlers.Env, *Recorder) {
	recorder := &Recorder{}
	place := Place(t)
	t.Cleanup(recorder.Wait)
	return handlers.Env{
		Place: place, Major: 1, HostVersion: "1.19.5", Version: "1.0.0",
		Host: services.call, Log: zerolog.Nop(), Report: recorder, Topics: &handlers.Topics{},
		Go: func(work func(context.Context)) { recorder.background.Go(func() { work(t.Context()) }) },
	}, recorder
}

// call sends both params and answer through JSON, as the pipe would.
func (s Services) call(_ context.Context, name string, params, result any) error {
	service, ok := s[name]
	if !ok {
		return fmt.Errorf("the host has no service %q", name)
	}
	encoded, err := json.Marshal(params)
	if err != nil {
		return err
	}
	answer, err := service(encoded)
	if err != nil || result == nil {
		return err
	}
	if encoded, err = json.Marshal(answer); err != nil {
		return err
	}
	return json.Unmarshal(encoded, result)
}

// A Recorder is a handlers.Reporter that keeps what it is told.
type Recorder struct {
	background sync.WaitGroup

	mu      sync.Mutex
	reports Reports
}

// Reports is what a Recorder has been told.
type Reports struct {
	Warnings       []string
	Status         any
	WaitingResults int
	Charges        []handlers.Usage
}

// Reports returns what has been reported so far.
func (r *Recorder) Reports() Reports {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.reports
}

// Wait blocks until the work started with Env.Go has ended.
func (r *Recorder) Wait() { r.background.Wait() }

func (r *Recorder) record(change func(*Reports)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.reports)
}

// Warn implements handlers.Reporter.
func (r *Recorder) Warn(message string) {
	r.record(func(all *Reports) {
		if !slices.Contains(all.Warnings, message) {
			all.Warnings = append(all.Warnings, message)
		}
	})
}

// Status implements handlers.Reporter.
func (r *Recorder) Status(value any) { r.record(func(all *Reports) { all.Status = value }) }

// Waiting implements handlers.Reporter.
func (r *Recorder) Waiting(_ string, results, _ int) {
	r.record(func(all *Reports) { all.WaitingResults = results })
}

// Obeyed implements handlers.Reporter.
func (r *Recorder) Obeyed(string) {}

// Charge implements handlers.Reporter.
func (r *Recorder) Charge(_ string, _ handlers.Model, usage handlers.Usage) {
	r.record(func(all *Reports) { all.Charges = append(all.Charges, usage) })
}
