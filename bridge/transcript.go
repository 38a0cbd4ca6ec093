package bridge

import (
	"context"
	"slices"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/opencode/sessions"
)

// transcripts returns the function behind Env.Transcript.
func transcripts(env handlers.Env) func(context.Context, string) (handlers.Transcript, error) {
	read := readStored
	if env.Can().ShowWholeSessions {
		read = askForStored
	}
	return func(ctx context.Context, id string) (handlers.Transcript, error) {
		session, err := read(ctx, env, id)
		return handlers.Transcript{All: session.Messages, Current: session.History()}, err
	}
}

func askForStored(ctx context.Context, env handlers.Env, id string) (sessions.Session, error) {
	export, err := hostServices{env.Host}.export(ctx, id)
	if err != nil {
		return sessions.Session{}, err
	}
	return sessions.Parse(export)
}

func readStored(_ context.Context, env handlers.Env, id string) (sessions.Session, error) {
	store, err := sessions.Open(env.Place)
	if err != nil {
		return sessions.Session{}, err
	}
	defer store.Close()
	return store.Load(id)
}

// storedOpening returns a new session's messages as the host has them, or nil. They
// tell the user's first prompt from what another plugin has put before it.
func (p *plugin) storedOpening(ctx context.Context, history handlers.History) []handlers.Message {
	isAnswered := slices.ContainsFunc(history.Messages, func(m handlers.Message) bool { return m.Role == handlers.Assistant })
	if isAnswered || history.Neighbours == handlers.NoNeighbours {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, hookLimit)
	defer cancel()
	stored, _ := p.transcript(ctx, history.Session) // the request's own will do
	return stored.Current
}
