package avro

import (
	"bytes"
	"compress/bzip2"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"

	"github.com/lakeflight/lakeflight/internal/memory"
	"github.com/lakeflight/lakeflight/internal/work"
)

// codec inflates a block of a container into dst, which is empty and comes from the memory package.
type codec func(env *work.Env, dst, src []byte) ([]byte, error)

var codecs = map[string]codec{
	"null":      func(_ *work.Env, dst, src []byte) ([]byte, error) { return memory.Append(dst, src...), nil },
	"deflate":   inflateDeflate,
	"snappy":    inflateSnappy,
	"zstandard": inflateZstd,
	"bzip2": func(env *work.Env, dst, src []byte) ([]byte, error) {
		return readToEnd(env, dst, bzip2.NewReader(bytes.NewReader(src)))
	},
	"xz": func(env *work.Env, dst, src []byte) ([]byte, error) {
		r, err := xz.NewReader(bytes.NewReader(src))
		if err != nil {
			return dst, err
		}
		return readToEnd(env, dst, r)
	},
}

// readToEnd grows dst as it goes, since a block does not say what size it inflates to.
func readToEnd(env *work.Env, dst []byte, r io.Reader) ([]byte, error) {
	const step = 96 << 10
	for {
		size := len(dst)
		dst = memory.Resize(dst, size+step)
		n, err := r.Read(dst[size:])
		if dst = dst[:size+n]; errors.Is(err, io.EOF) {
			return dst, nil
		}
		if err == nil {
			err = env.CheckBlock("a block", int64(len(dst)))
		}
		if err != nil {
			return dst, err
		}
	}
}

var flateReaders = sync.Pool{New: func() any { return flate.NewReader(nil) }}

func inflateDeflate(env *work.Env, dst, src []byte) ([]byte, error) {
	r := flateReaders.Get().(io.Reader)
	defer flateReaders.Put(r)
	if err := r.(flate.Resetter).Reset(bytes.NewReader(src), nil); err != nil {
		return dst, err
	}
	return readToEnd(env, dst, r)
}

// inflateSnappy checks the CRC-32 of the inflated bytes, which follows the block.
func inflateSnappy(env *work.Env, dst, src []byte) ([]byte, error) {
	if len(src) < crc32.Size {
		return dst, io.ErrUnexpectedEOF
	}
	src, sum := src[:len(src)-crc32.Size], binary.BigEndian.Uint32(src[len(src)-crc32.Size:])
	size, err := s2.DecodedLen(src)
	if err == nil {
		err = env.CheckBlock("a block", int64(size))
	}
	if err != nil {
		return dst, err
	}
	dst = memory.Resize(dst, size)
	if _, err = s2.Decode(dst, src); err == nil && crc32.ChecksumIEEE(dst) != sum {
		err = errors.New("a block does not match its checksum")
	}
	return dst, err
}

// zstdReaders start no goroutines, so they need no closing.
var zstdReaders sync.Pool

func inflateZstd(env *work.Env, dst, src []byte) ([]byte, error) {
	const widestWindow = 128 << 20 // as at zstd's highest level
	r, ok := zstdReaders.Get().(*zstd.Decoder)
	if !ok {
		var err error
		if r, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(widestWindow)); err != nil {
			return dst, err
		}
	}
	defer zstdReaders.Put(r)
	if err := r.Reset(bytes.NewReader(src)); err != nil {
		return dst, err
	}
	return readToEnd(env, dst, r)
}
