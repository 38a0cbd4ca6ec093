package prune

import (
	"github.com/opencode-tare/tare/handlers/prune/internal/journal"
)

// Activity counts the batches that a session's journal below a state folder
// records, and the folds that they made. A batch that was refused does not count.
func Activity(state, session string) (batches, folds int) {
	file, found := journal.FolderIn(state).Open(session)
	if !found {
		return 0, 0
	}
	records, _ := file.Read() // damage costs only the lines that it touches
	made := map[string]*journal.Batch{}
	for _, record := range records {
		if record.Lifts || record.RefusedBy != "" {
			delete(made, record.At)
		} else if batch := record.Batch; batch != nil && len(batch.Hidden)+len(batch.Folds) > 0 {
			made[record.At] = batch
		}
	}
	for _, batch := range made {
		folds += len(batch.Folds)
	}
	return len(made), folds
}
