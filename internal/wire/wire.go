// Package wire holds the JSON messages of docs/protocol.md. It links no table code.
package wire

import (
	"encoding/json"
	"errors"
)

// VersionKey is the schema metadata key that names the snapshot of an answer.
const VersionKey = "lakeflight.version"

// Values of Request.QueryType.
const (
	Snapshot      = "snapshot"
	ReadOptimized = "read_optimized"
)

// Values of Request.Access, and the access paths that answers report.
const (
	AccessAuto        = "auto"
	AccessScan        = "scan"
	AccessIndex       = "index"
	AccessNativeIndex = "native_index"
)

// Values of IndexState.State.
const (
	Ready  = "ready"
	Behind = "behind"
	Failed = "failed"
)

// Action types.
const (
	ActionDescribe    = "describe"
	ActionExplain     = "explain"
	ActionCreateIndex = "create_index"
	ActionSyncIndex   = "sync_index"
	ActionDropIndex   = "drop_index"
	ActionServerStats = "server_stats"
)

// Names is a list of column names. In JSON, one name may stand without a list.
type Names []string

// UnmarshalJSON accepts a string or a list of strings.
func (n *Names) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*[]string)(n)) == nil {
		return nil
	}
	var one string
	if json.Unmarshal(data, &one) != nil {
		return errors.New(`field "on" or "include" must be a column name or a list of names`)
	}
	*n = Names{one}
	return nil
}

// Request is a read or a lookup.
type Request struct {
	Table     string `json:"table"`
	QueryType string `json:"query_type,omitempty"`
	Version   string `json:"version,omitempty"`
	AsOf      string `json:"as_of,omitempty"`
	// Columns is nil for the default, which differs from an empty list.
	Columns       []string          `json:"columns,omitzero"`
	Access        string            `json:"access,omitempty"`
	TimestampUnit string            `json:"timestamp_unit,omitempty"`
	Options       map[string]string `json:"options,omitempty"`
	// MaxStaleness is a duration, such as "5s", that takes the place of the server's --max-staleness.
	MaxStaleness string `json:"max_staleness,omitempty"`

	Filter string `json:"filter,omitempty"`
	Limit  *int64 `json:"limit,omitempty"`
	Since  string `json:"since,omitempty"`

	On           Names `json:"on,omitempty"`
	Align        bool  `json:"align,omitempty"`
	RequireIndex bool  `json:"require_index,omitempty"`
	// Follow answers each batch of keys from the latest snapshot, not from the stream's first.
	Follow bool `json:"follow,omitempty"`
}

// Stats is the cost of one key batch or one stream.
type Stats struct {
	Version           string `json:"version"`
	Rows              int64  `json:"rows"`
	DataFilesRead     int64  `json:"data_files_read"`
	BytesRead         int64  `json:"bytes_read"`
	IndexBytesRead    int64  `json:"index_bytes_read"`
	MetadataBytesRead int64  `json:"metadata_bytes_read"`
	Access            Access `json:"access"`
}

// Access counts the splits that each access path served.
type Access struct {
	Index       int `json:"index"`
	NativeIndex int `json:"native_index"`
	Scan        int `json:"scan"`
}

// LookupMetadata is the app_metadata of each batch that answers a lookup.
type LookupMetadata struct {
	Batch int    `json:"batch"`
	Last  bool   `json:"last"`
	Stats *Stats `json:"stats,omitempty"`
}

// ReadMetadata is the app_metadata of the last batch of a read.
type ReadMetadata struct {
	Stats Stats `json:"stats"`
}

// DescribeRequest is the body of the describe action.
type DescribeRequest struct {
	Table        string            `json:"table"`
	Version      string            `json:"version,omitempty"`
	Options      map[string]string `json:"options,omitempty"`
	MaxStaleness string            `json:"max_staleness,omitempty"`
}

// Description is the result of the describe action.
type Description struct {
	Format   string       `json:"format"`
	Version  string       `json:"version"`
	Key      []string     `json:"key"`
	Indexes  []IndexState `json:"indexes"`
	Versions []string     `json:"versions"`
}

// Explanation is the result of the explain action.
type Explanation struct {
	Version string           `json:"version"`
	Splits  []ExplainedSplit `json:"splits"`
}

// ExplainedSplit says how one split would be read.
type ExplainedSplit struct {
	Files  []string `json:"files"`
	Access string   `json:"access"`
	// Included says that the index holds all the columns that are needed.
	Included bool `json:"included,omitempty"`
	// Ranges holds inclusive pairs of positions by file, where an index gave them.
	Ranges map[string][][2]int64 `json:"ranges,omitempty"`
}

// IndexRequest is the body of the create_index, sync_index and drop_index actions.
type IndexRequest struct {
	Table string `json:"table"`
	On    Names  `json:"on,omitempty"`
	// Include names the columns that the index stores, or is ["*"]. Nil leaves those of an existing index as
	// they are, and an empty list removes them.
	Include Names  `json:"include,omitzero"`
	Version string `json:"version,omitempty"`
	Part    int    `json:"part,omitempty"`
	Parts   int    `json:"parts,omitempty"`
}

// IndexProgress is a result that precedes the final IndexState of a build.
type IndexProgress struct {
	Progress Progress `json:"progress"`
}

// Progress counts rows of work. Each row is read once and written once.
type Progress struct {
	Done  int64 `json:"done"`
	Total int64 `json:"total"`
}

// IndexState says how much of a table an index covers.
type IndexState struct {
	On           []string `json:"on"`
	Include      []string `json:"include,omitempty"`
	State        string   `json:"state"`
	Version      string   `json:"version"`
	FilesIndexed int      `json:"files_indexed"`
	FilesTotal   int      `json:"files_total"`
	Bytes        int64    `json:"bytes"`
	BuildSeconds float64  `json:"build_seconds"`
	Error        string   `json:"error,omitempty"`
}

// ServerStats is the result of the server_stats action.
type ServerStats struct {
	Release      string  `json:"release"`
	CPUSeconds   float64 `json:"cpu_seconds"`
	PeakRSSBytes int64   `json:"peak_rss_bytes"`
	CacheHits    int64   `json:"cache_hits"`
	CacheMisses  int64   `json:"cache_misses"`
}
