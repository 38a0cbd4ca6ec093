package main

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/opencode-tare/tare/integration/host"
	"github.com/opencode-tare/tare/integration/model"
)

const (
	starts = 7
	steps  = 30
)

// stopwatch is a plugin that wraps Tare's and times it. A host's start varies by
// more than Tare adds, so comparing starts without and with it would show nothing.
//
//go:embed stopwatch.js
var stopwatch string

// A lap is one host process as the stopwatch saw it, in milliseconds.
type lap struct {
	Start float64
	Steps []float64
}

func measureHosts(t host.T) {
	for _, version := range []host.Version{host.V1, host.V2} {
		var start, first, later []float64
		for _, l := range laps(t, version) {
			start, first, later = append(start, l.Start), append(first, l.Steps[0]), append(later, l.Steps[1:]...)
		}
		fmt.Printf("%s, medians: start-up %.0f ms, first step %.0f ms, later steps %.1f ms\n", version, median(start), median(first), median(later))
	}
}

func laps(t host.T, version host.Version) []lap {
	loader := url.URL{Scheme: "file", Path: filepath.Join(host.Checkout(), "js-loader", "server.js")}
	h := host.New(t, host.Options{
		Version: version, Stock: true, Plugins: []string{stopwatch},
		Env: map[string]string{"TARE_BINARY": host.Binary(t), "TARE_LOADER": loader.String()},
	})
	var script []model.Step
	for step := range steps {
		name := fmt.Sprint("file", step)
		host.WriteFiles(t, h.Project, map[string]string{name: strings.Repeat(name+" has a line\nand one more of them\n", 100)})
		script = append(script, model.Do(h.Read(name)))
	}
	all := make([]lap, starts)
	for i := range all {
		h.Run("read them", script...)
		written, err := os.ReadFile(filepath.Join(h.Home, "lap.json"))
		if err == nil {
			err = json.Unmarshal(written, &all[i])
		}
		if err != nil {
			t.Fatalf("read the stopwatch: %v", err)
		}
	}
	return all
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
