package upkeep_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/restmock"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

const purgeAfter = 8 * time.Second

func TestValuesOfAFileThatLeftArePurgedInTime(t *testing.T) {
	for name, config := range map[string]enginetest.Config{
		"syncing": {PurgeAfter: purgeAfter}, "not syncing": {PurgeAfter: purgeAfter, NoBackgroundSync: true}, "failing to sync": {PurgeAfter: purgeAfter}, "restarted": {},
	} {
		t.Run(name, func(t *testing.T) {
			enginetest.WithFakeClock(t, func(t *testing.T) {
				d := tables.NewDelta(t, filepath.Join(t.TempDir(), "t"), "none")
				d.Append(sample.Items(0, 500, 1))
				d.Append(sample.Items(900, 901, 1)) // far less than a quarter of the segment
				leaving := d.Rows()[500]["_file"].(string)
				config.Tables = []string{d.Dir}
				p := enginetest.StartConfig(t, config)
				p.CreateIndex(onID.With("include", "note"))
				expect.Equal(t, "the index has the values", enginetest.Holds(p.Config.IndexDir, sample.ID(900)) && enginetest.Holds(p.Config.IndexDir, "900@1"), true)
				if name == "restarted" {
					p.Stop()
				}
				actions := []tables.Object{{"remove": tables.Object{"path": strings.NewReplacer("%", "%25", " ", "%20").Replace(leaving[len(d.Dir)+1:])}}}
				if name == "failing to sync" {
					actions = append(actions, tables.Object{"add": tables.Object{"path": "lost", "size": 100, "partitionValues": tables.Object{"color": "c0"}}})
				}
				tables.AwaitDiskClock(t)
				d.Commit(actions...)
				if name == "restarted" {
					p = enginetest.StartConfig(t, p.Config)
				}
				enginetest.Advance(purgeAfter)
				expect.Equal(t, "the index still has a value", enginetest.Holds(p.Config.IndexDir, sample.ID(900)) || enginetest.Holds(p.Config.IndexDir, "900@1"), false)
				expect.Equal(t, "files indexed", p.Describe().Indexes[0].FilesIndexed, 5)
			})
		})
	}
}

func TestValuesOfADroppedColumnArePurgedWithoutASync(t *testing.T) {
	enginetest.WithFakeClock(t, func(t *testing.T) {
		d := tables.NewDelta(t, filepath.Join(t.TempDir(), "t"), "name")
		d.Append(sample.Items(0, 50, 1))
		p := enginetest.StartConfig(t, enginetest.Config{Tables: []string{d.Dir}, PurgeAfter: purgeAfter, NoBackgroundSync: true})
		p.CreateIndex(onID.With("include", "*"))
		expect.Equal(t, "the index has the value", enginetest.Holds(p.Config.IndexDir, "37@1"), true)
		tables.AwaitDiskClock(t)
		d.Replace("note", rows.Field("note", rows.Text))
		enginetest.Advance(purgeAfter)
		expect.Equal(t, "the index still has the value", enginetest.Holds(p.Config.IndexDir, "37@1"), false)
		p.CheckIDs(onID.With("require_index", true), 0, 60, d.Rows())
	})
}

func TestIndexOfATableThatCanNoLongerBeReadIsEmptied(t *testing.T) {
	enginetest.WithFakeClock(t, func(t *testing.T) {
		d := tables.NewDelta(t, filepath.Join(t.TempDir(), "t"), "none")
		d.Append(sample.Items(0, 5, 1))
		p := enginetest.StartConfig(t, enginetest.Config{Tables: []string{d.Dir}, PurgeAfter: purgeAfter})
		p.CreateIndex(onID)
		known := d.Features
		d.Features = append(d.Features, "fromTheFuture")
		tables.AwaitDiskClock(t)
		d.Alter()
		enginetest.Advance(purgeAfter)
		expect.Equal(t, "the index still has a value", enginetest.Holds(p.Config.IndexDir, sample.ID(3)), false)
		d.Features = known
		tables.AwaitDiskClock(t)
		d.Alter()
		expect.Equal(t, "state once the table is read again", p.SyncIndex(onID).Summary(), "ready 5/5")
	})
}

func TestIndexIsDroppedOnlyIfItsTableIsGone(t *testing.T) {
	catalog := restmock.New(t, "db|down")
	catalog.Config.SetKeepAlivesEnabled(false)
	enginetest.WithFakeClock(t, func(t *testing.T) {
		root, unmounted, others := sample.Warehouse(t, "kept", "removed"), sample.Warehouse(t, "unmounted"), sample.Warehouse(t, "anothers")
		p := enginetest.StartConfig(t, enginetest.Config{Tables: []string{root, unmounted}, Catalogs: []string{catalog.Spec("lake")}, NoBackgroundSync: true})
		other := enginetest.StartConfig(t, enginetest.Config{Tables: []string{others}, IndexDir: p.Config.IndexDir, NoBackgroundSync: true})
		other.CreateIndex(enginetest.Named("anothers").With("on", "id"))
		for _, name := range []string{"kept", "removed", "unmounted", "lake.db.down"} {
			p.CreateIndex(enginetest.Named(name).With("on", "id"))
		}
		p.Stop()
		tables.AwaitDiskClock(t)
		expect.NoError(t, os.RemoveAll(filepath.Join(root, "removed")))
		catalog.Change(func() {
			catalog.Trouble = func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadRequest) }
		})
		p.Config.PurgeAfter = purgeAfter
		p = enginetest.StartConfig(t, p.Config)
		expect.NoError(t, os.Rename(unmounted, filepath.Join(t.TempDir(), "aside")))
		enginetest.Advance(2 * purgeAfter)
		expect.Equal(t, "tables with an index", p.TableStates(p.Upkeep.StoredIndexes), map[string]string{"anothers": "present", "down": "unreachable", "kept": "present", "unmounted": "gone"})

		catalog.Change(func() { catalog.Trouble, catalog.Tables = nil, nil })
		enginetest.Advance(purgeAfter)
		expect.Equal(t, "a table that left its catalog has an index", enginetest.Holds(p.Config.IndexDir, "/down"), false)
	})
}
