package reader_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

var blockMagic = []byte("#HUDI#")

func TestDamagedCommittedFileIsDataLoss(t *testing.T) {
	for _, c := range []struct {
		name   string
		inLog  bool
		damage func([]byte) []byte // nil deletes the file
	}{
		{"missing base", false, nil},
		{"cut base", false, func(d []byte) []byte { return d[:len(d)/2] }},
		{"empty base", false, func([]byte) []byte { return nil }},
		{"zeroed footer", false, func(d []byte) []byte { clear(d[len(d)-200:]); return d }},
		{"missing log", true, nil},
		{"empty log", true, func([]byte) []byte { return nil }},
		{"log cut in a block", true, func(d []byte) []byte { return d[:len(d)-20] }},
		{"log cut between blocks", true, func(d []byte) []byte { return d[:bytes.LastIndex(d, blockMagic)] }},
		{"zeroed end of log", true, func(d []byte) []byte { clear(d[len(d)-20:]); return d }},
		{"wrong length of first block", true, func(d []byte) []byte { d[13]++; return d }},
	} {
		t.Run(c.name, func(t *testing.T) {
			sample.EachHudiVersion(t, func(t *testing.T, h *tables.Hudi) {
				file := h.Begin().Base("a/g", sample.Items(0, 20, 1)).Commit().Files()[0]
				if w := h.Begin().Log("a/g", sample.Upserts(0, 5, 2), sample.Upserts(5, 10, 2)).Commit(); c.inLog {
					file = w.Files()[0]
				}
				root := filepath.Dir(h.Dir)
				other := sample.WriteItems(t, root, "other/0.parquet", 0, 3)
				if c.damage == nil {
					expect.NoError(t, os.Remove(file))
				} else {
					tables.Rewrite(t, file, c.damage)
				}
				p := enginetest.Start(t, root)
				_, err := p.TryGet(tableT.String())
				expect.Error(t, err, fault.Corrupt, file)
				_, err = p.TryLookup(tableT, sample.IDs(0, 20))
				expect.Error(t, err, fault.Corrupt, file)
				p.CheckRead(enginetest.Request{"table": "other"}, other)
			})
		})
	}
}

func TestFileLostAfterPlanningIsAnError(t *testing.T) {
	sample.EachHudiVersion(t, func(t *testing.T, h *tables.Hudi) {
		h.Begin().Base("a/g", sample.Items(0, 20, 1)).Commit()
		log := h.Begin().Log("a/g", sample.Upserts(0, 5, 2)).Commit().Files()[0]
		p := enginetest.Start(t, h.Dir)
		p.CheckRead(tableT, h.Snapshot(tables.Latest))
		expect.NoError(t, os.Remove(log))
		_, err := p.TryGet(tableT.String())
		expect.Precondition(t, err, "snapshot expired")
		// Planning again, as that error advises, finds that no clean took the file.
		_, err = p.TryGet(tableT.String())
		expect.Error(t, err, fault.Corrupt, log)
	})
}

func TestTornUncommittedBlocksAreSkipped(t *testing.T) {
	sample.EachHudiVersion(t, func(t *testing.T, h *tables.Hudi) {
		h.Begin().Base("a/g", sample.Items(0, 20, 1)).Commit()
		h.Begin().Log("a/g", sample.Upserts(0, 5, 2)).Commit()
		h.Begin().Log("a/g", sample.Upserts(0, 20, 9)).Tear("a/g", sample.Upserts(0, 20, 9))
		p := enginetest.Start(t, h.Dir)
		p.CheckRead(tableT, h.Snapshot(tables.Latest))

		h.Begin().Log("a/g", sample.Upserts(3, 25, 3)).Commit()
		h.Begin().Roll("a/g").Append("a/g", nil)
		h.Begin().Roll("a/g").Log("a/g", sample.Upserts(24, 26, 4)).Commit()
		p.CheckRead(tableT, h.Snapshot(tables.Latest))
		p.CheckIDs(tableT, 0, 30, h.Snapshot(tables.Latest))
	})
}

func TestCutPlainFileIsDataLoss(t *testing.T) {
	f := sample.NewFolder(t, 2)
	p := enginetest.Start(t, f.Dir)
	p.CheckFolder(f, tableT)
	expect.NoError(t, os.Truncate(f.Path(1), 300))
	expect.Error(t, p.TryPlan(tableT), fault.Corrupt, f.Path(1), "offset")
	f.Remove(1)
	p.CheckFolder(f, tableT)
}

func TestFailedCheckIsNeverAnOldAnswer(t *testing.T) {
	sample.EachHudiVersion(t, func(t *testing.T, h *tables.Hudi) {
		h.Begin().Base("a/g", sample.Items(0, 20, 1)).Commit()
		p := enginetest.Start(t, h.Dir)
		p.CheckRead(tableT, h.Snapshot(tables.Latest))
		expect.NoError(t, os.Remove(filepath.Join(h.Dir, ".hoodie", "hoodie.properties")))
		expect.Error(t, p.TryPlan(tableT), fault.Corrupt, "hoodie.properties")
	})
}

func TestTornBlockOfARetriedTaskIsSkipped(t *testing.T) {
	h := sample.NewHudi(t, 6)
	h.Begin().Base("a/g", sample.Items(0, 20, 1)).Commit()
	h.Begin().Tear("a/g", sample.Upserts(0, 5, 2)).Log("a/g", sample.Upserts(0, 5, 2)).Commit()
	enginetest.Start(t, h.Dir).CheckRead(tableT, h.Snapshot(tables.Latest))
}
