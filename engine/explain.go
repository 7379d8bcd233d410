package engine

import (
	"context"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lakeflight/lakeflight/internal/wire"
)

// Explain says how the read would go.
func (r *Read) Explain(ctx context.Context) (wire.Explanation, error) {
	snapshot := r.reader.Snapshot()
	explanation := wire.Explanation{Version: snapshot.Version, Splits: []wire.ExplainedSplit{}}
	scan, paths, err := r.choosePaths(ctx)
	defer scan.copies.Free()
	rows := scan.Only
	for i, path := range paths {
		split := &snapshot.Splits[scan.Splits[i]]
		explained := wire.ExplainedSplit{Files: snapshot.Files(split), Access: path, Ranges: map[string][][2]int64{}}
		explained.Included = path == wire.AccessIndex && scan.copies != nil
		for part := split.First; explained.Included && part < split.End; part++ {
			_, explained.Included = scan.copies.Records(part)
		}
		for part := split.First; part < split.End; part++ {
			if rows[part] == nil {
				continue
			}
			file := snapshot.Store.Location(snapshot.Parts[part].Path)
			ranges := append([][2]int64{}, explained.Ranges[file]...)
			for row := range roaring.Values(rows[part]) {
				position := snapshot.Parts[part].FirstPosition + int64(row)
				if last := len(ranges) - 1; last >= 0 && ranges[last][1] == position-1 {
					ranges[last][1] = position
				} else {
					ranges = append(ranges, [2]int64{position, position})
				}
			}
			explained.Ranges[file] = ranges
		}
		explanation.Splits = append(explanation.Splits, explained)
	}
	return explanation, err
}
