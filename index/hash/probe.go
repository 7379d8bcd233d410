package hash

import (
	"context"
	"iter"
	"math/bits"
	"slices"
	"sort"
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
	found, plans := make([][]plan.Hit, shares), planCaching(env, uses, keys.Len())
	var room atomic.Int64
	room.Store(int64(limit))
	err := work.Each(ctx, shares, shares, func(ctx context.Context, i int) error {
		start, end := work.Share{Index: i, Of: shares}.Bounds(keys.Len())
		p := prober{env: env, keys: keys, first: start, end: end, room: &room, hits: make([]plan.Hit, 0, end-start), values: values}
		defer func() { memory.Free(p.passingBytes) }()
		sources := make([]source, len(uses))
		for i, use := range uses {
			sources[i] = source{Use: use, reader: use.NewReader(), caching: plans[i]}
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

// probe loads each page once.
func (p *prober) probe(ctx context.Context, src *source) error {
	const together = 128
	for v := range p.visits(src.Groups, p.first) {
		g, err := p.load(ctx, src, &v)
		if err != nil {
			return src.Blame(err)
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
