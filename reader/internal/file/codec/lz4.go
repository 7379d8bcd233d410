package codec

import (
	"encoding/binary"
	"io"

	"github.com/pierrec/lz4/v4"
)

// LZ4 is a bare block. HadoopLZ4 is Parquet's deprecated codec, which writers took to mean Hadoop's
// framing, a bare block or LZ4's own frames. Only the size tells which, so it is read with Fill.
var (
	LZ4       = &Codec{block: func(dst, src []byte) (int, error) { return lz4.UncompressBlock(src, dst) }}
	HadoopLZ4 = &Codec{block: decodeHadoopLZ4}
	framedLZ4 = &Codec{open: func(src io.Reader) (io.Reader, error) { return lz4.NewReader(src), nil }}
)

func decodeHadoopLZ4(dst, src []byte) (int, error) {
	if fillFromHadoopFrames(dst, src) || LZ4.Fill(dst, src) == nil {
		return len(dst), nil
	}
	return framedLZ4.Decode(dst, src)
}

func fillFromHadoopFrames(dst, src []byte) bool {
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
