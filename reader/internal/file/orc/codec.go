package orc

import (
	"bytes"
	"errors"
	"io"
	"sync"

	"github.com/anchore/go-lzo"
	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/s2"
	"github.com/pierrec/lz4/v4"

	"github.com/lakeflight/lakeflight/reader/internal/file/decode"
)

// inflater decompresses a chunk into the start of dst, and returns its size. It fails if dst is too short.
type inflater func(dst, src []byte) (int, error)

// inflaters are in the order of ORC's CompressionKind, which starts with none.
var inflaters = []inflater{
	nil,
	inflateZlib,
	inflateSnappy,
	func(dst, src []byte) (int, error) { return lzo.Decompress(src, dst) },
	func(dst, src []byte) (int, error) { return lz4.UncompressBlock(src, dst) },
	inflateZstd,
	func(dst, src []byte) (int, error) { return readToEnd(dst, brotli.NewReader(bytes.NewReader(src))) },
}

var errLongChunk = errors.New("a chunk inflates past the file's block size")

var flateReaders = sync.Pool{New: func() any { return flate.NewReader(nil) }}

// inflateZlib reads bare deflate, which is what ORC calls zlib.
func inflateZlib(dst, src []byte) (int, error) {
	r := flateReaders.Get().(io.Reader)
	defer flateReaders.Put(r)
	if err := r.(flate.Resetter).Reset(bytes.NewReader(src), nil); err != nil {
		return 0, err
	}
	return readToEnd(dst, r)
}

func readToEnd(dst []byte, r io.Reader) (size int, err error) {
	for err == nil && size <= len(dst) {
		into := dst[size:]
		if len(into) == 0 {
			into = make([]byte, 1)
		}
		var n int
		n, err = r.Read(into)
		size += n
	}
	switch {
	case size > len(dst):
		return 0, errLongChunk
	case errors.Is(err, io.EOF):
		return size, nil
	}
	return 0, err
}

func inflateSnappy(dst, src []byte) (int, error) {
	if n, err := s2.DecodedLen(src); err == nil && n > len(dst) {
		return 0, errLongChunk
	}
	out, err := s2.Decode(dst, src)
	return len(out), err
}

func inflateZstd(dst, src []byte) (int, error) {
	n, err := decode.Zstd(dst, src)
	if n > len(dst) {
		return 0, errLongChunk
	}
	return n, err
}
