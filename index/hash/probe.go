package hash

import (
	"context"
	"iter"
	"math"
	"slices"
	"sort"
	"sync/atomic"

	"github.com/lakeflight/lakeflight/index/segment"
	"github.com/lakeflight/lakeflight/internal/keyset"
	"github.com/lakeflight/lakeflight/internal/memory"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/work"
)

// Probe returns the covered rows that hold the keys, in no order. More than limit are an error.
func (Kind) Probe(ctx context.Context, env *work.Env, uses []segment.Use, keys *keyset.Batch, limit int) ([]plan.Hit, error) {
	// Fewer keys are found sooner than another goroutine starts.
	const keysPerWorker = 512
	shares := min(env.Workers, keys.Len()/keysPerWorker+1)
	found, full := make([][]plan.Hit, shares), cacheUpTo(env, uses, keys.Len())
	var room atomic.Int64
	room.Store(int64(limit))
	err := work.Each(ctx, shares, shares, func(ctx context.Context, i int) error {
		start, end := work.Share{Index: i, Of: shares}.Bounds(keys.Len())
		p := prober{env: env, keys: keys, room: &room, hits: make([]plan.Hit, 0, end-start), cacheUpTo: full}
		defer func() { memory.Free(p.passing) }()
		sources := make([]*storage.Reader, len(uses))
		for i, use := range uses {
			sources[i] = use.NewReader()
			defer sources[i].Close()
			p.expect(ctx, use.Segment, sources[i], start, end)
		}
		for i, use := range uses {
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
func cacheUpTo(env *work.Env, uses []segment.Use, keys int) int64 {
	var all, wanted int64
	for _, use := range uses {
		all += use.File.Length
		wanted += min(use.File.Length, int64(keys)*segment.PageBytes)
	}
	switch size := env.Cache.Size(); {
	case all <= size || wanted <= size/4:
		return math.MaxInt64
	case all <= 4*size:
		return size * 3 / 4
	}
	return 0 // those that fit would spare few reads
}

type prober struct {
	env  *work.Env
	keys *keyset.Batch
	room *atomic.Int64
	hits []plan.Hit
	// Once the cache holds cacheUpTo bytes, pages that it lacks pass through one buffer.
	cacheUpTo int64
	passing   []byte
	// searches wait for enough others, and rows is scratch for one key's.
	searches []search
	rows     []uint64
}

// pages walks the directory and the keys from first up to end. It gives the number of each page that may
// hold some of the keys, and from where up to where those lie.
func (p *prober) pages(s *segment.Segment, first, end int) iter.Seq2[int, [2]int] {
	hashes := p.keys.Hashes
	return func(yield func(int, [2]int) bool) {
		for number := 0; first < end; number++ {
			if rest := s.Pages[number:]; len(rest) > 0 && rest[0].Last < hashes[first] {
				number += sort.Search(len(rest), func(i int) bool { return rest[i].Last >= hashes[first] })
			}
			if number == len(s.Pages) {
				return
			}
			ref := &s.Pages[number]
			for first < end && hashes[first] < ref.First {
				first++
			}
			after := first
			for after < end && hashes[after] <= ref.Last {
				after++
			}
			if after > first && !yield(number, [2]int{first, after}) {
				return
			}
			// The page's last hash may go on in the next.
			for first < end && hashes[first] < ref.Last {
				first++
			}
		}
	}
}

// expect asks an object store for the pages that the cache lacks.
func (p *prober) expect(ctx context.Context, s *segment.Segment, src *storage.Reader, first, end int) {
	if !src.Remote() {
		return
	}
	var spans []storage.Span
	for number := range p.pages(s, first, end) {
		if !cachedPages.Has(p.env.Cache, s.PageKey(number)) {
			spans = append(spans, s.Pages[number].Span())
		}
	}
	src.Expect(ctx, storage.InTurn, spans...)
}

// probe loads each page once.
func (p *prober) probe(ctx context.Context, use segment.Use, src *storage.Reader, first, end int) error {
	const together = 128
	s := use.Segment
	for number, keys := range p.pages(s, first, end) {
		page, lasting, err := p.load(ctx, s, src, number)
		if err != nil {
			return s.Blame(err)
		}
		for key := keys[0]; key < keys[1]; key++ {
			p.searches = append(p.searches, search{page: page, ref: &s.Pages[number], key: uint32(key)})
		}
		if len(p.searches) >= together || !lasting {
			if err := p.search(use, src); err != nil {
				return err
			}
		}
	}
	return p.search(use, src)
}

// load also says whether the page outlasts the next call.
func (p *prober) load(ctx context.Context, s *segment.Segment, src *storage.Reader, number int) (found *page, lasting bool, err error) {
	env := p.env
	if p.cacheUpTo == math.MaxInt64 || env.Cache.Used() < p.cacheUpTo {
		found, err = cachedPage(ctx, env, s, src, number)
		return found, true, err
	}
	if cached, ok := cachedPages.Peek(env.Cache, s.PageKey(number)); ok {
		return cached, true, nil
	}
	p.passing = memory.Resize(p.passing[:0], int(s.Pages[number].Length))
	found, err = readPage(ctx, s, src, number, p.passing)
	return found, false, err
}

// search is that for one key in one page.
type search struct {
	page        *page
	ref         *segment.PageRef
	at, density int
	key         uint32
	wanted      uint16
}

// search takes each step for all waiting keys before the next, so that their cache misses overlap.
func (p *prober) search(use segment.Use, src *storage.Reader) error {
	searches, before := p.searches, len(p.hits)
	p.searches = searches[:0]
	for i := range searches {
		s := &searches[i]
		s.wanted, s.density = fingerprint(s.ref, p.keys.Hashes[s.key]), s.page.density(s.ref)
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
			part, inPart, err := use.Locate(row)
			if err != nil {
				return use.Blame(src.Damaged(s.ref.Offset, err))
			}
			if number := use.Numbers[part]; number >= 0 {
				p.hits = append(p.hits, plan.Hit{Key: s.key, Part: uint32(number), Row: inPart})
			}
		}
	}
	if p.room.Add(int64(before-len(p.hits))) < 0 {
		return plan.ErrTooManyHits
	}
	return nil
}
