// Package plan is what a table format hands to the reader: which bytes hold a snapshot's rows, and
// by which rules they merge. Everything here is immutable once planned.
package plan

import (
	"cmp"
	"context"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/zeebo/xxh3"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/storage"
)

// Snapshot is one view of a table at one version.
type Snapshot struct {
	Store   storage.Store
	Version string
	// BranchVersions takes the place of State.Versions for a snapshot of a branch, and is otherwise nil.
	BranchVersions []string
	// Fields holds the table's columns, with the column package's marks.
	Fields []arrow.Field
	// Unreadable holds the columns that Fields leaves out, since we cannot read them.
	Unreadable Unreadables
	// ColumnIDs gives each column an id that outlasts a rename, and that no later column takes. It is
	// nil if columns are known by their names.
	ColumnIDs map[string]string
	// Key names the columns that identify a row, if the table has any.
	Key []string
	// MergeKey names the column that holds the text by which changes find their rows, now or once there are
	// any. Writers derive it from Key. It is empty if there is no such column.
	MergeKey string
	// Rules is nil if no split has changes.
	Rules  *Rules
	Splits []Split
	Parts  []Part
	// Consulted holds the paths of other files that the metadata names and that bear on the rows, such as delete files.
	Consulted []string
	// Native is nil if the table has no index of its own that serves this snapshot.
	Native NativeIndex
	// WriterZone is the view's, for files that do not name their own.
	WriterZone Zone
	// Since is nil unless the view is incremental.
	Since *Since
	// Uniform names the stored columns that mostly have one value in all of a split.
	Uniform []string
	// Rival is nil unless the rules are in doubt.
	Rival *Rival

	// folding holds the rules of those splits of sorted runs that compose rows.
	folding []*RunRules
	// extended says that a later snapshot has the spare capacity of Splits and Parts.
	extended bool
}

// Unreadable is a column, and the error of a request for it.
type Unreadable struct {
	Name string
	Err  error
}

// Split is the smallest set of parts that must be considered together: at most one base, and then
// the changes to it in the order in which they apply, or else sorted runs whose keys overlap.
type Split struct {
	// First and End delimit the split's parts in Snapshot.Parts.
	First, End int
	// Constants gives one-row vectors for columns whose value comes from the partition, not the files.
	Constants map[string]*column.Vector
	Bytes     int64
	// Runs is nil unless the parts are sorted runs.
	Runs *RunRules
	// Resolves says that some of the split's records may not be rows as they stand.
	Resolves bool
	// Composes says that a row may take its columns from several records, so that no single part's
	// statistics bound it.
	Composes bool
	// Digest covers everything that decides which of the split's rows are live.
	Digest string
}

// Encoding is how a part is stored.
type Encoding int

// The encodings of a part.
const (
	Parquet Encoding = iota
	// Avro is a run of records, each after its length.
	Avro
	// HFile is a sorted file whose values are Avro records.
	HFile
	// Deletes is a list of deleted keys, which Rules.ReadDeletes reads. It has no rows.
	Deletes
	// ORC is an ORC file.
	ORC
	// AvroFile is an Avro object container file, which holds its own schema.
	AvroFile
)

// Part is a data file, or one block of a log file. Its rows are numbered from 0.
type Part struct {
	storage.Range
	Split    int
	Encoding Encoding
	// Change says that the part updates what comes before it in its split.
	Change bool
	// Partial says that the part's records change only the columns that it stores.
	Partial bool
	// LooseLength says that the part is a whole file, whose real size may not be Length.
	LooseLength bool
	// Nanos says that Parquet's INT96 timestamps are to be read in nanoseconds, not microseconds.
	Nanos bool
	// SparkTimes says that ORC's dates and timestamps are to be read as Spark does in the writer's zone:
	// in the Gregorian calendar, and as instants.
	SparkTimes bool
	// ShiftedInstants says that ORC's instants were stored as if they were times on the writer's clock.
	ShiftedInstants bool
	// SparkCalendar says that Parquet's dates and timestamps are to be moved, as Spark moves them, out of
	// the old calendar where the footer names it.
	SparkCalendar bool
	// Variant tells the format's own code which of its forms of the encoding the part has.
	Variant int
	// FirstPosition is the position in the file of the part's row 0.
	FirstPosition int64
	// Records counts the part's rows or deleted keys. For a base it is 0 unless planning read the footer.
	Records int
	// Schema is the schema of a part's Avro records, in JSON.
	Schema string
	// Layout is nil if fields match the table's columns by name.
	Layout *Layout
	// Targets returns the base row that each record changes, or nil if it cannot say. It is nil if
	// the part names no rows of its split's base. Keys decide unless all of a split's changes do.
	Targets func(ctx context.Context) ([]uint32, error)
	// Deleted is nil if no row is deleted by position, as it must be in a split with changes.
	Deleted *DeletionVector
	// Run tells the sorted runs of a split apart, and Level is the part's in its merge tree.
	Run, Level int
	// Sequence is the sequence number of all records, whatever they store, if HasSequence is set.
	Sequence    int64
	HasSequence bool
}

