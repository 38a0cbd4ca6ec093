package trial

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/store"
)

// settings configure OpenCode or Tare in a folder. They are often uncommitted,
// and hold deny rules and providers, so a clone gets them as they are today.
var settings = []string{
	"opencode.json", "opencode.jsonc", ".opencode", "AGENTS.md", "CLAUDE.md", "slim-mcp-config.json", ".opencode-skillful.json",
}

// clone makes a repository below scratch that holds a commit and its recent
// past. It has no later commit, which might give the answer away, and no remote
// to push to. It returns the folder that stands for the user's current one.
//
// OpenCode 2 also reads the settings above a repository, so the folders that
// are not above scratch anyway are mirrored: with scratch in ~/.cache, the
// checkout ~/work/app becomes <scratch>/work/app, below a copy of ~/work/opencode.json.
func clone(ctx context.Context, place handlers.Place, commit, scratch string) (string, error) {
	top := place.Worktree
	for parent := filepath.Dir(top); parent != filepath.Dir(parent) && !contains(parent, scratch); parent = filepath.Dir(top) {
		top = parent
	}
	mirror := func(folder string) string {
		return filepath.Join(scratch, strings.TrimPrefix(folder, filepath.Dir(top)))
	}
	root := mirror(place.Worktree)
	if err := os.MkdirAll(root, 0o700); err != nil {
		return "", err
	}
	for _, args := range [][]string{
		{"init", "--quiet"},
		{"fetch", "--quiet", "--no-tags", "--depth=100", place.Worktree, commit},
		{"-c", "core.hooksPath=" + os.DevNull, "checkout", "--quiet", "-B", "main", commit},
	} {
		if _, err := git(ctx, root, args...); err != nil {
			return "", err
		}
	}
	// OpenCode takes a project's id from this file. Without it, the clone would be listed as part of the user's project.
	faults := []error{os.WriteFile(filepath.Join(root, ".git", "opencode"), []byte("tare-trial"), 0o600), os.MkdirAll(mirror(place.Directory), 0o700)}
	for folder := place.Directory; ; folder = filepath.Dir(folder) {
		for _, name := range settings {
			faults = append(faults, copyOver(filepath.Join(folder, name), filepath.Join(mirror(folder), name)))
		}
		if folder == top || folder == filepath.Dir(folder) {
			return mirror(place.Directory), errors.Join(faults...)
		}
	}
}

func contains(folder, path string) bool {
	relative, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(relative)
}

// copyOver replaces a file or folder with a copy of another, if that exists.
// Links are followed, since from a clone they would lead elsewhere.
func copyOver(from, to string) error {
	info, err := os.Stat(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if err := os.RemoveAll(to); err != nil {
		return err
	}
	switch {
	case info.Mode().IsRegular():
		data, err := os.ReadFile(from)
		return errors.Join(err, store.WriteFile(to, data, info.Mode().Perm()))
	case !info.IsDir():
		return nil // a socket or a pipe
	case info.Name() == "node_modules": // whose links stay inside it, and may run in circles
		return os.CopyFS(to, os.DirFS(from))
	}
	entries, err := os.ReadDir(from)
	for _, entry := range entries {
		err = errors.Join(err, copyOver(filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name())))
	}
	return err
}

// discard removes a folder, even if a build has left parts of it read-only.
func discard(folder string) error {
	_ = filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // the removal reports what matters
		}
		return nil
	})
	return os.RemoveAll(folder)
}

func commitOf(repository, revision string) (string, error) {
	return git(context.Background(), repository, "rev-parse", "--verify", "--end-of-options", revision+"^{commit}")
}

func hasUncommittedChanges(repository string) bool {
	changes, _ := git(context.Background(), repository, "--no-optional-locks", "status", "--porcelain")
	return changes != ""
}

func git(ctx context.Context, folder string, args ...string) (string, error) {
	var complaint strings.Builder
	cmd := exec.CommandContext(ctx, "git", args...)
	// Large files stay pointers, since a clone has no remote to ask for them.
	cmd.Dir, cmd.Env, cmd.Stderr = folder, append(environment(), "GIT_LFS_SKIP_SMUDGE=1"), &complaint
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("git: %w: %s", err, strings.TrimSpace(complaint.String()))
	}
	return strings.TrimSpace(string(output)), nil
}

// environment is the user's, without what would point git in a clone at their own repository.
func environment() []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains([]string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"}, name)
	})
}
