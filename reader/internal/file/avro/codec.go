package avro

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"

	"github.com/lakeflight/lakeflight/internal/memory"
	"github.com/lakeflight/lakeflight/internal/work"
	"github.com/lakeflight/lakeflight/reader/internal/file/codec"
)

// inflater has the contract of codec.Codec.Grow, since a block does not say what size it inflates to.
type inflater func(env *work.Env, what string, dst, src []byte) ([]byte, error)

var codecs = map[string]inflater{
	"null": func(_ *work.Env, _ string, dst, src []byte) ([]byte, error) {
		return memory.Append(dst[:0], src...), nil
	},
	"deflate":   codec.Deflate.Grow,
	"snappy":    inflateSnappy,
	"zstandard": codec.Zstd.Grow,
	"bzip2":     codec.Bzip2.Grow,
	"xz":        codec.XZ.Grow,
}

// inflateSnappy checks the CRC-32 of the inflated bytes, which follows the block.
func inflateSnappy(env *work.Env, what string, dst, src []byte) ([]byte, error) {
	end := len(src) - crc32.Size
	if end < 0 {
		return dst, io.ErrUnexpectedEOF
	}
	dst, err := codec.Snappy.Grow(env, what, dst, src[:end])
	if err == nil && crc32.ChecksumIEEE(dst) != binary.BigEndian.Uint32(src[end:]) {
		err = errors.New("a block does not match its checksum")
	}
	return dst, err
}
