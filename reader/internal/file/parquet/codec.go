package parquet

import (
	"github.com/parquet-go/parquet-go/format"

	"github.com/lakeflight/lakeflight/reader/internal/file/codec"
)

var codecs = map[format.CompressionCodec]*codec.Codec{
	format.Snappy: codec.Snappy,
	format.Gzip:   codec.Gzip,
	format.Brotli: codec.Brotli,
	format.Zstd:   codec.Zstd,
	format.Lz4Raw: codec.LZ4,
	format.Lz4:    codec.HadoopLZ4,
}
