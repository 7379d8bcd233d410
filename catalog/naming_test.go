package catalog_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

func TestNamesThatCollide(t *testing.T) {
	root := t.TempDir()
	sample.WriteItems(t, root, "sales.db/orders/0.parquet", 0, 1)
	sample.WriteItems(t, root, "sales/orders/0.parquet", 1, 2)
	upper, lower := sample.WriteItems(t, root, "Items/0.parquet", 2, 3), sample.WriteItems(t, root, "items.db/0.parquet", 3, 4)
	only := sample.WriteItems(t, root, "Users/0.parquet", 4, 5)
	p := enginetest.Start(t, root)
	expect.Error(t, p.TryPlan(enginetest.Named("sales.orders")), fault.Invalid, filepath.Join(root, "sales.db/orders"), filepath.Join(root, "sales/orders"))
	p.CheckRead(enginetest.Named("Items"), upper)
	p.CheckRead(enginetest.Named("items"), lower)
	expect.Error(t, p.TryPlan(enginetest.Named("ITEMS")), fault.NotFound)
	p.CheckRead(enginetest.Named("uSERS"), only)
}

func TestTableThatMovesAndKeepsItsName(t *testing.T) {
	root := t.TempDir()
	first := sample.WriteItems(t, root, "sales.db/orders/0.parquet", 0, 1)
	p := enginetest.Start(t, root)
	p.CheckRead(enginetest.Named("sales.orders"), first)
	expect.NoError(t, os.Rename(filepath.Join(root, "sales.db"), filepath.Join(root, "sales")))
	first[0]["_file"] = filepath.Join(root, "sales/orders/0.parquet")
	p.CheckRead(enginetest.Named("sales.orders"), first)
}

func TestTablesComeAndGo(t *testing.T) {
	root := t.TempDir()
	p := enginetest.StartConfig(t, enginetest.Config{Tables: []string{root}, MaxStaleness: time.Hour})
	expect.Error(t, p.TryPlan(tableT), fault.NotFound)
	p.CheckRead(tableT, sample.WriteItems(t, root, "t/0.parquet", 0, 3))

	p = enginetest.Start(t, root)
	expect.NoError(t, p.TryPlan(tableT))
	expect.NoError(t, os.RemoveAll(filepath.Join(root, "t")))
	expect.Error(t, p.TryPlan(tableT), fault.NotFound)
	h := tables.NewHudi(t, filepath.Join(root, "t"), 6, true)
	h.Begin().Base("a/g", sample.Items(0, 5, 1)).Commit()
	p.CheckRead(tableT, h.Snapshot(tables.Latest))
}

func TestOtherFormatsAreNeverPlainParquet(t *testing.T) {
	root := t.TempDir()
	markers := map[string]string{
		"Spark streaming sink": "_spark_metadata/0",
	}
	for format, marker := range markers {
		tables.WriteFile(t, filepath.Join(root, "in"+format, marker), []byte("{}"))
		for _, file := range []string{"0.parquet", "data/0.parquet", "bucket-0/0.parquet"} {
			sample.WriteItems(t, root, filepath.Join("in"+format, file), 0, 1)
		}
	}
	plain := sample.WriteItems(t, root, "t/0.parquet", 0, 1)
	p := enginetest.Start(t, root)
	for format := range markers {
		expect.Error(t, p.TryPlan(enginetest.Named("in"+format)), fault.Unsupported, format+" tables")
		expect.Error(t, p.TryPlan(enginetest.Named("in"+format+".data")), fault.NotFound)
	}
	p.CheckRead(tableT, plain)
	tables.WriteFile(t, filepath.Join(root, "t", "_delta_log/00000000000000000000.json"), []byte("{}"))
	expect.Error(t, p.TryPlan(tableT), fault.Corrupt, "_delta_log")

	h := sample.NewHudi(t, 9)
	h.Begin().Base("a/g", sample.Items(0, 5, 1)).Commit()
	expect.Error(t, enginetest.Start(t, "t="+filepath.Join(h.Dir, "part=a")).TryPlan(tableT), fault.Unsupported, "Hudi")
}

func TestLinksOutOfTheRootAreRefused(t *testing.T) {
	base := t.TempDir()
	root := filepath.Join(base, "root")
	sample.WriteItems(t, base, "root-2/outside/0.parquet", 0, 1)
	inside := sample.WriteItems(t, root, "inside/0.parquet", 1, 2)
	sample.WriteItems(t, root, "file/0.parquet", 2, 3)
	sample.WriteItems(t, root, "partition/p=1/0.parquet", 3, 4)
	for link, target := range map[string]string{
		"folder": filepath.Join(base, "root-2/outside"), "file/1.parquet": "../../root-2/outside/0.parquet",
		"partition/p=2": "../../root-2/outside", "alias": "inside",
	} {
		expect.NoError(t, os.Symlink(target, filepath.Join(root, link)))
	}
	p := enginetest.Start(t, root)
	for _, name := range []string{"folder", "file", "partition"} {
		if _, err := p.TryGet(enginetest.Named(name).String()); fault.KindOf(err) != fault.Unsupported || !strings.Contains(err.Error(), filepath.Join(root, name)) {
			t.Errorf("table %s: got %v, want an error that names the link", name, err)
		}
	}
	p.CheckRead(enginetest.Named("inside"), inside)
	expect.Equal(t, "rows behind a link within the root", len(p.Get(enginetest.Named("alias")).Rows), 1)
}

func TestActionsFollowATableThatMoves(t *testing.T) {
	for _, action := range []string{"describe", "create_index"} {
		root := t.TempDir()
		sample.WriteItems(t, root, "t.db/0.parquet", 0, 1)
		p := enginetest.Start(t, root)
		expect.NoError(t, p.TryPlan(tableT))
		expect.NoError(t, os.Rename(filepath.Join(root, "t.db"), filepath.Join(root, "t")))
		body := enginetest.Request{"table": "t"}
		if action == "create_index" {
			body["on"] = "id"
		}
		if err := p.ActionError(action, body); err != nil {
			t.Errorf("%s: %v", action, err)
		}
	}
}
