package tables

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/testkit/rows"
)

var text, long = arrow.BinaryTypes.String, arrow.PrimitiveTypes.Int64

// Columns is the data of a test table. In Hudi, id is the record key and ts the ordering field.
var Columns = []arrow.Field{
	rows.Field("id", text), rows.Field("ts", long), rows.Field("color", text), rows.Field("size", long),
	rows.Field("note", text), rows.Field("tags", arrow.ListOf(text)),
	rows.Field("point", arrow.StructOf(rows.Field("x", long), rows.Field("label", text))),
}

var hudiColumns = append(slices.Clone(Columns), rows.Field("part", text), rows.Field("_hoodie_is_deleted", arrow.FixedWidthTypes.Boolean))

// HudiSchema is the schema of every Hudi table. The writer fills in the meta columns and part.
var HudiSchema = rows.Schema(append([]arrow.Field{
	rows.Field("_hoodie_commit_time", text), rows.Field("_hoodie_commit_seqno", text), rows.Field("_hoodie_record_key", text),
	rows.Field("_hoodie_partition_path", text), rows.Field("_hoodie_file_name", text),
}, hudiColumns...)...)

// Hudi writes a merge-on-read table. A file group is named by its partition value and its id: "a/g1".
type Hudi struct {
	Dir string
	// Layout applies to the files and blocks written from now on.
	Layout Layout
	// Inline makes a version 10 table write blocks, as earlier ones do, and not native logs.
	Inline     bool
	DeleteForm DeleteForm
	// Legacy makes Hudi 0.x maintain a version 6 table from now on: it writes the commits, and its rows count.
	// A row then keeps any value of part that it is given.
	Legacy bool

	t          testing.TB
	version    int
	eventTime  bool
	ordering   []string
	sortedRuns bool
	fillsNulls bool
	// unfilled lists the meta columns that hold only nulls.
	unfilled []string
	clock    int64
	writes   []*Write
	groups   map[string]*group
}

type group struct {
	bases  []*base
	blocks []*storedBlock
	// slice is the instant that names a version 6 log, and logVersion the number of the current log.
	slice      string
	logVersion int
	// records counts the data records in each log.
	records map[string]int
}

type base struct {
	write *Write
	rows  []rows.Row
	// holds lists the writes whose logs were compacted into the file.
	holds []*Write
}

type storedBlock struct {
	Block
	write *Write
	// base is what the positions refer to.
	base *base
}

// Write is one action on the timeline. It is pending until Commit or Rollback.
type Write struct {
	Instant string

	table             *Hudi
	action, completed string
	// files holds the group of each file that the write touched, and sizes the size it left it with.
	files map[string]string
	sizes map[string]int64
	seqno int
}

// NewHudi makes an empty table of version 6, 8, 9 or 10 that merges by event time or by commit time.
func NewHudi(t testing.TB, dir string, version int, eventTime bool) *Hudi {
	t.Helper()
	mode, payload := "COMMIT_TIME_ORDERING", "OverwriteWithLatestAvroPayload"
	if eventTime {
		mode, payload = "EVENT_TIME_ORDERING", "DefaultHoodieRecordPayload"
	}
	lines := []string{
		"table.name=test", "table.type=MERGE_ON_READ", fmt.Sprint("table.version=", version), "table.recordkey.fields=id",
		"table.partition.fields=part", "datasource.write.hive_style_partitioning=true",
	}
	if version == 6 {
		lines = append(lines, "timeline.layout.version=1", "compaction.payload.class=org.apache.hudi.common.model."+payload)
	} else {
		lines = append(lines, "timeline.layout.version=2", "record.merge.mode="+mode)
	}
	WriteFile(t, filepath.Join(dir, ".hoodie", "hoodie.properties"), []byte("hoodie."+strings.Join(lines, "\nhoodie.")+"\n"))
	h := &Hudi{Dir: dir, t: t, version: version, eventTime: eventTime, clock: 20260101000000000, groups: map[string]*group{}}
	h.OrderBy("ts")
	return h
}

