package plan

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/cache"
	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/work"
)

// The columns that say where a row lies.
const (
	FileColumn     = "_file"
	PositionColumn = "_position"
)

// Reading is a snapshot with the means to read it. It is safe for concurrent use.
type Reading struct {
	Env      *work.Env
	Snapshot *Snapshot
	// Table holds the snapshot's fields, and then the file and the position of a row.
	Table *arrow.StructType
	// RecordOffsets holds, by part, what an index has stored for Input.RecordOffsets.
	RecordOffsets atomic.Pointer[map[int][]byte]

	planned time.Time
}

// NewReading begins to read a snapshot that has just been planned.
func NewReading(env *work.Env, snapshot *Snapshot) *Reading {
	return &Reading{Env: env, Snapshot: snapshot, planned: time.Now(), Table: arrow.StructOf(append(slices.Clone(snapshot.Fields),
		column.Field(snapshot.UnusedName(FileColumn), arrow.BinaryTypes.String),
		column.Field(snapshot.UnusedName(PositionColumn), arrow.PrimitiveTypes.Int64))...)}
}

// WithOwnCache returns the reading with an empty cache of some bytes in place of the process's, and no disk cache.
func (r *Reading) WithOwnCache(bytes int64) *Reading {
	env := *r.Env
	env.Cache, _ = cache.New(bytes) // which cannot fail
	env.Disk = nil
	apart := &Reading{Env: &env, Snapshot: r.Snapshot, Table: r.Table, planned: r.planned}
	apart.RecordOffsets.Store(r.RecordOffsets.Load())
	return apart
}

// UnusedName returns a name, or if a column has it, one that no request can give.
func (s *Snapshot) UnusedName(name string) string {
	for _, taken := s.Field(name); taken; _, taken = s.Field(name) {
		name = "\x00" + name
	}
	return name
}

// Remote reports whether the files are in an object store, where each request takes long.
func (r *Reading) Remote() bool { return storage.IsRemote(r.Snapshot.Store) }

// Parts is one split of a reading. Its mergers and resolutions number the parts from the split's first.
type Parts struct {
	*Reading
	*Split
}

// PartsOf returns a split by its number.
func (r *Reading) PartsOf(split int) Parts { return Parts{r, &r.Snapshot.Splits[split]} }

// List returns the split's parts.
func (p Parts) List() []Part { return p.Snapshot.Parts[p.First:p.End] }
