package trial

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// A repository is the folder of one that git is run in.
type repository string

func (r repository) output(ctx context.Context, args ...string) (string, error) {
	var complaint strings.Builder
	cmd := exec.CommandContext(ctx, "git", args...)
	// Large files stay pointers, since a clone has no remote to ask for them.
	cmd.Dir, cmd.Env, cmd.Stderr = string(r), append(environment(), "GIT_LFS_SKIP_SMUDGE=1", "GIT_LITERAL_PATHSPECS=1"), &complaint
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("git: %w: %s", err, strings.TrimSpace(complaint.String()))
	}
	return string(output), nil
}

func (r repository) git(ctx context.Context, args ...string) (string, error) {
	output, err := r.output(ctx, args...)
	return strings.TrimSpace(output), err
}

// list runs a command that was given -z, and so quotes no name.
func (r repository) list(ctx context.Context, args ...string) ([]string, error) {
	output, err := r.output(ctx, args...)
	return strings.FieldsFunc(output, func(r rune) bool { return r == 0 }), err
}

func (r repository) commitOf(ctx context.Context, revision string) (string, error) {
	return r.git(ctx, "rev-parse", "--verify", "--end-of-options", revision+"^{commit}")
}

func (r repository) changed(ctx context.Context, from, to string) ([]string, error) {
	return r.list(ctx, "diff-tree", "-r", "-z", "--name-only", "--no-renames", from, to)
}

func (r repository) hasUncommittedChanges() bool {
	changes, _ := r.git(context.Background(), "--no-optional-locks", "status", "--porcelain")
	return changes != ""
}

// isPartial reports whether the repository was cloned without some of its files, as with --filter=blob:none.
func (r repository) isPartial(ctx context.Context) bool {
	found, _ := r.git(ctx, "config", "--get-regexp", `^(remote\..*\.promisor|extensions\.partialclone)$`) // finding none is an error
	return found != ""
}

// A tree is the files of a commit, by their paths from the root.
type tree struct {
	repository
	commit string
	modes  map[string]string
}

// The modes by which git tells a program and a link from an ordinary file.
const executableMode, linkMode = "100755", "120000"

func (r repository) tree(ctx context.Context, commit string) (tree, error) {
	entries, err := r.list(ctx, "ls-tree", "-r", "-z", "--full-tree", commit)
	t := tree{r, commit, map[string]string{}}
	for _, entry := range entries {
		if facts, path, _ := strings.Cut(entry, "\t"); strings.Contains(facts, " blob ") {
			t.modes[path], _, _ = strings.Cut(facts, " ")
		}
	}
	return t, err
}

func (t tree) has(path string) bool { return t.modes[path] != "" }

// read returns a file as a checkout would write it, and "" if there is none.
func (t tree) read(ctx context.Context, path string) (string, error) {
	if !t.has(path) {
		return "", nil
	}
	return t.output(ctx, "cat-file", "--filters", t.commit+":"+path)
}

// environment is the user's, without what would lead from a clone to their own repository.
func environment() []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains([]string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "OLDPWD"}, name)
	})
}
