package prune

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/tokens"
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
		p.toast("warning", fmt.Sprintf("Pruning analysis cannot use %s: %s", model, texts.FirstLine(reason, 200)))
	}
}

// analysts lists the models to try: the configured one, the session's, and the
// cheapest other one of its provider. No other provider is sent the conversation.
func (p *pruner) analysts(q inquiry, listed []handlers.Model) []handlers.Model {
	own := q.model
	var models []handlers.Model
	if at := slices.IndexFunc(listed, func(m handlers.Model) bool { return modelName(m) == p.options.Model }); at >= 0 {
		models = append(models, listed[at])
	} else if p.options.Model != "" {
		p.reportFailure(p.options.Model, "it is not among those that `opencode models` lists.")
	}
	if !suitsSideCalls(q.route) {
		return models
	}
	tried := func(m handlers.Model) bool {
		return slices.ContainsFunc(models, func(earlier handlers.Model) bool { return earlier.ModelRef == m.ModelRef })
	}
	if !tried(own) {
		models = append(models, own)
	}
	siblings := slices.DeleteFunc(slices.Clone(listed), func(m handlers.Model) bool {
		// A model with no price for output, such as one for embeddings, writes no answer.
		return m.Provider != own.Provider || tried(m) || own.Price.Output > 0 && m.Price.Output == 0
	})
	if len(siblings) > 0 && !p.options.StrictModelSelection {
		models = append(models, slices.MinFunc(siblings, func(a, b handlers.Model) int { return cmp.Compare(a.Price.Input, b.Price.Input) }))
	}
	return models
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
