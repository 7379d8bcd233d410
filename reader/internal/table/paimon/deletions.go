package paimon

import (
	"context"
	"fmt"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/reader/internal/file/decode"
	"github.com/lakeflight/lakeflight/reader/internal/resolve/deletion"
)

const deletionsIndexType = "DELETION_VECTORS"

// deletionVector returns a vector that is read when a call first needs it.
func deletionVector(store storage.Store, file storage.Range, at deletionRange) *deletion.Vector {
	return &deletion.Vector{
		ID: fmt.Sprintf("%s@%d", file.Path, at.offset),
		Load: func(ctx context.Context) (*roaring.Bitmap, error) {
			// The manifest's length counts the frame for one kind of vector and not for the other.
			length := min(at.length+decode.DeletionsFrame, file.Length-at.offset)
			return decode.ReadDeletions(ctx, store, storage.Range{Path: file.Path, Offset: at.offset, Length: length}, at.cardinality)
		},
	}
}
