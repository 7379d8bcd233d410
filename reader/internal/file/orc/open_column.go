package orc

import (
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/cache"
	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
)

var (
	errNullKey   = fault.New(fault.Unsupported, "a map with a null key is not supported")
	errLongBatch = fault.New(fault.Exhausted, "the values of one column in one batch are past the limit of 2 GiB")
)

// openColumn returns a reader at the start of the cursor's stripe. It reads only dictionaries.
func (c *Cursor) openColumn(n *node) *columnReader {
	r := &columnReader{node: n, source: &c.source, numbers: c.numbers}
	stored := &c.footer.columns[n.id]
	plain := func(kind int) *stream { return track(r, c.stream(stored.streams[kind])) }
	bits := func(kind int) *flags { return track(r, &flags{runs: byteRuns(c.stream(stored.streams[kind]))}) }
	integers := func(kind int, signed bool) *runs[int64] {
		return track(r, integerRuns(c.stream(stored.streams[kind]), stored.version2, signed))
	}
	if stored.has(streamPresent) {
		r.present = bits(streamPresent)
	}
	if stored.dictionary && n.field.Type.ID() != arrow.STRING {
		c.fail(c.file.stripes[c.stripe].footer.start, fmt.Errorf("column %q cannot have a dictionary", n.field.Name))
	}
	calendar := rebase{from: c.file.prolepticFile, to: c.file.Proleptic}
	switch n.kind {
	case kindBoolean:
		r.values = booleanDecoder{bits(streamData)}
	case kindByte:
		r.values = byteDecoder{track(r, byteRuns(c.stream(stored.streams[streamData])))}
	case kindShort, kindInt, kindLong:
		r.values = integerDecoder{integers(streamData, true), c.numbers}
	case kindDate:
		r.values = dateDecoder{integerDecoder{integers(streamData, true), c.numbers}, calendar}
	case kindFloat:
		r.values = floatDecoder{plain(streamData), 4}
	case kindDouble:
		r.values = floatDecoder{plain(streamData), 8}
	case kindString, kindVarchar, kindChar, kindBinary:
		if stored.dictionary {
			r.values = dictionaryDecoder{integers(streamData, false), c.dictionary(n), c.numbers}
		} else {
			r.values = stringDecoder{plain(streamData), integers(streamLength, false), c.numbers, n.kind == kindChar}
		}
	case kindDecimal:
		r.values = decimalDecoder{plain(streamData), integers(streamSecondary, true), c.numbers}
	case kindTimestamp, kindInstant:
		r.values = c.openTimestamps(n, integers(streamData, true), integers(streamSecondary, false), calendar)
	case kindList, kindMap:
		r.lengths = integers(streamLength, false)
	}
	for _, child := range n.children {
		r.members = append(r.members, c.openColumn(child))
	}
	return r
}

func (c *Cursor) openTimestamps(n *node, seconds, nanos *runs[int64], calendar rebase) decoder {
	d := &timestampDecoder{seconds: seconds, nanos: nanos, numbers: c.numbers, calendar: calendar, base: epoch}
	if n.kind == kindInstant && !c.file.zoning.shiftedInstants {
		return d
	}
	z, err := c.file.zoning.of(c.footer.zone)
	if err != nil {
		c.fail(0, err)
	} else if z != nil && n.kind != kindInstant {
		d.base -= z.offsetAtEpoch
	}
	if !c.file.Instants {
		d.zone = z
	}
	return d
}

func track[S seeker](r *columnReader, s S) S {
	r.streams = append(r.streams, s)
	return s
}

var cachedDictionaries = cache.NewKind[*column.Vector]("orc dictionary")

// dictionary returns a column's distinct values in the cursor's stripe. A sparse cursor caches them.
func (c *Cursor) dictionary(n *node) *column.Vector {
	if c.err != nil {
		return nil
	}
	if !c.sparse {
		values := c.readDictionary(n)
		c.dictionaries = append(c.dictionaries, values)
		return values
	}
	var values *column.Vector
	values, c.err = cachedDictionaries.Load(c.ctx, c.file.env.Cache, c.file.key(c.stripe, n.id), func() (*column.Vector, int, error) {
		values := c.readDictionary(n)
		defer column.Free(values)
		return values.Exact(), values.Size(), c.err
	})
	return values
}

func (c *Cursor) readDictionary(n *node) *column.Vector {
	stored := &c.footer.columns[n.id]
	d := stringDecoder{
		c.stream(stored.streams[streamDictionary]), integerRuns(c.stream(stored.streams[streamLength]), stored.version2, false),
		c.numbers, n.kind == kindChar,
	}
	defer d.data.close()
	defer d.lengths.close()
	if stored.dictionarySize > 1<<31 {
		d.lengths.damaged(errors.New("impossible dictionary size"))
	}
	values := column.New(n.field.Type)
	for left := int(stored.dictionarySize); left > 0 && c.err == nil; left -= blockValues {
		d.read(values, min(left, blockValues))
		if err := c.file.env.CheckBlock("a dictionary", int64(values.Size())); err != nil {
			d.data.damaged(err)
		}
	}
	return values
}
