package reader

import (
	"context"
	"math"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/plan"
)

// sequenceRange bounds the sequence numbers of a part.
type sequenceRange struct{ least, greatest int64 }

// standInSequences returns, by part, a sequence number that can stand for all of the part's, which then
// need no decoding. That is so if no part of another run has any in their range, as is usual.
func (r *Reader) standInSequences(ctx context.Context, split plan.Split) (map[int]int64, error) {
	parts := r.snapshot.Parts[split.First:split.End]
	ranges := make([]sequenceRange, len(parts))
	for i := range parts {
		p, err := r.open(ctx, split.First+i)
		if err != nil {
			return nil, err
		}
		ranges[i], err = p.sequenceRange(ctx, split.Runs.SequenceField)
		if p.close(); err != nil {
			return nil, err
		}
	}
	standIns := map[int]int64{}
	for i, own := range ranges {
		apart := true
		for j, other := range ranges {
			apart = apart && (parts[i].Run == parts[j].Run || own.greatest < other.least || other.greatest < own.least)
		}
		if apart || parts[i].HasSequence {
			standIns[i] = own.least
		}
	}
	return standIns, nil
}

// sequenceRange goes by the file's own statistics. Without any, the range is all there is.
func (p *openPart) sequenceRange(ctx context.Context, field string) (sequenceRange, error) {
	if p.part.HasSequence {
		return sequenceRange{p.part.Sequence, p.part.Sequence}, nil
	}
	unknown, found := sequenceRange{math.MinInt64, math.MaxInt64}, sequenceRange{math.MaxInt64, math.MinInt64}
	o, err := p.systemField(field)
	file, hasStats := p.statistics()
	if err != nil || !hasStats {
		return unknown, err
	}
	rows := p.allRows()
	err = file.Prune(ctx, rows, nil, func(stats func(int) (column.Stats, bool)) bool {
		if s, ok := stats(o.stored); ok && s.MinMax != nil && s.MinMax.Width == 8 {
			found = sequenceRange{min(found.least, s.MinMax.Int(0)), max(found.greatest, s.MinMax.Int(1))}
		} else {
			found = unknown
		}
		return false // so that it looks no closer
	})
	if found.least > found.greatest || !rows.IsEmpty() {
		return unknown, err
	}
	return found, err
}
