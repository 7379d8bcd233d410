package cloud

import (
	"bufio"
	"bytes"
	"context"
	"io"

	"golang.org/x/sync/errgroup"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/storage"
)

// partBytes suits all three stores. S3's 10,000 parts then hold 78 GiB.
const partBytes = 8 << 20

// writer collects a small object, which takes one request. A larger one is piped to an upload in parts.
type writer struct {
	ctx    context.Context
	bucket *bucket
	key    string
	start  []byte

	// rest is nil until the object outgrows a part. It fills with one part while the one before is sent.
	rest   *bufio.Writer
	pipe   *io.PipeWriter
	upload errgroup.Group
}

func (s *store) Create(ctx context.Context, name string) (storage.Writer, error) {
	key, err := s.objectKey(name)
	if err != nil {
		return nil, err
	}
	return &writer{ctx: ctx, bucket: s.bucket, key: key}, nil
}

func (w *writer) Write(p []byte) (int, error) {
	if w.rest == nil && len(w.start)+len(p) <= partBytes {
		w.start = append(w.start, p...)
		return len(p), nil
	} else if w.rest == nil {
		w.beginUpload()
	}
	return w.rest.Write(p)
}

func (w *writer) beginUpload() {
	rest, pipe := io.Pipe()
	body := io.MultiReader(bytes.NewReader(w.start), rest)
	w.start, w.rest, w.pipe = nil, bufio.NewWriterSize(pipe, partBytes), pipe
	w.upload.Go(func() (err error) {
		defer func() { rest.CloseWithError(err) }() // which fails the next Write
		defer fault.Recover(&err)
		return w.bucket.putParts(w.ctx, w.key, body)
	})
}

func (w *writer) Commit() error {
	if w.rest == nil {
		return w.bucket.retry(w.ctx, w.key, func() error { return w.bucket.put(w.ctx, w.key, w.start) })
	}
	w.pipe.CloseWithError(w.rest.Flush())
	return w.upload.Wait()
}

func (w *writer) Discard() {
	if w.rest != nil {
		w.pipe.CloseWithError(context.Canceled)
		_ = w.upload.Wait()
	}
}

// sendParts cuts a body into parts, and retries send for each in turn.
func (b *bucket) sendParts(ctx context.Context, key string, body io.Reader, send func(io.ReadSeeker) error) error {
	for {
		// Each part has its own buffer, since HTTP may still read one after a failed attempt.
		part, err := io.ReadAll(io.LimitReader(body, partBytes))
		if err != nil || len(part) == 0 {
			return err
		}
		if err := b.retry(ctx, key, func() error { return send(bytes.NewReader(part)) }); err != nil {
			return err
		}
	}
}
