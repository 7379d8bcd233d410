package hudi

import (
	"context"
	"errors"
	"math/big"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/work"
	"github.com/lakeflight/lakeflight/reader/internal/file/avro"
	"github.com/lakeflight/lakeflight/reader/internal/resolve/logmerge"
)

// The values of logmerge.Block.DeleteEncoding. The first three are the content versions of delete blocks.
const (
	kryoKeys = iota + 1
	kryoDeletes
	avroDeletes
	deleteFile
)

// deletesPrefix is enough of a delete block to tell how many deletes it has.
const deletesPrefix = 128

// The branches of the union that holds a delete's ordering value. No schema is stored with it.
const (
	wrapNull = iota
	wrapBoolean
	wrapInt
	wrapLong
	wrapFloat
	wrapDouble
	wrapBytes
	wrapString
	wrapDate
	wrapDecimal
	wrapTime
	wrapTimestamp
	wrapArray // inside an array, a local date instead
)

const wrappedScale = 15

var (
	errDeletes     = errors.New("malformed delete block")
	errNoDeleteKey = errors.New("a delete has no record key")
)

// wrapped is one ordering value of a delete, as Hudi's Avro wrappers (IntWrapper and so on) hold it.
type wrapped struct {
	branch int64
	// number is the value of an integer, a date or a time, or the scale of a decimal.
	number int64
	bytes  []byte
	// utf8 says that Java reads a text as Avro's Utf8, not as a String.
	utf8 bool
}

// deleteOrderer appends the changelog.Change.Order of a delete. It is for one goroutine.
type deleteOrderer func(dst []byte, values []wrapped) ([]byte, error)

// orderedBy orders deletes as rows are by these fields. Without any, no delete is ordered.
func orderedBy(ordering []arrow.Field) deleteOrderer {
	typed := make([]*column.Vector, len(ordering))
	for i, field := range ordering {
		typed[i] = column.New(field.Type)
	}
	return func(dst []byte, values []wrapped) ([]byte, error) { return deleteOrder(dst, values, ordering, typed) }
}

// readDeletes is logmerge.Rules.ReadDeletes.
func (s *state) readDeletes(ctx context.Context, block *logmerge.Block, by ordering) (keys, orders *column.Vector, err error) {
	if block.DeleteEncoding != deleteFile {
		return s.readDeleteBlock(ctx, block, orderedBy(by.leaves))
	}
	src := storage.NewReader(s.store, block.Range, storage.Data)
	defer src.Close()
	return s.readDeleteFile(ctx, src, by)
}

func (s *state) readDeleteBlock(ctx context.Context, block *logmerge.Block, by deleteOrderer) (keys, orders *column.Vector, err error) {
	src := storage.NewReader(s.store, block.Range, storage.Data)
	defer src.Close()
	return readDeleteList(ctx, s.env, src, block.DeleteEncoding, by)
}

// readDeleteList decodes the content of a delete block of some version.
func readDeleteList(ctx context.Context, env *work.Env, src *storage.Reader, version int, by deleteOrderer) (keys, orders *column.Vector, err error) {
	if err := env.CheckBlock("a delete block", src.Length); err != nil {
		return nil, nil, src.Damaged(0, err)
	}
	data := make([]byte, src.Length)
	if err := src.ReadAt(ctx, data, 0); err != nil {
		return nil, nil, err
	}
	if version == avroDeletes {
		keys, orders, err = decodeDeletes(data, by)
	} else {
		keys, orders, err = decodeKryoDeletes(data, version, by)
	}
	return keys, orders, src.Damaged(0, err)
}

// countDeletes takes the start of a list of the given size. A block without records is never read, so
// this is the only check of an empty one.
func countDeletes(start []byte, version, size int) (int, error) {
	switch version {
	case kryoKeys, kryoDeletes:
		return countKryoDeletes(start, version, size)
	case avroDeletes:
		n := avro.NewInput(start).Long() // the size of the array's first block, which Java writes whole
		if n = min(max(n, -n, 0), int64(size)); n == 0 && size > 1 {
			return 0, errDeletes
		}
		return int(n), nil
	}
	return 0, nil
}

// deleteVectors collects the keys of deletes and their merge orders.
type deleteVectors struct {
	keys, orders *column.Vector
	by           deleteOrderer
	order        []byte
}

func newDeleteVectors(by deleteOrderer) *deleteVectors {
	return &deleteVectors{keys: column.New(arrow.BinaryTypes.Binary), orders: column.New(arrow.BinaryTypes.Binary), by: by}
}

func (d *deleteVectors) add(key []byte, values []wrapped) (err error) {
	if d.order, err = d.by(d.order[:0], values); err == nil {
		d.keys.AppendBytes(key)
		d.orders.AppendBytes(d.order)
	}
	return err
}