// Set adds a line to hoodie.properties, which overrides any earlier one. The key lacks its "hoodie.".
func (h *Hudi) Set(key, value string) {
	file := filepath.Join(h.Dir, ".hoodie", "hoodie.properties")
	before, err := os.ReadFile(file)
	check(h.t, err)
	WriteFile(h.t, file, fmt.Appendf(before, "hoodie.%s=%s\n", key, value))
}

// OrderBy sets the ordering fields, in which dots reach into structs.
func (h *Hudi) OrderBy(fields ...string) {
	key := "table.ordering.fields"
	if h.version < 9 {
		key = "table.precombine.field"
	}
	h.ordering = fields
	h.Set(key, strings.Join(fields, ","))
}

// UseSortedRuns gives a new version 10 table the LSM layout, in which each file is sorted by key.
func (h *Hudi) UseSortedRuns() {
	h.sortedRuns = true
	h.Set("table.storage.layout", "lsm_tree")
}

// FillNulls makes the winners of a new table of version 9 or later take their null columns from the losers.
func (h *Hudi) FillNulls() {
	h.fillsNulls = true
	h.Set("table.partial.update.mode", "IGNORE_DEFAULTS")
}

// SetMetaFieldsMode makes a new version 10 table fill only the meta columns that the mode names.
func (h *Hudi) SetMetaFieldsMode(mode string) {
	h.Set("meta.fields.mode", mode)
	h.unfilled = slices.DeleteFunc(rows.Names(HudiSchema)[:5], func(name string) bool {
		return strings.Contains(mode, strings.ToUpper(strings.TrimPrefix(name, "_hoodie_")))
	})
}

func (h *Hudi) now() string {
	h.clock++
	return fmt.Sprint(h.clock)
}

func partitionPath(group string) string { return "part=" + path.Dir(group) }

func (h *Hudi) group(name string) *group {
	if h.groups[name] == nil {
		h.groups[name] = &group{records: map[string]int{}}
		WriteFile(h.t, filepath.Join(h.Dir, partitionPath(name), ".hoodie_partition_metadata"), []byte("partitionDepth=1\n"))
	}
	return h.groups[name]
}

// Begin starts a delta commit.
func (h *Hudi) Begin() *Write { return h.begin("deltacommit") }

func (h *Hudi) begin(action string) *Write {
	w := &Write{Instant: h.now(), table: h, action: action, files: map[string]string{}, sizes: map[string]int64{}}
	h.writes = append(h.writes, w)
	WriteFile(h.t, h.timelineFile(w.Instant+"."+action+".requested"), nil)
	WriteFile(h.t, h.timelineFile(w.Instant+"."+action+".inflight"), nil)
	return w
}

// Files returns the paths of the base and log files that the write touched.
func (w *Write) Files() []string { return slices.Sorted(maps.Keys(w.files)) }

func (w *Write) stamp(group string, all []rows.Row) []rows.Row {
	stamped := make([]rows.Row, len(all))
	for i, row := range all {
		w.seqno++
		stamped[i] = rows.Pick(row, rows.Names(HudiSchema)...)
		maps.Copy(stamped[i], rows.Row{
			"_hoodie_commit_time": w.Instant, "_hoodie_commit_seqno": fmt.Sprint(w.Instant, "_0_", w.seqno),
			"_hoodie_record_key":     cmp.Or(row["_hoodie_record_key"], row["id"]),
			"_hoodie_partition_path": partitionPath(group), "_hoodie_file_name": path.Base(group), "part": path.Dir(group),
		})
		if part, given := row["part"]; given && w.table.Legacy {
			stamped[i]["part"] = part
		}
		for _, name := range w.table.unfilled {
			stamped[i][name] = nil
		}
	}
	if w.table.sortedRuns {
		sortByKey(stamped)
	}
	return stamped
}

func sortByKey(all []rows.Row) {
	slices.SortStableFunc(all, func(a, b rows.Row) int { return cmp.Compare(a["id"].(string), b["id"].(string)) })
}

// Base starts a file group with a base file.
func (w *Write) Base(group string, all []rows.Row) *Write {
	w.base(group, w.stamp(group, all), nil)
	return w
}

