package segment

import (
	"context"
	"encoding/json"

	"github.com/lakeflight/lakeflight/internal/storage"
)

// Add takes an entry: a key, and a row that is counted through all of a segment's parts.
type Add func(key []byte, row uint64) error

// Entries is what a segment is built from.
type Entries struct {
	// Feed gives the entries of one of so many Tasks, in no order. Tasks may run at once.
	Tasks int
	Feed  func(ctx context.Context, task int, add Add) error
	// Advance is told of the entries that were written.
	Advance func(entries int)
}

// Writer writes one segment. Its file is made with the first pages, as sorting may take long before that.
type Writer struct {
	*Segment
	keepFree int64
	out      storage.Writer
}

// NewWriter returns a writer that leaves keepFree bytes on the disk. It must be closed.
func NewWriter(store storage.Store, name string, contents Contents, keepFree int64) *Writer {
	s := &Segment{Contents: contents, store: store, File: storage.Range{Path: name}, starts: contents.RowStarts()}
	return &Writer{Segment: s, keepFree: keepFree}
}

// Write appends bytes that hold some pages, which must ascend. It sets their offsets.
func (w *Writer) Write(ctx context.Context, data []byte, pages []PageRef) error {
	if w.out == nil {
		out, err := storage.KeepFree(w.store, w.keepFree).Create(ctx, w.File.Path)
		if err != nil {
			return err
		}
		w.out = out
		if err := w.Write(ctx, header(), nil); err != nil {
			return err
		}
	}
	offset := w.File.Length
	for _, ref := range pages {
		ref.Offset, offset = offset, offset+int64(ref.Length)
		w.Pages = append(w.Pages, ref)
	}
	w.File.Length += int64(len(data))
	_, err := w.out.Write(data)
	return err
}

// Commit writes the directory, and makes the file visible.
func (w *Writer) Commit(ctx context.Context) error {
	tail, err := w.tail()
	if err == nil {
		err = w.Write(ctx, tail, nil)
	}
	if err != nil {
		return err
	}
	return w.out.Commit()
}

// Close discards a file that was not committed.
func (w *Writer) Close() {
	if w.out != nil {
		w.out.Discard()
	}
}

// tail encodes all that follows the pages.
func (s *Segment) tail() ([]byte, error) {
	var tail []byte
	for _, ref := range s.Pages {
		tail = le.AppendUint64(le.AppendUint64(tail, ref.First), ref.Last)
		tail = le.AppendUint32(le.AppendUint32(tail, ref.Length), ref.Checksum)
	}
	text, err := json.Marshal(s.Contents)
	tail = append(tail, text...)
	tail = le.AppendUint32(le.AppendUint32(tail, uint32(len(s.Pages))), uint32(len(text)))
	return append(le.AppendUint32(tail, Checksum(tail)), header()...), err
}
