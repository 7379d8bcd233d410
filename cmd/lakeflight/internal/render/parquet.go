package render

import (
	"bufio"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
)

// rowGroupBytes bounds the decoded size of a row group, which is held in memory until it is complete.
const rowGroupBytes = 128 << 20

// parquetWriter gathers batches into row groups.
type parquetWriter struct {
	out      *bufio.Writer // also hides the destination's Close from pqarrow
	file     *pqarrow.FileWriter
	buffered uint64
}

func newParquetWriter(w io.Writer, schema *arrow.Schema) (Writer, error) {
	out := buffered(w)
	properties := parquet.NewWriterProperties(parquet.WithCompression(compress.Codecs.Snappy))
	file, err := pqarrow.NewFileWriter(schema, out, properties, pqarrow.NewArrowWriterProperties(pqarrow.WithStoreSchema()))
	if err != nil {
		return nil, err
	}
	return &parquetWriter{out: out, file: file}, nil
}

func (w *parquetWriter) Write(batch arrow.RecordBatch) error {
	if w.buffered >= rowGroupBytes {
		if err := w.file.NewBufferedRowGroupChecked(); err != nil {
			return err
		}
		w.buffered = 0
	}
	for _, column := range batch.Columns() {
		w.buffered += column.Data().SizeInBytes()
	}
	return w.file.WriteBuffered(batch)
}

func (w *parquetWriter) Close() error {
	if err := w.file.Close(); err != nil {
		return err
	}
	return w.out.Flush()
}
