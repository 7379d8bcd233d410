// Package iceberg plans snapshots of Apache Iceberg tables, as Iceberg's Java reader sees them.
package iceberg

import (
	"context"
	"errors"
	"io/fs"
	"sync/atomic"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/work"
)

// document is a metadata file. Its survey is nil unless it was found in a folder.
type document struct {
	plan.Document
	survey *survey
}

// finder returns the document that is current.
type finder func(ctx context.Context) (document, error)

// state is one metadata file.
type state struct {
	*metadata
	env   *work.Env
	find  finder
	store storage.Store
	// source and stamp are those of the document.
	source, stamp string
	detached      bool
	// survey is that of the latest check, and spares the next one from reading the same files.
	survey atomic.Pointer[survey]
	// kept holds, by recorded path, the manifests of the current snapshot that was planned last.
	// The cache alone could drop them, though each commit needs nearly all of them again.
	kept atomic.Pointer[map[string]*manifestFile]
}

// load reads a table's current metadata, unless that is still the previous one.
func load(ctx context.Context, env *work.Env, find finder, previous plan.State) (plan.State, error) {
	document, err := find(ctx)
	if err != nil {
		return nil, err
	}
	before, _ := previous.(*state)
	if before != nil && before.source == document.Location && before.stamp == document.Stamp {
		before.survey.Store(document.survey)
		return before, nil
	}
	data, err := document.Read(ctx)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.Expired("%s is gone", document.Location)
	} else if err != nil {
		return nil, err
	}
	s := &state{
		env: env, find: find, store: document.Store,
		source: document.Location, stamp: document.Stamp, detached: document.Detached,
	}
	s.survey.Store(document.survey)
	if s.metadata, err = parseMetadata(env, data); err != nil {
		return nil, s.damaged(err)
	}
	if before != nil && before.UUID == s.UUID && before.store.Location(".") == s.store.Location(".") {
		s.kept.Store(before.kept.Load())
	}
	return s, nil
}

func (s *state) Format() string { return "iceberg" }

func (s *state) damaged(err error) error { return fault.At(s.source, 0, err) }

func (s *state) Plan(ctx context.Context, view plan.View) (*plan.Snapshot, error) {
	at, err := s.travel(view)
	if err != nil {
		return nil, err
	}
	p, err := newPlanner(s, at, view.WriterZone())
	if err != nil {
		return nil, err
	}
	return p.plan(ctx)
}

// snapshotStore opens the files of a snapshot, and tells a lost file from one that has expired.
// Expiry takes a snapshot out of the metadata before it deletes any file.
type snapshotStore struct {
	storage.Store
	state *state
	id    int64
}

func (s snapshotStore) Open(ctx context.Context, name string) (storage.Object, error) {
	object, err := s.Store.Open(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		if now, failed := load(ctx, s.state.env, s.state.find, s.state); failed == nil && now.(*state).snapshot(s.id) != nil {
			return nil, fault.New(fault.Corrupt, "%s is missing, though snapshot %d names it", s.Location(name), s.id)
		}
	}
	return object, err
}
