package storage

import (
	"context"
	"errors"
	"io"
	"io/fs"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/work"
)

// smallFile is the size up to which one request for a whole file beats several for its parts.
const smallFile = 256 << 10

// IsRemote reports whether a store is an object store, where each request takes tens of milliseconds.
func IsRemote(store Store) bool {
	_, allowance := store.Remote(".")
	return allowance != nil
}

// Parallel returns how many goroutines should share steps that mostly wait for a store.
func Parallel(store Store, workers int) int {
	if IsRemote(store) {
		return max(workers, 32)
	}
	return workers
}

// Together runs steps at once on an object store, and in turn on local disk. It stops at the first error.
func Together(ctx context.Context, store Store, steps ...func(context.Context) error) error {
	return work.Each(ctx, Parallel(store, 1), len(steps), func(ctx context.Context, i int) error { return steps[i](ctx) })
}

// Remote reports whether the bytes are in an object store.
func (r *Reader) Remote() bool { return r.remote != nil }

// ExpectTail is for a footer of unknown size, and the indexes before it.
func (r *Reader) ExpectTail(ctx context.Context) {
	r.Expect(ctx, Repeatedly, Span{max(r.Length-smallFile/2, 0), r.Length})
}

func (r *Reader) readRemote(ctx context.Context, p []byte, offset int64) error {
	if len(p) == 0 {
		return nil
	}
	if r.Length <= smallFile {
		r.whole.Do(func() { r.request(ctx, Repeatedly, Span{0, r.Length}) })
	}
	if l, at := r.laneOf(Span{offset, offset + int64(len(p))}); l != nil {
		if served, err := l.read(ctx, at, p, offset); served {
			return r.Damaged(offset, err)
		}
	}
	return r.Damaged(offset, r.fetch(ctx, p, offset))
}

// fetch makes one request. The file is opened only to learn why it is missing, short or another.
func (r *Reader) fetch(ctx context.Context, p []byte, offset int64) error {
	MeterOf(ctx).count(r.class, r.Path, len(p))
	err := r.remote.ReadAt(ctx, p, r.Offset+offset)
	if err == nil {
		return r.checkVersion(r.remote.Stat())
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, io.ErrUnexpectedEOF) {
		if r.once.Do(func() { r.err = r.open(ctx) }); r.err != nil && !fault.IsCancellation(r.err) { // of another request
			return r.err
		}
	}
	if errors.Is(err, fs.ErrNotExist) { // though it could be opened
		return fault.Expired("%s is gone", r.store.Location(r.Path))
	}
	return err
}
