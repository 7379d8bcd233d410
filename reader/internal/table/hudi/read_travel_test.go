package hudi_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

const zoneOption = "hoodie.table.timeline.timezone"

var inUTC = map[string]string{zoneOption: "UTC"}

// momentOf returns when a write was requested, if its clock was in UTC.
func momentOf(w *tables.Write) string { return fmt.Sprintf("2026-01-01T00:00:00.%sZ", w.Instant[14:]) }

func TestAsOfNeedsTheWritersZone(t *testing.T) {
	h := sample.NewHudi(t, 9)
	first := h.Begin().Base("a/g", sample.Items(0, 10, 1)).Commit()
	h.Begin().Log("a/g", sample.Upserts(5, 15, 2)).Commit()
	p, then := enginetest.Start(t, h.Dir), tableT.With("as_of", momentOf(first))
	expect.Error(t, p.TryPlan(then), fault.Invalid, zoneOption)
	p.CheckRead(tableT.With("as_of", "2026-01-02T00:00:00Z"), h.Snapshot(tables.Latest)) // in every zone
	p.CheckRead(tableT.With("as_of", "9999-12-31T23:59:59-10:00"), h.Snapshot(tables.Latest))
	p.CheckIDs(then.With("options", inUTC), 0, 20, h.Snapshot(first.Instant))
	for _, zone := range []string{"Asia/Kolkata", "+05:30"} {
		east := tableT.With("options", map[string]string{zoneOption: zone})
		p.CheckRead(east.With("as_of", "2025-12-31T18:30:00.0019Z"), h.Snapshot(first.Instant))
		expect.Error(t, p.TryPlan(east.With("as_of", "2025-12-31T18:30:00.0009Z")), fault.NotFound, "first write")
	}
	expect.Error(t, p.TryPlan(then.With("options", map[string]string{zoneOption: "Mars"})), fault.Invalid, zoneOption, "Mars")
	expect.Error(t, p.TryPlan(tableT.With("as_of", "2026-01-01 00:00:00")), fault.Invalid, "as_of", "RFC 3339")
	expect.Error(t, p.TryPlan(tableT.With("as_of", "0001-01-01T00:00:00Z")), fault.NotFound, "0001")

	tables.Rewrite(t, filepath.Join(h.Dir, ".hoodie", "hoodie.properties"), func(text []byte) []byte { return append(text, zoneOption+"=UTC"...) })
	p.CheckRead(then, h.Snapshot(first.Instant))
}

func TestTicketsPinAsOfToAVersion(t *testing.T) {
	sample.EachHudiVersion(t, func(t *testing.T, h *tables.Hudi) {
		first := h.Begin().Base("a/g", sample.Items(0, 10, 1)).Commit()
		pending := h.Begin().Log("a/g", sample.Upserts(5, 15, 2))
		schema, tickets := enginetest.Start(t, h.Dir).Plan(tableT.With("as_of", "2027-01-01T00:00:00Z", "columns", []string{"note"}))
		expect.Equal(t, "version", enginetest.VersionOf(schema), first.Instant)
		pending.Commit()
		a, err := enginetest.Start(t, h.Dir).TryGet(tickets[0])
		expect.NoError(t, err)
		rows.Same(t, "the ticket", a.Rows, rows.Project(h.Snapshot(first.Instant), "note"))
	})
}

func TestArchivedVersionIsReadUntilAFileIsCleaned(t *testing.T) {
	sample.EachHudiVersion(t, func(t *testing.T, h *tables.Hudi) {
		first := h.Begin().Base("a/g", sample.Items(0, 10, 1)).Base("b/g", sample.Items(20, 30, 1)).Commit()
		second := h.Begin().Log("a/g", sample.Upserts(5, 15, 2)).Commit()
		compaction := h.Compact("a/g").Commit()
		h.Archive(h.Begin().Log("b/g", sample.Upserts(25, 35, 3)).Commit())
		p := enginetest.Start(t, h.Dir)
		for _, w := range []*tables.Write{first, second, compaction} {
			expect.Equal(t, "version", p.CheckRead(tableT.With("version", w.Instant), h.Snapshot(w.Instant)).Stats.Version, w.Instant)
		}
		expect.Error(t, p.TryPlan(tableT.With("version", "20250101000000000")), fault.NotFound, "first write")

		expect.NoError(t, os.Remove(second.Files()[0]))
		p = enginetest.Start(t, h.Dir)
		expect.Precondition(t, p.TryPlan(tableT.With("version", second.Instant)), "snapshot expired")
		p.CheckRead(tableT.With("version", compaction.Instant), h.Snapshot(compaction.Instant))

		for _, archive := range []string{"archived", "timeline/history"} {
			expect.NoError(t, os.RemoveAll(filepath.Join(h.Dir, ".hoodie", archive)))
		}
		expect.Precondition(t, enginetest.Start(t, h.Dir).TryPlan(tableT.With("version", compaction.Instant)), "snapshot expired")
	})
}

