package server

import (
	"context"
	"sync/atomic"
	"testing"

	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/work"
)

// hook is called before each use of storage, which fails if it does.
type hook func(ctx context.Context, operation string) error

// hooks is an object store that is really the local disk.
type hooks struct{ current atomic.Pointer[hook] }

// serveHooked starts a server whose tables and indexes are behind hooks of their own.
func serveHooked(t *testing.T, root, indexDir string, tune ...func(*work.Env)) (p *peer, tables, indexes *hooks) {
	t.Helper()
	tables, indexes = new(hooks), new(hooks)
	return serveConfig(t, Config{
		Tables: []string{"s3://tables" + root}, IndexDir: "s3://indexes" + indexDir, NoBackgroundSync: true,
		buckets: hookedBuckets{tables, indexes},
	}, tune...), tables, indexes
}

func (h *hooks) set(to hook) { h.current.Store(&to) }

// at makes use number n, counted from 0, call do. It returns whether that use has come.
func (h *hooks) at(n int, do hook) (reached func() bool) {
	var uses atomic.Int64
	h.set(func(ctx context.Context, operation string) error {
		if uses.Add(1) == int64(n)+1 {
			return do(ctx, operation)
		}
		return nil
	})
	return func() bool {
		h.set(nil)
		return uses.Load() > int64(n)
	}
}

func (h *hooks) run(ctx context.Context, operation string) error {
	if current := h.current.Load(); current != nil && *current != nil {
		return (*current)(ctx, operation)
	}
	return nil
}

type hookedBuckets struct{ tables, indexes *hooks }

func (b hookedBuckets) Open(_, bucket, folder string) (storage.Store, error) {
	return hookedStore{storage.Local("/" + folder), map[string]*hooks{"tables": b.tables, "indexes": b.indexes}[bucket]}, nil
}

type hookedStore struct {
	storage.Store
	*hooks
}

func (s hookedStore) List(ctx context.Context, dir string) ([]storage.Entry, error) {
	if err := s.run(ctx, "list"); err != nil {
		return nil, err
	}
	return s.Store.List(ctx, dir)
}

func (s hookedStore) Names(ctx context.Context, dir string) ([]string, error) {
	if err := s.run(ctx, "list"); err != nil {
		return nil, err
	}
	return s.Store.Names(ctx, dir)
}

func (s hookedStore) Stat(ctx context.Context, name string) (storage.Entry, error) {
	if err := s.run(ctx, "stat"); err != nil {
		return storage.Entry{}, err
	}
	return s.Store.Stat(ctx, name)
}

func (s hookedStore) Open(ctx context.Context, name string) (storage.Object, error) {
	if err := s.run(ctx, "open"); err != nil {
		return nil, err
	}
	object, err := s.Store.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	return hookedObject{object, s.hooks}, nil
}

func (s hookedStore) Create(ctx context.Context, name string) (storage.Writer, error) {
	if err := s.run(ctx, "write"); err != nil {
		return nil, err
	}
	w, err := s.Store.Create(ctx, name)
	return hookedWriter{w, func() error { return s.run(ctx, "write") }}, err
}

func (s hookedStore) Remove(ctx context.Context, name string) error {
	if err := s.run(ctx, "write"); err != nil {
		return err
	}
	return s.Store.Remove(ctx, name)
}

type hookedObject struct {
	storage.Object
	*hooks
}

func (o hookedObject) ReadAt(ctx context.Context, p []byte, offset int64) error {
	if err := o.run(ctx, "read"); err != nil {
		return err
	}
	return o.Object.ReadAt(ctx, p, offset)
}

type hookedWriter struct {
	storage.Writer
	before func() error
}

func (w hookedWriter) Write(p []byte) (int, error) {
	if err := w.before(); err != nil {
		return 0, err
	}
	return w.Writer.Write(p)
}

func (w hookedWriter) Commit() error {
	if err := w.before(); err != nil {
		return err
	}
	return w.Writer.Commit()
}
