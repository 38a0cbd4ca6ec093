package bridge

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/opencode-tare/tare/bridge/ledger"
	"github.com/opencode-tare/tare/bridge/logs"
	"github.com/opencode-tare/tare/handlers"
)

// This file serves the head of a request: its tool definitions and its system prompt.

type defineParams struct {
	Request requestParams         `json:"request"`
	Tools   []handlers.Definition `json:"tools"`
}

// define answers with each tool's new definition, or null where it stays.
func (p *plugin) define(ctx context.Context, params defineParams) ([]*handlers.Definition, error) {
	ctx, cancel := context.WithTimeout(ctx, hookLimit)
	defer cancel()
	request := params.Request.bare()
	answers := make([]*handlers.Definition, len(params.Tools))
	for i, current := range params.Tools {
		var changes []ledger.Change
		for _, f := range p.features {
			trial := current
			if f.Define == nil || !f.try("define", func() error { return checkedDefine(ctx, f, request, &trial) }) {
				continue
			}
			if trial.Description != current.Description || trial.Hidden != current.Hidden || !bytes.Equal(trial.Schema, current.Schema) {
				changes = append(changes, ledger.Change{Feature: f.name, Before: ledger.Wire(current), After: ledger.Wire(trial)})
				current, answers[i] = trial, &trial
			}
		}
		p.ledger.Defined(request, current, changes)
	}
	return answers, nil
}

func checkedDefine(ctx context.Context, f feature, request handlers.Request, definition *handlers.Definition) error {
	if err := f.Define(ctx, request, definition); err != nil {
		return err
	}
	if len(definition.Schema) > 0 && !json.Valid(definition.Schema) {
		return fmt.Errorf("the new schema of %s is not JSON", definition.Name)
	}
	return nil
}

type systemParams struct {
	Request requestParams `json:"request"`
	Entries []string      `json:"entries"`
	Updates []string      `json:"updates"`
}

// A textEdit changes one of a prompt's texts: its entries, then its updates.
type textEdit struct {
	Text int `json:"text"`
	splice
}

type systemResult struct {
	// Edits are applied in order.
	Edits []textEdit `json:"edits"`
	Final bool       `json:"final,omitempty"`
}

func (p *plugin) system(ctx context.Context, params systemParams) (systemResult, error) {
	request, _, err := p.resolve(ctx, params.Request)
	if err != nil {
		return systemResult{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, hookLimit)
	defer cancel()

	prompt := handlers.Prompt{Request: request, Entries: params.Entries, Updates: params.Updates}
	edits := []textEdit{}
	var changes []ledger.Change
	for _, f := range p.features {
		trial := prompt
		trial.Entries, trial.Updates = slices.Clone(prompt.Entries), slices.Clone(prompt.Updates)
		if f.System == nil || !f.try("system", func() error { return checkedSystem(ctx, f, &trial) }) {
			continue
		}
		before := textsOf(prompt)
		for i, after := range textsOf(trial) {
			if after != before[i] {
				edit, _ := diff(before[i], after)
				edits = append(edits, textEdit{Text: i, splice: edit})
				changes = append(changes, ledger.Change{Feature: f.name, Before: before[i], After: after})
			}
		}
		prompt = trial
	}
	if request.Session != "" {
		p.session(request.Session).book.Prompted(prompt.Request, changes)
	}
	p.dump(prompt, slices.Concat(params.Entries, params.Updates))
	return systemResult{edits, prompt.Final}, nil
}

// headSent takes a head that the loader has not shown this binary before.
func (p *plugin) headSent(_ context.Context, sent ledger.SentHead) (any, error) {
	s := p.session(sent.Session)
	s.cache.HeadChanged()
	s.book.HeadSent(sent)
	return nil, nil
}

func checkedSystem(ctx context.Context, f feature, prompt *handlers.Prompt) error {
	entries, updates := len(prompt.Entries), slices.Clone(prompt.Updates)
	if err := f.System(ctx, prompt); err != nil {
		return err
	}
	stillThere := func(before, after string) bool { return after != "" || before == "" }
	if len(prompt.Entries) != entries || !slices.EqualFunc(updates, prompt.Updates, stillThere) {
		return errors.New("the number of system messages changed")
	}
	return nil
}

func textsOf(prompt handlers.Prompt) []string { return slices.Concat(prompt.Entries, prompt.Updates) }

func (p *plugin) dump(sent handlers.Prompt, stock []string) {
	line := p.log.Debug()
	if !line.Enabled() {
		return
	}
	const between = "\n\n-------- next system message --------\n\n"
	text := fmt.Sprintf("======== %s request of %s, as sent ========\n\n%s\n\n======== as the host made it ========\n\n%s\n",
		sent.Kind, sent.Session, strings.Join(textsOf(sent), between), strings.Join(stock, between))
	name, err := logs.Dump(p.env.Logs(), text)
	line.Str("session", sent.Session).Str("kind", string(sent.Kind)).Str("dump", name).Err(err).Msg("saw a new system prompt")
}
