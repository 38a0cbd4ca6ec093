package prune

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/tokens"
	"github.com/opencode-tare/tare/handlers/opencode/hostconfig"
	"github.com/opencode-tare/tare/handlers/prune/internal/normal"
	"github.com/opencode-tare/tare/handlers/prune/internal/texts"
)

// This file picks the model for an analysis, asks it, and reads its answer.

// pays compares in money where both models have a price, and else in tokens.
func (q inquiry) pays(analyst handlers.Model) bool {
	input, output := 1.0, 5.0
	if own := q.model.Price.Input; own > 0 && analyst.Price.Input > 0 {
		input, output = analyst.Price.Input/own, analyst.Price.Output/own
	}
	return q.worth > float64(tokens.Estimate(q.prompt)+hostPromptTokens)*input+answerTokens*output
}

// analyse tries the models in turn, and returns the keys that the first answer names.
func (p *pruner) analyse(ctx context.Context, q inquiry) (named []string, asked bool) {
	listed, err := p.env.Host.Models(ctx)
	if err != nil {
		return nil, false // the host is going away
	}
	for _, model := range p.analysts(q, listed) {
		if !q.pays(model) || ctx.Err() != nil {
			break
		}
		asked = true
		answer, err := p.env.Host.Generate(ctx, q.session, model.ModelRef, q.prompt)
		if err != nil {
			p.reportFailure(modelName(model), err.Error())
			continue
		}
		if answer.Usage == (handlers.Usage{}) {
			answer.Usage = handlers.Usage{Input: tokens.Count(q.prompt), Output: tokens.Count(answer.Text)}
		}
		p.env.Report.Charge(q.session, model, answer.Usage)
		named, err := parseAnswer(answer.Text, q.keys)
		if err != nil {
			p.reportFailure(modelName(model), err.Error()+", so it was paid for and marked nothing.")
		}
		return named, true
	}
	return nil, asked
}

func (p *pruner) reportFailure(model, reason string) {
	p.env.Log.Error().Str("model", model).Msg("analysis failed: " + reason)
	if p.options.ShowModelErrorToasts {
		p.toast("warning", fmt.Sprintf("Tare could not ask %s which results are no longer needed: %s", model, texts.FirstLine(reason, 200)))
	}
}

// analysts lists the models to try, all of which the user has named: the configured
// one, the session's, and OpenCode's small_model. A gateway lists many vendors'
// models as its own, so sharing the session's provider is no consent.
func (p *pruner) analysts(q inquiry, listed []handlers.Model) (models []handlers.Model) {
	find := func(name string) int {
		return slices.IndexFunc(listed, func(m handlers.Model) bool { return modelName(m) == name })
	}
	add := func(model handlers.Model) {
		if !slices.ContainsFunc(models, func(earlier handlers.Model) bool { return earlier.ModelRef == model.ModelRef }) {
			models = append(models, model)
		}
	}
	if at := find(p.options.Model); at >= 0 {
		add(listed[at])
	} else if p.options.Model != "" {
		p.reportFailure(p.options.Model, "it is not among those that `opencode models` lists.")
	}
	if !suitsSideCalls(q.route) {
		return models
	}
	add(q.model)
	if at := find(p.smallModel()); at >= 0 && !p.options.StrictModelSelection {
		add(listed[at])
	}
	return models
}

// smallModel returns the model that the user has named for OpenCode's own side calls, or "".
func (p *pruner) smallModel() string {
	var config struct {
		SmallModel string `json:"small_model"`
	}
	for _, file := range hostconfig.Read(p.env.Place, p.env.Major) {
		_ = json.Unmarshal(file.JSON, &config) // a file that cannot be read names none
	}
	return config.SmallModel
}

// parseAnswer returns the keys for a JSON array of ids, which may be fenced. One
// invented id discredits the whole answer.
func parseAnswer(answer string, keys map[string]string) ([]string, error) {
	answer = strings.TrimPrefix(strings.Trim(strings.TrimSpace(answer), "`"), "json")
	var ids []normal.Loose
	if json.Unmarshal([]byte(answer), &ids) != nil {
		return nil, errors.New("its answer was not a list of ids")
	}
	var named []string
	for _, id := range ids {
		key, offered := keys[id.Plain()]
		if !offered {
			return nil, errors.New("its answer named a result that it was not shown")
		}
		named = append(named, key)
	}
	return named, nil
}
