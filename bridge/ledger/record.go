package ledger

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"

	"github.com/opencode-tare/tare/handlers"
)

// Analysis is the Kind of a Record for a call of a model that only Tare made.
const Analysis handlers.Kind = "analysis"

// A Record is one answered request of a session. A subagent's are in its own.
type Record struct {
	// At is when it was made, in Unix milliseconds.
	At int64 `json:"at"`
	// Kind is empty for a step of the agent, and else Compaction or Analysis.
	Kind handlers.Kind `json:"kind,omitempty"`
	// Step is the id of the message that answered it, and Messages the length of
	// the history that it carried, folded steps included.
	Step     string `json:"step,omitempty"`
	Messages int    `json:"messages,omitempty"`
	// Model is provider/id.
	Model string         `json:"model"`
	Usage handlers.Usage `json:"usage"`
	// Dollars is what it cost, which is zero where the host lists no prices.
	Dollars float64 `json:"dollars,omitempty"`
	// Unedited is the size that the request would have had with none of Tare's changes.
	// Earlier releases did not record it.
	Unedited int `json:"unedited,omitempty"`
	// Saved is net, against the session's Twin, and includes any compaction of that.
	Saved Saving `json:"saved"`
	// Rewrote says that Tare changed what an earlier request had sent.
	Rewrote bool  `json:"rewrote,omitempty"`
	Miss    *Miss `json:"miss,omitempty"`
}

// Records returns a session's requests, oldest first, or none if it has no
// record. A line that a crash has damaged is left out.
func Records(place handlers.Place, session string) ([]Record, error) {
	raw, err := os.ReadFile(recordsPath(place, session))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var records []Record
	for line := range bytes.Lines(raw) {
		var record Record
		if json.Unmarshal(line, &record) == nil && record.At > 0 {
			records = append(records, record)
		}
	}
	return records, err
}

// appendRecords writes once, so that two processes cannot mix their lines. Each
// line starts with its newline, which ends any that a crash left unfinished.
func appendRecords(path string, records []Record) error {
	var lines []byte
	for _, record := range records {
		record.Dollars, record.Saved.Dollars = rounded(record.Dollars), rounded(record.Saved.Dollars)
		line, err := json.Marshal(record)
		if err != nil {
			return err
		}
		lines = append(append(lines, '\n'), line...)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(lines)
	return errors.Join(err, file.Sync(), file.Close())
}

// rounded drops the digits of an amount that only take up room.
func rounded(dollars float64) float64 { return math.Round(dollars*1e8) / 1e8 }
