package tokens

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"errors"
	"path"
	"strings"
	"sync"

	"github.com/pkoukk/tiktoken-go"
	"github.com/pkoukk/tiktoken-go-loader/assets"
)

// Loading an encoding competes with the host's first request, so it is made
// cheap in two ways. The library derives tables for decoding from whatever its
// loader returns, which counting has no use for: so it is given an empty table,
// which is filled afterwards. And the embedded file is read here, into a table of
// the right size, at a fraction of what the library's offline loader takes.

const (
	o200kSize  = 200_000
	cl100kSize = 101_000
	tableExt   = ".tiktoken"
)

var (
	o200k  = lazyEncoding(tiktoken.MODEL_O200K_BASE, o200kSize)
	cl100k = lazyEncoding(tiktoken.MODEL_CL100K_BASE, cl100kSize)
)

// emptyTables stands in for the library's own loader, which downloads.
type emptyTables struct{ byName sync.Map }

var tables emptyTables

func init() { tiktoken.SetBpeLoader(&tables) }

// LoadTiktokenBpe implements tiktoken.BpeLoader.
func (t *emptyTables) LoadTiktokenBpe(address string) (map[string]int, error) {
	stored, _ := t.byName.Load(path.Base(address))
	if table, ok := stored.(map[string]int); ok {
		return table, nil
	}
	return nil, errors.New("no table is kept for " + address)
}

// lazyEncoding defers the load until the first count.
func lazyEncoding(name string, size int) func() *encoding {
	return sync.OnceValue(func() *encoding {
		ranks := make(map[string]int, size)
		tables.byName.Store(name+tableExt, ranks)
		tokenizer, err := tiktoken.GetEncoding(name)
		if err := errors.Join(err, readRanks(name, ranks)); err != nil {
			panic(err) // the tables are embedded
		}
		return &encoding{encode: tokenizer.EncodeOrdinary, words: map[string]int{}}
	})
}

// readRanks reads a file that has a line for each token in the order of rank:
// its bytes in base64, a space, and the rank.
func readRanks(name string, ranks map[string]int) error {
	file, err := assets.Assets.Open(name + tableExt)
	if err != nil {
		return err
	}
	defer file.Close()

	// The keys are slices of a few long strings, which spares an allocation for each.
	var keys strings.Builder
	var token []byte
	lines := bufio.NewScanner(file)
	for rank := 0; lines.Scan(); rank++ {
		encoded, _, _ := bytes.Cut(lines.Bytes(), []byte(" "))
		if token, err = base64.StdEncoding.AppendDecode(token[:0], encoded); err != nil {
			return err
		}
		if keys.Cap()-keys.Len() < len(token) {
			keys = strings.Builder{}
			keys.Grow(64 << 10)
		}
		keys.Write(token)
		ranks[keys.String()[keys.Len()-len(token):]] = rank
	}
	return lines.Err()
}