// Field returns the column with exactly this name.
func (s *Snapshot) Field(name string) (arrow.Field, bool) {
	at := slices.IndexFunc(s.Fields, func(f arrow.Field) bool { return f.Name == name })
	if at < 0 {
		return arrow.Field{}, false
	}
	return s.Fields[at], true
}

// ColumnID returns the id of a column, which is its name if it has no other.
func (s *Snapshot) ColumnID(name string) string { return cmp.Or(s.ColumnIDs[name], name) }

// AddSplit appends a split of the given parts, unless there are none. Fields and Rules must be set.
func (s *Snapshot) AddSplit(parts []Part, constants map[string]*column.Vector) {
	if len(parts) == 0 {
		return
	}
	split := Split{First: len(s.Parts), End: len(s.Parts) + len(parts), Constants: constants}
	for _, part := range parts {
		part.Split = len(s.Splits)
		s.Parts = append(s.Parts, part)
		split.Bytes += part.Length
		for _, overlay := range part.Layout.Overlays() {
			split.Bytes += overlay.Length
		}
		split.Composes = split.Composes || part.Partial
		split.Resolves = split.Resolves || part.Deleted != nil
	}
	if s.HasChanges(split) {
		split.Resolves = true
		split.Composes = split.Composes || s.Rules.Policy.Fill
	}
	split.Digest = s.digest(split)
	s.Splits = append(s.Splits, split)
}

// DigestOfFirst returns the digest that a split of changes had when it was only its first n parts.
func (s *Snapshot) DigestOfFirst(split Split, n int) string {
	split.End = split.First + n
	return s.digest(split)
}

func (s *Snapshot) digest(split Split) string {
	inputs := make([]byte, 0, 160*(split.End-split.First+1))
	for _, part := range s.Parts[split.First:split.End] {
		inputs = strconv.AppendBool(append(inputs, part.String()...), part.Targets != nil)
		inputs = append(append(inputs, part.Layout.String()...), '\n')
		if part.Deleted != nil {
			inputs = fmt.Appendf(inputs, "less %q\n", part.Deleted.ID)
		}
	}
	if s.HasChanges(split) {
		merged := slices.Concat(s.Rules.Key, s.Rules.Ordering, s.Rules.Marks)
		inputs = fmt.Appendf(inputs, "%s %q %s", s.Rules.Name, s.Rules.Key, s.Mapping(split, merged))
	}
	return Digest(inputs)
}

// HasChanges reports whether a split has changes to merge by the snapshot's Rules.
func (s *Snapshot) HasChanges(split Split) bool { return s.Parts[split.End-1].Change }

// MarkRebased is on a column of which only some parts have SparkCalendar, to tell its values from the stored ones.
const MarkRebased = "rebased"

// Mapping describes how a split's stored values become those of the named columns. The same bytes
// under the same mapping give the same values.
func (s *Snapshot) Mapping(split Split, names []string) string {
	var text []byte
	for _, name := range names {
		field, _ := s.Field(name)
		text = fmt.Appendf(text, "%q %s %t", s.ColumnID(name), field.Type, column.Marked(field, column.MarkMillis))
		if column.Marked(field, MarkRebased) {
			text = append(text, MarkRebased...)
		}
		if constant := split.Constants[name]; constant != nil {
			text = fmt.Appendf(text, " %t %x", constant.IsNull(0), constant.Bytes(0))
		}
		text = append(append(text, s.zoning(split, field)...), '\n')
	}
	return string(text)
}

// zoning describes how time zones bear on the values that a split's ORC files give for a column.
func (s *Snapshot) zoning(split Split, field arrow.Field) (text string) {
	t, ok := field.Type.(*arrow.TimestampType)
	for i := split.First; ok && i < split.End; i++ {
		if part := s.Parts[i].Holding(field.Name); part.Encoding == ORC && part.ShiftedInstants && t.TimeZone != "" {
			return " shifted " + string(s.WriterZone)
		} else if part.Encoding == ORC {
			text = string(s.WriterZone)
		}
	}
	return text
}

// Files returns the locations of a split's files, in order.
func (s *Snapshot) Files(split Split) []string {
	first := map[string]int{}
	for i, part := range slices.Backward(s.Parts[split.First:split.End]) {
		first[s.Store.Location(part.Path)] = i
	}
	files := slices.SortedFunc(maps.Keys(first), func(a, b string) int { return first[a] - first[b] })
	for _, overlay := range s.Parts[split.First].Layout.Overlays() {
		files = append(files, s.Store.Location(overlay.Path))
	}
	return files
}

// Digest returns 128 bits that stand for data, in hex.
func Digest(data []byte) string {
	sum := xxh3.Hash128(data).Bytes()
	return hex.EncodeToString(sum[:])
}
