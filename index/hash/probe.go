package hash

import (
	"context"
	"iter"
	"math"
	"math/bits"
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
func (Kind) Probe(ctx context.Context, env *work.Env, uses []segment.Use, keys *keyset.Batch, limit int, values *segment.Values) ([]plan.Hit, error) {
	// Fewer keys are found sooner than another goroutine starts.
	const keysPerWorker = 512
	shares := min(env.Workers, keys.Len()/keysPerWorker+1)
	found, plans := make([][]plan.Hit, shares), planCaching(env, uses, keys.Len())
	var room atomic.Int64
	room.Store(int64(limit))
	err := work.Each(ctx, shares, shares, func(ctx context.Context, i int) error {
		start, end := work.Share{Index: i, Of: shares}.Bounds(keys.Len())
		p := prober{env: env, keys: keys, first: start, end: end, room: &room, hits: make([]plan.Hit, 0, end-start), values: values}
		defer func() { memory.Free(p.passingBytes) }()
		sources := make([]source, len(uses))
		for i, use := range uses {
			sources[i] = source{use, use.NewReader(), plans[i]}
			defer sources[i].reader.Close()
			p.expect(ctx, &sources[i])
		}
		for i := range sources {
			if err := p.probe(ctx, &sources[i]); err != nil {
				return err
			}
		}
		found[i] = p.hits
		return nil
	})
	return slices.Concat(found...), err
}

// source is a segment as one prober reads it.
type source struct {
	segment.Use
	reader  *storage.Reader
	caching caching
}

// prober finds the keys from first up to end.
type prober struct {
	env        *work.Env
	keys       *keyset.Batch
	first, end int
	room       *atomic.Int64
	hits       []plan.Hit
	values     *segment.Values
	// Pages that are not to be cached pass through one buffer.
	passing      group
	passingBytes []byte
	// searches wait for enough others.
	searches []search
}

// visit is the keys from first up to end, which one group may hold.
type visit struct {
	group, first, end int
	prints            fingerprints
}

// pages returns the stretch of the group that the keys lie in.
func (v *visit) pages(hashes []uint64) stretch {
	return stretch{v.group, v.prints.page(hashes[v.first]), v.prints.page(hashes[v.end-1]) + 1}
}

// seekGroup returns the first group after from, which ends below hash, that does not. Hashes are spread evenly
// unless a few keys have most rows, so it looks first where the group should be.
func seekGroup(groups []segment.Group, from int, hash uint64) int {
	ahead, _ := bits.Mul64(hash-groups[from].Last, uint64(len(groups)))
	low, high := from, len(groups) // low ends below hash, and high does not
	for at, step := min(from+1+int(ahead), high-1), 1; low < at && at < high; step *= 2 {
		if groups[at].Last < hash {
			low, at = at, at+step
		} else {
			high, at = at, at-step
		}
	}
	return low + 1 + sort.Search(high-low-1, func(i int) bool { return groups[low+1+i].Last >= hash })
}

// visits walks the directory and the keys together.
func (p *prober) visits(groups []segment.Group) iter.Seq[visit] {
	hashes, first, end := p.keys.Hashes, p.first, p.end
	return func(yield func(visit) bool) {
		for number := 0; first < end; number++ {
			if number < len(groups) && groups[number].Last < hashes[first] {
				number = seekGroup(groups, number, hashes[first])
			}
			if number == len(groups) {
				return
			}
			ref := &groups[number]
			for first < end && hashes[first] < ref.First {
				first++
			}
			after := first
			for after < end && hashes[after] <= ref.Last {
				after++
			}
			if after > first && !yield(visit{number, first, after, fingerprintsOf(ref.First, ref.Last, ref.Pages)}) {
				return
			}
			// The group's last hash may go on in the next.
			for first < end && hashes[first] < ref.Last {
				first++
			}
		}
	}
}

// expect asks an object store for the pages that the cache lacks.
func (p *prober) expect(ctx context.Context, src *source) {
	if !src.reader.Remote() {
		return
	}
	var spans []storage.Span
	for v := range p.visits(src.Groups) {
		whole, wanted := wholeGroup(src.Segment, v.group), v.pages(p.keys.Hashes)
		if cachedGroups.Has(p.env.Cache, whole.key(src.Segment)) || cachedGroups.Has(p.env.Cache, wanted.key(src.Segment)) {
			continue
		}
		if src.caching.takesWhole(v.group) {
			wanted = whole
		}
		if wanted.bytes(src.Segment) > 0 {
			spans = append(spans, wanted.span(src.Segment))
		}
	}
	src.reader.Expect(ctx, storage.InTurn, spans...)
}

// probe loads each page once.
func (p *prober) probe(ctx context.Context, src *source) error {
	const together = 128
	for v := range p.visits(src.Groups) {
		g, err := p.load(ctx, src, &v)
		if err != nil {
			return src.Blame(err)
		}
		for key := v.first; key < v.end; key++ {
			wanted := v.prints.of(p.keys.Hashes[key])
			scaled := uint32(wanted) * v.prints.pages
			number := scaled / v.prints.count
			p.searches = append(p.searches, search{
				page: &g[number], group: &src.Groups[v.group], number: uint8(number), key: uint32(key), wanted: wanted,
				at: int(scaled % v.prints.count), density: int(v.prints.count),
			})
		}
		if len(p.searches) >= together || g == &p.passing {
			if err := p.search(src); err != nil {
				return err
			}
		}
	}
	return p.search(src)
}

// load returns at least the pages of a visit. If those are p.passing, they last until the next call.
func (p *prober) load(ctx context.Context, src *source, v *visit) (*group, error) {
	env, s, c, remote := p.env, src.Segment, src.caching, src.reader.Remote()
	whole, wanted := wholeGroup(s, v.group), v.pages(p.keys.Hashes)
	if c.takesWhole(v.group) && (c.upTo == math.MaxInt64 || env.Cache.Used() < c.upTo) && !(remote && wanted != whole && cachedGroups.Has(env.Cache, wanted.key(s))) {
		return cachedGroup(ctx, env, s, src.reader, whole)
	}
	if cached, ok := cachedGroups.Peek(env.Cache, whole.key(s)); ok {
		return cached, nil
	}
	if remote && (c.pages || cachedGroups.Has(env.Cache, wanted.key(s))) {
		return cachedGroup(ctx, env, s, src.reader, wanted)
	}
	p.passingBytes = memory.Resize(p.passingBytes[:0], wanted.bytes(s))
	return &p.passing, p.passing.read(ctx, s, src.reader, wanted, p.passingBytes)
}

// search is that for one key in one page.
type search struct {
	page  *page
	group *segment.Group
	// Until the page is looked at, at over density is how far through its range of fingerprints the wanted one is.
	at, density int
	key         uint32
	wanted      uint16
	number      uint8
}

// search takes each step for all waiting keys before the next, so that their cache misses overlap.
func (p *prober) search(src *source) error {
	searches, before := p.searches[:0], len(p.hits)
	for _, s := range p.searches {
		if count := int(s.page.count); count > 0 {
			perPrint := count << 16 / s.density
			s.at, s.density = s.at*perPrint>>16, perPrint*int(s.group.Pages)
			searches = append(searches, s)
		}
	}
	p.searches = searches[:0]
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
	for i := range searches {
		if err := p.collect(src, &searches[i]); err != nil {
			return err
		}
	}
	if p.room.Add(int64(before-len(p.hits))) < 0 {
		return plan.ErrTooManyHits
	}
	return nil
}

// collect adds the hits of a search that has reached its fingerprint.
func (p *prober) collect(src *source, s *search) error {
	key := p.keys.Keys.Bytes(int(s.key))
	for i := s.page.find(s.at, s.wanted, key); i >= 0; i = s.page.find(i+1, s.wanted, key) {
		_, row, value := s.page.record(i)
		part, inPart, err := src.Locate(row)
		if err != nil {
			return src.Blame(src.reader.Damaged(s.group.Offset, err))
		}
		number := src.Numbers[part]
		if number < 0 {
			continue
		}
		hit := plan.Hit{Key: s.key, Part: uint32(number), Row: inPart}
		if p.hits = append(p.hits, hit); p.values != nil {
			p.values.Add(hit, value, s.group.PageStart(int(s.number))+int64(s.page.end(i)-len(value)))
		}
	}
	return nil
}
