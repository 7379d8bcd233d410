package reader_test

import (
	"bytes"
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

// The tables that share a folder here have different rows, as when a copy is behind.

const xtable = "XTABLE_METADATA"

// xtableMark is what XTable records of its nth sync. Its early releases named no source.
func xtableMark(source string, n int) string {
	mark := enginetest.Request{"lastInstantSynced": fmt.Sprintf("2026-01-01T00:00:%02dZ", n), "version": 0}
	if source != "" {
		mark = mark.With("sourceTableFormat", strings.ToUpper(source), "sourceIdentifier", fmt.Sprint(n))
	}
	return mark.String()
}

// committer adds items to a table and returns all its rows. With a mark it commits as XTable does.
type committer func(first, end int, mark string) []rows.Row

func newCommitter(t *testing.T, format, dir string) committer {
	switch format {
	case "delta":
		d := tables.NewDelta(t, dir, "none")
		return func(first, end int, mark string) []rows.Row {
			if mark == "" {
				d.Append(sample.Items(first, end, 1))
			} else {
				d.Config[xtable] = mark
				d.Alter(sample.Items(first, end, 1)...)
			}
			return d.Rows()
		}
	case "iceberg":
		w := sample.NewItemsIceberg(t, dir)
		return func(first, end int, mark string) []rows.Row {
			if mark != "" {
				w.Metadata["properties"] = enginetest.Request{xtable: mark}
			}
			w.Append(sample.Items(first, end, 1))
			if strings.Contains(mark, "sourceIdentifier") {
				w.Summarize(map[string]string{xtable: mark})
			}
			return w.Live()
		}
	}
	h := tables.NewHudi(t, dir, 6, true)
	return func(first, end int, mark string) []rows.Row {
		w := h.Begin().Base(fmt.Sprint("a/g", first), sample.Items(first, end, 1)).Commit()
		if mark != "" {
			commits, _ := filepath.Glob(filepath.Join(dir, ".hoodie", w.Instant+".*commit"))
			tables.Rewrite(t, commits[0], func(text []byte) []byte {
				return bytes.Replace(text, []byte(`"extraMetadata":{`), fmt.Appendf(nil, `"extraMetadata":{%q:%q,`, xtable, mark), 1)
			})
		}
		return h.Snapshot(tables.Latest)
	}
}

func serveAs(t *testing.T, dir, format string) *enginetest.Harness {
	return enginetest.StartConfig(t, enginetest.Config{Tables: []string{dir}, TableFormats: map[string]string{"t": format}, NoBackgroundSync: true})
}

var xtableTargets = []string{"delta", "hudi", "iceberg"}

func TestXTablesSourceIsRead(t *testing.T) {
	for _, source := range xtableTargets {
		for _, named := range []string{source, ""} {
			t.Run(source+" named "+named, func(t *testing.T) {
				dir := filepath.Join(t.TempDir(), "t")
				commit, p := newCommitter(t, source, dir), enginetest.Start(t, filepath.Dir(dir))
				commit(0, 5, "")
				for _, target := range xtableTargets {
					if target != source {
						sync := newCommitter(t, target, dir)
						sync(0, 3, xtableMark(named, 1))
						serveAs(t, dir, target).CheckRead(tableT, sync(3, 5, xtableMark(named, 2)))
					}
				}
				p.CheckRead(tableT, commit(5, 8, ""))
				p.CheckIDs(tableT, 0, 20, commit(8, 9, ""))
				expect.Equal(t, "format", p.Describe().Format, source)
			})
		}
	}
}

func TestCopyThatOthersWriteToIsNoLongerOne(t *testing.T) {
	for i, target := range xtableTargets {
		t.Run(target, func(t *testing.T) {
			dir, source := filepath.Join(t.TempDir(), "t"), xtableTargets[(i+1)%3]
			toSource, toTarget := newCommitter(t, source, dir), newCommitter(t, target, dir)
			original := toSource(0, 5, "")
			toTarget(0, 5, xtableMark(source, 1))
			p := enginetest.Start(t, dir)
			p.CheckRead(tableT, original)

			migrated := toTarget(5, 9, "")
			expect.Error(t, p.TryPlan(tableT), fault.Unsupported, source, target, "--table-format")
			serveAs(t, dir, source).CheckRead(tableT, original)
			serveAs(t, dir, target).CheckRead(tableT, migrated)

			toSource(5, 7, xtableMark(target, 2))
			p.CheckRead(tableT, migrated)
		})
	}
}

func TestAlteringADeltaCopyHidesNoWrite(t *testing.T) {
	d := sample.NewDelta(t, "none", 0)
	original := newCommitter(t, "hudi", d.Dir)(0, 5, "")
	d.Config[xtable] = xtableMark("hudi", 1)
	d.Alter(sample.Items(0, 5, 1)...)
	d.Alter()
	enginetest.Start(t, d.Dir).CheckRead(tableT, original)
	d.Append(sample.Items(5, 6, 1))
	d.Alter()
	expect.Error(t, enginetest.Start(t, d.Dir).TryPlan(tableT), fault.Unsupported, "--table-format")
}

func TestUnmarkedFormatsNeedASetting(t *testing.T) {
	d := sample.NewDelta(t, "none", 1)
	w := sample.NewItemsIceberg(t, d.Dir)
	w.Publish()
	p := enginetest.Start(t, d.Dir)
	p.CheckRead(tableT, d.Rows()) // nothing else has rows yet
	w.Append(sample.Items(0, 3, 1))
	expect.Error(t, p.TryPlan(tableT), fault.Unsupported, "delta and iceberg", "--table-format")
	serveAs(t, d.Dir, "iceberg").CheckRead(tableT, w.Live())
	expect.Error(t, serveAs(t, d.Dir, "hudi").TryPlan(tableT), fault.Unsupported, "--table-format says hudi")

	tables.WriteFile(t, w.File, []byte("{"))
	expect.Error(t, p.TryPlan(tableT), fault.Corrupt, w.File, "--table-format")
	serveAs(t, d.Dir, "delta").CheckRead(tableT, d.Rows())

	if _, err := enginetest.TryStart(t, enginetest.Config{Tables: []string{d.Dir}, TableFormats: map[string]string{"t": "detla"}}); err == nil || !strings.Contains(err.Error(), "delta") {
		t.Errorf("a misspelled format gives %v", err)
	}
}

func TestUniFormIsReadAsDelta(t *testing.T) {
	const enabled = "delta.universalFormat.enabledFormats"
	d := sample.NewDelta(t, "name", 2)
	d.Config[enabled] = "iceberg, hudi"
	d.Alter()
	w := sample.NewItemsIceberg(t, d.Dir)
	w.Cataloged, w.Metadata["properties"] = true, enginetest.Request{"delta-version": "1"}
	w.Append(sample.Items(0, 10, 1))
	newCommitter(t, "hudi", d.Dir)(0, 10, "")
	p := enginetest.Start(t, d.Dir)
	p.CheckRead(tableT, d.Rows())

	// What was exported stays when UniForm is turned off.
	expect.NoError(t, os.RemoveAll(filepath.Join(d.Dir, ".hoodie")))
	delete(d.Config, enabled)
	d.Alter(sample.Items(20, 25, 1)...)
	p.CheckRead(tableT, d.Rows())
}

func TestPaimonIsReadInPlaceOfItsIcebergMetadata(t *testing.T) {
	for _, storage := range []string{"table-location", "disabled"} {
		table := sample.NewLedger(t, map[string]string{"metadata.iceberg.storage": storage})
		table.Commit(sample.LedgerFile(0, 5, 1))
		sample.NewItemsIceberg(t, table.Dir).Append(sample.Items(0, 2, 1))
		p := enginetest.Start(t, table.Dir)
		if storage == "disabled" {
			expect.Error(t, p.TryPlan(tableT), fault.Unsupported, "paimon and iceberg")
			p = serveAs(t, table.Dir, "paimon")
		}
		rows.Same(t, storage, p.Get(tableT).Rows, sample.Ledger(0, 5, 1))
	}
}

func TestCopiesOfParquetFilesGiveWayToTheFiles(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "t")
	files := sample.WriteItems(t, dir, "0.parquet", 0, 5)
	d := tables.NewDelta(t, dir, "none")
	d.Config[xtable] = xtableMark("parquet", 1)
	d.Alter()
	p := enginetest.Start(t, dir)
	p.CheckRead(tableT, files)
	files = append(files, sample.WriteItems(t, dir, "1.parquet", 5, 8)...)
	p.CheckRead(tableT, files)

	d.Append(sample.Items(0, 1, 2))
	p.CheckRead(tableT, d.Rows())
}

func TestCopyWithoutItsSourceIsNotReadSilently(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "t")
	sync := newCommitter(t, "delta", dir)
	p := enginetest.Start(t, dir)
	p.CheckRead(tableT, sync(0, 5, xtableMark("iceberg", 1)))
	copied := sync(5, 6, xtableMark("iceberg", 2))
	p.CheckRead(tableT, copied)
	expect.Equal(t, "warnings", strings.Count(p.Log.String(), "may be behind its source"), 1)

	accepting := serveAs(t, dir, "delta")
	accepting.CheckRead(tableT, copied)
	expect.Equal(t, "warnings with a setting", strings.Count(accepting.Log.String(), "may be behind"), 0)

	newCommitter(t, "hudi", dir)(0, 5, xtableMark("iceberg", 1))
	expect.Error(t, p.TryPlan(tableT), fault.Unsupported, "delta (a copy of iceberg) and hudi (a copy of iceberg)")
}
