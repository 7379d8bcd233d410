package upkeep_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/restmock"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

func TestValuesOfAFileThatLeftArePurgedInTime(t *testing.T) {
	for name, config := range map[string]enginetest.Config{
		"syncing": {PurgeAfter: enginetest.Soon}, "not syncing": {PurgeAfter: enginetest.Soon, NoBackgroundSync: true}, "failing to sync": {PurgeAfter: enginetest.Soon}, "restarted": {},
	} {
		t.Run(name, func(t *testing.T) {
			d := tables.NewDelta(t, filepath.Join(t.TempDir(), "t"), "none")
			d.Append(sample.Items(0, 500, 1))
			d.Append(sample.Items(900, 901, 1)) // far less than a quarter of the segment
			leaving := d.Rows()[500]["_file"].(string)
			config.Tables = []string{d.Dir}
			p := enginetest.StartConfig(t, config)
			p.CreateIndex(onID)
			expect.Equal(t, "the index has the value", enginetest.Holds(p.Config.IndexDir, sample.ID(900)), true)
			if name == "restarted" {
				p.Stop()
			}
			actions := []tables.Object{{"remove": tables.Object{"path": strings.NewReplacer("%", "%25", " ", "%20").Replace(leaving[len(d.Dir)+1:])}}}
			if name == "failing to sync" {
				actions = append(actions, tables.Object{"add": tables.Object{"path": "lost", "size": 100, "partitionValues": tables.Object{"color": "c0"}}})
			}
			d.Commit(actions...)
			if name == "restarted" {
				p = enginetest.StartConfig(t, p.Config)
			}
			expect.Eventually(t, "the value is purged", func() bool { return !enginetest.Holds(p.Config.IndexDir, sample.ID(900)) })
			expect.Equal(t, "files indexed", p.Describe().Indexes[0].FilesIndexed, 5)
		})
	}
}

func TestIndexOfATableThatCanNoLongerBeReadIsEmptied(t *testing.T) {
	d := tables.NewDelta(t, filepath.Join(t.TempDir(), "t"), "none")
	d.Append(sample.Items(0, 5, 1))
	p := enginetest.StartConfig(t, enginetest.Config{Tables: []string{d.Dir}, PurgeAfter: enginetest.Soon})
	p.CreateIndex(onID)
	known := d.Features
	d.Features = append(d.Features, "fromTheFuture")
	d.Alter()
	expect.Eventually(t, "the values are purged", func() bool { return !enginetest.Holds(p.Config.IndexDir, sample.ID(3)) })
	d.Features = known
	d.Alter()
	expect.Equal(t, "state once the table is read again", p.SyncIndex(onID).Summary(), "ready 5/5")
}

func TestIndexIsDroppedOnlyIfItsTableIsGone(t *testing.T) {
	root, unmounted, others := sample.Warehouse(t, "kept", "removed"), sample.Warehouse(t, "unmounted"), sample.Warehouse(t, "anothers")
	catalog := restmock.New(t, "db|down")
	p := enginetest.StartConfig(t, enginetest.Config{Tables: []string{root, unmounted}, Catalogs: []string{catalog.Spec("lake")}, NoBackgroundSync: true})
	other := enginetest.StartConfig(t, enginetest.Config{Tables: []string{others}, IndexDir: p.Config.IndexDir, NoBackgroundSync: true})
	other.CreateIndex(enginetest.Named("anothers").With("on", "id"))
	for _, name := range []string{"kept", "removed", "unmounted", "lake.db.down"} {
		p.CreateIndex(enginetest.Named(name).With("on", "id"))
	}
	p.Stop()
	expect.NoError(t, os.RemoveAll(filepath.Join(root, "removed")))
	catalog.Change(func() {
		catalog.Trouble = func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadRequest) }
	})
	p.Config.PurgeAfter = enginetest.Soon
	p = enginetest.StartConfig(t, p.Config)
	expect.NoError(t, os.Rename(unmounted, filepath.Join(t.TempDir(), "aside")))
	p.AwaitDrop(p.Config.IndexDir, root, "a", 100)
	p.AwaitDrop(p.Config.IndexDir, root, "b", 101)
	expect.Equal(t, "tables with an index", p.TableStates(p.Upkeep.StoredIndexes), map[string]string{"anothers": "present", "down": "unreachable", "kept": "present", "unmounted": "gone"})

	catalog.Change(func() { catalog.Trouble, catalog.Tables = nil, nil })
	expect.Eventually(t, "the index of a table that left its catalog is dropped", func() bool { return !enginetest.Holds(p.Config.IndexDir, "/down") })
}
