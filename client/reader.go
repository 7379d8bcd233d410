package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"

	"github.com/lakeflight/lakeflight/internal/wire"
)

// source is a call that a Reader can make more than once.
type source interface {
	// open starts a try. The version is empty, or that which an earlier try announced.
	open(ctx context.Context, version string) (flight.DataStreamReader, error)
	// commit says that no other try will follow.
	commit()
	// endsAfter reports whether the answer is whole once so many of its batches have carried stats.
	endsAfter(stats int) bool
}

// Reader streams the answer to a read or a lookup. It is an [array.RecordReader] for one goroutine.
// The answer is complete only if Err is nil once Next has returned false. Release ends the call.
type Reader struct {
	refs   atomic.Int64
	ctx    context.Context
	cancel context.CancelCauseFunc
	source source
	// follows says that the answer is not bound to the version in its schema.
	follows bool
	retries retries
	schema  *arrow.Schema

	stream  *answerStream
	batches *flight.Reader
	stats   Stats
	// statsSeen counts the batches that have carried stats.
	statsSeen int
	gaveRows  bool
	err       error
}

var _ array.RecordReader = (*Reader)(nil)

func newReader(ctx context.Context, from source) (*Reader, error) {
	r := &Reader{source: from}
	r.ctx, r.cancel = context.WithCancelCause(ctx)
	return r.start()
}

// start waits for the schema, so that a refused request fails the call that made it.
func (r *Reader) start() (*Reader, error) {
	if err := r.retry(r.try()); err != nil {
		r.cancel(nil)
		return nil, err
	}
	r.refs.Store(1)
	return r, nil
}

// retry takes the outcome of a try, and returns that of the last.
func (r *Reader) retry(err error) error {
	for lost := err; r.retries.allow(r.ctx, err); lost = err {
		if err = r.try(); errors.Is(err, errNotRepeatable) {
			return lost
		}
	}
	return err
}

var errNotRepeatable = errors.New("the call cannot be repeated")

// try makes the call. The caller may have seen the schema of an earlier try, so this one's must be the same.
func (r *Reader) try() error {
	var version string
	if r.schema != nil && !r.follows {
		version = r.Version()
	}
	from, err := r.source.open(r.ctx, version)
	stream := &answerStream{source: from, err: err}
	if err != nil {
		return stream.explain(r.ctx, err)
	}
	batches, err := flight.NewRecordReader(stream)
	if err != nil {
		return stream.explain(r.ctx, err)
	}
	switch {
	case r.schema == nil:
		r.schema = batches.Schema()
	case !r.schema.Equal(batches.Schema()), !r.follows && versionOf(batches.Schema()) != version:
		batches.Release()
		return errNotRepeatable
	default:
		r.batches.Release()
	}
	r.stream, r.batches, r.stats, r.statsSeen = stream, batches, Stats{}, 0
	return nil
}

// Schema returns the schema of every batch.
func (r *Reader) Schema() *arrow.Schema { return r.schema }

// Version names the snapshot that answers. Pass it in other requests to make them agree with this one.
func (r *Reader) Version() string { return versionOf(r.schema) }

func versionOf(schema *arrow.Schema) string {
	version, _ := schema.Metadata().GetValue(wire.VersionKey)
	return version
}

// Next advances to the next batch that has rows. It returns false at the end or on an error.
func (r *Reader) Next() bool {
	for r.err == nil {
		if r.batches.Next() {
			r.err = r.addStats(r.batches.LatestAppMetadata())
			if r.err == nil && r.batches.RecordBatch().NumRows() > 0 {
				r.gaveRows = true
				r.source.commit()
				return true
			}
			continue
		}
		if r.batches.Err() == nil {
			break
		}
		err := r.stream.explain(r.ctx, r.batches.Err())
		if isLost(err) && r.source.endsAfter(r.statsSeen) {
			break // only the status was lost
		}
		if r.err = err; !r.gaveRows {
			r.err = r.retry(err)
		}
	}
	return false
}

// RecordBatch returns the current batch. Retain it to use it after the next call to Next or Release.
func (r *Reader) RecordBatch() arrow.RecordBatch { return r.batches.RecordBatch() }

// Record is required by [array.RecordReader].
//
// Deprecated: Use [Reader.RecordBatch].
func (r *Reader) Record() arrow.RecordBatch { return r.RecordBatch() }

// Err returns the error that ended the stream, if any.
func (r *Reader) Err() error { return r.err }

// Stats returns the cost of the answer, which is complete once Next has returned false.
// For a lookup it is the sum over the key batches answered so far.
func (r *Reader) Stats() Stats { return r.stats }

// Retain adds a reference, which needs a Release of its own.
func (r *Reader) Retain() { r.refs.Add(1) }

// Release drops a reference. Dropping the last one cancels the call if it is still running.
func (r *Reader) Release() {
	if r.refs.Add(-1) == 0 {
		r.cancel(nil)
		r.batches.Release()
	}
}

func (r *Reader) addStats(appMetadata []byte) error {
	if len(appMetadata) == 0 {
		return nil
	}
	var metadata wire.LookupMetadata // a read's metadata is a subset of this
	if err := json.Unmarshal(appMetadata, &metadata); err != nil {
		return fmt.Errorf("decoding the metadata of a batch: %w", err)
	}
	if s := metadata.Stats; s != nil {
		r.stats.Add(*s)
		r.statsSeen++
	}
	return nil
}

// answerStream remembers why a call ended, since Arrow's reader buries that under its own words.
type answerStream struct {
	source flight.DataStreamReader
	err    error
}

func (s *answerStream) Recv() (*flight.FlightData, error) {
	data, err := s.source.Recv()
	s.err = err
	return data, err
}

// explain returns the first cause of an error from Arrow's reader.
func (s *answerStream) explain(ctx context.Context, err error) error {
	var keys *keysError
	switch {
	case errors.As(context.Cause(ctx), &keys):
		return keys.error
	case errors.Is(s.err, io.EOF):
		return errors.New("the server ended the stream before its schema was complete")
	case s.err != nil:
		return plain(s.err)
	}
	return err
}
