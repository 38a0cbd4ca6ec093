package replay

import (
	"slices"

	"github.com/opencode-tare/tare/bridge/ledger"
	"github.com/opencode-tare/tare/handlers"
	"github.com/opencode-tare/tare/handlers/lib/tokens"
	"github.com/opencode-tare/tare/handlers/opencode/sessions"
)

// framing is the tokens that a provider puts around each part of a message.
const framing = 6

// A block is one part of a message: reasoning, text, a call or a result.
type block struct {
	original string
	// stock and size are its tokens without Tare and with it, and start the stock tokens before it.
	stock, size, start int
	media              int
	// hidden is, on a step's first block, the output that the provider counted and the
	// host stores only encrypted, in the provider's tokens.
	hidden float64
	// edit is the one that the request carries. The zero value is none.
	edit blockEdit
	// recalled says that the model fetched the original, and now carries a copy.
	recalled bool
	// holds and shows are the quotes in the original, and in what is sent.
	holds, shows []*quote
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

// A cut is what edits take off blocks: tokens of ours, and hidden reasoning.
type cut struct{ tokens, hidden float64 }

func (c cut) plus(other cut, times float64) cut {
	return cut{c.tokens + times*other.tokens, c.hidden + times*other.hidden}
}

func (b *block) cut() cut {
	if b.edit.folded {
		return cut{float64(b.stock), b.hidden}
	}
	return cut{tokens: float64(b.stock - b.size)}
}

// A span says where a message's blocks are. Each call has two, from calls on.
type span struct {
	start, calls, end int
	user              bool
}

// A prompt is the history of the request that is being played, block by block. It keeps
// its sums as it changes, so that a request costs only as much time as is new in it.
type prompt struct {
	count   func(string) int
	details map[string]sessions.Detail
	quotes  *quoteIndex
	// scale is the provider's tokens for one of ours.
	scale float64

	blocks   []block
	messages []span
	edits    []handlers.Edit
	// repeated counts the leading blocks that stock OpenCode's previous request had
	// too, and intact those of them that Tare sends as it did then.
	repeated, intact int

	// cuts is by cause, hidden the sum over all blocks, and recalled the tokens of the copies.
	cuts     map[string]cut
	hidden   float64
	recalled int
}

// tally adds a block to the sums, or with a sign of -1 takes it out.
func (p *prompt) tally(b *block, sign int) {
	if b.edit.made {
		p.cuts[b.edit.cause] = p.cuts[b.edit.cause].plus(b.cut(), float64(sign))
	}
	p.hidden += float64(sign) * b.hidden
	inView := b.shows
	if b.recalled {
		p.recalled, inView = p.recalled+sign*b.stock, slices.Concat(b.shows, b.holds)
	}
	for _, q := range inView {
		q.inView += sign
	}
}

func (p *prompt) alter(b *block, change func()) {
	p.tally(b, -1)
	change()
	p.tally(b, 1)
}

// stockSize returns the tokens of the first so many blocks without Tare.
func (p *prompt) stockSize(blocks int) int {
	if blocks == 0 {
		return 0
	}
	return p.blocks[blocks-1].start + p.blocks[blocks-1].stock
}

// follow replaces all but the unchanged messages.
func (p *prompt) follow(history []handlers.Message, unchanged int) {
	p.repeated = 0
	if unchanged > 0 {
		p.repeated = p.messages[unchanged-1].end
	}
	for i := p.repeated; i < len(p.blocks); i++ {
		p.tally(&p.blocks[i], -1)
		for _, q := range p.blocks[i].holds {
			q.holders = q.holders[:len(q.holders)-1]
		}
		p.edits = nil
	}
	p.messages, p.blocks, p.intact = p.messages[:unchanged], p.blocks[:p.repeated], p.repeated
	for _, message := range history[unchanged:] {
		p.add(message)
	}
}

func (p *prompt) add(message handlers.Message) {
	start, hidden := len(p.blocks), max(float64(message.Usage.Output)-p.scale*float64(p.written(message)), 0)
	add := func(text string, media int) {
		size, held := p.sizeOf(text, media), p.quotes.in(text)
		b := block{original: text, stock: size, size: size, start: p.stockSize(len(p.blocks)), media: media, hidden: hidden, holds: held, shows: held}
		for _, q := range held {
			q.holders = append(q.holders, len(p.blocks))
		}
		p.tally(&b, 1)
		p.blocks, hidden = append(p.blocks, b), 0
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
	p.messages = append(p.messages, span{start, len(p.blocks) - 2*len(message.Calls), len(p.blocks), message.Role == handlers.User && !message.Summary})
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

// passages returns the sizes by which a host compacts.
func (p *prompt) passages(can handlers.Capabilities) []ledger.Passage {
	passages := make([]ledger.Passage, len(p.messages))
	for i, at := range p.messages {
		whole := p.stockSize(at.end) - p.stockSize(at.start)
		passages[i] = ledger.Passage{User: at.user, Tokens: whole, Excerpt: whole}
		for result := at.calls + 1; result < at.end; result += 2 {
			b := &p.blocks[result]
			passages[i].Excerpt -= b.stock - ledger.Excerpted(can, b.stock, len(b.original))
		}
	}
	return passages
}

// apply makes edits the only ones, so that any other is lifted.
func (p *prompt) apply(edits []handlers.Edit) {
	// Between batches, edits only join at the end, mostly of the same array, which the feature never rewrites.
	known, first := len(p.edits), p.repeated
	isOld := func(edit handlers.Edit) bool { return p.messages[edit.Message].start < p.repeated }
	extends := known > 0 && known <= len(edits) && (&p.edits[0] == &edits[0] || slices.Equal(p.edits, edits[:known]))
	if !extends || slices.ContainsFunc(edits[known:], isOld) {
		known, first = 0, 0
	}
	p.edits = edits

	wanted := make([]blockEdit, len(p.blocks)-first)
	for _, edit := range edits[known:] {
		at := p.messages[edit.Message]
		if edit.Fold {
			for i := at.start; i < at.end; i++ {
				wanted[i-first] = blockEdit{made: true, folded: true, cause: edit.Cause}
			}
		} else if result := &wanted[at.calls+2*edit.Call+1-first]; !result.folded {
			*result = blockEdit{made: true, text: edit.Text, dropMedia: edit.DropMedia, cause: edit.Cause}
		}
	}
	for i, edit := range wanted {
		if b := &p.blocks[first+i]; b.edit != edit {
			oldText, oldSize := b.sent(), b.size
			p.alter(b, func() { p.change(b, edit) })
			if b.sent() != oldText || b.size != oldSize {
				p.intact = min(p.intact, first+i)
			}
		}
	}
}

func (p *prompt) change(b *block, edit blockEdit) {
	b.edit = edit
	switch b.shows = p.quotes.in(b.sent()); {
	case !edit.made:
		b.size = b.stock
	case edit.folded:
		b.size = 0
	case edit.dropMedia:
		b.size = p.sizeOf(edit.text, 0)
	default:
		b.size = p.sizeOf(edit.text, b.media)
	}
}
