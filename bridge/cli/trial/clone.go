package trial

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/paths"
	"github.com/opencode-tare/tare/handlers/lib/store"
)

// These configure OpenCode or Tare in a folder. They are often uncommitted, and
// hold deny rules and providers, so a clone gets them as they are today.
var (
	settings     = []string{"opencode.json", "opencode.jsonc", ".opencode", "slim-mcp-config.json", ".opencode-skillful.json"}
	instructions = []string{"AGENTS.md", "CLAUDE.md"}
)

// A clone is a repository that holds one commit of the user's and its recent past.
// It has no later commit, which might give the answer away, and no remote to push to.
type clone struct {
	checkout repository
	// folder holds the clone and the files of its run, and directory stands for the user's current one.
	folder, root, directory string
}

// newClone makes the clone in which a task starts.
//
// OpenCode 2 also reads the settings above a repository, so the folders that
// are not above the clone anyway are mirrored: with folder in ~/.cache, the
// checkout ~/work/app becomes <folder>/w/work/app, below a copy of ~/work/opencode.json.
func newClone(ctx context.Context, place handlers.Place, task Task, folder string) (clone, error) {
	top := place.Worktree
	for parent := filepath.Dir(top); parent != filepath.Dir(parent) && !paths.Within(parent, folder); parent = filepath.Dir(top) {
		top = parent
	}
	mirror := func(path string) string {
		return filepath.Join(folder, "w", strings.TrimPrefix(path, filepath.Dir(top)))
	}
	c := clone{repository(place.Worktree), folder, mirror(place.Worktree), mirror(place.Directory)}
	if err := c.fetch(ctx, task.commit); err != nil {
		return c, err
	}
	var faults []error
	for from := place.Directory; ; from = filepath.Dir(from) {
		for _, name := range slices.Concat(settings, instructions) {
			// The instructions of a later commit may describe the very work that hidden tests are to judge.
			if task.hidesTests() && slices.Contains(instructions, name) && c.checkout.tracks(ctx, filepath.Join(from, name)) {
				continue
			}
			faults = append(faults, copyOver(ctx, filepath.Join(from, name), filepath.Join(mirror(from), name), nil))
		}
		if from == top || from == filepath.Dir(from) {
			return c, errors.Join(append(faults, c.overlookChanges(ctx))...)
		}
	}
}

func (r repository) tracks(ctx context.Context, path string) bool {
	listed, _ := r.git(ctx, "ls-files", "--", path) // a path outside it is an error
	return listed != ""
}

func (c clone) fetch(ctx context.Context, commit string) error {
	if err := os.MkdirAll(c.root, 0o700); err != nil {
		return err
	}
	depth := "--depth=100"
	if c.checkout.isPartial(ctx) {
		// The past would all have to be downloaded. Comparing the commit with nothing gets its own files in one request.
		depth = "--depth=1"
		nothing, err := c.checkout.git(ctx, "hash-object", "-t", "tree", "--stdin")
		if _, failure := c.checkout.git(ctx, "diff-tree", "-r", "--shortstat", nothing, commit); cmp.Or(err, failure) != nil {
			return cmp.Or(err, failure)
		}
	}
	format, err := c.checkout.git(ctx, "rev-parse", "--show-object-format")
	if err != nil {
		return err
	}
	for _, args := range [][]string{
		{"init", "--quiet", "--object-format=" + format},
		// FETCH_HEAD would tell the agent where the checkout is.
		{"fetch", "--quiet", "--no-tags", "--no-write-fetch-head", depth, string(c.checkout), commit},
		{"-c", "core.hooksPath=" + os.DevNull, "checkout", "--quiet", "-B", "main", commit},
	} {
		if _, err := repository(c.root).git(ctx, args...); err != nil {
			return err
		}
	}
	// OpenCode takes a project's id from this file. Without it, the clone would be listed as part of the user's project.
	return errors.Join(os.WriteFile(filepath.Join(c.root, ".git", "opencode"), []byte("tare-trial"), 0o600), os.MkdirAll(c.directory, 0o700))
}

var wildcards = pattern(`[\\*?\[ ]`)

// overlookChanges has git pass over the settings that were copied in, so that an
// agent finds the clone clean, and neither commits them nor takes them back.
func (c clone) overlookChanges(ctx context.Context) error {
	changes, err := repository(c.root).list(ctx, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=normal")
	if err != nil {
		return err
	}
	excluded, skip := "", []string{"update-index", "--skip-worktree", "--"}
	for _, change := range changes {
		if path, untracked := strings.CutPrefix(change, "?? "); untracked {
			excluded += "/" + wildcards().ReplaceAllString(path, `\$0`) + "\n"
			continue
		}
		// A link may have become a folder, whose files would then show.
		path := change[len("XY "):]
		excluded, skip = excluded+"/"+wildcards().ReplaceAllString(path, `\$0`)+"/\n", append(skip, path)
	}
	_, err = repository(c.root).git(ctx, skip...)
	return errors.Join(err, store.WriteFile(filepath.Join(c.root, ".git", "info", "exclude"), []byte(excluded), 0o600))
}

// copyOver replaces a file or folder with a copy of another, if that exists and differs.
// Links are followed, since from a clone they would lead elsewhere, unless they lead
// nowhere or back: to a folder that holds the link, or one of those that led to it.
func copyOver(ctx context.Context, from, to string, through []string) error {
	holder, _ := filepath.EvalSymlinks(filepath.Dir(from)) // without it there is no target either
	through = append(slices.Clip(through), holder)
	target, err := filepath.EvalSymlinks(from)
	if errors.Is(err, fs.ErrPermission) {
		return err
	} else if err != nil || slices.ContainsFunc(through, func(folder string) bool { return paths.Within(target, folder) }) {
		return nil
	}
	info, err := os.Stat(target)
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return err
	}
	if info.Mode().IsRegular() {
		data, err := os.ReadFile(target)
		if present, failure := os.ReadFile(to); err != nil || failure == nil && bytes.Equal(present, data) {
			return err
		}
		return errors.Join(os.RemoveAll(to), store.WriteFile(to, data, info.Mode().Perm()))
	}
	if err := os.RemoveAll(to); err != nil || !info.IsDir() { // a socket or a pipe
		return err
	}
	if filepath.Base(from) == "node_modules" { // whose links must stay links
		return os.CopyFS(to, os.DirFS(target))
	}
	entries, err := os.ReadDir(target)
	for _, entry := range entries {
		err = cmp.Or(err, copyOver(ctx, filepath.Join(target, entry.Name()), filepath.Join(to, entry.Name()), through))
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
