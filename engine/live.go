package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/lakeflight/lakeflight/index"
	"github.com/lakeflight/lakeflight/internal/cache"
	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/keyset"
	"github.com/lakeflight/lakeflight/internal/memory"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/sizing"
	"github.com/lakeflight/lakeflight/internal/work"
)

// keepLive turns hits on records into hits on the snapshot's rows. It drops the deleted and superseded
// ones. A hit on a record of a composed row is only a candidate, as that row may have the key from another.
func (l *Lookup) keepLive(ctx context.Context, f *findings, names []string, recordKeys *plan.RecordKeys) error {
	snapshot := l.reader.Snapshot()
	if !slices.ContainsFunc(snapshot.Splits, func(split plan.Split) bool { return split.Merger != nil }) {
		return nil
	}
	joint := snapshot.Joint(names)
	resolutions, err := l.resolve(ctx, f.hits, joint, recordKeys)
	if err != nil {
		return err
	}
	var candidates []match
	words, spans := liveBits(snapshot, resolutions, len(f.hits))
	defer memory.Free(words)
	f.hits = slices.DeleteFunc(f.hits, func(hit plan.Hit) bool {
		if spans != nil {
			if span := spans[hit.Part]; hit.Row/64 < span.size && words[span.start+hit.Row/64]>>(hit.Row%64)&1 != 0 {
				return false
			}
		}
		split := snapshot.Parts[hit.Part].Split
		resolution, first := resolutions[split], snapshot.Splits[split].First
		if resolution == nil || resolution.Live[int(hit.Part)-first].Contains(hit.Row) {
			return false
		}
		if row, ok := resolution.Composed.Find(int(hit.Part)-first, hit.Row); ok {
			candidates = append(candidates, composedAt(first, resolution, row))
		}
		return true
	})
	for split, resolution := range resolutions {
		if joint && resolution != nil {
			for _, row := range resolution.Composed.Rows {
				candidates = append(candidates, composedAt(snapshot.Splits[split].First, resolution, row))
			}
		}
	}
	slices.SortFunc(candidates, byPlace)
	f.copies.composed = slices.Compact(candidates)
	return l.checkCandidates(ctx, f, f.copies.composed, names)
}

// composedAt returns where a composed row lies, given the first part of its split.
func composedAt(first int, resolution *plan.Resolution, row plan.Span) match {
	part, record := plan.Locate(resolution.Composed.Places[row.Start])
	return match{part: uint32(first + part), row: record}
}

// wordSpan is where a part's bits lie.
type wordSpan struct{ start, size uint32 }

// liveBits returns a bit for each live record of as many parts as is worth it for so many hits. spans may be nil.
// Testing many records is several times as fast on those as on the resolutions' bitmaps.
func liveBits(snapshot *plan.Snapshot, resolutions []*plan.Resolution, hits int) (words []uint64, spans []wordSpan) {
	const fewHits, wordsPerHit, mostWords = 64, 8, 1 << 20
	if hits < max(fewHits, len(snapshot.Parts)) {
		return nil, nil
	}
	spans = make([]wordSpan, len(snapshot.Parts))
	for number, part := range snapshot.Parts {
		if resolutions[part.Split] == nil {
			continue
		}
		live, start := resolutions[part.Split].Live[number-snapshot.Splits[part.Split].First], len(words)
		if size := int(live.DenseSize()); start+size <= min(hits*wordsPerHit, mostWords) {
			words, spans[number] = memory.Resize(words, start+size), wordSpan{uint32(start), uint32(size)}
			clear(words[start:])
			live.WriteDenseTo(words[start:])
		}
	}
	return words, spans
}

