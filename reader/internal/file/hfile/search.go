package hfile

import (
	"context"
	"sort"
	"strings"

	"github.com/lakeflight/lakeflight/internal/storage"
)

// Match says which keys a probe finds.
type Match bool

// The kinds of Match.
const (
	Whole  Match = true
	Prefix Match = false
)

// Search visits the cells that match each probe. It is quickest if the probes are sorted. The blocks
// that it reads are cached, and keys and values stay valid but must not be changed.
func (f *File) Search(ctx context.Context, src *storage.Reader, probes []string, match Match, visit func(probe int, key, value []byte) error) error {
	c := f.Scan(src)
	c.id = "hblock" + src.ID()
	for i, probe := range probes {
		matches := func() bool { return hasPrefix(c.Key(), probe) && (match == Prefix || len(c.Key()) == len(probe)) }
		found := c.seek(ctx, probe, compareBytes) && matches()
		if !found && c.err == nil && strings.ContainsFunc(probe, func(r rune) bool { return r >= firstAfterSurrogates }) {
			found = c.seek(ctx, probe, compareUTF16) && matches()
		}
		for ; found; found = c.advance(ctx, probe) && matches() {
			if err := visit(i, c.Key(), c.Value()); err != nil {
				return err
			}
		}
		if c.err != nil {
			return c.err
		}
	}
	return nil
}

// seek moves to the first cell that is not before the probe. It may give up if that lacks the probe as a prefix.
func (c *Cursor) seek(ctx context.Context, probe string, compare func([]byte, string) int) bool {
	if !c.descend(ctx, 0, func(b *block) int {
		return max(sort.Search(len(b.entries), func(i int) bool { return compare(b.key(i), probe) > 0 })-1, 0)
	}) {
		return false
	}
	s := c.last()
	s.at = sort.Search(len(s.entries), func(i int) bool { return compare(s.key(i), probe) >= 0 })
	return s.at < len(s.entries) || c.advance(ctx, probe)
}

func compareBytes(key []byte, probe string) int {
	switch {
	case string(key) < probe:
		return -1
	case string(key) == probe:
		return 0
	}
	return 1
}

const firstAfterSurrogates = '\ue000'

// compareUTF16 is the order of Java's strings, in which U+E000 to U+FFFF follow all higher characters.
// The format demands the order of bytes, but Hudi's own writer does not check, and is given this one.
func compareUTF16(key []byte, probe string) int {
	rank := func(b byte) int {
		if b == 0xee || b == 0xef { // the first bytes of those characters
			return int(b) + 0x100
		}
		return int(b)
	}
	for i := range min(len(key), len(probe)) {
		if key[i] != probe[i] {
			return rank(key[i]) - rank(probe[i])
		}
	}
	return len(key) - len(probe)
}
