package plan

import (
	"encoding/hex"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/zeebo/xxh3"

	"github.com/lakeflight/lakeflight/internal/column"
)

// digestVersion starts what a split's digest covers. Raise it when that changes. Each merger has a version
// of its own, to raise when it comes to other rows from the same files.
const digestVersion = "split 2\n"

// DigestOf computes a split's digest, which names its resolution in the cache and its rows in a ticket.
func (s *Snapshot) DigestOf(split *Split) string {
	inputs := append(make([]byte, 0, 160*(split.End-split.First+1)), digestVersion...)
	for i := split.First; i < split.End; i++ {
		inputs = append(append(append(inputs, s.Parts[i].String()...), s.Parts[i].Layout.String()...), '\n')
	}
	if split.Merger != nil {
		inputs = split.Merger.AppendIdentity(inputs, s, split)
	}
	return Digest(inputs)
}

// MarkRebased is on a column whose old dates only some parts move to the Gregorian calendar. It tells those
// values from the stored ones.
const MarkRebased = "rebased"

// Mapping describes how a split's stored values become those of the named columns. The same bytes
// under the same mapping give the same values. Stored indexes know a part by this text, so it must not change.
func (s *Snapshot) Mapping(split *Split, names []string) string {
	var text []byte
	for i, field := range s.fieldsNamed(names) {
		name := names[i]
		text = fmt.Appendf(text, "%q %s %t", s.ColumnID(name), field.Type, column.Marked(field, column.MarkMillis))
		if column.Marked(field, MarkRebased) {
			text = append(text, MarkRebased...)
		}
		if constant := split.Constants[name]; constant != nil {
			text = fmt.Appendf(text, " %t %x", constant.IsNull(0), constant.Bytes(0))
		}
		text = append(append(text, s.zoning(split, field)...), '\n')
	}
	return string(text)
}

// zoning describes how time zones bear on a column's values. Where parts differ, the fullest description counts.
func (s *Snapshot) zoning(split *Split, field arrow.Field) (text string) {
	t, ok := field.Type.(*arrow.TimestampType)
	for i := split.First; ok && i < split.End; i++ {
		if own := s.Parts[i].Holding(field.Name).File.Zoning(t); len(own) > len(text) {
			text = own
		}
	}
	return text
}

// Digest returns 128 bits that stand for data, in hex.
func Digest(data []byte) string {
	sum := xxh3.Hash128(data).Bytes()
	return hex.EncodeToString(sum[:])
}