// decodeDeletes reads the Avro array of a version 3 delete block.
func decodeDeletes(data []byte, by deleteOrderer) (keys, orders *column.Vector, err error) {
	in := avro.NewInput(data)
	list := newDeleteVectors(by)
	var values []wrapped
	for n := in.Items(); n > 0; n = in.Items() {
		for ; n > 0 && in.Err() == nil; n-- {
			if in.Long() != 1 {
				return nil, nil, errNoDeleteKey
			}
			key := in.Bytes()
			if in.Long() != 0 {
				in.Bytes() // the partition
			}
			if values, err = readOrdering(in, values[:0]); err == nil {
				err = list.add(key, values)
			}
			if err != nil {
				return nil, nil, err
			}
		}
	}
	if in.Err() != nil || in.Left() > 0 {
		return nil, nil, errDeletes
	}
	return list.keys, list.orders, nil
}

func readOrdering(in *avro.Input, values []wrapped) ([]wrapped, error) {
	branch := in.Long()
	if branch != wrapArray {
		value, err := readWrapped(in, branch)
		return append(values, value), err
	}
	if in.Long() == 0 {
		return append(values, wrapped{}), nil
	}
	for n := in.Items(); n > 0; n = in.Items() {
		for range n {
			value, err := readWrapped(in, in.Long())
			if err != nil {
				return nil, err
			}
			values = append(values, value)
		}
	}
	return values, nil
}

func readWrapped(in *avro.Input, branch int64) (wrapped, error) {
	w := wrapped{branch: branch}
	switch branch {
	case wrapNull:
	case wrapBoolean:
		w.bytes = in.Fixed(1)
	case wrapInt, wrapLong, wrapDate, wrapTime, wrapTimestamp, wrapArray:
		w.number = in.Long()
	case wrapFloat:
		w.bytes = in.Fixed(4)
	case wrapDouble:
		w.bytes = in.Fixed(8)
	case wrapBytes, wrapString:
		w.bytes = in.Bytes()
	case wrapDecimal:
		w.bytes, w.number = in.Bytes(), wrappedScale
	default:
		return w, errDeletes
	}
	return w, in.Err()
}

// deleteOrder converts the values to their columns' types, in typed, and orders them as rows are.
func deleteOrder(dst []byte, values []wrapped, ordering []arrow.Field, typed []*column.Vector) ([]byte, error) {
	if len(ordering) == 0 || len(values) == 1 && (values[0].branch == wrapNull || values[0].branch == wrapInt && values[0].number == 0) {
		return dst, nil
	}
	if len(values) != len(ordering) {
		return nil, fault.New(fault.Unsupported, "a delete has %d ordering values, and the table %d ordering fields", len(values), len(ordering))
	}
	for i, value := range values {
		if typed[i].Reset(); !value.appendTo(typed[i], ordering[i]) {
			return nil, fault.New(fault.Unsupported, "a delete's ordering value (wrapper %d) cannot be compared with column %q of type %s",
				value.branch, ordering[i].Name, ordering[i].Type)
		}
	}
	return appendOrder(dst, typed, 0, true)
}

// appendTo reports false where Java would compare values of different classes.
func (w wrapped) appendTo(v *column.Vector, field arrow.Field) bool {
	switch id := field.Type.ID(); {
	case w.branch == wrapInt && id == arrow.INT32,
		w.branch == wrapLong && id == arrow.INT64,
		(w.branch == wrapInt || w.branch == wrapDate || w.branch == wrapArray) && id == arrow.DATE32,
		id == arrow.TIMESTAMP && !column.Marked(field, column.MarkMillis) &&
			(w.branch == wrapLong || w.branch == wrapTimestamp && field.Type.(*arrow.TimestampType).Unit == arrow.Microsecond):
		v.AppendInt(w.number)
	// Writers differ on the unit of a value for a column of milliseconds, and Java goes by its size.
	case w.branch == wrapLong && id == arrow.TIMESTAMP && field.Type.(*arrow.TimestampType).TimeZone != "":
		const mostMillis = 9_999_999_999_999
		if w.number <= mostMillis {
			w.number *= 1000
		}
		v.AppendInt(w.number)
	case w.branch == wrapBoolean && id == arrow.BOOL,
		w.branch == wrapFloat && id == arrow.FLOAT32,
		w.branch == wrapDouble && id == arrow.FLOAT64,
		w.branch == wrapString && id == arrow.STRING,
		w.branch == wrapBytes && id == arrow.BINARY:
		v.AppendBytes(w.bytes)
	case w.branch == wrapDecimal && id == arrow.DECIMAL128:
		return appendRescaled(v, w.bytes, w.number, field.Type.(*arrow.Decimal128Type).Scale)
	default:
		return false
	}
	return true
}

func appendRescaled(v *column.Vector, stored []byte, from int64, to int32) bool {
	const maxScale = 38
	words, ok := column.DecimalFromBigEndian(stored)
	if !ok || from < -maxScale || from > maxScale {
		return false
	}
	n := decimal128.New(int64(words[1]), words[0]).BigInt()
	n.Mul(n, decimal128.GetScaleMultiplier(int(to)).BigInt())
	n.Mul(n, decimal128.GetScaleMultiplier(int(max(-from, 0))).BigInt())
	n, rest := n.QuoRem(n, decimal128.GetScaleMultiplier(int(max(from, 0))).BigInt(), new(big.Int))
	if rest.Sign() != 0 || n.BitLen() > 127 {
		return false
	}
	v.AppendDecimal(decimal128.FromBigInt(n))
	return true
}
