package codec

import (
	"compress/bzip2"
	"io"
	"sync"

	"github.com/anchore/go-lzo"
	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
)

// The formats. Deflate, Snappy and LZO are bare: they have no header and no checksum. Gzip reads every
// member of its input, and GzipMember ignores what follows the first.
var (
	Deflate    = &Codec{open: openDeflate, idle: &deflateReaders}
	Gzip       = &Codec{open: OpenGzip, idle: &gzipReaders}
	GzipMember = &Codec{open: openGzipMember, idle: &gzipReaders}
	Snappy     = &Codec{block: decodeSnappy, size: s2.DecodedLen}
	Zstd       = &Codec{block: decodeZstd, open: openZstd, idle: &zstdReaders}
	LZO        = &Codec{block: func(dst, src []byte) (int, error) { return lzo.Decompress(src, dst) }}
	Brotli     = &Codec{open: func(src io.Reader) (io.Reader, error) { return brotli.NewReader(src), nil }}
	Bzip2      = &Codec{open: func(src io.Reader) (io.Reader, error) { return bzip2.NewReader(src), nil }}
	XZ         = &Codec{open: func(src io.Reader) (io.Reader, error) { return xz.NewReader(src) }}
)

var (
	deflateReaders = sync.Pool{New: func() any { return flate.NewReader(nil) }}
	gzipReaders    = sync.Pool{New: func() any { return new(gzip.Reader) }}
	// zstdReaders start no goroutines, so they need no closing.
	zstdReaders sync.Pool
)

func openDeflate(src io.Reader) (io.Reader, error) {
	r := deflateReaders.Get().(io.Reader)
	return r, r.(flate.Resetter).Reset(src, nil)
}

// OpenGzip is for a caller that may stop early. That caller must bound how much it reads.
func OpenGzip(src io.Reader) (io.Reader, error) {
	r := gzipReaders.Get().(*gzip.Reader)
	return r, r.Reset(src)
}

func openGzipMember(src io.Reader) (io.Reader, error) {
	r, err := OpenGzip(src)
	r.(*gzip.Reader).Multistream(false)
	return r, err
}

func decodeSnappy(dst, src []byte) (int, error) {
	if n, err := s2.DecodedLen(src); err == nil && n > len(dst) {
		return 0, errSize
	}
	out, err := s2.Decode(dst, src)
	return len(out), err
}

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true))
})

func decodeZstd(dst, src []byte) (int, error) {
	decoder, err := zstdDecoder()
	if err != nil {
		return 0, err
	}
	out, err := decoder.DecodeAll(src, dst[:0]) // stops at the capacity of dst, not at its length
	if len(out) > len(dst) {
		return 0, errSize
	}
	return copy(dst, out), err // moves nothing unless the decoder took a buffer of its own
}

func openZstd(src io.Reader) (io.Reader, error) {
	if r, ok := zstdReaders.Get().(*zstd.Decoder); ok {
		return r, r.Reset(src)
	}
	const widestWindow = 128 << 20 // as at zstd's highest level
	return zstd.NewReader(src, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(widestWindow))
}
