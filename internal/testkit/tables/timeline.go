package tables

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/lakeflight/lakeflight/internal/testkit/rows"
)

type commitMetadata struct {
	Stats     map[string][]writeStat `json:"partitionToWriteStats" avro:"partitionToWriteStats"`
	Extra     map[string]string      `json:"extraMetadata" avro:"extraMetadata"`
	Operation string                 `json:"operationType" avro:"operationType"`
}

type writeStat struct {
	FileID string `json:"fileId" avro:"fileId"`
	Path   string `json:"path" avro:"path"`
	Size   int64  `json:"fileSizeInBytes" avro:"fileSizeInBytes"`
	// Every release of Hudi counts writes, and only 1.x counts updates.
	Writes  int  `json:"numWrites" avro:"-"`
	Updates *int `json:"numUpdates,omitempty" avro:"-"`
}

var commitSchema = avro.MustSchemaFor[commitMetadata]()

func (h *Hudi) timelineFile(name string) string {
	if h.version == 6 {
		return filepath.Join(h.Dir, ".hoodie", name)
	}
	return filepath.Join(h.Dir, ".hoodie", "timeline", name)
}

func (w *Write) completedFile(completed string) string {
	action := w.action
	if action == "compaction" {
		action = "commit"
	}
	if w.table.version == 6 {
		return w.table.timelineFile(w.Instant + "." + action)
	}
	return w.table.timelineFile(w.Instant + "_" + completed + "." + action)
}

// Commit completes the write.
func (w *Write) Commit() *Write {
	w.completed = w.table.now()
	WriteFile(w.table.t, w.completedFile(w.completed), w.encodeMetadata())
	return w
}

func (w *Write) metadata() commitMetadata {
	metadata := commitMetadata{map[string][]writeStat{}, map[string]string{"schema": avroRecord("row", hudiColumns)}, "UPSERT"}
	for _, file := range w.Files() {
		partition := partitionPath(w.files[file])
		stat := writeStat{FileID: path.Base(w.files[file]), Path: partition + "/" + filepath.Base(file), Size: w.sizes[file]}
		if !w.table.Legacy {
			stat.Updates = new(int)
		}
		metadata.Stats[partition] = append(metadata.Stats[partition], stat)
	}
	if w.action == "compaction" {
		metadata.Operation = "COMPACT"
	}
	return metadata
}

func (w *Write) encodeMetadata() []byte {
	h, metadata := w.table, w.metadata()
	var out bytes.Buffer
	if h.version == 6 {
		check(h.t, json.NewEncoder(&out).Encode(metadata))
	} else {
		container, err := ocf.NewWriter(&out, commitSchema)
		check(h.t, err)
		check(h.t, container.Encode(metadata))
		check(h.t, container.Close())
	}
	return out.Bytes()
}

func (w *Write) leaveTimeline() {
	files, err := filepath.Glob(w.table.timelineFile(w.Instant + "*"))
	check(w.table.t, err)
	for _, file := range files {
		check(w.table.t, os.Remove(file))
	}
}

// archiveEntry is a record of a version 6 archive.
type archiveEntry struct {
	Time     string         `avro:"commitTime"`
	Action   string         `avro:"actionType"`
	State    string         `avro:"actionState"`
	Metadata commitMetadata `avro:"hoodieCommitMetadata"`
}

var archiveSchema = avro.MustSchemaFor[archiveEntry]()

// Archive moves the writes before a given one, of which none may be pending, off the active timeline.
func (h *Hudi) Archive(before *Write) {
	old := h.writes[:slices.Index(h.writes, before)]
	completed := slices.DeleteFunc(slices.Clone(old), func(w *Write) bool { return w.completed == "" })
	if h.version == 6 {
		h.writeArchive(completed)
	} else {
		h.writeHistory(completed)
	}
	for _, w := range old {
		w.leaveTimeline()
	}
}

func (h *Hudi) writeArchive(writes []*Write) {
	content := be.AppendUint32(be.AppendUint32(nil, 3), uint32(len(writes)))
	for _, w := range writes {
		record, err := archiveSchema.Encode(archiveEntry{w.Instant, w.action, "COMPLETED", w.metadata()})
		check(h.t, err)
		content = append(be.AppendUint32(content, uint32(len(record))), record...)
	}
	WriteFile(h.t, h.timelineFile("archived/.commits_.archive.1_1-0-1"), frameBlock(Avro, map[uint32]string{headerSchema: archiveSchema.String()}, content))
}

func (h *Hudi) writeHistory(writes []*Write) {
	var history []rows.Row
	for _, w := range writes {
		history = append(history, rows.Row{"instantTime": w.Instant, "completionTime": w.completed, "action": w.action, "metadata": string(w.encodeMetadata())})
	}
	schema := rows.Schema(rows.Field("instantTime", text), rows.Field("completionTime", text), rows.Field("action", text),
		rows.Field("metadata", arrow.BinaryTypes.Binary))
	name, data := writes[0].Instant+"_"+writes[len(writes)-1].Instant+"_0.parquet", encodeParquet(h.t, schema, history, Layout{})
	WriteFile(h.t, h.timelineFile("history/"+name), data)
	WriteFile(h.t, h.timelineFile("history/manifest_1"), fmt.Appendf(nil, `{"files":[{"fileName":%q,"fileLen":%d}]}`, name, len(data)))
	WriteFile(h.t, h.timelineFile("history/_version_"), []byte("1"))
}
