package engine

import (
	"encoding/binary"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/wire"
)

// layout is the columns of a lookup's keys and of its answer. Lookups share it, so it never changes.
type layout struct {
	on []arrow.Field
	// row is nil unless columns were asked for.
	row *arrow.StructType
	// onNames and rowNames are the names in those two.
	onNames, rowNames []string
	answerSchema      *arrow.Schema
}

// layouts keeps those of recent lookups. A service sends the same few requests again and again, and working out a
// layout costs more than finding a row.
type layouts struct {
	mu    sync.RWMutex
	known map[layoutKey]*layout
	// columns counts those of the tables in known, which is what its memory grows with.
	columns int
}

const keptColumns = 16 << 10

type layoutKey struct {
	// snapshot is the schema of a reader, which is its own and does not keep its list of files from being collected.
	snapshot *arrow.Schema
	request  string
}

// appendLayoutInputs appends all of a request that its layout depends on.
func appendLayoutInputs(dst []byte, r *wire.Request, on []string) []byte {
	for _, names := range [][]string{on, r.Columns, {r.TimestampUnit}} {
		dst = binary.AppendUvarint(dst, uint64(len(names)))
		for _, name := range names {
			dst = append(binary.AppendUvarint(dst, uint64(len(name))), name...)
		}
	}
	return append(dst, column.Flag(r.Align))
}

// layOut returns the layout of a lookup on some columns.
func (b *bound) layOut(on []string) (*layout, error) {
	var room [256]byte
	kept, snapshot, request := &b.engine.layouts, b.reader.Schema(), appendLayoutInputs(room[:0], &b.request, on)
	kept.mu.RLock()
	known := kept.known[layoutKey{snapshot, string(request)}]
	kept.mu.RUnlock()
	if known != nil {
		return known, nil
	}
	made, err := b.newLayout(on)
	if err != nil {
		return nil, err
	}
	kept.mu.Lock()
	defer kept.mu.Unlock()
	if kept.known == nil || kept.columns > keptColumns {
		kept.known, kept.columns = map[layoutKey]*layout{}, 0
	}
	kept.known[layoutKey{snapshot, string(request)}], kept.columns = made, kept.columns+snapshot.NumFields()
	return made, nil
}

func (b *bound) newLayout(on []string) (_ *layout, err error) {
	l := new(layout)
	if l.on, err = resolveKey(b.reader, on); err != nil {
		return nil, err
	}
	key := l.on[0]
	if key.Name, l.onNames = "key", column.Names(l.on); len(l.on) > 1 {
		key = column.Field(key.Name, arrow.StructOf(l.on...))
	}
	answer := []arrow.Field{
		key, column.Field("file", arrow.BinaryTypes.String), column.Field("position", arrow.PrimitiveTypes.Int64),
	}
	if len(b.request.Columns) > 0 {
		chosen, err := fields(b.reader, "columns", b.request.Columns)
		if err != nil {
			return nil, err
		}
		l.row, l.rowNames = arrow.StructOf(chosen...), column.Names(chosen)
		answer = append(answer, column.Field("row", l.row))
	}
	if b.request.Align {
		answer = append(answer, column.Field("input", arrow.PrimitiveTypes.Int64))
	}
	b.setSchema(answer)
	l.answerSchema = b.schema
	return l, nil
}
