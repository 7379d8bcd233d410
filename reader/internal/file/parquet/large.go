package parquet

import (
	"io"

	"github.com/parquet-go/parquet-go/format"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/memory"
)

// Arrow's writers look at a page's size only once in valuesPerCheck values, so wide values make pages of up to
// 2 GiB. From largePage bytes on, such a page's values stay in the buffer that it was inflated into.
const (
	valuesPerCheck = 1024
	largePage      = 32 << 20
)

// holdsBytes reports whether a leaf's values are byte arrays that are served as they are stored.
func (l *leaf) holdsBytes() bool { return l.physical == format.ByteArray && l.convert == nil }

// decode is leaf.decode for the values of the page that d has just inflated.
func (d *pageDecoder) decode(dst *column.Vector, encoding format.Encoding, data []byte, n int) error {
	if len(data) < largePage || encoding != format.Plain || !d.leaf.holdsBytes() {
		return d.leaf.decode(dst, encoding, data, n)
	}
	if len(data)/4 < n {
		return io.ErrUnexpectedEOF
	}
	// Values that were compressed lie in this buffer already, and each moves towards its start.
	out := d.inflated[:cap(d.inflated)]
	if len(out) < len(data)+memory.Slack {
		memory.Free(out)
		out = memory.Resize([]byte(nil), len(data))
	}
	d.inflated, dst.Offsets = nil, memory.Resize(dst.Offsets, n+1)
	at := 0
	for i := range n {
		value, rest, err := cutPrefixed(data)
		if err != nil {
			return err
		}
		at += copy(out[at:], value)
		dst.Offsets[i+1], data = int32(at), rest
	}
	memory.Free(dst.Data)
	dst.Data, dst.Len = out[:at], n
	return nil
}

// keep is Vector.Exact, but takes a large page's values from v, which is about to be freed, and copies none.
func keep(v *column.Vector) *column.Vector {
	if len(v.Data) < largePage {
		return v.Exact()
	}
	data := v.Data
	v.Data = nil
	kept := v.Exact()
	kept.Data = data
	return kept
}
