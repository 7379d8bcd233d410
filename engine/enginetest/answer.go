package enginetest

import (
	"fmt"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/wire"
)

// Stats is what one answer cost.
type Stats struct {
	Version           string
	Rows              int
	DataFilesRead     int `json:"data_files_read"`
	BytesRead         int `json:"bytes_read"`
	IndexBytesRead    int `json:"index_bytes_read"`
	MetadataBytesRead int `json:"metadata_bytes_read"`
	Access            Access
}

// Access counts the splits that each access path served.
type Access struct {
	Index, Scan int
	NativeIndex int `json:"native_index"`
}

// Answer is one stream of a read, or the answer to one batch of keys.
type Answer struct {
	Schema   *arrow.Schema
	Rows     []rows.Row
	Stats    Stats
	Messages int
}

// Finish gives an answer its stats, and ends the test unless they agree with its rows and its schema.
func (a *Answer) Finish(t testing.TB, stats Stats) {
	t.Helper()
	if a.Stats = stats; stats.Rows != len(a.Rows) || stats.Version != VersionOf(a.Schema) || stats.Version == "" {
		t.Fatalf("%d rows of version %q came with the stats %+v", len(a.Rows), VersionOf(a.Schema), stats)
	}
}

// StatsOf returns an engine's stats as a client would decode them.
func StatsOf(t *testing.T, stats *wire.Stats) Stats { return decode[Stats](t, encode(t, stats)) }

// VersionOf returns the version that an answer's schema names.
func VersionOf(schema *arrow.Schema) string {
	version, _ := schema.Metadata().GetValue("lakeflight.version")
	return version
}

// IndexState says how much of a table an index covers.
type IndexState struct {
	On, Include           []string
	State, Version, Error string
	FilesIndexed          int `json:"files_indexed"`
	FilesTotal            int `json:"files_total"`
	Bytes                 int64
	BuildSeconds          float64 `json:"build_seconds"`
}

// Description is the result of describe.
type Description struct {
	Format, Version string
	Key, Versions   []string
	Indexes         []IndexState
}

// Explanation is the result of explain.
type Explanation struct {
	Version string
	Splits  []Split
}

// Split says how one split would be read.
type Split struct {
	Files  []string
	Access string
	Ranges map[string][][2]int64
}

// Summary returns the state and the files covered, such as "behind 2/3".
func (s IndexState) Summary() string {
	return fmt.Sprintf("%s %d/%d", s.State, s.FilesIndexed, s.FilesTotal)
}
