package delta

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"path"
	"strconv"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/reader/internal/file/decode"
	"github.com/lakeflight/lakeflight/reader/internal/resolve/deletion"
	"github.com/lakeflight/lakeflight/reader/internal/table"
	"github.com/lakeflight/lakeflight/reader/internal/table/hive"
)

// vector says where a deletion vector is.
type vector struct {
	StorageType, PathOrInlineDv      string
	Offset, SizeInBytes, Cardinality int64
}

// id is "" for no vector.
func (v *vector) id() string {
	if v == nil {
		return ""
	}
	return v.StorageType + v.PathOrInlineDv + "@" + strconv.FormatInt(v.Offset, 10)
}

// deletions returns a vector that is read when a call first needs it.
func (v *vector) deletions(store table.SnapshotStore, snapshot *plan.Snapshot) (*deletion.Vector, error) {
	damaged := func(err error) error {
		return fault.New(fault.Corrupt, "%s is damaged: the deletion vector %.60q: %w", store.Location(logFolder), v.PathOrInlineDv, err)
	}
	at := storage.Range{Offset: v.Offset, Length: v.SizeInBytes + decode.DeletionsFrame}
	load := func(ctx context.Context) (*roaring.Bitmap, error) {
		return decode.ReadDeletions(ctx, store, at, v.Cardinality)
	}
	var err error
	switch v.StorageType {
	case "i":
		load = func(context.Context) (*roaring.Bitmap, error) {
			rows, err := v.inline()
			if err != nil {
				return nil, damaged(err)
			}
			return rows, nil
		}
	case "u":
		if at.Path, err = v.relativePath(); err != nil {
			return nil, damaged(err)
		}
		at.Path, err = locate(store.Store, at.Path, false)
	case "p":
		at.Path, err = locate(store.Store, hive.Unescape(v.PathOrInlineDv), true)
	default:
		err = fault.New(fault.Unsupported, "a deletion vector with storageType=%q is not supported", v.StorageType)
	}
	if at.Path != "" {
		snapshot.Consulted = append(snapshot.Consulted, at.Path)
	}
	return &deletion.Vector{ID: v.id(), Load: load}, err
}

func (v *vector) inline() (*roaring.Bitmap, error) {
	data, err := decodeZ85(v.PathOrInlineDv)
	if err != nil {
		return nil, err
	}
	if v.SizeInBytes < 0 || v.SizeInBytes > int64(len(data)) {
		return nil, errors.New("it is cut short")
	}
	return decode.Deletions(data[:v.SizeInBytes], v.Cardinality)
}

// relativePath reads a folder, if there is one, and then a UUID.
func (v *vector) relativePath() (string, error) {
	const uuidLength = 20
	at := len(v.PathOrInlineDv) - uuidLength
	if at < 0 {
		return "", errors.New("it is too short to name a file")
	}
	id, err := decodeZ85(v.PathOrInlineDv[at:])
	if err != nil {
		return "", err
	}
	return path.Join(v.PathOrInlineDv[:at], fmt.Sprintf("deletion_vector_%x-%x-%x-%x-%x.bin", id[:4], id[4:6], id[6:8], id[8:10], id[10:])), nil
}

const z85Digits = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"

var errZ85 = errors.New("it is not Z85 text")

// decodeZ85 gives four bytes for each five digits.
func decodeZ85(digits string) (data []byte, _ error) {
	if len(digits)%5 != 0 {
		return nil, errZ85
	}
	for ; digits != ""; digits = digits[5:] {
		var word int64
		for i := range 5 {
			digit := strings.IndexByte(z85Digits, digits[i])
			if word = word*85 + int64(digit); digit < 0 || word > math.MaxUint32 {
				return nil, errZ85
			}
		}
		data = binary.BigEndian.AppendUint32(data, uint32(word))
	}
	return data, nil
}
