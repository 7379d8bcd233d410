package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"

	"github.com/lakeflight/lakeflight/reader/internal/file/decode"
)

// decompressors fill exactly dst, so that no page can claim one size and inflate to another.
var decompressors = map[format.CompressionCodec]func(dst, src []byte) error{
	format.Snappy: inflateSnappy,
	format.Gzip:   inflateGzip,
	format.Brotli: func(dst, src []byte) error { return readExactly(dst, brotli.NewReader(bytes.NewReader(src))) },
	format.Zstd:   inflateZstd,
	format.Lz4Raw: inflateLZ4,
	format.Lz4:    inflateHadoopLZ4,
}

var errInflatedSize = errors.New("a page does not inflate to its declared size")

func inflateSnappy(dst, src []byte) error {
	if n, err := s2.DecodedLen(src); err != nil || n != len(dst) {
		return errInflatedSize
	}
	_, err := s2.Decode(dst, src)
	return err
}

var gzipReaders = sync.Pool{New: func() any { return new(gzip.Reader) }}

func inflateGzip(dst, src []byte) error {
	r := gzipReaders.Get().(*gzip.Reader)
	defer gzipReaders.Put(r)
	if err := r.Reset(bytes.NewReader(src)); err != nil {
		return err
	}
	return readExactly(dst, r)
}

// readExactly reads on to the end, where a stream checks its checksum.
func readExactly(dst []byte, r io.Reader) error {
	if _, err := io.ReadFull(r, dst); err != nil {
		return err
	}
	if _, err := io.ReadFull(r, make([]byte, 1)); !errors.Is(err, io.EOF) {
		return errors.Join(errInflatedSize, err)
	}
	return nil
}

func inflateZstd(dst, src []byte) error {
	n, err := decode.Zstd(dst, src)
	if err == nil && n != len(dst) {
		return errInflatedSize
	}
	return err
}

func inflateLZ4(dst, src []byte) error {
	n, err := lz4.UncompressBlock(src, dst)
	if err == nil && n != len(dst) {
		return errInflatedSize
	}
	return err
}

// inflateHadoopLZ4 reads the deprecated codec, which writers took to mean Hadoop's framing, a bare
// block or LZ4's own frames.
func inflateHadoopLZ4(dst, src []byte) error {
	if inflateHadoopFrames(dst, src) || inflateLZ4(dst, src) == nil {
		return nil
	}
	return readExactly(dst, lz4.NewReader(bytes.NewReader(src)))
}

func inflateHadoopFrames(dst, src []byte) bool {
	left := 0 // of the current frame, which may take several blocks
	for len(src) >= 4 {
		size := int(binary.BigEndian.Uint32(src))
		src = src[4:]
		if left == 0 {
			left = size
			continue
		}
		if left > len(dst) || size > len(src) {
			return false
		}
		n, err := lz4.UncompressBlock(src[:size], dst[:left])
		if err != nil {
			return false
		}
		dst, src, left = dst[n:], src[size:], left-n
	}
	return len(dst) == 0 && len(src) == 0
}
