package setup

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/tailscale/hujson"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/opencode-tare/tare/handlers/lib/jsonc"
	"github.com/opencode-tare/tare/handlers/lib/store"
	"github.com/opencode-tare/tare/handlers/lib/userfile"
	"github.com/opencode-tare/tare/handlers/opencode/hostconfig"
)

// A document is a config file and the edits to it so far.
type document struct {
	// path is where the host looks, and real where the links on the way lead.
	path, real string
	exists     bool
	mode       fs.FileMode
	encoding   encoding.Encoding
	// original is the text on disk, and steps is how text came from it.
	original, text string
	steps          []step
	deleted        bool
	// record is what uninstalling needs to know of it. Only a config file within the scope has one.
	record *undo
}

var byteOrderMarks = map[string]encoding.Encoding{
	"\xef\xbb\xbf": unicode.UTF8BOM,
	"\xff\xfe":     unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
	"\xfe\xff":     unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
}

// open reads a config file, which need not exist.
func open(path string) (*document, error) {
	d := &document{path: path, real: follow(path), mode: 0o644, encoding: encoding.Nop}
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return d, nil
	} else if err != nil {
		return nil, err
	}
	if _, err := userfile.Text(path); err != nil { // for its limits and its messages
		return nil, err
	}
	raw, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	for mark, marked := range byteOrderMarks {
		if bytes.HasPrefix(raw, []byte(mark)) {
			d.encoding = marked
		}
	}
	if d.original, err = d.encoding.NewDecoder().String(string(raw)); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	d.exists, d.mode, d.text = true, info.Mode().Perm(), d.original
	_, root, err := jsonc.Parse(d.text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	for _, key := range []string{hostconfig.SharedList, hostconfig.SecondList} {
		if _, list := jsonc.Member(root, key); list != nil && list.Value.Kind() != '[' {
			return nil, fmt.Errorf("%s: %q must be a list, in square brackets", path, key)
		}
	}
	return d, nil
}

// Check says why a config file, if there is one, cannot hold a list of plugins, or holds a wrong one.
func Check(path string) error {
	d, err := open(path)
	if err != nil {
		return err
	}
	for _, item := range containerAt(d.text, []string{hostconfig.SharedList}).items {
		if spec, _ := hostconfig.PartsOf(item.Value); spec == nil {
			return fmt.Errorf(`%s: options in "plugin" belong to no plugin; put brackets around both, as in [["name", {…}]]`, path)
		}
	}
	return nil
}

// maxLinks ends a chain of links that leads back to itself.
const maxLinks = 40

// follow resolves links, also those to a file that is not there yet.
func follow(path string) string {
	for range maxLinks {
		folder := filepath.Dir(path)
		if resolved, err := filepath.EvalSymlinks(folder); err == nil {
			folder = resolved
		} else if folder != path && errors.Is(err, fs.ErrNotExist) {
			folder = follow(folder)
		}
		target, err := os.Readlink(path)
		if err != nil {
			return filepath.Join(folder, filepath.Base(path))
		}
		if path = target; !filepath.IsAbs(target) {
			path = filepath.Join(folder, target)
		}
	}
	return path
}

// parse returns the text, made ready for an edit, and its object.
func (d *document) parse() (string, *hujson.Value) {
	text, root, err := jsonc.Parse(d.text)
	if err != nil {
		panic(fmt.Sprintf("an edit broke %s, and nothing was written: %v", d.path, err))
	}
	return text, root
}

func (d *document) has(key string) bool {
	_, root := d.parse()
	_, value := jsonc.Member(root, key)
	return value != nil
}

func (d *document) entries() []hostconfig.Plugin { return hostconfig.PluginsIn(d.path, d.text) }

// listsOthers reports whether the file has a plugin that stays beside Tare.
func (d *document) listsOthers() bool {
	return slices.ContainsFunc(d.entries(), func(entry hostconfig.Plugin) bool { return !entry.IsTare() && !entry.IsOld() })
}

// take removes the entries that match, and returns them.
func (d *document) take(matches func(hostconfig.Plugin) bool) []hostconfig.Plugin {
	taken := slices.DeleteFunc(d.entries(), func(entry hostconfig.Plugin) bool { return !matches(entry) })
	for _, entry := range slices.Backward(taken) {
		d.steps = append(d.steps, step{d.remove([]string{entry.List}, entry.Index)})
	}
	return taken
}

// put inserts an entry into a list, which it adds if need be.
func (d *document) put(key string, index int, entry string) {
	if !d.has(key) {
		d.steps = append(d.steps, step{d.add(nil, math.MaxInt, jsonc.Quote(key)+": []")})
	}
	d.steps = append(d.steps, step{d.add([]string{key}, index, entry)})
}

// dropIfEmpty removes a list that holds neither an entry nor a comment.
func (d *document) dropIfEmpty(key string) {
	text, root := d.parse()
	if index, list := jsonc.Member(root, key); list != nil && len(jsonc.Items(list)) == 0 && list.IsStandard() {
		d.text = jsonc.Remove(text, root, index)
	}
}

func (d *document) changed() bool { return d.text != d.original || d.deleted }

// checkWritable matters because replacing a file ignores the file's own mode.
func (d *document) checkWritable() error {
	if !d.exists {
		return nil
	}
	file, err := os.OpenFile(d.real, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return file.Close()
}

func (d *document) save() error {
	if d.deleted {
		return os.Remove(d.real)
	}
	raw, err := d.encoding.NewEncoder().Bytes([]byte(d.text))
	if err != nil {
		return err
	}
	return store.WriteFile(d.real, raw, d.mode)
}

// outline returns a config file's text with an ellipsis for each value that
// installing has nothing to do with, other plugins' options included.
func outline(text string) string {
	_, root, _ := jsonc.Parse(text) // one that does not parse has no items
	var foreign []*hujson.Value
	for _, setting := range jsonc.Items(root) {
		switch setting.Key {
		case "$schema":
		case hostconfig.SharedList, hostconfig.SecondList:
			for _, item := range jsonc.Items(setting.Value) {
				spec, options := hostconfig.PartsOf(item.Value)
				if entry := hostconfig.PluginOf(jsonc.String(spec), ""); options != nil && !entry.IsTare() && !entry.IsOld() {
					foreign = append(foreign, options)
				}
			}
		default:
			foreign = append(foreign, setting.Value)
		}
	}
	for _, value := range slices.Backward(foreign) {
		text = text[:value.StartOffset] + "…" + text[value.EndOffset:]
	}
	return text
}
