package trial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/report"
	"github.com/opencode-tare/tare/handlers/lib/store"
)

const (
	// mostTurns is the length of a session. Steps fold once their turn has ended and they are 30 steps old, which takes about three.
	mostTurns = 6
	// No command may take more than this share of the time, so that one which hangs leaves some for the others.
	commandShare = 3
)

// A Search says where to look for tasks, and for how long.
type Search struct {
	Place handlers.Place
	// File is the task file to write.
	File string
	// Setup and Check replace the usual commands, unless empty.
	Setup, Check string
	// Commits is the most to try, and Timeout the time for them all.
	Commits int
	Timeout time.Duration
}

// A Proposal is the commits that may make tasks, and once they are tried, the sessions that they do make.
type Proposal struct {
	Search
	looked int
	// candidates are the newest first, and unfit says which commits were passed over, and why.
	candidates []*commit
	unfit      []string
	// tried is false as long as the user has not agreed to run the commands.
	tried    bool
	sessions []session
}

// A session is commits that one agent can be asked for in turn, starting at the first one's parent.
type session []step

// A step is a commit as a turn of a session.
type step struct {
	*commit
	Turn
	names []string
	// passedOver holds the files of the commits that lie between this one and the session's last.
	passedOver []string
}

// Propose looks through the history. It runs nothing but git.
func Propose(ctx context.Context, search Search) (*Proposal, error) {
	p := &Proposal{Search: search}
	if err := p.checkFile(); err != nil {
		return nil, err
	}
	checkout := repository(p.Place.Worktree)
	if _, err := checkout.commitOf(ctx, "HEAD"); err != nil {
		return p, nil // there is no history
	}
	pairs, err := checkout.recentCommits(ctx, fromRoot(p.Place))
	if err != nil {
		return nil, err
	}
	for ; p.looked < len(pairs) && len(p.candidates) < p.Commits; p.looked++ {
		c, err := checkout.readCommit(ctx, pairs[p.looked][0], pairs[p.looked][1])
		if err != nil {
			return nil, err
		} else if c == nil {
			continue
		}
		if err = c.unfit(); err == nil {
			c.commands, err = commandsFor(ctx, p.Place, c, commands{p.Setup, p.Check})
		}
		if err == nil {
			_, err = session{}.next(ctx, c)
		}
		if err != nil {
			p.unfit = append(p.unfit, fmt.Sprintf("%s: %v.", report.Clip(c.title(), 50), err))
		} else {
			p.candidates = append(p.candidates, c)
		}
	}
	return p, ctx.Err()
}

func fromRoot(place handlers.Place) string {
	relative, _ := filepath.Rel(place.Worktree, place.Directory) // both are absolute
	return relative
}

// HasCandidates reports whether there is anything to try.
func (p *Proposal) HasCandidates() bool { return len(p.candidates) > 0 }

// Announce says what was found, and shows every command that Try would run.
func (p *Proposal) Announce(page *report.Page) {
	if p.looked == 0 {
		page.Say("Tasks are made from git commits that change both source and tests, and there is no such history here.")
		return
	}
	page.Say(fmt.Sprintf("Looked at %s for changes to both source and tests, and found %d. Tests are known by a name such as x_test.go, x.test.js or test_x.py, or by a folder such as tests/.",
		report.Some(p.looked, "commit"), len(p.candidates)+len(p.unfit)))
	if len(p.unfit) > 0 {
		page.Heading("Dropped")
	}
	for _, reason := range p.unfit {
		page.SayAfter("  ", nil, reason)
	}
	if !p.HasCandidates() {
		return
	}
	page.Heading("To try")
	for _, c := range p.candidates {
		page.Line("  %s", report.Clip(c.title(), page.Width-2))
		if c.setup != "" {
			page.Line("    %s", report.Plain(c.setup))
		}
		page.Line("    %s", report.Plain(c.check))
	}
	page.Line("")
	page.Say(fmt.Sprintf("These commands will run as you, in throwaway clones, before and after each commit. No model is called. It stops after %s, or at Ctrl-C, and keeps the tasks found by then.", p.Timeout))
}

// Try runs the checks, and joins the commits that pass into sessions. It takes them in
// groups, the newest first since time may run out, and each group in the order of history.
func (p *Proposal) Try(ctx context.Context, screen *os.File) error {
	p.tried = true
	ctx, cancel := context.WithTimeoutCause(ctx, p.Timeout, errTimeout)
	defer cancel()
	// Build caches go by the path, so every clone has the same.
	folder := filepath.Join(p.Place.Cache, "trial", store.Key(p.Place.Directory + p.File)[:6])
	progress, tried := newProgress(screen), 0
	for group := range slices.Chunk(p.candidates, mostTurns) {
		firstOfGroup := len(p.sessions)
		for _, c := range slices.Backward(group) {
			tried++
			progress.say(fmt.Sprintf("[%d/%d] ", tried, len(p.candidates)), report.Clip(c.title(), progress.page.Width-8))
			outcome, err := p.keep(ctx, c, len(p.sessions) > firstOfGroup, folder)
			if ctx.Err() != nil {
				progress.say("  ", fmt.Sprintf("stopped (%v): this commit and %d more were not tried", context.Cause(ctx), len(p.candidates)-tried))
				return discard(folder)
			} else if err != nil {
				outcome = "dropped: " + err.Error()
			} else if c.isThin() {
				outcome += "; its message is thin, and marked so"
			}
			verdict, output, _ := strings.Cut(outcome, "\n")
			progress.page.SayAfter("  ", nil, verdict)
			progress.page.Quote(output)
			progress.page.Flush()
		}
	}
	return discard(folder)
}

