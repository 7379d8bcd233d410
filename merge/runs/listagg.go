package runs

import (
	"bytes"
	"unicode"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
)

// ListAgg leaves out blank text, as Paimon does since 2.0. These take its place for other releases.
const (
	// ListAggAll joins all text, and knows nothing of Column.Distinct.
	ListAggAll Function = "listagg (up to 1.3)"
	// ListAggNonEmpty leaves out empty text, and keeps white space.
	ListAggNonEmpty Function = "listagg (1.4)"
	// ListAggAgreed gives what all releases give, and fails where they differ.
	ListAggAgreed Function = "listagg (any release)"
)

func (f Function) joins() bool {
	return f == ListAgg || f == ListAggAll || f == ListAggNonEmpty || f == ListAggAgreed
}

func (c *columnFold) joinText() *column.Vector {
	if c.Function != ListAggAgreed {
		return c.joinTextAs(c.Function)
	}
	latest := c.joinTextAs(ListAgg)
	for _, release := range []Function{ListAggAll, ListAggNonEmpty} {
		other := c.joinTextAs(release)
		for row := range latest.Len {
			if latest.IsNull(row) != other.IsNull(row) || !bytes.Equal(latest.Bytes(row), other.Bytes(row)) {
				panic(fault.New(fault.Unsupported, "column %q: releases of Paimon differ in how listagg joins its blank or repeated values, and the latest "+
					"snapshot does not show which maintains the table; set the option paimon.release to a release such as 1.3 or 2.0, "+
					"in the request or with --table-option", c.name))
			}
		}
		column.Free(other)
	}
	return latest
}

func (c *columnFold) joinTextAs(release Function) *column.Vector {
	out, delimiter := column.New(c.values.Type), []byte(c.Delimiter)
	var scratch []byte // holds one row's values until it is stored
	joining := &arithmetic[[]byte]{
		load:  func(at uint32) []byte { return c.values.Bytes(int(at)) },
		store: func(text []byte) { out.AppendBytes(text); scratch = scratch[:0] },
	}
	skipped := func(text []byte) bool { return len(text) == 0 }
	if release == ListAgg {
		joining.void, skipped = isBlank, isBlank
	}
	joining.combine = func(earlier, later []byte) ([]byte, bool) {
		switch {
		case release != ListAggNonEmpty: // that release skips empty text when joining, though empty text does replace a null
		case len(later) == 0:
			return earlier, true
		case len(earlier) == 0:
			return later, true
		}
		start := len(scratch)
		if scratch = append(scratch, earlier...); c.Distinct && release != ListAggAll {
			scratch = appendNewTokens(scratch, earlier, later, delimiter, skipped)
		} else {
			scratch = append(append(scratch, delimiter...), later...)
		}
		return scratch[start:], true
	}
	return compute(c, joining, out)
}

func appendNewTokens(dst, earlier, later, delimiter []byte, skipped func([]byte) bool) []byte {
	separator := delimiter
	if len(separator) == 0 {
		separator = []byte(" ")
	}
	seen := map[string]bool{}
	for token := range bytes.SplitSeq(earlier, separator) {
		seen[string(token)] = true
	}
	for token := range bytes.SplitSeq(later, separator) {
		if !skipped(token) && !seen[string(token)] {
			seen[string(token)] = true
			dst = append(append(dst, delimiter...), token...)
		}
	}
	return dst
}

// isBlank goes by Java's white space, which has the separator controls but no space that forbids a break.
func isBlank(text []byte) bool {
	if len(text) > 0 && text[0] > ' ' && text[0] < unicode.MaxASCII {
		return false
	}
	return !bytes.ContainsFunc(text, func(r rune) bool {
		return (!unicode.IsSpace(r) || r == 0x85 || r == 0xa0 || r == 0x2007 || r == 0x202f) && (r < 0x1c || r > 0x1f)
	})
}
