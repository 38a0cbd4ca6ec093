package bridge

import (
	"slices"

	"github.com/opencode-tare/tare/bridge/standby"
	"github.com/opencode-tare/tare/handlers"
)

// writeStandby has the steps that an answer changes written down, off the request
// path. If isWhole, they are all that the session has edited.
func (p *plugin) writeStandby(session string, m *mirror, answer historyResult, isWhole bool) {
	if len(m.messages) == 0 {
		return
	}
	changed := map[int]sentStep{}
	for _, edit := range answer.Edits {
		changed[edit.Message] = m.sent(edit.Message)
	}
	for _, fold := range answer.Folds {
		changed[fold.Message] = m.sent(fold.Message)
	}
	root, write := m.messages[0].Created, standby.Folder.Append
	if isWhole {
		write = standby.Folder.Replace
	}
	p.inStandby(func(folder standby.Folder) error {
		steps := map[string]standby.Step{}
		for _, step := range changed {
			steps[standby.NameOf(&step.message)] = step.stored()
		}
		return write(folder, session, root, steps)
	})
}

// inStandby runs work on the standby files in order. A failure is only logged: the
// ledger writes to the same disk, and tells the user.
func (p *plugin) inStandby(work func(standby.Folder) error) {
	p.standby.Add(func() {
		if err := survive(p.log, func() error { return work(standby.FolderIn(p.place)) }); err != nil {
			p.log.Error().Err(err).Msg("could not write the standby files")
		}
	})
}

// A sentStep is a copy of what a mirror holds of one message.
type sentStep struct {
	message handlers.Message
	folded  bool
	edits   []*handlers.Edit
	through string
}

func (m *mirror) sent(at int) sentStep {
	step := sentStep{message: m.messages[at], folded: m.folded[at]}
	if step.folded {
		return step
	}
	step.edits = slices.Clone(m.edits[at])
	last := at
	for last+1 < len(m.folded) && m.folded[last+1] {
		last++
	}
	if last > at {
		step.through = standby.NameOf(&m.messages[last])
	}
	return step
}

func (s sentStep) stored() standby.Step {
	step := standby.Step{Folded: s.folded, Through: s.through}
	for _, edit := range s.edits {
		if edit != nil {
			output := s.message.Calls[edit.Call].Output
			cut, removed := diff(output, edit.Text)
			step.Edits = append(step.Edits, standby.EditOf(*edit, output, cut.At, cut.Remove, removed, cut.Insert))
		}
	}
	return step
}
