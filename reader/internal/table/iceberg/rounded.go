package iceberg

import (
	"bytes"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
)

// dropRounded takes out those of a partition's constants that may have lost digits, so that its files give the
// values. When PyIceberg rewrites a manifest, it rounds the doubles in partitions to 32 bits.
func dropRounded(constants map[string]*column.Vector, columns []*field, files []*liveFile) {
	for _, c := range columns {
		v := constants[c.name]
		if v == nil || v.Type.ID() != arrow.FLOAT64 || v.IsNull(0) {
			continue
		}
		if value := column.Values[float64](v)[0]; float64(float32(value)) != value {
			continue
		}
		mayLack := func(f *liveFile) bool { return f.from.values.number(f.row, c.id) <= 0 }
		mayDiffer := func(f *liveFile) bool {
			lower, upper, ok := f.bounds(c.id)
			return !ok || !bytes.Equal(lower, v.Bytes(0)) || !bytes.Equal(upper, v.Bytes(0))
		}
		if slices.ContainsFunc(files, mayDiffer) && !slices.ContainsFunc(files, mayLack) {
			delete(constants, c.name)
		}
	}
}
