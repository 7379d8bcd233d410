package keyfile

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
)

// parquetBatchKeys is below batchKeys because the size of the keys is not known before they are read.
const parquetBatchKeys = batchKeys / 4

// parquetSource keeps the file's own types, which Keys converts as the server would.
type parquetSource struct {
	batches pqarrow.RecordReader
	unread  int64
	spool   *os.File
}

// openParquet reads original in place if it is a file. Otherwise it copies stream, which gives the
// same bytes from the start, to a temporary file, since a Parquet file is read from its end.
func openParquet(original, stream io.Reader, on []arrow.Field) (source, error) {
	s := &parquetSource{}
	data, err := s.seekable(original, stream)
	if err == nil {
		err = s.open(data, on)
	}
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *parquetSource) seekable(original, stream io.Reader) (*io.SectionReader, error) {
	if f, ok := original.(*os.File); ok {
		if info, err := f.Stat(); err == nil && info.Mode().IsRegular() {
			return io.NewSectionReader(f, 0, info.Size()), nil
		}
	}
	var err error
	if s.spool, err = os.CreateTemp("", "lakeflight-keys-"); err != nil {
		return nil, err
	}
	_ = os.Remove(s.spool.Name()) // where an open file can be unlinked, nothing is left after a kill
	size, err := io.Copy(s.spool, stream)
	return io.NewSectionReader(s.spool, 0, size), err
}

func (s *parquetSource) open(data *io.SectionReader, on []arrow.Field) (err error) {
	defer recoverDamage(&err)
	properties := parquet.NewReaderProperties(memory.DefaultAllocator)
	properties.BufferedStreamEnabled = true
	raw, err := file.NewParquetReader(data, file.WithReadProps(properties))
	if err != nil {
		return damaged(err)
	}
	table, err := pqarrow.NewFileReader(raw, pqarrow.ArrowReadProperties{BatchSize: parquetBatchKeys}, memory.DefaultAllocator)
	if err != nil {
		return damaged(err)
	}
	leaves, err := keyLeaves(table.Manifest.Fields, on)
	if err != nil {
		return err
	}
	if s.batches, err = table.GetRecordReader(context.Background(), leaves, nil); err != nil {
		return damaged(err)
	}
	s.unread = raw.NumRows()
	return nil
}

func keyLeaves(fields []pqarrow.SchemaField, on []arrow.Field) ([]int, error) {
	names := make([]string, len(fields))
	for i, field := range fields {
		names[i] = field.Field.Name
	}
	places, err := locate(on, names)
	if err != nil && len(names) == len(on) && !fitsAny(on, names) {
		for place := range names {
			places = append(places, place)
		}
	} else if err != nil {
		return nil, err
	}
	leaves := make([]int, len(places))
	for i, place := range places {
		if !fields[place].IsLeaf() {
			return nil, fmt.Errorf("column %q is a %s, which cannot be a key", names[place], fields[place].Field.Type.Name())
		}
		leaves[i] = fields[place].ColIndex
	}
	return leaves, nil
}

func (*parquetSource) original(int) ([]string, bool) { return nil, false }

func (s *parquetSource) next() (_ arrow.RecordBatch, err error) {
	defer recoverDamage(&err)
	if s.batches.Next() {
		batch := s.batches.RecordBatch()
		s.unread -= batch.NumRows()
		return array.NewRecordBatch(batch.Schema(), batch.Columns(), batch.NumRows()), nil
	}
	if err := s.batches.Err(); err != nil {
		return nil, damaged(err)
	}
	if s.unread != 0 { // a cut page passes for the end of its column
		return nil, damaged(fmt.Errorf("%d rows are missing", s.unread))
	}
	return nil, nil
}

func (s *parquetSource) close() {
	if s.batches != nil {
		s.batches.Release()
	}
	if s.spool != nil {
		_ = s.spool.Close()
		_ = os.Remove(s.spool.Name())
	}
}

func damaged(err error) error {
	return fmt.Errorf("cannot read this Parquet file: %w", err)
}

// recoverDamage is needed because Arrow's Parquet reader panics on some damaged files.
func recoverDamage(err *error) {
	if cause := recover(); cause != nil {
		*err = damaged(fmt.Errorf("%v", cause))
	}
}
