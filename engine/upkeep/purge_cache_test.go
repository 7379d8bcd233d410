package upkeep_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

func TestDiskCacheKeepsOnlyValuesThatAreInATable(t *testing.T) {
	const leaving, staying = "a leaving value", "a staying value"
	for name, change := range map[string]func(p *enginetest.Harness, root string) error{
		"the file is deleted": func(_ *enginetest.Harness, root string) error {
			return os.Remove(filepath.Join(root, "a", "0.parquet"))
		},
		"the file is rewritten": func(p *enginetest.Harness, root string) error {
			sample.WriteItems(p.T, root, "a/0.parquet", 0, 5)
			return nil
		},
		"the table is gone": func(_ *enginetest.Harness, root string) error { return os.RemoveAll(filepath.Join(root, "a")) },
		"the table is damaged": func(_ *enginetest.Harness, root string) error {
			return os.WriteFile(filepath.Join(root, "a", "0.parquet"), []byte("PAR1"), 0o600)
		},
	} {
		for _, down := range []time.Duration{0, 10 * purgeAfter} {
			t.Run(fmt.Sprint(name, ", down for ", down), func(t *testing.T) {
				enginetest.WithFakeClock(t, func(t *testing.T) {
					root := t.TempDir()
					for table, note := range map[string]string{"a": leaving, "b": staying} {
						items := sample.Items(0, 5, 1)
						items[2]["note"] = note
						tables.WriteParquet(t, filepath.Join(root, table, "0.parquet"), sample.Schema, items, tables.Layout{})
						sample.WriteItems(t, root, table+"/1.parquet", 5, 10)
					}
					p := enginetest.StartConfig(t, enginetest.Config{Tables: []string{root}, CacheDir: t.TempDir(), PurgeAfter: purgeAfter})
					holds := func() string {
						return fmt.Sprint(enginetest.Holds(p.Config.CacheDir, leaving), enginetest.Holds(p.Config.CacheDir, staying))
					}
					for _, table := range []string{"a", "b"} {
						p.Lookup(enginetest.Named(table).With("on", "id", "columns", []string{"note"}), sample.IDs(0, 10))
					}
					enginetest.Advance(3 * purgeAfter)
					expect.Equal(t, "the values of idle tables", holds(), "true true")
					tables.AwaitDiskClock(t)
					if down > 0 {
						p.Stop()
					}
					expect.NoError(t, change(p, root))
					if enginetest.Advance(down); down > 0 {
						p = enginetest.StartConfig(t, p.Config)
					}
					enginetest.Advance(purgeAfter)
					expect.Equal(t, "the values afterwards", holds(), "false true")
				})
			})
		}
	}
}

func TestDiskCacheKeepsWhatAnotherServerVouchesFor(t *testing.T) {
	enginetest.WithFakeClock(t, func(t *testing.T) {
		h := sample.NewHudi(t, 9)
		h.Begin().Base("a/g", sample.Items(0, 20, 1)).Commit()
		h.Begin().Log("a/g", sample.Upserts(10, 30, 2)).Commit()
		p := enginetest.StartConfig(t, enginetest.Config{Tables: []string{h.Dir}, CacheDir: t.TempDir(), PurgeAfter: purgeAfter}, enginetest.SmallBatches)
		other := enginetest.StartConfig(t, enginetest.Config{Tables: []string{sample.Warehouse(t, "other")}, CacheDir: p.Config.CacheDir, PurgeAfter: purgeAfter})
		p.CheckRead(enginetest.Named("t"), h.Snapshot(tables.Latest))
		p.FillDiskCache()
		filled := p.Engine.Env.Disk.Stats().Bytes
		enginetest.Advance(3 * purgeAfter)
		expect.Equal(t, "bytes while the table is served", other.Engine.Env.Disk.Stats().Bytes, filled)
		expect.Equal(t, "the log is copied", enginetest.Holds(p.Config.CacheDir, sample.ID(25)), true)
		p.Stop()
		enginetest.Advance(purgeAfter)
		expect.Equal(t, "sources once nobody serves it", len(other.Engine.Env.Disk.Sources()), 0)
	})
}