func (w *Write) base(name string, all []rows.Row, holds []*Write) {
	h := w.table
	g := h.group(name)
	file := filepath.Join(h.Dir, partitionPath(name), path.Base(name)+"_0-1-1_"+w.Instant+".parquet")
	data := encodeParquet(h.t, HudiSchema, all, h.Layout)
	WriteFile(h.t, file, data)
	w.files[file], w.sizes[file] = name, int64(len(data))
	g.bases, g.slice, g.logVersion = append(g.bases, &base{w, placed(all, file, 0), holds}), w.Instant, 0
}

// Log appends blocks to the group's log: in version 6 that of the slice, and later that of the write.
// In version 10 each becomes a native log, and deletes have the number of the data just before them.
func (w *Write) Log(name string, blocks ...Block) *Write {
	g := w.table.group(name)
	current := g.baseAt(Latest)
	var baseInstant string
	if current != nil {
		baseInstant = current.write.Instant
	}
	var file string
	var number int
	for i, b := range blocks {
		if b.Rows = w.stamp(name, b.Rows); w.table.WritesNativeLogs() {
			if i == 0 || b.Kind != Deletes || blocks[i-1].Kind == Deletes {
				number = g.takeLogNumber()
			}
			file = w.putNative(name, number, b.Kind, w.table.encodeNative(w.Instant, baseInstant, b))
		} else {
			file = w.Append(name, w.table.encodeBlock(w.Instant, baseInstant, b))
		}
		if b.Kind != Deletes {
			b.Rows = placed(b.Rows, file, g.records[file])
			g.records[file] += len(b.Rows)
		}
		g.blocks = append(g.blocks, &storedBlock{b, w, current})
	}
	return w
}

// Tear appends the first half of a block, as a writer that dies does.
func (w *Write) Tear(name string, b Block) *Write {
	b.Rows = w.stamp(name, b.Rows)
	if w.table.WritesNativeLogs() {
		data := w.table.encodeNative(w.Instant, "", b)
		w.putNative(name, w.table.group(name).takeLogNumber(), b.Kind, data[:len(data)/2])
		return w
	}
	data := w.table.encodeBlock(w.Instant, "", b)
	w.Append(name, data[:len(data)/2])
	return w
}

// Roll makes the group's next block start a new log file.
func (w *Write) Roll(name string) *Write {
	w.table.group(name).logVersion++
	return w
}

// Append adds bytes to the group's log, and returns the log's path.
func (w *Write) Append(name string, data []byte) string {
	h := w.table
	g, instant := h.group(name), w.Instant
	if h.version == 6 {
		g.slice = cmp.Or(g.slice, w.Instant)
		instant = g.slice
	}
	file := filepath.Join(h.Dir, partitionPath(name), fmt.Sprintf(".%s_%s.log.%d_0-1-1", path.Base(name), instant, g.logVersion+1))
	before, err := os.ReadFile(file)
	if !os.IsNotExist(err) {
		check(h.t, err)
	}
	WriteFile(h.t, file, append(before, data...))
	w.files[file], w.sizes[file] = name, int64(len(before)+len(data))
	return file
}

// Compact starts a compaction of some groups, and writes their base files.
func (h *Hudi) Compact(groups ...string) *Write {
	w := h.begin("compaction")
	done := slices.DeleteFunc(slices.Clone(h.writes), func(w *Write) bool { return w.completed == "" })
	for _, name := range groups {
		w.base(name, h.merge(h.group(name), Latest), done)
	}
	return w
}

// Restore undoes the last write, which is committed, by deleting the files that it made.
func (w *Write) Restore() {
	for _, file := range w.Files() {
		check(w.table.t, os.Remove(file))
	}
	w.leaveTimeline()
	w.completed = ""
}

// Rollback undoes a pending delta commit that wrote only logs.
func (w *Write) Rollback() {
	h := w.table
	undo := &Write{Instant: h.now(), table: h, action: "rollback", files: map[string]string{}, sizes: map[string]int64{}}
	for _, file := range w.Files() {
		if h.version == 6 {
			header := map[uint32]string{headerInstant: undo.Instant, headerTarget: w.Instant, headerCommand: "0"}
			undo.Append(w.files[file], frameBlock(command, header, nil))
		} else {
			check(h.t, os.Remove(file))
		}
	}
	w.leaveTimeline()
	WriteFile(h.t, undo.completedFile(h.now()), nil)
}
