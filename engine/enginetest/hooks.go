package enginetest

import (
	"context"
	"sync/atomic"
	"testing"

	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/work"
)

// Hook is called before each use of storage, which fails if it does.
type Hook func(ctx context.Context, operation string) error

// Hooks is an object store that is really the local disk.
type Hooks struct{ current atomic.Pointer[Hook] }

// StartHooked starts an engine whose tables and indexes are behind hooks of their own.
func StartHooked(t *testing.T, root, indexDir string, tune ...func(*work.Env)) (p *Harness, tables, indexes *Hooks) {
	t.Helper()
	tables, indexes = new(Hooks), new(Hooks)
	return StartConfig(t, Config{
		Tables: []string{"s3://tables" + root}, IndexDir: "s3://indexes" + indexDir, NoBackgroundSync: true,
		Buckets: hookedBuckets{tables, indexes},
	}, tune...), tables, indexes
}

// Set replaces the hook, which may be nil.
func (h *Hooks) Set(to Hook) { h.current.Store(&to) }

// At makes use number n, counted from 0, call do. It returns whether that use has come.
func (h *Hooks) At(n int, do Hook) (reached func() bool) {
	var uses atomic.Int64
	h.Set(func(ctx context.Context, operation string) error {
		if uses.Add(1) == int64(n)+1 {
			return do(ctx, operation)
		}
		return nil
	})
	return func() bool {
		h.Set(nil)
		return uses.Load() > int64(n)
	}
}

func (h *Hooks) run(ctx context.Context, operation string) error {
	if current := h.current.Load(); current != nil && *current != nil {
		return (*current)(ctx, operation)
	}
	return nil
}

// Open makes the hooks a storage.Buckets, in which every bucket is the root of the disk.
func (h *Hooks) Open(_, _, folder string) (storage.Store, error) {
	return hookedStore{storage.Local("/" + folder), h}, nil
}

type hookedBuckets struct{ tables, indexes *Hooks }

func (b hookedBuckets) Open(scheme, bucket, folder string) (storage.Store, error) {
	return map[string]*Hooks{"tables": b.tables, "indexes": b.indexes}[bucket].Open(scheme, bucket, folder)
}

type hookedStore struct {
	storage.Store
	*Hooks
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
	return hookedObject{object, s.Hooks}, nil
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
	*Hooks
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

// AtWrite makes write number n call do, and returns whether that write has come.
func (h *Hooks) AtWrite(n int, do func() error) (reached func() bool) {
	var writes atomic.Int64
	h.Set(func(_ context.Context, operation string) error {
		if operation == "write" && writes.Add(1) == int64(n)+1 {
			return do()
		}
		return nil
	})
	return func() bool {
		h.Set(nil)
		return writes.Load() > int64(n)
	}
}
