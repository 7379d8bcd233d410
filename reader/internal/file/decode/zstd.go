package decode

import (
	"sync"

	"github.com/klauspost/compress/zstd"
)

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true))
})

// Zstd inflates src into the start of dst, and returns the inflated size. That can pass the length of
// dst, though never its capacity, so the caller must check it.
func Zstd(dst, src []byte) (int, error) {
	decoder, err := zstdDecoder()
	if err != nil {
		return 0, err
	}
	out, err := decoder.DecodeAll(src, dst[:0])
	copy(dst, out) // does nothing unless the decoder moved to a buffer of its own
	return len(out), err
}
