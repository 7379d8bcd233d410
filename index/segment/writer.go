package segment

import (
	"context"
	"encoding/json"
	"hash/crc32"
	"slices"

	"github.com/lakeflight/lakeflight/internal/storage"
)

// Add takes an entry: a key, a row that is counted through all of a segment's parts, and a value, which is
// empty unless the part has a shape.
type Add func(key []byte, row uint64, value []byte) error

// Entries is what a segment is built from.
type Entries struct {
	// Feed gives the entries of one of so many Tasks, in no order. Tasks may run at once.
	Tasks int
	Feed  func(ctx context.Context, task int, add Add) error
	// Bytes is a guess at the size of all values, and TaskBytes at the memory that a task holds for them.
	Bytes, TaskBytes int64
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

// Write appends bytes that hold some groups, which must ascend. It sets their offsets.
func (w *Writer) Write(ctx context.Context, data []byte, groups []Group) error {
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
	for _, ref := range groups {
		ref.Offset, offset = offset, offset+int64(ref.Length)
		w.Groups = append(w.Groups, ref)
	}
	w.File.Length += int64(len(data))
	_, err := w.out.Write(data)
	return err
}

// Commit writes the directory, and makes the file visible.
func (w *Writer) Commit(ctx context.Context) error {
	text, err := json.Marshal(w.Contents)
	if err != nil {
		return err
	}
	var tail []byte
	var sum uint32
	for groups := range slices.Chunk(w.Groups, linesAtOnce) {
		tail = tail[:0]
		for i := range groups {
			tail = groups[i].appendLine(tail)
		}
		sum = crc32.Update(sum, castagnoli, tail)
		if err := w.Write(ctx, tail, nil); err != nil {
			return err
		}
	}
	tail = le.AppendUint32(le.AppendUint32(text, uint32(len(w.Groups))), uint32(len(text)))
	tail = append(le.AppendUint32(tail, crc32.Update(sum, castagnoli, tail)), header()...)
	if err := w.Write(ctx, tail, nil); err != nil {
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

func header() []byte { return le.AppendUint32([]byte(magic), FormatVersion) }
