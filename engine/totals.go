package engine

import (
	"context"
	"sync/atomic"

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

// takeStats returns what the call has read since it last asked.
func (e *Engine) takeStats(ctx context.Context, version string, rows int64, access wire.Access) *wire.Stats {
	bytes, files := storage.MeterOf(ctx).Take()
	return e.Totals.count(ctx, &wire.Stats{
		Version: version, Rows: rows, Access: access, DataFilesRead: int64(files),
		BytesRead: bytes[storage.Data], IndexBytesRead: bytes[storage.Index], MetadataBytesRead: bytes[storage.Metadata],
	})
}
