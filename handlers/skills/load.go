package skills

import (
	"cmp"
	"context"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/paths"
)

// This file surrounds the host's skill tool, or stands in for it.

const (
	// sampledFiles is how many of a skill's files the hosts list.
	sampledFiles = 10
	// hostFailure starts OpenCode 2's error for a skill that is unknown or refused.
	hostFailure = "Unable to load skill "
)

// hostResult matches what the host's tool returns, without what plugins put around it.
var hostResult = regexp.MustCompile(`(?s)<skill_content name=.*</skill_files>\n</skill_content>`)

// hostBase finds the skill's folder in that result. It takes the last, since the skill's text comes first.
var hostBase = regexp.MustCompile(`(?s)<skill_content name=.*\nBase directory for this skill: ([^\n]*)`)

// requested returns the skill that a call asks for, by either major's argument.
func requested(call handlers.Invocation) string {
	var args struct{ Name, ID string }
	_ = json.Unmarshal(call.Args, &args) // then no skill is named
	return cmp.Or(args.ID, args.Name)
}

// guard answers a wrong name itself, because OpenCode 1 would list every skill,
// denied ones included.
func (f *feature) guard(ctx context.Context, call handlers.Invocation) error {
	name := requested(call)
	skills, err := f.library.listWith(ctx, name)
	if _, found := pick(skills, name, call.Rules); found || err != nil || name == "" {
		return nil // the host decides
	}
	return unknownSkill(skills, name, call.Request)
}

// filter corrects a result that has the host's own form. Any other is the work of
// a plugin that wraps the tool, and stays.
func (f *feature) filter(ctx context.Context, call handlers.Invocation, output string) (string, error) {
	if !call.Failed {
		return f.preferOwn(ctx, call, output), nil
	}
	if before, after, found := strings.Cut(output, hostFailure+requested(call)); found {
		if wrongName := f.guard(ctx, call); wrongName != nil {
			return before + wrongName.Error() + after, nil
		}
	}
	return output, nil
}

// preferOwn gives the right file where the host loaded another for that name. Only the
// result tells which it loaded: of two skills with one name, its list may show the other.
func (f *feature) preferOwn(ctx context.Context, call handlers.Invocation, output string) string {
	own, isOwn := f.library.own()[requested(call)]
	base := hostBase.FindStringSubmatch(output)
	if !isOwn || base == nil || !f.library.overrides(own, filepath.Join(cmp.Or(pathInURL(base[1]), base[1]), skillFile)) {
		return output
	}
	text, err := f.render(ctx, own.Skill)
	if err != nil { // it has been deleted since the start
		return output
	}
	return hostResult.ReplaceAllLiteralString(output, text)
}

// load is the polyfill.
func (f *feature) load(ctx context.Context, call handlers.Invocation) (handlers.Result, error) {
	name := requested(call)
	skills, err := f.library.listWith(ctx, name)
	if err != nil {
		return handlers.Result{}, err
	}
	skill, found := pick(skills, name, call.Rules)
	if !found {
		return handlers.Result{}, unknownSkill(skills, name, call.Request)
	}
	if err := f.env.Host.Permit(ctx, call, loadTool, skill.Name); err != nil {
		return handlers.Result{}, err
	}
	text, err := f.render(ctx, skill)
	return handlers.Result{Title: "Loaded skill: " + oneLine(name), Text: text}, err
}

// render writes a skill as the host's tool does.
func (f *feature) render(ctx context.Context, skill handlers.Skill) (string, error) {
	text, err := f.textOf(ctx, skill)
	if err != nil {
		return "", err
	}
	var files []string
	if filepath.Base(skill.Path) == skillFile {
		files = sample(filepath.Dir(skill.Path))
	}
	return say("content", map[string]any{
		"Title": text.Title, "Content": strings.TrimSpace(text.Content), "Base": f.baseOf(skill.Path), "Files": files,
		"Major": f.env.Major, // it picks the layout of an empty list of files
	}), nil
}

func (f *feature) textOf(ctx context.Context, skill handlers.Skill) (handlers.SkillText, error) {
	if f.library.own()[skill.Name].Path != skill.Path {
		return f.env.Host.SkillText(ctx, skill.Name)
	}
	parsed, err := readSkill(skill.Path, f.env.Can())
	return handlers.SkillText{Title: parsed.title, Content: parsed.Content}, err
}

// baseOf returns a skill's folder, which OpenCode 1.15 gives as a URL.
func (f *feature) baseOf(path string) string {
	folder := filepath.Dir(path)
	if !olderThan(f.env, "1.16.0") || !filepath.IsAbs(folder) {
		return folder
	}
	return paths.URL(folder)
}

// sample lists a skill's first files. It follows no link out of the folder.
func sample(folder string) []string {
	var files []string
	_ = fs.WalkDir(os.DirFS(folder), ".", func(path string, entry fs.DirEntry, err error) error { // what cannot be read is not listed
		switch {
		case err != nil:
		case entry.Name() == ".git" || entry.Name() == "node_modules":
			if entry.IsDir() {
				return fs.SkipDir
			}
		case len(files) == sampledFiles:
			return fs.SkipAll
		case entry.Type().IsRegular() && entry.Name() != skillFile:
			files = append(files, filepath.Join(folder, path))
		}
		return nil
	})
	return files
}
