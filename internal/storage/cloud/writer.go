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

// writer feeds an upload through a pipe. Its buffer fills with one part while the one before is sent.
type writer struct {
	*bufio.Writer
	pipe   *io.PipeWriter
	upload errgroup.Group
}

func (s *store) Create(ctx context.Context, name string) (storage.Writer, error) {
	key, err := s.objectKey(name)
	if err != nil {
		return nil, err
	}
	body, pipe := io.Pipe()
	w := &writer{Writer: bufio.NewWriterSize(pipe, partBytes), pipe: pipe}
	w.upload.Go(func() (err error) {
		defer func() { body.CloseWithError(err) }() // which fails the next Write
		defer fault.Recover(&err)
		return s.bucket.upload(ctx, key, body)
	})
	return w, nil
}

func (w *writer) Commit() error {
	w.pipe.CloseWithError(w.Flush())
	return w.upload.Wait()
}

func (w *writer) Discard() {
	w.pipe.CloseWithError(context.Canceled)
	_ = w.upload.Wait()
}

// upload sends a small object in one request.
func (b *bucket) upload(ctx context.Context, key string, body io.Reader) error {
	start, err := io.ReadAll(io.LimitReader(body, partBytes+1))
	if err != nil {
		return err
	} else if len(start) > partBytes {
		return b.putParts(ctx, key, io.MultiReader(bytes.NewReader(start), body))
	}
	return b.retry(ctx, key, func() error { return b.put(ctx, key, start) })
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
