package plan

import (
	"context"
	"time"
)

// State is a table's metadata as it was at one moment.
type State interface {
	Format() string
	// Versions returns recent versions, the latest last.
	Versions() []string
	// Plan returns the snapshot that a view names. It refuses whatever the metadata shows that we
	// cannot read exactly.
	Plan(ctx context.Context, view View) (*Snapshot, error)
}

// The read options of a request.
const (
	// TimeZoneOption gives the time zone in which a Hudi table's writers ran, for View.AsOf.
	TimeZoneOption = "hoodie.table.timeline.timezone"
	// HudiReleaseOption says whose rows a Hudi table has: Hudi0 or Hudi1.
	HudiReleaseOption = "hudi.release"

	// The others are Paimon's.
	BranchOption       = "branch"
	MergeOnReadOption  = "deletion-vectors.merge-on-read"
	IndexEnabledOption = "global-index.enabled"
	IndexThreadsOption = "global-index.thread-num"
)

// The values of HudiReleaseOption.
const (
	Hudi0 = "0.x"
	Hudi1 = "1.x"
)

// View names a snapshot. The zero View is the latest. Views can be compared.
type View struct {
	// At most one of Version and AsOf is set.
	Version string
	AsOf    time.Time
	// TimeZone is the value of TimeZoneOption, or "".
	TimeZone string
	// HudiRelease is the value of HudiReleaseOption, or "".
	HudiRelease string
	// WriterZone and PaimonRelease are the values of their options, or zero.
	WriterZone    Zone
	PaimonRelease Release
	// Since is the version after which a row must have changed, or "".
	Since         string
	ReadOptimized bool
	Paimon        PaimonOptions
}

// PaimonOptions holds the values of Paimon's read options. One that is "" is left to the table.
type PaimonOptions struct {
	Branch string
	// MergeOnRead and IndexEnabled are "true" or "false", and IndexThreads is a positive number.
	MergeOnRead, IndexEnabled, IndexThreads string
}

// Since limits a snapshot to the rows that changed after some version.
type Since struct {
	// Filter is the SQL condition that those rows meet. The snapshot has only splits that may hold one.
	Filter string
}
