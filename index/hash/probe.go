package hash

import (
	"context"
	"iter"
	"math/bits"
	"slices"
	"sort"
	"sync"
	"sync/atomic"

	"github.com/lakeflight/lakeflight/index/segment"
	"github.com/lakeflight/lakeflight/internal/keyset"
	"github.com/lakeflight/lakeflight/internal/memory"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/work"
)

// Probe returns the covered rows that hold the keys, in no order. More than limit are an error.
func (Kind) Probe(ctx context.Context, env *work.Env, uses []segment.Use, keys *keyset.Batch, limit int, values *segment.Values) ([]plan.Hit, error) {
	// Fewer keys are found sooner than another goroutine starts.
	const keysPerWorker = 512
	shares := min(env.Workers, keys.Len()/keysPerWorker+1)
	all := &probing{env: env, uses: uses, keys: keys, values: values, plans: planCaching(env, uses, keys.Len())}
	if all.room.Store(int64(limit)); shares == 1 {
		return all.probeShare(ctx, work.Share{})
	}
	found := make([][]plan.Hit, shares)
	err := work.Each(ctx, shares, shares, func(ctx context.Context, i int) (err error) {
		found[i], err = all.probeShare(ctx, work.Share{Index: i, Of: shares})
		return err
	})
	return slices.Concat(found...), err
}

// probing is what the probers of one batch share.
type probing struct {
	env    *work.Env
	uses   []segment.Use
	plans  []caching
	keys   *keyset.Batch
	values *segment.Values
	room   atomic.Int64
}

func (all *probing) probeShare(ctx context.Context, share work.Share) ([]plan.Hit, error) {
	p := probers.Get().(*prober)
	defer p.close()
	p.first, p.end = share.Bounds(all.keys.Len())
	p.probing, p.hits = all, make([]plan.Hit, 0, p.end-p.first)
	for i, use := range all.uses {
		p.sources = append(p.sources, source{Use: use, caching: all.plans[i]})
		p.expect(ctx, &p.sources[i])
	}
	for i := range p.sources {
		if err := p.probe(ctx, &p.sources[i]); err != nil {
			return nil, err
		}
	}
	return p.hits, nil
}

// prober finds the keys from first up to end.
type prober struct {
	*probing
	first, end int
	sources    []source
	hits       []plan.Hit
	// Pages that are not to be cached pass through one buffer.
	passing      group
	passingBytes []byte
	// visiting and searches wait for enough others.
	visiting []visit
	searches []search
}

// together is how many keys take each step at once.
const together = 128

var probers = sync.Pool{New: func() any { return new(prober) }}

// close recycles the prober's lists, emptied so that they keep no page from being collected.
func (p *prober) close() {
	for _, src := range p.sources {
		if src.opened != nil {
			src.opened.Close()
		}
	}
	memory.Free(p.passingBytes)
	clear(p.sources)
	clear(p.visiting)
	clear(p.searches)
	*p = prober{sources: p.sources[:0], visiting: p.visiting[:0], searches: p.searches[:0]}
	probers.Put(p)
}

// visit is the keys from first up to end, which one group may hold.
type visit struct {
	group, first, end int
	prints            fingerprints
	// cached is nil unless the group has been found in the cache.
	cached *group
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

// visits walks the directory and the keys, from the one with the number first, together.
func (p *prober) visits(groups []segment.Group, first int) iter.Seq[visit] {
	hashes, end := p.keys.Hashes, p.end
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
			if after > first && !yield(visit{number, first, after, fingerprintsOf(ref.First, ref.Last, ref.Pages), nil}) {
				return
			}
			// The group's last hash may go on in the next.
			for first < end && hashes[first] < ref.Last {
				first++
			}
		}
	}
}

// probe loads each page once.
func (p *prober) probe(ctx context.Context, src *source) error {
	p.touchDirectory(src.Groups)
	for v := range p.visits(src.Groups, p.first) {
		if p.visiting = append(p.visiting, v); len(p.visiting) == together {
			if err := p.visitAll(ctx, src); err != nil {
				return err
			}
		}
	}
	return p.visitAll(ctx, src)
}

// touchDirectory loads the lines near which a few keys should lie, so that the processor's cache misses overlap.
func (p *prober) touchDirectory(groups []segment.Group) {
	if keys := p.end - p.first; keys > 8*together || keys > len(groups)/16 {
		return
	}
	var touched uint64
	for _, hash := range p.keys.Hashes[p.first:p.end] {
		guess, _ := bits.Mul64(hash, uint64(len(groups)))
		for at := max(int(guess)-2, 0); at < min(int(guess)+3, len(groups)); at++ {
			touched += groups[at].Last
		}
	}
	memory.Touched(touched)
}

// visitAll first looks for all waiting visits' groups in the cache, so that the processor's cache misses overlap.
func (p *prober) visitAll(ctx context.Context, src *source) (err error) {
	visits, cached := p.visiting, 0
	defer clear(visits)
	p.visiting = visits[:0]
	for i := range visits {
		if visits[i].cached, _ = cachedGroups.At(&src.Cached, visits[i].group); visits[i].cached != nil {
			cached++
		}
	}
	p.env.Cache.CountHits(cached)
	for i := range visits {
		v, g := &visits[i], visits[i].cached
		if g == nil {
			if g, err = p.load(ctx, src, v); err != nil {
				return src.Blame(err)
			}
		}
		for key := v.first; key < v.end; key++ {
			wanted := v.prints.of(p.keys.Hashes[key])
			scaled := uint32(wanted) * v.prints.pages
			number := scaled / v.prints.count
			p.searches = append(p.searches, search{})
			s := &p.searches[len(p.searches)-1] // which is filled in place, as copying one stalls the processor
			s.page, s.group, s.number, s.key, s.wanted = &g[number], &src.Groups[v.group], uint8(number), uint32(key), wanted
			s.at, s.density = int(scaled%v.prints.count), int(v.prints.count)
		}
		if len(p.searches) >= together || g == &p.passing {
			if err := p.search(src); err != nil {
				return err
			}
		}
	}
	return p.search(src)
}
