package prune

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/tokens"
	"github.com/opencode-tare/tare/handlers/opencode/hostconfig"
	"github.com/opencode-tare/tare/handlers/prune/internal/journal"
	"github.com/opencode-tare/tare/handlers/prune/internal/normal"
	"github.com/opencode-tare/tare/handlers/prune/internal/texts"
)

// This file asks a model which results are no longer needed. Its answer only
// marks them: the planner still decides when they go. First comes when to ask and what,
// then whom, and how the answer is read.

const (
	// idleDelay lets `opencode run`, which exits when a turn ends, do so before a
	// call is paid for whose answer nobody would read.
	idleDelay     = 2 * time.Second
	analysisLimit = 2 * time.Minute

	maxExamined                  = 60
	excerptLength, messageLength = 160, 400
	answerLength                 = 1500
	shownMessages                = 6

	// An analysis is expected to name a third of what it sees, some ten requests
	// before those results would have been hidden anyway.
	namedShare, requestsGained = 1.0 / 3, 10
	// The host adds its own prompt to the question, and the answer may include reasoning.
	hostPromptTokens, answerTokens = 500, 250
)

// An inquiry is one analysis, with all that it needs from the session.
type inquiry struct {
	session, anchor string
	model           handlers.Model
	route           handlers.Route
	prompt          string
	// keys holds the results that may be named, by id.
	keys map[string]string
	// worth is the likely saving, in plain input tokens of the session's model.
	worth float64
}

func (p *pruner) analyseWhenIdle(session string) {
	s, loaded := p.sessions.Peek(session)
	if !loaded {
		return
	}
	s.mu.Lock()
	ended := len(s.messages)
	s.mu.Unlock()
	p.env.Go(func(ctx context.Context) {
		select {
		case <-ctx.Done():
			return
		case <-time.After(idleDelay):
		}
		stored, _ := p.transcript(ctx, session) // the latest request will do without it
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.view != nil && len(s.messages) == ended && s.request.Kind == handlers.Main && s.request.Parent == "" {
			p.startAnalysis(s, stored.Current)
		}
	})
}

// analyseInMidTurn reports whether an analysis is running now. The caller holds the lock.
func (p *pruner) analyseInMidTurn(ctx context.Context, s *session) bool {
	if s.request.Neighbours == handlers.NoNeighbours {
		return p.startAnalysis(s, nil)
	}
	stored, _ := p.transcript(ctx, s.request.Session) // the latest request will do without it
	return p.startAnalysis(s, stored.Current)
}

// startAnalysis reports whether one is running now. Stored is the history as the host has it, or nil.
func (p *pruner) startAnalysis(s *session, stored []handlers.Message) bool {
	if s.analysing {
		return true
	}
	if s.frozen || s.journal.Paused || s.view.Thinking && s.routeCannotBatch() || !suitsSideCalls(s.request.Route) && p.options.Model == "" {
		return false
	}
	q := s.inquire(stored)
	// The price of a configured model is looked up later, off the request path.
	if len(q.keys) == 0 || p.options.Model == "" && !q.pays(q.model) {
		return false
	}
	s.analysing = true
	p.env.Go(func(ctx context.Context) {
		ctx, cancel := context.WithTimeout(ctx, analysisLimit)
		defer cancel()
		named, asked := p.analyse(ctx, q)
		p.conclude(s, q, named, asked)
	})
	return true
}

// suitsSideCalls fails where one would be billed as a prompt, or would evict the session's cache.
func suitsSideCalls(route handlers.Route) bool { return !route.PerRequest && !route.Local }

func (p *pruner) conclude(s *session, q inquiry, named []string, asked bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.analysing = false
	for _, key := range q.keys {
		s.examined[key] = asked
	}
	if current, _ := p.sessions.Peek(q.session); len(named) > 0 && current == s {
		s.uses.Name(named)
		p.record(s, journal.Record{At: q.anchor, Named: named})
	}
	p.env.Log.Debug().Str("session", q.session).Bool("asked", asked).Int("examined", len(q.keys)).Int("named", len(named)).Msg("analysed")
}

// inquire describes the largest results that are not candidates already.
func (s *session) inquire(stored []handlers.Message) inquiry {
	sent := s.asSent(s.view.History)
	pool := slices.DeleteFunc(slices.Clone(s.view.Results), func(r *normal.Result) bool {
		gain := s.uses.Gain(r)
		return gain == 0 || sent.ByKey[r.Key] == nil || s.examined[r.Key] || s.pinned[r] || s.uses.IsCandidate(r, gain)
	})
	slices.SortStableFunc(pool, func(a, b *normal.Result) int { return cmp.Compare(s.uses.Gain(b), s.uses.Gain(a)) })

	q := inquiry{session: s.request.Session, anchor: s.view.Last().Anchor, model: s.request.Model, route: s.request.Route, keys: map[string]string{}}
	var results []texts.Facts
	for _, r := range pool[:min(len(pool), maxExamined)] {
		q.keys[r.ID] = r.Key
		q.worth += float64(s.uses.Gain(r)) * namedShare * requestsGained * s.cache.Read
		quoted := sent.ByKey[r.Key]
		results = append(results, texts.Facts{
			"ID": r.ID, "Tool": quoted.Name, "Subject": quoted.Subject, "Age": s.view.Steps - r.Message.Step,
			"Tokens": s.view.Form(r).Tokens, "Excerpt": texts.Opening(quoted.Output, excerptLength),
		})
	}
	// No request has carried the turn's final answer, which says best what is done
	// with. So it is known only where no other plugin could change it.
	conversation := stored
	if stored == nil || s.request.Neighbours != handlers.NoNeighbours {
		conversation = handlers.WithoutInsertions(messagesOf(sent), stored)
	}
	q.prompt = texts.Fill("analysis", texts.Facts{"Messages": gistOf(conversation), "Results": results})
	return q
}

func messagesOf(history *normal.History) (messages []handlers.Message) {
	for _, m := range history.Messages {
		messages = append(messages, m.Message)
	}
	return messages
}

// gistOf returns the first and the latest task, and the latest messages.
func gistOf(conversation []handlers.Message) (messages []texts.Facts) {
	spoken := slices.DeleteFunc(slices.Clone(conversation), func(m handlers.Message) bool { return m.Text == "" })
	latestTask := 0
	for i, message := range spoken {
		if !isAssistant(message) {
			latestTask = i
		}
	}
	for i, message := range spoken {
		length := messageLength
		if i == len(spoken)-1 {
			length = answerLength
		}
		if i == 0 || i == latestTask || i >= len(spoken)-shownMessages {
			messages = append(messages, texts.Facts{"Role": message.Role, "Text": texts.Opening(message.Text, length)})
		}
	}
	return messages
}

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
			p.reportFailure(model.FullName(), err.Error())
			continue
		}
		if answer.Usage == (handlers.Usage{}) {
			answer.Usage = handlers.Usage{Input: tokens.Count(q.prompt), Output: tokens.Count(answer.Text)}
		}
		p.env.Report.Charge(q.session, model, answer.Usage)
		named, err := parseAnswer(answer.Text, q.keys)
		if err != nil {
			p.reportFailure(model.FullName(), err.Error()+", so it was paid for and marked nothing.")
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
		return slices.IndexFunc(listed, func(m handlers.Model) bool { return m.FullName() == name })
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
