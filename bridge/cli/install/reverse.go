package install

import (
	"slices"
	"strings"

	"github.com/opencode-tare/tare/bridge/cli/install/jsonc"
)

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
