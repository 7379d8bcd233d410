package engine

import (
	"context"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lakeflight/lakeflight/index"
	"github.com/lakeflight/lakeflight/internal/audit"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/wire"
)

// Totals counts an engine's work since it was made.
type Totals struct {
	Rows, SyncFailures atomic.Int64
	// BytesRead is by storage.Class.
	BytesRead [3]atomic.Int64
}

// count adds an answer to the totals, and to its call's line in the log.
func (t *Totals) count(ctx context.Context, stats *wire.Stats) *wire.Stats {
	t.Rows.Add(stats.Rows)
	t.BytesRead[storage.Data].Add(stats.BytesRead)
	t.BytesRead[storage.Index].Add(stats.IndexBytesRead)
	t.BytesRead[storage.Metadata].Add(stats.MetadataBytesRead)
	audit.NoteAnswer(ctx, stats)
	return stats
}

// IndexHealth sums up what the background sync last saw.
type IndexHealth struct {
	// States counts the indexes in each state.
	States       map[string]int64
	MissingFiles int64
	// Lag is the longest time since an index was seen to be ready. It also grows if the sync is stuck.
	Lag time.Duration
}

// sightings is what the background sync last saw of each index.
type sightings struct {
	mu   sync.Mutex
	last map[*index.Index]sighting
}

type sighting struct {
	state        string
	missingFiles int
	// ready is when the index was last ready, or else first seen.
	ready time.Time
}

func (s *sightings) see(ix *index.Index, state wire.IndexState) {
	s.mu.Lock()
	defer s.mu.Unlock()
	last, known := s.last[ix]
	if !known || state.State == wire.Ready {
		last.ready = time.Now()
	}
	if s.last == nil {
		s.last = map[*index.Index]sighting{}
	}
	s.last[ix] = sighting{state.State, state.FilesTotal - state.FilesIndexed, last.ready}
}

func (s *sightings) keepOnly(current map[*index.Index]bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.last, func(ix *index.Index, _ sighting) bool { return !current[ix] })
}

// IndexHealth reads nothing from storage.
func (e *Engine) IndexHealth() IndexHealth {
	e.sightings.mu.Lock()
	defer e.sightings.mu.Unlock()
	health := IndexHealth{States: map[string]int64{}}
	for _, last := range e.sightings.last {
		health.States[last.state]++
		health.MissingFiles += int64(last.missingFiles)
		health.Lag = max(health.Lag, time.Since(last.ready))
	}
	return health
}