func TestRollbackBlockNewerThanTheVersionIsHonoured(t *testing.T) {
	h := sample.NewHudi(t, 6)
	h.Begin().Base("a/g", sample.Items(0, 10, 1)).Commit()
	failed := h.Begin().Log("a/g", sample.Upserts(0, 10, 9))
	asked := h.Begin().Log("a/g", sample.Upserts(5, 15, 2)).Commit()
	failed.Rollback()
	h.Begin().Log("a/g", sample.Upserts(0, 3, 3)).Commit()
	// The failed write is now older than the timeline, so only the rollback block keeps it from passing for a commit.
	h.Archive(asked)
	enginetest.Start(t, h.Dir).CheckRead(tableT.With("version", asked.Instant), h.Snapshot(asked.Instant))
}

func TestCommitFilesInSubfoldersAreNoInstants(t *testing.T) {
	sample.EachHudiVersion(t, func(t *testing.T, h *tables.Hudi) {
		first := h.Begin().Base("a/g", sample.Items(0, 10, 1)).Commit()
		pending := h.Begin().Log("a/g", sample.Upserts(0, 10, 2))
		for _, dir := range []string{".bucket_index/consistent_hashing_metadata/part=a", "timeline/.bucket_index"} {
			for _, instant := range []string{"00000000000000", pending.Instant} {
				tables.WriteFile(t, filepath.Join(h.Dir, ".hoodie", dir, instant+".commit"), nil)
			}
		}
		expect.Equal(t, "version", enginetest.Start(t, h.Dir).CheckRead(tableT, h.Snapshot(tables.Latest)).Stats.Version, first.Instant)
	})
}

func TestDamagedCommitMetadataFailsTheCall(t *testing.T) {
	sample.EachHudiVersion(t, func(t *testing.T, h *tables.Hudi) {
		first := h.Begin().Base("a/g", sample.Items(0, 10, 1)).Commit()
		h.Begin().Log("a/g", sample.Upserts(0, 10, 2)).Commit()
		expect.NoError(t, filepath.WalkDir(h.Dir, func(file string, entry os.DirEntry, err error) error {
			if name := entry.Name(); strings.HasPrefix(name, first.Instant) && strings.HasSuffix(name, ".deltacommit") {
				tables.Rewrite(t, file, func(data []byte) []byte { return data[:len(data)/2] })
			}
			return err
		}))
		expect.Error(t, enginetest.Start(t, h.Dir).TryPlan(tableT), fault.Corrupt, first.Instant)
	})
}

func TestSliceCleanedWhileItIsBeingReadExpires(t *testing.T) {
	sample.EachHudiVersion(t, func(t *testing.T, h *tables.Hudi) {
		first := h.Begin().Base("a/g", sample.Items(0, 10, 1)).Base("b/g", sample.Items(20, 30, 1)).Commit()
		second := h.Begin().Log("b/g", sample.Upserts(25, 35, 2)).Commit()
		p := enginetest.Start(t, h.Dir)
		stream := p.OpenLookup(tableT.With("columns", []string{"note"}))
		h.Compact("b/g").Commit()
		expect.NoError(t, os.Remove(first.Files()[1]))
		expect.NoError(t, os.Remove(second.Files()[0]))
		_, err := stream.Answer(sample.IDs(0, 40))
		expect.Precondition(t, err, "snapshot expired")
		p.CheckIDs(tableT, 0, 40, h.Snapshot(tables.Latest))
	})
}