// resolve returns, by split, resolutions that hold for the hits. If joint is set, a composed row can have a key
// that none of its records has, so every split that composes rows is resolved.
func (l *Lookup) resolve(ctx context.Context, hits []plan.Hit, joint bool, recordKeys *plan.RecordKeys) ([]*plan.Resolution, error) {
	snapshot, env := l.reader.Snapshot(), l.engine.Env
	hit := make([]bool, len(snapshot.Splits))
	for _, h := range hits {
		hit[snapshot.Parts[h.Part].Split] = true
	}
	resolutions := make([]*plan.Resolution, len(hit))
	var splits []int
	for number, split := range snapshot.Splits {
		if split.Merger != nil && (hit[number] || joint && split.Composes()) {
			if resolutions[number] = l.reader.Resolved(number); resolutions[number] == nil {
				splits = append(splits, number)
			}
		}
	}
	if len(splits) == 0 {
		return resolutions, nil
	}
	bySplit := map[int][]plan.Hit{}
	for _, h := range hits {
		split := snapshot.Parts[h.Part].Split
		if _, ok := snapshot.Splits[split].Merger.(plan.PointResolver); ok && resolutions[split] == nil {
			bySplit[split] = append(bySplit[split], h)
		}
	}
	hitsOnly := make([]bool, len(hit))
	err := work.Each(ctx, l.reader.SplitWorkers(splits), len(splits), func(ctx context.Context, i int) (err error) {
		split := splits[i]
		resolutions[split], err = l.reader.ResolveHits(ctx, split, bySplit[split], recordKeys)
		if hitsOnly[split] = err == nil; errors.Is(err, plan.ErrResolveWhole) {
			resolutions[split], err = l.reader.Resolve(ctx, split, len(splits) < env.Workers)
		}
		return err
	})
	l.unresolved = slices.DeleteFunc(splits, func(split int) bool { return !hitsOnly[split] })
	return resolutions, err
}

// recordKeys returns nil unless an index can find all records of a record key.
func (l *Lookup) recordKeys(coverage *index.Coverage, keys *keyset.Batch, names []string, values *column.Vector) *plan.RecordKeys {
	if coverage == nil || !l.reader.Snapshot().MayBeRecordKey(names) {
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
	return &plan.RecordKeys{Matches: coverage.RecordKeysMatch, AppendText: func(dst []byte, key uint32) []byte {
		return plan.AppendRecordKey(dst, values, inputs()[key])
	}}
}

// checkCandidates adds a hit for each of some rows, in order of place, that has one of the keys.
func (l *Lookup) checkCandidates(ctx context.Context, f *findings, candidates []match, names []string) error {
	const windowBytes, firstRows = 8 << 20, 16 << 10
	sizes := sizing.New(l.engine.Env, windowBytes, firstRows)
	var rows []uint32
	for len(candidates) > 0 {
		part := candidates[0].part
		end, _ := slices.BinarySearchFunc(candidates, part+1, func(m match, next uint32) int { return cmp.Compare(m.part, next) })
		var values []*column.Vector
		n, err := sizes.Next(end, func(n int, room *column.Allowance) (_ int, err error) {
			rows = rows[:0]
			for _, candidate := range candidates[:n] {
				rows = append(rows, candidate.row)
			}
			values, err = l.reader.Fetch(ctx, int(part), rows, names, room)
			return column.Size(values), err
		})
		if err != nil {
			return err
		}
		candidates = candidates[n:]
		keys, stored := f.keys.Set(), column.Keys(values)
		for i, number := range keys.Matches(stored, nil) {
			if !stored.IsNull(i) {
				f.hits = append(f.hits, plan.Hit{Key: uint32(number), Part: part, Row: rows[i]})
			}
		}
		column.Free(append(values, stored)...)
		if len(f.hits) > l.hitLimit {
			return plan.ErrTooManyHits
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
		ctx, release := cache.WithPins(ctx)
		defer release()
		// A failure shows in the calls that need the split.
		_ = work.Each(ctx, 1, len(splits), func(ctx context.Context, i int) error {
			_, err := r.Resolve(ctx, splits[i], false)
			return err
		})
	})
}
