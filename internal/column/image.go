package column

import (
	"encoding/binary"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/memory"
)

// An image is a vector's buffers one after another, each after its length and padded to 8 bytes, and then the
// images of its children. It is in this machine's byte order, and only for the build that made it.

// AppendImage appends the vector's image to dst, whose length is a multiple of 8.
func (v *Vector) AppendImage(dst []byte) []byte {
	dst = binary.NativeEndian.AppendUint64(dst, uint64(v.Len))
	for _, buffer := range [][]byte{v.Valid, v.Data, memory.Cast[byte](v.Offsets)} {
		dst = append(binary.NativeEndian.AppendUint64(dst, uint64(len(buffer))), buffer...)
		dst = append(dst, make([]byte, -len(buffer)&7)...)
	}
	for _, child := range v.Children {
		dst = child.AppendImage(dst)
	}
	return dst
}

// View returns a vector that lies in an image, or nil if that is not one of the type. The image must have
// memory.Slack after it. The vector is only for reading, and must not be freed.
func View(t arrow.DataType, image []byte) *Vector {
	v := New(t)
	if rest, ok := v.view(image); !ok || len(rest) > 0 {
		return nil
	}
	return v
}

func (v *Vector) view(image []byte) (rest []byte, ok bool) {
	if len(image) < 8 || binary.NativeEndian.Uint64(image) > maxBytes {
		return nil, false
	}
	v.Len, image = int(binary.NativeEndian.Uint64(image)), image[8:]
	var buffers [3][]byte
	for i := range buffers {
		if len(image) < 8 || len(image)%8 != 0 || binary.NativeEndian.Uint64(image) > uint64(len(image)-8) {
			return nil, false
		}
		size := int(binary.NativeEndian.Uint64(image))
		buffers[i], image = image[8:8+size], image[8+(size+7)&^7:]
	}
	for _, child := range v.Children {
		if image, ok = child.view(image); !ok {
			return nil, false
		}
	}
	if v.Valid, v.Data = buffers[0], buffers[1]; v.Offsets != nil {
		v.Offsets = memory.Cast[int32](buffers[2])
	}
	return image, len(v.Valid) <= v.Len && v.consistent()
}

func (v *Vector) consistent() bool {
	switch {
	case v.Width > 0:
		return len(v.Data) == v.Len*v.Width
	case v.Type.ID() == arrow.STRUCT:
		return !slices.ContainsFunc(v.Children, func(child *Vector) bool { return child.Len != v.Len })
	case len(v.Offsets) != v.Len+1 || v.Offsets[0] != 0 || !slices.IsSorted(v.Offsets):
		return false
	case v.Children != nil:
		return int(v.Offsets[v.Len]) <= v.Children[0].Len
	}
	return int(v.Offsets[v.Len]) <= len(v.Data)
}
