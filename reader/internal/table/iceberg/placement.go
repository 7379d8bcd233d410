package iceberg

import (
	"bytes"
	"regexp"
	"strconv"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
)

// placement is the key under which a manifest remembers whether its files are in the partitions that a transform gives.
type placement struct {
	by partitionField
	// kind is the type of the source column, which may be promoted later.
	kind string
}

// followsTransform reports whether the writers computed a partition field as we do, as far as the files' own bounds
// show. One file in the wrong partition discredits all, since the others may agree by chance.
func (n *nativeIndex) followsTransform(by partitionField, source *field) bool {
	return n.followed.Get(by, func() bool { return n.checkPlacement(by, source) })
}

func (n *nativeIndex) checkPlacement(by partitionField, source *field) bool {
	question, cut := placement{by, source.scalar.String()}, n.shortestTruncation()
	verdicts := map[*manifestFile]bool{}
	follows := true
	for _, f := range n.files {
		if known, ok := f.from.placed.Load(question); ok {
			follows = follows && known.(bool)
			continue
		}
		placed, seen := verdicts[f.from]
		placed = (placed || !seen) && !f.misplaced(by, source, cut)
		verdicts[f.from], follows = placed, follows && placed
	}
	for m, placed := range verdicts {
		m.placed.Store(question, placed)
	}
	return follows
}

var truncatedMetrics = regexp.MustCompile(`(?i)^\s*truncate\((\d{1,9})\)\s*$`)

// shortestTruncation returns the least length to which the table has its writers cut bounds of text and bytes.
func (m *metadata) shortestTruncation() int {
	length := 16
	for _, value := range m.Properties {
		if match := truncatedMetrics.FindStringSubmatch(value); match != nil {
			given, _ := strconv.Atoi(match[1])
			length = min(length, given)
		}
	}
	return length
}

// misplaced reports whether a file's bounds are values that we would put in another partition. Bounds of text and bytes
// whose length is cut or more may be truncated, and are ignored.
func (f *liveFile) misplaced(by partitionField, source *field, cut int) bool {
	var values *column.Vector
	for at := range f.spec {
		if f.spec[at] == by {
			values = f.partitionValues(at)
		}
	}
	if values == nil || values.IsNull(f.row) || by.kind == "bucket" && !arrow.IsSignedInteger(values.Type.ID()) {
		return false
	}
	bounds := f.recordedBounds(source)
	if bounds == nil {
		return false
	}
	defer column.Free(bounds)
	var span *column.Vector
	if by.kind != "bucket" {
		if span = by.sourceRange(values, f.row, source.scalar); span == nil {
			return false
		}
		defer column.Free(span)
	}
	for i := range bounds.Len {
		switch id, bound := bounds.Type.ID(), bounds.Bytes(i); {
		case id == arrow.STRING && utf8.RuneCount(bound) >= cut, id == arrow.BINARY && source.kind != "uuid" && len(bound) >= cut:
		case span != nil:
			order := bounds.AppendOrder(nil, i)
			if bytes.Compare(order, span.AppendOrder(nil, 0)) < 0 || !span.IsNull(1) && bytes.Compare(order, span.AppendOrder(nil, 1)) > 0 {
				return true
			}
		default:
			if hash, ok := bucketHash(bounds, i); ok && hash%by.parameter != values.Int(f.row) {
				return true
			}
		}
	}
	return false
}
