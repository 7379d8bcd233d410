package codec

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/ulikunitz/xz"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/work"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// plain takes Grow several steps.
var plain = bytes.Repeat([]byte("lakeflight"), 30_000)

func written(open func(io.Writer) io.WriteCloser) []byte {
	var out bytes.Buffer
	w := open(&out)
	must(w.Write(plain))
	must(0, w.Close())
	return out.Bytes()
}

func gzipped() []byte { return written(func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) }) }

type sample struct {
	codec  *Codec
	packed []byte
}

// samples lacks LZO and bzip2, which no library here writes. The tests of ORC and Avro read those.
func samples() map[string]sample {
	block := make([]byte, lz4.CompressBlockBound(len(plain)))
	block = block[:must(lz4.CompressBlock(plain, block, nil))]
	sizes := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, uint32(len(plain))), uint32(len(block)))
	return map[string]sample{
		"deflate":            {Deflate, written(func(w io.Writer) io.WriteCloser { return must(flate.NewWriter(w, 1)) })},
		"gzip":               {Gzip, gzipped()},
		"gzip member":        {GzipMember, gzipped()},
		"snappy":             {Snappy, s2.EncodeSnappy(nil, plain)},
		"zstd":               {Zstd, written(func(w io.Writer) io.WriteCloser { return must(zstd.NewWriter(w)) })},
		"brotli":             {Brotli, written(func(w io.Writer) io.WriteCloser { return brotli.NewWriter(w) })},
		"xz":                 {XZ, written(func(w io.Writer) io.WriteCloser { return must(xz.NewWriter(w)) })},
		"LZ4":                {LZ4, block},
		"Hadoop LZ4":         {HadoopLZ4, slices.Concat(sizes, block)},
		"Hadoop LZ4, bare":   {HadoopLZ4, block},
		"Hadoop LZ4, framed": {HadoopLZ4, written(func(w io.Writer) io.WriteCloser { return lz4.NewWriter(w) })},
	}
}

func TestOnlyTheTrueSizeIsFilled(t *testing.T) {
	for name, s := range samples() {
		dst := make([]byte, len(plain)+1)
		if s.codec.Fill(dst, s.packed) == nil || s.codec.Fill(dst[:len(plain)-1], s.packed) == nil {
			t.Errorf("%s: a wrong size is accepted", name)
		}
		if s.codec != HadoopLZ4 {
			if n, err := s.codec.Decode(dst, s.packed); n != len(plain) || err != nil {
				t.Errorf("%s: with room to spare: %d bytes, %v", name, n, err)
			}
		}
		dst = make([]byte, len(plain))
		if s.codec.Fill(dst, s.packed[:len(s.packed)/2]) == nil {
			t.Errorf("%s: half of the input is accepted", name)
		}
		if err := s.codec.Fill(dst, s.packed); err != nil || !bytes.Equal(dst, plain) {
			t.Errorf("%s: %v, or wrong bytes", name, err)
		}
	}
}

func TestGrowStopsAtTheBlockLimit(t *testing.T) {
	for name, s := range samples() {
		if s.codec == LZ4 || s.codec == HadoopLZ4 {
			continue
		}
		env := &work.Env{MaxBlock: int64(len(plain)) - 1}
		dst, err := s.codec.Grow(env, "a block", nil, s.packed)
		if fault.KindOf(err) != fault.Exhausted {
			t.Errorf("%s: past the limit: %v", name, err)
		}
		env.MaxBlock++
		if dst, err = s.codec.Grow(env, "a block", dst, s.packed); err != nil || !bytes.Equal(dst, plain) {
			t.Errorf("%s: %v, or wrong bytes", name, err)
		}
	}
}

// The two codecs share their readers, so each must undo the other's setting.
func TestGzipMembersAndChecksum(t *testing.T) {
	two, dst := slices.Repeat(gzipped(), 2), make([]byte, 2*len(plain))
	for range 2 {
		if first, both := must(GzipMember.Decode(dst, two)), must(Gzip.Decode(dst, two)); first != len(plain) || both != len(dst) {
			t.Errorf("got %d and %d bytes", first, both)
		}
	}
	two[len(two)-8]++
	if Gzip.Fill(dst, two) == nil {
		t.Error("a wrong checksum is accepted")
	}
}
