package decode

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lakeflight/lakeflight/internal/storage"
)

const (
	// DeletionsFrame counts the bytes around a stored deletion vector: its size before, and its checksum after.
	DeletionsFrame = 8

	deletionsMagic32 = "\x5e\x43\xf2\xd0"
	deletionsMagic64 = "\xd1\xd3\x39\x64"
)

// ReadDeletions reads the framed deletion vector that starts a range, as Paimon, Delta and Iceberg
// store it. The vector must have so many rows, unless that number is negative.
func ReadDeletions(ctx context.Context, store storage.Store, at storage.Range, cardinality int64) (*roaring.Bitmap, error) {
	src := storage.NewReader(store, at, storage.Data)
	defer src.Close()
	if at.Offset < 0 || at.Length < 0 || at.Length > math.MaxInt32 {
		return nil, src.Damaged(0, io.ErrUnexpectedEOF)
	}
	// The last byte comes first, so that a false size allocates nothing.
	if at.Length > 1<<20 {
		if err := src.ReadAt(ctx, make([]byte, 1), at.Length-1); err != nil {
			return nil, err
		}
	}
	data := make([]byte, at.Length)
	if err := src.ReadAt(ctx, data, 0); err != nil {
		return nil, err
	}
	rows, err := framedDeletions(data, cardinality)
	return rows, src.Damaged(0, err)
}

func framedDeletions(data []byte, cardinality int64) (*roaring.Bitmap, error) {
	if len(data) < DeletionsFrame || int64(binary.BigEndian.Uint32(data)) > int64(len(data)-DeletionsFrame) {
		return nil, errors.New("the deletion vector is cut short")
	}
	body := data[4:][:binary.BigEndian.Uint32(data)]
	if crc32.ChecksumIEEE(body) != binary.BigEndian.Uint32(data[4+len(body):]) {
		return nil, errors.New("the deletion vector fails its checksum")
	}
	return Deletions(body, cardinality)
}

// Deletions decodes a deletion vector without its frame: a magic number and a bitmap. It must have so
// many rows, unless that number is negative.
func Deletions(body []byte, cardinality int64) (rows *roaring.Bitmap, err error) {
	if bitmap, ok := bytes.CutPrefix(body, []byte(deletionsMagic32)); ok {
		rows, err = roaring32(bitmap)
	} else if bitmap, ok := bytes.CutPrefix(body, []byte(deletionsMagic64)); ok {
		rows, err = Roaring64(bitmap)
	} else {
		err = errors.New("the deletion vector has an unknown magic number")
	}
	if err == nil && cardinality >= 0 && rows.GetCardinality() != uint64(cardinality) {
		err = fmt.Errorf("the deletion vector has %d rows, and the table's metadata says %d", rows.GetCardinality(), cardinality)
	}
	return rows, err
}

// Roaring64 reads a count of 32-bit bitmaps, each after its high bits. Rows of one file fit in the first.
func Roaring64(data []byte) (*roaring.Bitmap, error) {
	switch {
	case len(data) >= 8 && binary.LittleEndian.Uint64(data) == 0:
		return roaring.New(), nil
	case len(data) < 12 || binary.LittleEndian.Uint64(data) != 1 || binary.LittleEndian.Uint32(data[8:]) != 0:
		return nil, errors.New("the bitmap is cut short, or has positions of more than 32 bits")
	}
	return roaring32(data[12:])
}

func roaring32(data []byte) (*roaring.Bitmap, error) {
	rows := roaring.New()
	if err := rows.UnmarshalBinary(data); err != nil {
		return nil, err
	}
	return rows, rows.Validate()
}