// keep adds a commit to the latest session if it may and works there, and else starts one with it.
func (p *Proposal) keep(ctx context.Context, c *commit, mayJoin bool, folder string) (outcome string, err error) {
	if latest := len(p.sessions) - 1; mayJoin {
		switch next, err := p.prove(ctx, p.sessions[latest], c, folder); {
		case errors.Is(err, errTimeout):
			return "", err // a second try would use up the time of the other commits
		case err == nil:
			p.sessions[latest] = append(p.sessions[latest], next)
			return fmt.Sprintf("kept, as turn %d of task %d", len(p.sessions[latest]), len(p.sessions)), nil
		}
	}
	first, err := p.prove(ctx, nil, c, folder)
	if err != nil {
		return "", err
	}
	p.sessions = append(p.sessions, session{first})
	return fmt.Sprintf("kept, as the start of task %d", len(p.sessions)), nil
}

// prove does what a perfect agent would. The check must fail with the
// session's earlier commits applied, and pass once this one is too.
func (p *Proposal) prove(ctx context.Context, earlier session, c *commit, folder string) (step, error) {
	next, err := earlier.next(ctx, c)
	if err = cmp.Or(err, discard(folder)); err != nil {
		return next, err
	}
	task, limit := append(slices.Clone(earlier), next).task(), (p.Timeout / commandShare).Round(time.Millisecond)
	work, err := newClone(ctx, p.Place, task, folder)
	if err != nil {
		return next, err
	}
	if err := work.shell(ctx, task.Setup, limit); err != nil {
		return next, fmt.Errorf("the set-up failed: %w", err)
	}
	prompts := []string{next.Prompt}
	for _, done := range earlier {
		if err := work.apply(ctx, done.after, done.changed); err != nil {
			return next, err
		}
		prompts = append(prompts, done.Prompt)
	}
	var before failedCommand
	switch err := work.check(ctx, next.Check, limit); {
	case err == nil:
		return next, errors.New("its tests pass before the commit too")
	case !errors.As(err, &before):
		return next, err
	case errors.Is(before.cause, errTimeout):
		return next, fmt.Errorf("its tests take more than %s, so %w", limit, errTimeout)
	}
	if err := work.apply(ctx, c.after, c.changed); err != nil {
		return next, err
	}
	if err := work.check(ctx, next.Check, limit); err != nil {
		return next, fmt.Errorf("its tests fail after the commit too: %w", err)
	}
	return next, next.give(missedNames(before.output, strings.Join(prompts, "\n")))
}

var errApart = errors.New("it builds on work that the session leaves out")

// next makes the step that would follow a session, which may be empty. The commits in between
// are left out, so they must not have touched its files, nor the tests of the steps before.
func (s session) next(ctx context.Context, c *commit) (next step, err error) {
	next = step{commit: c}
	start, sources, tests := c.parent, c.sources, c.tests
	var given []string
	if len(s) > 0 {
		start = s[0].parent
		if next.passedOver, err = start.changed(ctx, s[len(s)-1].id, c.parent.commit); err != nil {
			return next, err
		}
	}
	passedOver := next.passedOver
	for _, earlier := range s {
		sources, tests = union(sources, earlier.sources), union(tests, earlier.tests)
		given, passedOver = append(given, earlier.names...), union(passedOver, earlier.passedOver)
	}
	if len(s) > 0 && s[0].setup != c.setup || slices.ContainsFunc(union(c.sources, tests), among(passedOver)) {
		return next, errApart
	}
	// The earlier turns' tests come along, since these may use their helpers.
	files := slices.DeleteFunc(slices.Clone(tests), func(file string) bool { return !c.after.has(file) && !start.has(file) })
	next.Check = Check{c.check, Tests{Revision: short(c.id), Files: files, commit: c.id}}
	change, err := readChange(ctx, start, slices.DeleteFunc(slices.Clone(sources), among(passedOver)), c)
	if err != nil {
		return next, err
	}
	return next, next.give(slices.DeleteFunc(change.newNames(), among(given)))
}

// give adds names to the prompt.
func (s *step) give(names []string) error {
	if s.names = append(s.names, names...); len(s.names) > mostNames {
		return errTooManyNames
	}
	s.Prompt = "Make this change to the project:\n\n" + s.message + "\n\nTests that you cannot see will check it."
	if len(s.names) > 0 {
		s.Prompt += " They rely on these new names and texts, so use them exactly:\n- " + strings.Join(s.names, "\n- ")
	}
	return nil
}

func (s session) task() Task {
	task := Task{Name: report.Clip(s[0].title(), 60), Setup: s[0].setup, Revision: short(s[0].parent.commit), commit: s[0].parent.commit}
	if len(s) > 1 {
		task.Name += fmt.Sprintf(" (+%d)", len(s)-1)
	}
	for _, step := range s {
		task.Turns = append(task.Turns, step.Turn)
	}
	return task
}

// short is long enough to stay unique as a repository grows.
func short(commit string) string { return commit[:12] }

func among(list []string) func(string) bool {
	return func(item string) bool { return slices.Contains(list, item) }
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}
