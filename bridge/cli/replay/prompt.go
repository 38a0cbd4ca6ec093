package replay

import (
	"strings"

	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/tokens"
	"github.com/opencode-tare/tare/handlers/opencode/sessions"
)

// framing is the tokens that a provider puts around each part of a message.
const framing = 6

// A block is one part of a message: reasoning, text, a call or a result.
type block struct {
	original string
	// stock and size are its tokens without Tare and with it.
	stock, size int
	media       int
	// edit is the one that the request carries. The zero value is none.
	edit blockEdit
	// recalled says that the model fetched the original, and now carries a copy.
	recalled bool
}

type blockEdit struct {
	made, folded, dropMedia bool
	text, cause             string
}

// sent returns what the model reads of the block.
func (b *block) sent() string {
	if b.edit.made {
		return b.edit.text
	}
	return b.original
}

// A span says where a message's blocks are. Each call has two, from calls on.
type span struct {
	start, calls, end int
	// output is the provider's count of what the model wrote, and written ours.
	output, written int
}

// A prompt is the history of the request that is being played, block by block.
type prompt struct {
	count   func(string) int
	details map[string]sessions.Detail

	blocks   []block
	messages []span
	// repeated counts the leading blocks that stock OpenCode's previous request had
	// too, and intact those of them that Tare sends as it did then.
	repeated, intact int
}

// follow replaces all but the unchanged messages.
func (p *prompt) follow(history []handlers.Message, unchanged int) {
	p.repeated = 0
	if unchanged > 0 {
		p.repeated = p.messages[unchanged-1].end
	}
	p.messages, p.blocks, p.intact = p.messages[:unchanged], p.blocks[:p.repeated], p.repeated
	for _, message := range history[unchanged:] {
		at := span{start: len(p.blocks), output: message.Usage.Output, written: p.written(message)}
		p.blocks = append(p.blocks, p.blocksOf(message)...)
		at.calls, at.end = len(p.blocks)-2*len(message.Calls), len(p.blocks)
		p.messages = append(p.messages, at)
	}
}

func (p *prompt) blocksOf(message handlers.Message) []block {
	var blocks []block
	add := func(text string, media int) {
		size := p.sizeOf(text, media)
		blocks = append(blocks, block{original: text, stock: size, size: size, media: media})
	}
	for _, text := range []string{p.details[message.ID].Reasoning, message.Text} {
		if text != "" {
			add(text, 0)
		}
	}
	for _, call := range message.Calls {
		add(string(call.Input), 0)
		add(call.Output, len(call.Media))
	}
	return blocks
}

func (p *prompt) sizeOf(text string, media int) int {
	return p.count(text) + media*tokens.Image + framing
}

// written returns the tokens of a step that the model itself wrote.
func (p *prompt) written(step handlers.Message) int {
	total := 0
	for _, text := range []string{p.details[step.ID].Reasoning, step.Text} {
		if text != "" {
			total += p.sizeOf(text, 0)
		}
	}
	for _, call := range step.Calls {
		total += p.sizeOf(string(call.Input), 0)
	}
	return total
}

// stockSize returns the tokens of blocks without Tare.
func stockSize(blocks []block) int {
	total := 0
	for i := range blocks {
		total += blocks[i].stock
	}
	return total
}

// apply makes edits the only ones, so that any other is lifted.
func (p *prompt) apply(edits []handlers.Edit) {
	wanted := make([]blockEdit, len(p.blocks))
	for _, edit := range edits {
		at := p.messages[edit.Message]
		if edit.Fold {
			for i := at.start; i < at.end; i++ {
				wanted[i] = blockEdit{made: true, folded: true, cause: edit.Cause}
			}
		} else if result := &wanted[at.calls+2*edit.Call+1]; !result.folded {
			*result = blockEdit{made: true, text: edit.Text, dropMedia: edit.DropMedia, cause: edit.Cause}
		}
	}
	for i, edit := range wanted {
		if p.blocks[i].edit != edit && p.change(&p.blocks[i], edit) {
			p.intact = min(p.intact, i)
		}
	}
}

// change gives a block another edit, and reports whether the provider can tell.
func (p *prompt) change(b *block, edit blockEdit) bool {
	oldText, oldSize := b.sent(), b.size
	b.edit = edit
	switch {
	case !edit.made:
		b.size = b.stock
	case edit.folded:
		b.size = 0
	case edit.dropMedia:
		b.size = p.sizeOf(edit.text, 0)
	default:
		b.size = p.sizeOf(edit.text, b.media)
	}
	return b.sent() != oldText || b.size != oldSize
}

// counts remembers the tokens of each word. The tokenizer is slow, and a session
// says the same words again and again.
type counts map[string]int

// of equals tokens.Count: no token spans the end of a word and the space after it.
func (c counts) of(text string) int {
	total, start := 0, 0
	for end := 1; end <= len(text); end++ {
		if end < len(text) && (text[end] != ' ' || text[end-1] <= ' ') {
			continue
		}
		word := text[start:end]
		count, found := c[word]
		if !found {
			count = tokens.Count(word)
			c[strings.Clone(word)] = count // a slice would keep the whole text alive
		}
		total, start = total+count, end
	}
	return total
}
