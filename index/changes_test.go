package index_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
	"github.com/lakeflight/lakeflight/internal/wire"
)

// changing is the table "t" in either format. Rows are written to one file for each color.
type changing interface {
	Append(added []rows.Row)
	// Overwrite replaces all files.
	Overwrite(all []rows.Row)
	// Rename takes pairs of an old and a new name.
	Rename(names ...string)
	Hide(dies func(rows.Row) bool)
	// ReplaceColumn drops a column of text and adds one of the same name.
	ReplaceColumn(name string)
	Live() []rows.Row
}

type changingDelta struct{ *tables.Delta }

func (d changingDelta) Hide(dies func(rows.Row) bool) { d.Delete("u", dies) }

func (d changingDelta) ReplaceColumn(name string) { d.Replace(name, rows.Field(name, rows.Text)) }

func (d changingDelta) Live() []rows.Row { return d.Rows() }

// eachChanging starts with ten files, and an index on id.
func eachChanging(t *testing.T, test func(t *testing.T, p *enginetest.Harness, table changing)) {
	for _, format := range []string{"delta none", "delta name", "delta id", "iceberg"} {
		t.Run(format, func(t *testing.T) {
			dir := filepath.Join(t.TempDir(), "t")
			var table changing = sample.NewItemsIceberg(t, dir)
			if mapping, isDelta := strings.CutPrefix(format, "delta "); isDelta {
				table = changingDelta{tables.NewDelta(t, dir, mapping)}
			}
			table.Append(sample.Items(0, 100, 1))
			table.Append(sample.Items(100, 200, 1))
			// Without a cache, whatever a sync needs is counted. The budget makes its sort spill.
			p := enginetest.Start(t, dir, enginetest.NoCache, enginetest.WithBudget(enginetest.TinyBudget))
			expect.Equal(t, "state", p.CreateIndex(onID).Summary(), "ready 10/10")
			test(t, p, table)
		})
	}
}

// checkSync syncs the only index, and counts the data and delete files that it reads.
func checkSync(p *enginetest.Harness, filesRead, filesTotal int) wire.IndexState {
	p.T.Helper()
	ctx := storage.WithMeter(p.Ctx)
	state, err := p.Engine.SyncIndex(ctx, wire.IndexRequest{Table: "t"}, false, nil)
	expect.NoError(p.T, err)
	_, files := storage.MeterOf(ctx).Take()
	expect.Equal(p.T, "files that the sync read", files, filesRead)
	expect.Equal(p.T, "state, files indexed and files", []any{state.State, state.FilesIndexed, state.FilesTotal}, []any{"ready", filesTotal, filesTotal})
	return state
}

func TestSyncAfterAnAppendReadsOnlyTheNewFiles(t *testing.T) {
	eachChanging(t, func(t *testing.T, p *enginetest.Harness, table changing) {
		table.Append(sample.Items(200, 202, 2))
		expect.Equal(t, "access while behind", p.CheckIDs(tableT, 190, 210, table.Live()).Access, enginetest.Access{Index: 10, Scan: 2})
		checkSync(p, 2, 12)
		checkSync(p, 0, 12)
		p.CheckIDs(required, 190, 210, table.Live())
	})
}

func TestSyncAfterADeleteByVectorReadsNoFile(t *testing.T) {
	eachChanging(t, func(t *testing.T, p *enginetest.Harness, table changing) {
		before := enginetest.Segments(t, p.Config.IndexDir)
		for _, n := range []int64{3, 7} {
			table.Hide(sample.EveryNth(n))
			p.CheckIDs(required, 0, 50, table.Live())
			checkSync(p, 0, 10)
		}
		expect.Equal(t, "segments", enginetest.Segments(t, p.Config.IndexDir), before)
	})
}

func TestSyncAfterARewriteOrAnOverwriteDropsTheOldFiles(t *testing.T) {
	eachChanging(t, func(t *testing.T, p *enginetest.Harness, table changing) {
		table.Hide(sample.EveryNth(2))
		for _, step := range []struct {
			rows  []rows.Row
			files int
		}{{table.Live(), 5}, {sample.Items(40, 43, 2), 3}} {
			before, old := p.Describe(), table.Live()
			table.Overwrite(step.rows)
			p.CheckIDs(tableT, 0, 50, table.Live())
			p.CheckIDs(required.With("version", before.Version), 0, 50, old)
			if after := checkSync(p, step.files, step.files); after.Bytes >= before.Indexes[0].Bytes {
				t.Errorf("the index went from %d bytes to %d", before.Indexes[0].Bytes, after.Bytes)
			}
			expect.Equal(t, "segments", len(enginetest.Segments(t, p.Config.IndexDir)), 1)
			p.CheckIDs(required, 0, 50, table.Live())
			expect.Equal(t, "splits of the old version from the index", p.CheckIDs(tableT.With("version", before.Version), 0, 50, old).Access.Index, 0)
		}
	})
}

