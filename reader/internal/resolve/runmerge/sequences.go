package runmerge

import (
	"context"
)

// sequenceRange bounds the sequence numbers of a part.
type sequenceRange struct{ least, greatest int64 }

// standInSequences returns, by part, a sequence number that can stand for all of the part's, which then
// need no decoding. That is so if no part of another run has any in their range, as is usual.
func (s split) standInSequences(ctx context.Context) (map[int]int64, error) {
	ranges := make([]sequenceRange, len(s.files))
	for i, file := range s.files {
		if file.HasSequence {
			ranges[i] = sequenceRange{file.Sequence, file.Sequence}
			continue
		}
		p, err := s.open(ctx, i)
		if err != nil {
			return nil, err
		}
		ranges[i].least, ranges[i].greatest, err = p.Bounds(ctx, s.rules.SequenceField)
		if p.Close(); err != nil {
			return nil, err
		}
	}
	standIns := map[int]int64{}
	for i, own := range ranges {
		apart := true
		for j, other := range ranges {
			apart = apart && (s.files[i].Run == s.files[j].Run || own.greatest < other.least || other.greatest < own.least)
		}
		if apart || s.files[i].HasSequence {
			standIns[i] = own.least
		}
	}
	return standIns, nil
}
