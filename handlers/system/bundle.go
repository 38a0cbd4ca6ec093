package system

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/opencode-tare/tare/handlers/lib/store"
	"github.com/opencode-tare/tare/handlers/lib/userfile"
	"github.com/opencode-tare/tare/seeds"
)

const (
	bundleVersion = 2
	maxIDBytes    = 200
	maxTexts      = 10_000
)

// A Bundle is texts in slim-system's export format. Prompts and V2 extend it.
type Bundle struct {
	Version int `json:"version,omitempty"`
	// Prompt is the default prompt, and Prompts holds the others by model.
	Prompt  *string           `json:"prompt,omitempty"`
	Prompts map[string]string `json:"prompts,omitempty"`
	// Tools is keyed by "<tool>" or "<tool>.<model>".
	Tools map[string]string `json:"tools"`
	// V2 holds the texts for OpenCode 2.
	V2 *Bundle `json:"v2,omitempty"`
}

// Pack makes a Bundle of texts given by name.
func Pack(texts map[string]string) Bundle {
	section := func(major int) Bundle {
		bundle := Bundle{Prompts: map[string]string{}, Tools: map[string]string{}}
		for name, text := range texts {
			switch id := seeds.ID(name); name {
			case seeds.PromptName(major, seeds.DefaultPrompt):
				bundle.Prompt = &text
			case seeds.PromptName(major, id):
				bundle.Prompts[id] = text
			case seeds.ToolName(major, id):
				bundle.Tools[id] = text
			}
		}
		return bundle
	}
	bundle := section(1)
	bundle.Version, bundle.V2 = bundleVersion, new(section(2))
	return bundle
}

// Unpack checks a whole bundle, and returns its texts by name and the keys that
// mean nothing here.
func Unpack(source string) (texts map[string]string, ignored []string, err error) {
	standard, err := userfile.Standardize(source)
	if err != nil {
		return nil, nil, fmt.Errorf("not JSON: %w", err)
	}
	u := unpacker{texts: map[string]string{}}
	u.section(1, "", standard)
	switch {
	case len(u.faults) > 0:
		return nil, nil, errors.Join(u.faults...)
	case len(u.texts) == 0:
		return nil, nil, errors.New(`holds no texts: expected "prompt" or "tools", as tare export writes them`)
	case len(u.texts) > maxTexts:
		return nil, nil, fmt.Errorf("holds more than the limit of %d texts", maxTexts)
	}
	return u.texts, u.ignored, nil
}

// An unpacker reads key by key, so that it can name every fault.
type unpacker struct {
	texts   map[string]string
	ignored []string
	faults  []error
}

func (u *unpacker) fault(key, problem string) {
	u.faults = append(u.faults, fmt.Errorf("%.250q %s", key, problem))
}

func (u *unpacker) each(key string, raw json.RawMessage, visit func(string, json.RawMessage)) {
	var members map[string]json.RawMessage
	switch err := json.Unmarshal(raw, &members); {
	case err != nil && key == "":
		u.faults = append(u.faults, errors.New("must hold a JSON object"))
	case err != nil:
		u.fault(key, "must be an object")
	}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		visit(name, members[name])
	}
}

func (u *unpacker) section(major int, prefix string, raw json.RawMessage) {
	u.each(strings.TrimSuffix(prefix, "."), raw, func(name string, value json.RawMessage) {
		switch key := prefix + name; {
		case string(value) == "null":
		case key == "version":
			var version float64
			if json.Unmarshal(value, &version) != nil || version != 1 && version != bundleVersion {
				u.fault(key, fmt.Sprintf("is %.20s, and must be the number %d", value, bundleVersion))
			}
		case key == "v2":
			u.section(2, "v2.", value)
		case name == "prompt":
			u.text(key, seeds.DefaultPrompt, seeds.PromptName(major, seeds.DefaultPrompt), value)
		case name == "prompts":
			u.each(key, value, func(id string, text json.RawMessage) { u.text(key+"."+id, id, seeds.PromptName(major, id), text) })
		case name == "tools":
			u.each(key, value, func(id string, text json.RawMessage) { u.text(key+"."+id, id, seeds.ToolName(major, id), text) })
		default:
			u.ignored = append(u.ignored, key)
		}
	})
}

func (u *unpacker) text(key, id, name string, raw json.RawMessage) {
	var text *string
	_, twice := u.texts[name]
	switch err := checkID(id); {
	case err != nil:
		u.fault(key, err.Error())
	case json.Unmarshal(raw, &text) != nil || text == nil:
		u.fault(key, "must be a string")
	case strings.ContainsRune(*text, 0):
		u.fault(key, "holds a NUL character")
	case twice:
		u.fault(key, `is the same text as "prompt"`)
	default:
		u.texts[name] = *text
	}
}

func checkID(id string) error {
	switch {
	case strings.ContainsAny(id, `/\`) || !filepath.IsLocal(id+seeds.Extension):
		return errors.New("is not a plain file name, and could lead outside the folder")
	case id == "" || id[0] == '.' || strings.ContainsFunc(id, unicode.IsControl):
		return errors.New("is empty, starts with a dot or holds a control character")
	case len(id) > maxIDBytes:
		return fmt.Errorf("is longer than the limit of %d bytes", maxIDBytes)
	}
	return nil
}

// Export returns the user's texts by name, with the default for each one that is
// missing or unedited.
func (f Folder) Export() (map[string]string, error) {
	texts := seeds.Defaults(1, 2)
	files, err := f.Read(1, 2)
	for name, file := range files {
		if err = errors.Join(err, file.Err); file.Edited() {
			texts[name] = file.Text
		}
	}
	return texts, err
}

// Import writes the texts that differ from the user's, and returns their names.
// Edited files that it replaces are first copied into a backup folder.
func (f Folder) Import(texts map[string]string) (written []string, backup string, err error) {
	files, err := f.Read(1, 2)
	if err != nil {
		return nil, "", err
	}
	var changed, replaced []string
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		file, found := files[name]
		if found && file.Err == nil && file.Text == texts[name] {
			continue
		}
		if changed = append(changed, name); found && file.Edited() {
			replaced = append(replaced, name)
		}
		if err := os.MkdirAll(f.Path(path.Dir(name)), 0o700); err != nil {
			return nil, "", err
		}
	}
	if backup, err = f.backUp(replaced, copyFile); err != nil {
		return nil, backup, err
	}
	for i, name := range changed {
		if err := f.write(name, texts[name]); err != nil {
			return changed[:i], backup, err
		}
	}
	return changed, backup, nil
}

func copyFile(from, to string) error {
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return store.WriteFile(to, data, 0o600)
}
