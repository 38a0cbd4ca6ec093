package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/opencode-tare/tare/bridge/cli/replay"
	"github.com/opencode-tare/tare/integration/host"
)

// recorded stands for a replay without --provider.
const recorded = "as recorded"

var billings = []string{recorded, "claude", "gpt", "gpt-24h", "gpt-leaky", "deepseek", "uncached"}

// billRows are the figures of a table, each against stock OpenCode.
var billRows = []struct {
	name   string
	figure func(replay.Summary) float64
}{
	{"Whole bill, output included", func(s replay.Summary) float64 { return s.Whole.Ratio }},
	{"Input bill, all sessions", func(s replay.Summary) float64 { return s.Tare.Dollars / s.Stock.Dollars }},
	{"Input bill, mean session", func(s replay.Summary) float64 { return s.MeanRatio }},
	{"Input bill, worst session", func(s replay.Summary) (worst float64) {
		for _, session := range s.Sessions {
			worst = max(worst, session.Ratio)
		}
		return worst
	}},
	{"Share of requests with a recall", func(s replay.Summary) float64 {
		var recalls, requests float64
		for _, session := range s.Sessions {
			recalls, requests = recalls+float64(session.Recalls), requests+float64(session.Requests)
		}
		return recalls / requests
	}},
}

// measureBill prints a table for each set of public sessions.
func measureBill(t host.T) {
	for _, set := range []string{"sessions", "long-sessions"} {
		files := exports(t, func(s publicSession) bool { return s.set == set })
		var summaries []replay.Summary
		for _, billing := range billings {
			summaries = append(summaries, replayed(t, billing, files))
		}
		fmt.Printf("\n| %s (%d) | %s |\n|%s\n", set, len(files), strings.Join(billings, " | "), strings.Repeat("---|", len(billings)+1))
		for _, row := range billRows {
			fmt.Printf("| %s |", row.name)
			for _, summary := range summaries {
				fmt.Printf(" %.3f |", row.figure(summary))
			}
			fmt.Println()
		}
	}
}

// exports returns the files of the public sessions that are wanted.
func exports(t host.T, wanted func(publicSession) bool) (files []string) {
	for _, session := range publicSessions() {
		if wanted(session) {
			file, err := session.export(*dataFolder, github)
			must(t, err)
			files = append(files, file)
		}
	}
	if len(files) == 0 {
		t.Fatalf("sessions.tsv has no such session")
	}
	return files
}

// replayed runs `tare replay` in an empty home, so that no config or ledger counts.
func replayed(t host.T, billing string, files []string) (summary replay.Summary) {
	home, err := os.MkdirTemp("", "tare-bench-")
	must(t, err)
	defer os.RemoveAll(home)
	args := []string{"replay", "--json", "--options", *tareOptions}
	if billing != recorded {
		args = append(args, "--provider", billing)
	}
	cmd := exec.Command(host.Binary(t), slices.Concat(args, files)...)
	cmd.Dir, cmd.Env, cmd.Stderr = home, []string{"HOME=" + home}, os.Stderr
	output, err := cmd.Output()
	must(t, err)
	must(t, json.Unmarshal(output, &summary))
	return summary
}