func checkText(p *enginetest.Harness, r enginetest.Request, name string, table []rows.Row, values ...string) enginetest.Stats {
	p.T.Helper()
	c := enginetest.LookupCase{On: []arrow.Field{rows.Field(name, rows.Text)}, Batches: [][]rows.Row{nil}}
	for _, value := range values {
		c.Batches[0] = append(c.Batches[0], rows.Row{name: value})
	}
	return p.CheckLookup(r, c, table)[0].Stats
}

func TestRenamingAColumnKeepsItsIndex(t *testing.T) {
	eachChanging(t, func(t *testing.T, p *enginetest.Harness, table changing) {
		version, old := p.Describe().Version, table.Live()
		// Another column takes the old name.
		table.Rename("id", "key", "note", "id")
		expect.Equal(t, "columns", checkSync(p, 0, 10).On, []string{"key"})
		expect.Equal(t, "rows", checkText(p, required, "key", table.Live(), sample.ID(7), "8@1").Rows, 1)
		expect.Equal(t, "rows by the default key", len(p.Lookup(required, sample.IDs(3, 5)).Rows), 2)
		expect.Equal(t, "access of a filter", p.Get(tableT.With("filter", "key = 'k00007'")).Stats.Access, enginetest.Access{Index: 10})
		expect.Equal(t, "index use of the other column", checkText(p, tableT, "id", table.Live(), sample.ID(7), "8@1").Access.Index, 0)
		p.CheckIDs(required.With("version", version), 0, 20, old)

		p.Stop()
		p = enginetest.StartConfig(t, p.Config)
		p.CreateIndex(tableT.With("on", "key"))
		checkSync(p, 0, 10)
		p.CreateIndex(onID)
		expect.Equal(t, "indexes", len(p.Describe().Indexes), 2)
		expect.Equal(t, "rows", checkText(p, required, "id", table.Live(), sample.ID(7), "8@1").Rows, 1)
		enginetest.Act[any](p, "drop_index", onID)
		expect.Equal(t, "the index that is left", checkSync(p, 0, 10).On, []string{"key"})
	})
}

func TestColumnThatTakesADroppedOnesNameIsIndexedAnew(t *testing.T) {
	eachChanging(t, func(t *testing.T, p *enginetest.Harness, table changing) {
		table.ReplaceColumn("id")
		table.Append(sample.Items(5, 6, 2))
		expect.Equal(t, "rows", p.CheckIDs(tableT, 0, 20, table.Live()).Rows, 1)
		checkSync(p, 11, 11)
		expect.Equal(t, "rows", p.CheckIDs(required, 0, 20, table.Live()).Rows, 1)
	})
}

func TestFailedSyncOfIcebergOrDeltaShowsItsCause(t *testing.T) {
	eachChanging(t, func(t *testing.T, p *enginetest.Harness, table changing) {
		wantFailure := func(code fault.Kind, cause string) {
			t.Helper()
			expect.Error(t, p.ActionError("sync_index", onID), code, cause)
			if state := p.Describe().Indexes[0]; state.Summary() != "failed 10/15" || !strings.Contains(state.Error, cause) || !strings.Contains(p.Log.String(), cause) {
				t.Errorf("the state is %+v, and the log %q", state, p.Log)
			}
		}
		table.Append(sample.Items(200, 700, 2))
		table.Hide(sample.EveryNth(3))
		live, aside := table.Live(), filepath.Join(t.TempDir(), "aside")
		lost := live[len(live)-1]["_file"].(string)
		expect.NoError(t, os.Rename(lost, aside))
		wantFailure(fault.Corrupt, lost)
		p.CheckIDs(tableT, 150, 200, live)
		_, err := p.TryLookup(onID, sample.IDs(690, 700))
		expect.Error(t, err, fault.Corrupt, lost)
		expect.NoError(t, os.Rename(aside, lost))

		scratch := filepath.Join(t.TempDir(), "scratch")
		t.Setenv("TMPDIR", scratch) // so the sort cannot spill
		wantFailure(fault.Unavailable, scratch)
		p.CheckIDs(tableT, 150, 250, live)
		expect.NoError(t, os.Mkdir(scratch, 0o755))
		checkSync(p, 5, 15)
		p.CheckIDs(required, 150, 250, live)
	})
}
