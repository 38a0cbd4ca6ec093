package prune

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/tokens"
)

// This file asks a model which results are no longer needed. Its answer only
// marks them: the planner still decides when they go.

const (
	// idleDelay lets `opencode run`, which exits when a turn ends, do so before a
	// call is paid for whose answer nobody would read.
	idleDelay     = 2 * time.Second
	analysisLimit = 2 * time.Minute

	maxExamined                  = 60
	excerptLength, messageLength = 160, 400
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
	prompt          string
	// keys holds the results that may be named, by id.
	keys map[string]string
	// worth is the likely saving, in plain input tokens of the session's model.
	worth float64
}

func (p *pruner) idle(_ context.Context, event handlers.Event) {
	s, loaded := p.sessions.Peek(event.Session)
	if !loaded {
		return
	}
	s.mu.Lock()
	ended := s.anchor()
	s.mu.Unlock()
	p.env.Go(func(ctx context.Context) {
		select {
		case <-ctx.Done():
		case <-time.After(idleDelay):
			s.mu.Lock()
			defer s.mu.Unlock()
			if s.anchor() == ended && s.request.Kind == handlers.Main && s.request.Parent == "" {
				p.startAnalysis(s)
			}
		}
	})
}

// startAnalysis reports whether one is running now. The caller holds the lock.
func (p *pruner) startAnalysis(s *session) bool {
	model := s.request.Model
	if s.analysing || billsPerRequest(model) && p.options.Model == "" || s.bound() && !p.dropsThinking(model) {
		return s.analysing
	}
	q := s.inquire()
	// The price of a configured model is looked up later, off the request path.
	if len(q.keys) == 0 || p.options.Model == "" && !q.pays(model) {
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

func (p *pruner) conclude(s *session, q inquiry, named []string, asked bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.analysing = false
	for _, key := range q.keys {
		if r := s.byKey[key]; r != nil && asked {
			r.examined = true
		}
	}
	if current, _ := p.sessions.Peek(q.session); len(named) > 0 && current == s {
		s.apply(decision{Named: named})
		s.record(decisions{At: map[string]decision{q.anchor: {Named: named}}})
		p.save(s)
	}
	p.env.Log.Debug().Str("session", q.session).Bool("asked", asked).Int("examined", len(q.keys)).Int("named", len(named)).Msg("analysed")
}

func billsPerRequest(model handlers.Model) bool { return strings.Contains(model.Provider, "copilot") }

// inquire describes the largest results that are not candidates already.
func (s *session) inquire() inquiry {
	patience := s.patience()
	pool := slices.DeleteFunc(slices.Clone(s.results), func(r *result) bool {
		if !r.open() || r.examined || r.named > 0 {
			return true
		}
		_, expires := s.expiry(r, patience)
		return expires <= s.steps
	})
	slices.SortStableFunc(pool, func(a, b *result) int { return cmp.Compare(b.gain, a.gain) })

	q := inquiry{session: s.request.Session, anchor: s.anchor(), model: s.request.Model, keys: map[string]string{}}
	var results, messages []map[string]any
	perToken := namedShare * requestsGained * cacheOf(q.model, s.messages).read
	for _, r := range pool[:min(len(pool), maxExamined)] {
		q.keys[r.id], q.worth = r.key, q.worth+float64(r.gain)*perToken
		results = append(results, map[string]any{"ID": r.id, "Tool": r.name, "Subject": r.subject, "Age": s.steps - r.step, "Tokens": r.tokens, "Excerpt": opening(r.Output, excerptLength)})
	}
	spoken := slices.DeleteFunc(slices.Clone(s.messages), func(m handlers.Message) bool { return m.Text == "" })
	for i, message := range spoken {
		isTask := i == 0 || !isStep(message) && !slices.ContainsFunc(spoken[i+1:], func(m handlers.Message) bool { return !isStep(m) })
		if isTask || i >= len(spoken)-shownMessages {
			messages = append(messages, map[string]any{"Role": message.Role, "Text": opening(message.Text, messageLength)})
		}
	}
	q.prompt = text("analysis", map[string]any{"Messages": messages, "Results": results})
	return q
}

// opening returns the start of a text on one line.
func opening(text string, length int) string {
	return firstLine(strings.ReplaceAll(text[:min(len(text), 4*length)], "\n", " "), length)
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
	for _, model := range p.analysts(q.model, listed) {
		if !q.pays(model) || ctx.Err() != nil {
			break
		}
		asked = true
		answer, err := p.env.Host.Generate(ctx, q.session, model.ModelRef, q.prompt)
		if err != nil {
			p.reportFailure(model.Provider+"/"+model.ID, err.Error())
			continue
		}
		if answer.Usage == (handlers.Usage{}) {
			answer.Usage = handlers.Usage{Input: tokens.Count(q.prompt), Output: tokens.Count(answer.Text)}
		}
		p.env.Report.Charge(q.session, model, answer.Usage)
		return parseAnswer(answer.Text, q.keys), true
	}
	return nil, asked
}

func (p *pruner) reportFailure(model, reason string) {
	p.env.Log.Error().Str("model", model).Msg("analysis failed: " + reason)
	if p.options.ShowModelErrorToasts {
		p.toast("warning", fmt.Sprintf("Pruning analysis cannot use %s: %s", model, firstLine(reason, 200)))
	}
}

// analysts lists the models to try: the configured one, the session's, and the
// cheapest other one of its provider. No other provider is sent the conversation.
func (p *pruner) analysts(own handlers.Model, listed []handlers.Model) []handlers.Model {
	var models []handlers.Model
	if at := slices.IndexFunc(listed, func(m handlers.Model) bool { return m.Provider+"/"+m.ID == p.options.Model }); at >= 0 {
		models = append(models, listed[at])
	} else if p.options.Model != "" {
		p.reportFailure(p.options.Model, "it is not among those that `opencode models` lists.")
	}
	if billsPerRequest(own) {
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
func parseAnswer(answer string, keys map[string]string) []string {
	answer = strings.TrimPrefix(strings.Trim(strings.TrimSpace(answer), "`"), "json")
	var ids []loose
	if json.Unmarshal([]byte(answer), &ids) != nil {
		return nil
	}
	var named []string
	for _, id := range ids {
		key, offered := keys[id.plain()]
		if !offered {
			return nil
		}
		named = append(named, key)
	}
	return named
}
