package hudi

import (
	"context"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"math"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/storage"
)

var errPositions = errors.New("malformed record positions")

// readPositions returns the base row of each of a block's records, or nil if the header does not give
// one for each.
func readPositions(ctx context.Context, store storage.Store, stored storage.Range, records int) ([]uint32, error) {
	src := storage.NewReader(store, stored, storage.Data)
	defer src.Close()
	text := make([]byte, stored.Length)
	if err := src.ReadAt(ctx, text, 0); err != nil {
		return nil, err
	}
	rows, err := decodePositions(text, records)
	return rows, src.Damaged(0, err)
}

// readNativePositions is readPositions for a native log, given where its whole header lies.
func readNativePositions(ctx context.Context, store storage.Store, stored storage.Range, records int) ([]uint32, error) {
	header, err := readNativeHeader(ctx, store, stored, storage.Data)
	if err != nil {
		return nil, err
	}
	rows, err := decodePositionList([]byte(header.Positions), records)
	return rows, fault.At(store.Location(stored.Path), stored.Offset, err)
}

// decodePositionList reads base64 of a count and that many varints, which are in the order of the records.
func decodePositionList(text []byte, records int) ([]uint32, error) {
	data, err := base64.StdEncoding.AppendDecode(nil, text)
	if err != nil || len(data) < 4 || int(binary.BigEndian.Uint32(data)) > len(data)-4 {
		return nil, errPositions
	}
	positions, data := make([]uint32, binary.BigEndian.Uint32(data)), data[4:]
	usable := len(positions) == records
	for i := range positions {
		row, n := binary.Uvarint(data)
		if n <= 0 {
			return nil, errPositions
		}
		positions[i], data, usable = uint32(row), data[n:], usable && row <= math.MaxUint32
	}
	switch {
	case len(data) > 0:
		return nil, errPositions
	case !usable:
		return nil, nil
	}
	return positions, nil
}

// decodePositions reads base64 of a portable 64-bit Roaring bitmap: a count of 32-bit bitmaps, each
// after its high bits. Rows of one file fit in the first.
func decodePositions(text []byte, records int) ([]uint32, error) {
	data, err := base64.StdEncoding.AppendDecode(nil, text)
	switch {
	case err != nil || len(data) < 8:
		return nil, errPositions
	case len(data) < 12 || binary.LittleEndian.Uint64(data) != 1 || binary.LittleEndian.Uint32(data[8:]) != 0:
		return nil, nil
	}
	rows := roaring.New()
	if err := rows.UnmarshalBinary(data[12:]); err != nil {
		return nil, err
	}
	if err := rows.Validate(); err != nil {
		return nil, err
	}
	if rows.GetCardinality() != uint64(records) {
		return nil, nil
	}
	positions := make([]uint32, records)
	rows.ManyIterator().NextMany(positions)
	return positions, nil
}
