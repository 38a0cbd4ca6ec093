package setup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
)

// A project's config is shared, and Tare's entry is personal: a path in the user's
// home, with the user's options. OpenCode reads four config files in a project,
// and four for the sidebar, so the entry goes into one that git ignores.

// choosePrivate picks the file, of those named <stem>.json or .jsonc, to register
// in: one that is private already, or else one that does not exist yet, if possible
// under a name that is read before the project's other plugins.
func (s Scope) choosePrivate(documents []*document, stem string) (*document, error) {
	root := s.Place.Worktree
	folders := []string{filepath.Join(root, ".opencode"), root} // the stronger first
	if _, err := os.Stat(folders[0]); err != nil {
		folders = folders[1:] // OpenCode 1 would fill a new one with packages
	}
	var candidates []*document
	for _, folder := range append(folders, filepath.Join(root, ".opencode")) {
		for _, ending := range []string{".jsonc", ".json"} {
			if i := slices.IndexFunc(documents, func(d *document) bool { return d.path == filepath.Join(folder, stem+ending) }); i >= 0 {
				candidates = append(candidates, documents[i])
			}
		}
	}
	if len(candidates) == 0 {
		return nil, fmt.Errorf("OpenCode reads no project config in %s; leave out --project, or unset OPENCODE_DISABLE_PROJECT_CONFIG", root)
	}
	for _, suits := range []func(*document) bool{
		func(d *document) bool { return d.exists && (d.record.Private || s.gitIgnores(d.path)) },
		func(d *document) bool {
			return !d.exists && !slices.ContainsFunc(documents[:slices.Index(documents, d)], (*document).listsOthers)
		},
		func(d *document) bool { return !d.exists },
	} {
		if i := slices.IndexFunc(candidates, suits); i >= 0 {
			return candidates[i], nil
		}
	}
	return nil, fmt.Errorf("every %s config file that OpenCode reads in %s may be shared, and Tare's entry is a path of yours; leave out --project", stem, root)
}

func (s Scope) git(args ...string) (string, error) {
	output, err := exec.Command("git", append([]string{"-C", s.Place.Worktree}, args...)...).Output()
	return strings.TrimSpace(string(output)), err
}

// gitIgnores is false for a file that is committed, and without git.
func (s Scope) gitIgnores(path string) bool {
	_, err := s.git("check-ignore", "--quiet", path)
	return err == nil
}

// openExcludes returns the list of ignored files that git keeps for this clone
// alone, or nil outside a repository.
func (s Scope) openExcludes() (*document, error) {
	path := filepath.Join(s.Place.Worktree, ".git", "info", "exclude")
	switch info, err := os.Stat(filepath.Join(s.Place.Worktree, ".git")); {
	case err != nil:
		return nil, nil
	case !info.IsDir(): // a linked worktree or a submodule
		if path, err = s.git("rev-parse", "--path-format=absolute", "--git-path", "info/exclude"); err != nil {
			return nil, nil
		}
	}
	raw, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return &document{path: path, real: follow(path), exists: err == nil, mode: 0o644, encoding: encoding.Nop, original: string(raw), text: string(raw)}, nil
}

// exclusion returns the lines that make git ignore a file. Worktrees share the
// list, so each has lines of its own.
func (s Scope) exclusion(d *document) string {
	below, _ := filepath.Rel(s.Place.Worktree, d.path) // it was chosen there
	return "# tare install --project\n/" + filepath.ToSlash(below) + "\n"
}

// keepPrivate has git ignore the files that installing creates.
func (s Scope) keepPrivate(plan *Plan, files ...*document) error {
	excludes, err := s.openExcludes()
	if err != nil {
		return err
	}
	for _, d := range files {
		if d.exists {
			continue
		}
		if excludes == nil {
			plan.note("%s holds a path of yours. Keep it out of version control.", d.path)
		} else if !d.record.Private || !strings.Contains(excludes.text, s.exclusion(d)) {
			excludes.text = s.exclusion(d) + excludes.text
		}
		d.record.Private = true
	}
	if excludes != nil {
		plan.documents = slices.Insert(plan.documents, 0, excludes) // before there is anything to commit
	}
	return nil
}

// dropExclusions undoes keepPrivate for the files that uninstalling deletes.
func (s Scope) dropExclusions(plan *Plan) error {
	excludes, err := s.openExcludes()
	if excludes == nil {
		return err
	}
	for _, d := range plan.documents {
		if d.record.Private && (d.deleted || !d.exists) {
			excludes.text = strings.Replace(excludes.text, s.exclusion(d), "", 1)
		}
	}
	plan.documents = append(plan.documents, excludes)
	return nil
}
