package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/lakeflight/lakeflight/index"
	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/keyset"
	"github.com/lakeflight/lakeflight/internal/memory"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/sizing"
	"github.com/lakeflight/lakeflight/internal/work"
	"github.com/lakeflight/lakeflight/reader"
)

// keepLive turns hits on records into hits on the snapshot's rows. It drops the deleted and superseded
// ones. A hit on a record of a composed row is only a lead, as that row may have the key from another.
func (l *Lookup) keepLive(ctx context.Context, f *findings, names []string, spelling *reader.Spelling) error {
	snapshot := l.reader.Snapshot()
	if !slices.ContainsFunc(snapshot.Splits, func(split plan.Split) bool { return split.Resolves }) {
		return nil
	}
	joint := snapshot.Joint(names)
	resolutions, err := l.resolve(ctx, f.hits, joint, spelling)
	if err != nil {
		return err
	}
	var leads []match
	words, spans := liveBits(snapshot, resolutions, len(f.hits))
	defer memory.Free(words)
	f.hits = slices.DeleteFunc(f.hits, func(hit index.Hit) bool {
		if spans != nil {
			if span := spans[hit.Part]; hit.Row/64 < span.size && words[span.start+hit.Row/64]>>(hit.Row%64)&1 != 0 {
				return false
			}
		}
		split := snapshot.Parts[hit.Part].Split
		resolution, first := resolutions[split], snapshot.Splits[split].First
		if resolution == nil || resolution.Live(int(hit.Part)-first, hit.Row) {
			return false
		}
		if part, row, ok := resolution.Composed(int(hit.Part)-first, hit.Row); ok {
			leads = append(leads, match{part: uint32(first + part), row: row})
		}
		return true
	})
	for split, resolution := range resolutions {
		if joint && resolution != nil {
			resolution.EachComposed(func(part int, row uint32) {
				leads = append(leads, match{part: uint32(snapshot.Splits[split].First + part), row: row})
			})
		}
	}
	slices.SortFunc(leads, byPlace)
	return l.follow(ctx, f, slices.Compact(leads), names)
}

// wordSpan is where a part's bits lie.
type wordSpan struct{ start, size uint32 }

// liveBits returns a bit for each live record of as many parts as is worth it for so many hits. spans may be nil.
func liveBits(snapshot *plan.Snapshot, resolutions []*reader.Resolution, hits int) (words []uint64, spans []wordSpan) {
	const fewHits, wordsPerHit, mostWords = 64, 8, 1 << 20
	if hits < max(fewHits, len(snapshot.Parts)) {
		return nil, nil
	}
	spans = make([]wordSpan, len(snapshot.Parts))
	for number, part := range snapshot.Parts {
		if resolution, start := resolutions[part.Split], len(words); resolution != nil {
			words = resolution.AppendLive(words, number-snapshot.Splits[part.Split].First, min(hits*wordsPerHit, mostWords)-start)
			spans[number] = wordSpan{uint32(start), uint32(len(words) - start)}
		}
	}
	return words, spans
}

// resolve returns, by split, resolutions that hold for the hits, and if joint those of all splits that compose rows.
func (l *Lookup) resolve(ctx context.Context, hits []index.Hit, joint bool, spelling *reader.Spelling) ([]*reader.Resolution, error) {
	snapshot, env := l.reader.Snapshot(), l.engine.Env
	hit := make([]bool, len(snapshot.Splits))
	for _, h := range hits {
		hit[snapshot.Parts[h.Part].Split] = true
	}
	resolutions := make([]*reader.Resolution, len(hit))
	var splits []int
	for number, split := range snapshot.Splits {
		if split.Resolves && (hit[number] || joint && split.Composes) {
			if resolutions[number] = l.reader.Resolved(number); resolutions[number] == nil {
				splits = append(splits, number)
			}
		}
	}
	if len(splits) == 0 {
		return resolutions, nil
	}
	bySplit := map[int][]index.Hit{}
	for _, h := range hits {
		if split := snapshot.Parts[h.Part].Split; resolutions[split] == nil && snapshot.HasChanges(snapshot.Splits[split]) {
			bySplit[split] = append(bySplit[split], h)
		}
	}
	settled := make([]bool, len(hit))
	err := work.Each(ctx, l.reader.SplitWorkers(splits), len(splits), func(ctx context.Context, i int) (err error) {
		split := splits[i]
		resolutions[split], err = l.reader.Settle(ctx, split, bySplit[split], spelling)
		if settled[split] = err == nil; errors.Is(err, reader.ErrUnsettled) {
			resolutions[split], err = l.reader.Resolve(ctx, split, len(splits) < env.Workers)
		}
		return err
	})
	l.unresolved = slices.DeleteFunc(splits, func(split int) bool { return !settled[split] })
	return resolutions, err
}

// spelling returns nil unless an index can find all records of a merge key.
func (l *Lookup) spelling(coverage *index.Coverage, keys *keyset.Batch, names []string, values *column.Vector) *reader.Spelling {
	if coverage == nil || !l.reader.Snapshot().MaySpellMergeKey(names) {
		return nil
	}
	inputs := sync.OnceValue(func() []int {
		inputs := make([]int, keys.Len())
		for input, number := range keys.Numbers {
			if number != keyset.None {
				inputs[number] = input
			}
		}
		return inputs
	})
	return &reader.Spelling{Keyed: coverage.Keyed, Append: func(dst []byte, key uint32) []byte {
		return plan.AppendSpelling(dst, values, inputs()[key])
	}}
}

// follow adds a hit for each of some rows, in order of place, that has one of the keys.
func (l *Lookup) follow(ctx context.Context, f *findings, leads []match, names []string) error {
	const windowBytes, firstRows = 8 << 20, 16 << 10
	sizes := sizing.New(l.engine.Env, windowBytes, firstRows)
	var rows []uint32
	for len(leads) > 0 {
		part := leads[0].part
		end, _ := slices.BinarySearchFunc(leads, part+1, func(m match, next uint32) int { return cmp.Compare(m.part, next) })
		var values []*column.Vector
		n, err := sizes.Next(end, func(n int, room *column.Allowance) (_ int, err error) {
			rows = rows[:0]
			for _, lead := range leads[:n] {
				rows = append(rows, lead.row)
			}
			values, err = l.reader.Fetch(ctx, int(part), rows, names, room)
			return column.Size(values), err
		})
		if err != nil {
			return err
		}
		leads = leads[n:]
		keys, stored := f.keys.Set(), column.Keys(values)
		for i, number := range keys.Matches(stored, nil) {
			if !stored.IsNull(i) {
				f.hits = append(f.hits, index.Hit{Key: uint32(number), Part: part, Row: rows[i]})
			}
		}
		column.Free(append(values, stored)...)
		if len(f.hits) > l.hitLimit {
			return index.ErrTooManyHits
		}
	}
	return nil
}

// askToResolve comes after an answer, so that the work does not delay it. A split's resolution spares later
// lookups from resolving their own hits, and takes far less of the cache than the pages that doing so reads.
func (l *Lookup) askToResolve() {
	r, splits := l.reader, l.unresolved
	if l.unresolved = nil; len(splits) == 0 || l.engine.Background == nil {
		return
	}
	l.engine.Background.Resolve(func(ctx context.Context) {
		// A failure shows in the calls that need the split.
		_ = work.Each(ctx, 1, len(splits), func(ctx context.Context, i int) error {
			_, err := r.Resolve(ctx, splits[i], false)
			return err
		})
	})
}
