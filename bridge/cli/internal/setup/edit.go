package setup

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/opencode-tare/tare/handlers/lib/jsonc"
	"github.com/opencode-tare/tare/handlers/opencode/hostconfig"
)

// Installing changes a file by a few small edits, and uninstalling reverses them,
// the last one first. A copy of the old file would not do: it would hold the
// user's keys, and putting it back would lose what they have changed since.
//
// So an edit remembers only one item and the space, commas and comments around it.
// Taking "old" out of
//
//	["mine",  "old", /* why */ "next"]
//
// keeps the Lead `,  ` and the Trail `, /* why */ `, and the Gap that is left
// between "mine" and "next". If that gap is still there, the bytes come back
// exactly. If the user has changed it, the item comes back in the list's layout.

// An edit added, removed or renamed one item of a list or object.
type edit struct {
	// Path holds the keys that lead to the list or object.
	Path  []string `json:"path,omitempty"`
	Kind  editKind `json:"kind"`
	Index int      `json:"index"`
	// Name is the item's key or spec while it is there. Text is the item as it was
	// written, or for a renamed one its old key.
	Name string `json:"name"`
	Text string `json:"text"`

	Lead  string `json:"lead,omitempty"`
	Trail string `json:"trail,omitempty"`
	Gap   string `json:"gap,omitempty"`
	// Next is the Name of the item that followed a removed one, and Alike counts
	// the items of its package or key that stayed.
	Next  string `json:"next,omitempty"`
	Alike int    `json:"alike,omitempty"`
}

type editKind string

const (
	added   editKind = "added"
	removed editKind = "removed"
	renamed editKind = "renamed"
)

// A step is edits that make sense only together, so all are reversed or none.
type step []edit

func (s step) isDamaged() bool {
	return len(s) == 0 || slices.ContainsFunc(s, func(e edit) bool { return e.Index < 0 })
}

// A container is a list or object in a text. Its value is nil if there is none.
type container struct {
	text  string
	value *hujson.Value
	items []jsonc.Item
}

func containerAt(text string, path []string) container {
	text, value, _ := jsonc.Parse(text) // a text that does not parse holds nothing
	for _, key := range path {
		_, value = jsonc.Member(value, key)
	}
	if value != nil && value.Value.Kind() != '[' && value.Value.Kind() != '{' {
		value = nil
	}
	return container{text, value, jsonc.Items(value)}
}

// gap returns where the text before an item, or before the closing bracket, begins and ends.
func (c container) gap(index int) (from, to int) {
	from, to = c.value.StartOffset+1, c.value.EndOffset-1
	if index > 0 {
		from = c.items[index-1].Value.EndOffset
	}
	if index < len(c.items) {
		to = c.items[index].Value.EndOffset - len(c.items[index].Text(c.text))
	}
	return from, to
}

func (c container) gapText(index int) string {
	from, to := c.gap(index)
	return c.text[from:to]
}

func (c container) name(index int) string {
	switch {
	case index >= len(c.items):
		return ""
	case c.value.Value.Kind() == '{':
		return c.items[index].Key
	}
	spec, _ := hostconfig.PartsOf(c.items[index].Value)
	return jsonc.String(spec)
}

// find returns the index of the item with a name, preferring the one given, or -1.
func (c container) find(name string, preferred int) int {
	if preferred < len(c.items) && c.name(preferred) == name {
		return preferred
	}
	for index := range slices.Backward(c.items) {
		if c.name(index) == name {
			return index
		}
	}
	return -1
}

// difference describes the one item that with has and without lacks.
func difference(kind editKind, path []string, index int, with, without container) edit {
	return edit{
		Path: path, Kind: kind, Index: index, Name: with.name(index), Text: with.items[index].Text(with.text),
		Lead: with.gapText(index), Trail: with.gapText(index + 1), Gap: without.gapText(index),
	}
}

// add inserts an item, at the end if there are not that many.
func (d *document) add(path []string, index int, item string) edit {
	without := containerAt(d.text, path)
	index = min(index, len(without.items))
	d.text = jsonc.Insert(without.text, without.value, index, item)
	return difference(added, path, index, containerAt(d.text, path), without)
}

func (d *document) remove(path []string, index int) edit {
	with := containerAt(d.text, path)
	d.text = jsonc.Remove(with.text, with.value, index)
	made := difference(removed, path, index, with, containerAt(d.text, path))
	made.Next, made.Alike = with.name(index+1), d.countAlike(made)
	return made
}

