package index

import (
	"context"
	"errors"
	"iter"
	"math"
	"slices"
	"sort"
	"sync/atomic"

	"github.com/lakeflight/lakeflight/internal/keyset"
	"github.com/lakeflight/lakeflight/internal/memory"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/work"
)

// ErrTooManyHits says that keys match more rows than there is memory to list.
var ErrTooManyHits = errors.New("the keys match more rows than can be listed")

// Probe returns the covered rows that hold the keys, in no order. More than limit are an error.
func (c *Coverage) Probe(ctx context.Context, keys *keyset.Batch, limit int) ([]plan.Hit, error) {
	// Fewer keys are found sooner than another goroutine starts.
	const keysPerWorker = 512
	shares := min(c.index.env.Workers, keys.Len()/keysPerWorker+1)
	found, cacheUpTo := make([][]plan.Hit, shares), c.cacheUpTo(keys.Len())
	var room atomic.Int64
	room.Store(int64(limit))
	err := work.Each(ctx, shares, shares, func(ctx context.Context, i int) error {
		start, end := work.Share{Index: i, Of: shares}.Bounds(keys.Len())
		p := prober{index: c.index, keys: keys, room: &room, hits: make([]plan.Hit, 0, end-start), cacheUpTo: cacheUpTo}
		defer func() { memory.Free(p.passing) }()
		sources := make([]*storage.Reader, len(c.uses))
		for i, use := range c.uses {
			sources[i] = storage.NewReader(c.index.store, use.segment.file, storage.Index)
			defer sources[i].Close()
			p.expect(ctx, use.segment, sources[i], start, end)
		}
		for i, use := range c.uses {
			if err := p.probe(ctx, use, sources[i], start, end); err != nil {
				return err
			}
		}
		found[i] = p.hits
		return nil
	})
	return slices.Concat(found...), err
}

// cacheUpTo returns how full the cache may be for the pages of so many keys to enter it. Too many would
// only push each other, and all else, out of it.
func (c *Coverage) cacheUpTo(keys int) int64 {
	var all, wanted int64
	for _, use := range c.uses {
		all += use.segment.file.Length
		wanted += min(use.segment.file.Length, int64(keys)*pageBytes)
	}
	switch size := c.index.env.Cache.Size(); {
	case all <= size || wanted <= size/4:
		return math.MaxInt64
	case all <= 4*size:
		return size * 3 / 4
	}
	return 0 // those that fit would spare few reads
}

type prober struct {
	index *Index
	keys  *keyset.Batch
	room  *atomic.Int64
	hits  []plan.Hit
	// Once the cache holds cacheUpTo bytes, pages that it lacks pass through one buffer.
	cacheUpTo int64
	passing   []byte
	// searches wait for enough others, and rows is scratch for one key's.
	searches []search
	rows     []uint64
}

// pages walks the directory and the keys from first up to end. It gives the number of each page that may
// hold some of the keys, and from where up to where those lie.
func (p *prober) pages(s *segment, first, end int) iter.Seq2[int, [2]int] {
	hashes := p.keys.Hashes
	return func(yield func(int, [2]int) bool) {
		for number := 0; first < end; number++ {
			if rest := s.pages[number:]; len(rest) > 0 && rest[0].last < hashes[first] {
				number += sort.Search(len(rest), func(i int) bool { return rest[i].last >= hashes[first] })
			}
			if number == len(s.pages) {
				return
			}
			ref := &s.pages[number]
			for first < end && hashes[first] < ref.first {
				first++
			}
			after := first
			for after < end && hashes[after] <= ref.last {
				after++
			}
			if after > first && !yield(number, [2]int{first, after}) {
				return
			}
			// The page's last hash may go on in the next.
			for first < end && hashes[first] < ref.last {
				first++
			}
		}
	}
}

// expect asks an object store for the pages that the cache lacks.
func (p *prober) expect(ctx context.Context, s *segment, src *storage.Reader, first, end int) {
	if !src.Remote() {
		return
	}
	var spans []storage.Span
	for number := range p.pages(s, first, end) {
		if !cachedPages.Has(p.index.env.Cache, s.pageKey(number)) {
			spans = append(spans, s.pages[number].span())
		}
	}
	src.Expect(ctx, storage.InTurn, spans...)
}

func (ref *pageRef) span() storage.Span {
	return storage.Span{Start: ref.offset, End: ref.offset + int64(ref.length)}
}

// probe loads each page once.
func (p *prober) probe(ctx context.Context, use segmentUse, src *storage.Reader, first, end int) error {
	const together = 128
	s := use.segment
	for number, keys := range p.pages(s, first, end) {
		page, lasting, err := p.load(ctx, s, src, number)
		if err != nil {
			return p.index.reject(ctx, s, err)
		}
		for key := keys[0]; key < keys[1]; key++ {
			p.searches = append(p.searches, search{page: page, ref: &s.pages[number], key: uint32(key)})
		}
		if len(p.searches) >= together || !lasting {
			if err := p.search(ctx, use, src); err != nil {
				return err
			}
		}
	}
	return p.search(ctx, use, src)
}

// load also says whether the page outlasts the next call.
func (p *prober) load(ctx context.Context, s *segment, src *storage.Reader, number int) (found *page, lasting bool, err error) {
	env := p.index.env
	if p.cacheUpTo == math.MaxInt64 || env.Cache.Used() < p.cacheUpTo {
		found, err = s.cachedPage(ctx, env, src, number)
		return found, true, err
	}
	if cached, ok := cachedPages.Peek(env.Cache, s.pageKey(number)); ok {
		return cached, true, nil
	}
	p.passing = memory.Resize(p.passing[:0], int(s.pages[number].length))
	found, err = s.readPageInto(ctx, src, number, p.passing)
	return found, false, err
}

// search is that for one key in one page.
type search struct {
	page        *page
	ref         *pageRef
	at, density int
	key         uint32
	wanted      uint16
}

// search takes each step for all waiting keys before the next, so that their cache misses overlap.
func (p *prober) search(ctx context.Context, use segmentUse, src *storage.Reader) error {
	searches, before := p.searches, len(p.hits)
	p.searches = searches[:0]
	for i := range searches {
		s := &searches[i]
		s.wanted, s.density = s.ref.fingerprint(p.keys.Hashes[s.key]), s.page.density(s.ref)
		s.at = s.page.guess(0, 0, s.wanted, s.density)
	}
	var touched uint64
	for i := range searches {
		touched += uint64(searches[i].page.fingerprint(searches[i].at))
	}
	for range 2 { // each is a few times nearer than the last
		for i := range searches {
			s := &searches[i]
			s.at = s.page.guess(s.at, s.page.fingerprint(s.at), s.wanted, s.density)
		}
	}
	for i := range searches {
		s := &searches[i]
		s.at = s.page.seek(s.at, s.wanted)
	}
	for i := range searches {
		touched += searches[i].page.touch(searches[i].at)
	}
	memory.Touched(touched)
	for _, s := range searches {
		p.rows = s.page.find(p.rows[:0], s.at, s.wanted, p.keys.Keys.Bytes(int(s.key)))
		for _, row := range p.rows {
			part, inPart, err := use.segment.locate(row)
			if err != nil {
				return p.index.reject(ctx, use.segment, src.Damaged(s.ref.offset, err))
			}
			if number := use.parts[part]; number >= 0 {
				p.hits = append(p.hits, plan.Hit{Key: s.key, Part: uint32(number), Row: inPart})
			}
		}
	}
	if p.room.Add(int64(before-len(p.hits))) < 0 {
		return ErrTooManyHits
	}
	return nil
}