// rename changes a key, and reports whether the object had that one and not the new one.
func (d *document) rename(path []string, from, to string) (edit, bool) {
	c := containerAt(d.text, path)
	index := c.find(from, len(c.items))
	if index < 0 || c.find(to, 0) >= 0 || c.value.Value.Kind() != '{' {
		return edit{}, false
	}
	key := c.value.Value.(*hujson.Object).Members[index].Name
	d.text = c.text[:key.StartOffset] + jsonc.Quote(to) + c.text[key.EndOffset:]
	return edit{Path: path, Kind: renamed, Index: index, Name: to, Text: from}, true
}

func (e edit) isOfPlugin() bool {
	return len(e.Path) == 1 && (e.Path[0] == hostconfig.SharedList || e.Path[0] == hostconfig.SecondList)
}

// countAlike counts the items that stand for the same as an edit's, a plugin in any version.
func (d *document) countAlike(e edit) (count int) {
	meaning := func(name string) string {
		if e.isOfPlugin() {
			name = hostconfig.PluginOf(name, filepath.Dir(d.path)).Package
		}
		return name
	}
	c := containerAt(d.text, e.Path)
	for index := range c.items {
		if meaning(c.name(index)) == meaning(e.Name) {
			count++
		}
	}
	return count
}

// reverse undoes a step, or nothing if the user has since changed what it made.
func (d *document) reverse(made step) (done bool) {
	before := d.text
	for _, e := range slices.Backward(made) {
		switch e.Kind {
		case added:
			done = d.withdraw(e)
		case removed:
			done = d.restore(e)
		case renamed:
			_, done = d.rename(e.Path, e.Name, e.Text)
		}
		if !done {
			d.text = before
			break
		}
	}
	return done
}

// withdraw takes an added item out again. Tare's entry goes whatever its options
// now are. Anything else stays if the user has changed it.
func (d *document) withdraw(e edit) bool {
	c := containerAt(d.text, e.Path)
	index := c.find(e.Name, e.Index)
	if index < 0 || !e.isOfPlugin() && withoutSpace(c.items[index].Text(c.text)) != withoutSpace(e.Text) {
		return false
	}
	from, _ := c.gap(index)
	_, to := c.gap(index + 1)
	unchanged := c.gapText(index) == e.Lead && c.gapText(index+1) == e.Trail
	if !unchanged || !d.tryText(c.text[:from]+e.Gap+c.text[to:], e.Path, len(c.items)-1) {
		d.text = jsonc.Remove(c.text, c.value, index)
	}
	return true
}

// restore puts a removed item back, unless the user has.
func (d *document) restore(e edit) bool {
	c := containerAt(d.text, e.Path)
	if c.value == nil || d.countAlike(e) > e.Alike {
		return false
	}
	usual := c.find(e.Next, e.Index)
	if usual < 0 || e.Next == "" {
		usual = min(e.Index, len(c.items))
	}
	// What came before the item was not touched, so the user is free to change it.
	shared := sharedStart(e.Lead, e.Gap)
	lead, gap := e.Lead[shared:], e.Gap[shared:]
	places := []int{usual}
	if hasComment := strings.Contains(gap, "/"); hasComment {
		for index := range len(c.items) + 1 { // the item belongs with its comment, wherever that is now
			places = append(places, index)
		}
	}
	for _, index := range places {
		_, to := c.gap(index)
		if strings.HasSuffix(c.gapText(index), gap) && d.tryText(c.text[:to-len(gap)]+lead+e.Text+e.Trail+c.text[to:], e.Path, len(c.items)+1) {
			return true
		}
	}
	d.text = jsonc.Insert(c.text, c.value, usual, e.Text)
	return true
}

// tryText takes a text if it parses, and has that many items at the path. A gap
// that only looks like the recorded one can leave a comma too many or too few.
func (d *document) tryText(text string, path []string, items int) bool {
	c := containerAt(text, path)
	if c.value == nil || len(c.items) != items {
		return false
	}
	d.text = text
	return true
}

func sharedStart(a, b string) (length int) {
	for length < min(len(a), len(b)) && a[length] == b[length] {
		length++
	}
	return length
}

func withoutSpace(text string) string { return strings.Join(strings.Fields(text), "") }
