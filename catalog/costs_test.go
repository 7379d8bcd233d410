package catalog_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/testkit/buckets"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/mocklake"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

const crowd = storage.SmallFolder + 50

// count returns how often do uses storage, by operation.
func count(store *enginetest.Hooks, do func()) map[string]int {
	var lists, others atomic.Int64
	store.Set(func(_ context.Context, operation string) error {
		if operation == "list" {
			lists.Add(1)
		} else {
			others.Add(1)
		}
		return nil
	})
	defer store.Set(nil)
	do()
	return map[string]int{"list": int(lists.Load()), "other": int(others.Load())}
}

// linkTables makes tables that have the same one file.
func linkTables(t *testing.T, root string, names ...string) {
	file := sample.WriteItems(t, t.TempDir(), "0.parquet", 0, 1)[0]["_file"].(string)
	for _, name := range names {
		expect.NoError(t, os.MkdirAll(filepath.Join(root, name), 0o700))
		expect.NoError(t, os.Link(file, filepath.Join(root, name, "0.parquet")))
	}
}

func numbered(pattern string, n int) (names []string) {
	for i := range n {
		names = append(names, fmt.Sprintf(pattern, i))
	}
	return names
}

func TestUnknownNameListsOnlyWhereItCouldBe(t *testing.T) {
	root := t.TempDir()
	linkTables(t, root, slices.Concat(numbered("t%04d", crowd), numbered("sales.db/t%d", 20))...)
	tables.AwaitDiskClock(t)
	p, store, _ := enginetest.StartHooked(t, root, t.TempDir())
	expect.Error(t, p.TryPlan(enginetest.Named("t0300x")), fault.NotFound, `"t0300"`)
	expect.Error(t, p.TryPlan(enginetest.Named("nothing")), fault.NotFound)
	for name, lists := range map[string]int{"t0300x": 0, "other.t1": 0, "SALES.t77": 1, "t0001.inner": 1} {
		used := count(store, func() { expect.Error(t, p.TryPlan(enginetest.Named(name)), fault.NotFound, "nearest") })
		if used["list"] != lists || used["other"] > 4 {
			t.Errorf("the name %s used storage %v", name, used)
		}
	}
	for folder, name := range map[string]string{"New": "nEW", "sales.db/new": "sales.new", "a.b/c.d": "a.b.c.d", "t0001/inner": "t0001.inner"} {
		linkTables(t, root, folder)
		if used := count(store, func() { expect.NoError(t, p.TryPlan(enginetest.Named(name))) }); used["list"] > 10 {
			t.Errorf("the new table %s used storage %v", name, used)
		}
	}
	linkTables(t, root, "x.y", "x/y")
	expect.Error(t, p.TryPlan(enginetest.Named("x.y")), fault.Invalid, "ambiguous")
	expect.Equal(t, "tables", len(p.Listed()), crowd+20+5)
}

func TestUntouchedFolderOfManyFilesIsNotListedAgain(t *testing.T) {
	root := t.TempDir()
	linkTables(t, root, "t", "t/inner")
	for _, name := range numbered("t/more-%d.parquet", crowd) {
		expect.NoError(t, os.Link(filepath.Join(root, "t/0.parquet"), filepath.Join(root, name)))
	}
	tables.AwaitDiskClock(t)
	p, store, _ := enginetest.StartHooked(t, root, t.TempDir())
	listed := func() { expect.Equal(t, "tables", p.Listed(), []string{"t", "t.inner"}) }
	expect.Equal(t, "first listings", count(store, listed)["list"], 3)
	expect.Equal(t, "later listings", count(store, listed)["list"], 2)
	linkTables(t, root, "t/new")
	expect.Equal(t, "tables", p.Listed(), []string{"t", "t.inner", "t.new"})
}

func TestNoCallIsStuckBehindAListing(t *testing.T) {
	enginetest.WithFakeClock(t, func(t *testing.T) {
		root := t.TempDir()
		linkTables(t, root, "t")
		p, store, _ := enginetest.StartHooked(t, root, t.TempDir())
		expect.Equal(t, "tables", p.Listed(), []string{"t"})
		finish := make(chan struct{})
		defer close(finish)
		store.At(0, func(context.Context, string) error {
			<-finish
			return nil
		})
		enginetest.Advance(0)
		go func() { _, _ = p.Engine.TableNames(p.Ctx) }()
		enginetest.Advance(0)
		expect.Error(t, p.TryPlan(enginetest.Named("unknown")), fault.NotFound)
		ctx, cancel := context.WithCancel(p.Ctx)
		go func() {
			enginetest.Advance(0)
			cancel()
		}()
		_, err := p.Engine.TableNames(ctx)
		expect.Equal(t, "a second listing gives up", errors.Is(err, context.Canceled), true)
	})
}

// countWholeListings counts those of a mock's folder, whose prefix ends in a slash.
func countWholeListings(mock *buckets.Mock, prefix string) *atomic.Int64 {
	whole := new(atomic.Int64)
	mock.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		if query := r.URL.Query(); buckets.IsListing(r) && query.Get("prefix") == prefix && !query.Has("start-after") && !query.Has("continuation-token") {
			whole.Add(1)
		}
		serve(w, r)
	})
	return whole
}

func TestCrowdedRootOfATableIsListedOnce(t *testing.T) {
	mock, root := mocklake.New(t)
	d := tables.NewDelta(t, filepath.Join(root, "t"), "none")
	d.Append(sample.Items(0, 2, 1))
	for _, name := range numbered("removed-%d.parquet", crowd) {
		tables.WriteFile(t, filepath.Join(d.Dir, name), []byte("PAR1"))
	}
	p, whole := mocklake.Start(t, mocklake.Config()), countWholeListings(mock, "root/t/")
	l := sample.LakeTable{Name: "t", Value: "note"}
	for i := range 2 {
		expect.NoError(t, p.TryReadLake(l, d.Rows()))
		expect.Equal(t, "tables", p.Listed(), []string{"t"})
		expect.Error(t, p.TryPlan(enginetest.Named("t.inner")), fault.NotFound)
		d.Append(sample.Items(10+i, 11+i, 1))
	}
	expect.Equal(t, "listings of the root", whole.Load(), 1)

	tables.NewHudi(t, d.Dir, 9, true).Begin().Base("a/g", sample.Items(0, 1, 1)).Commit()
	expect.Error(t, p.TryPlan(tableT), fault.Unsupported, "delta", "hudi")
	expect.NoError(t, os.RemoveAll(d.Dir))
	expect.Equal(t, "tables", len(p.Listed()), 0)
}

func TestLongDeltaLogIsFollowedFromItsEnd(t *testing.T) {
	history := func(t *testing.T, root string, p *enginetest.Harness, listingsOfLog func(do func()) int) {
		d := tables.NewDelta(t, filepath.Join(root, "t"), "none")
		d.Append(sample.Items(0, 2, 1))
		for range crowd {
			d.Commit()
		}
		d.Checkpoint(tables.Checkpoint{})
		first, l := d.Version(), sample.LakeTable{Name: "t", Value: "note"}
		expect.NoError(t, p.TryReadLake(l, d.Rows()))
		expect.Equal(t, "listings", listingsOfLog(func() {
			for i := range 3 {
				d.Append(sample.Items(10+i, 11+i, 1))
				d.Commit()
				d.Checkpoint(tables.Checkpoint{})
				expect.NoError(t, p.TryReadLake(l, d.Rows()))
				expect.Equal(t, "earlier rows", len(p.Get(tableT.With("version", fmt.Sprint(first+i))).Rows), len(d.Rows(first+i)))
			}
		}), 0)

		// The log is cleaned up to the checkpoint that was read, and then past all that is known.
		clean := func(end int) {
			names, _ := filepath.Glob(filepath.Join(d.Dir, "_delta_log/0*"))
			for _, name := range names {
				if filepath.Base(name) < fmt.Sprintf("%020d", end) {
					expect.NoError(t, os.Remove(name))
				}
			}
		}
		clean(5)
		expect.Precondition(t, p.TryPlan(tableT.With("version", "3")), "snapshot expired")
		d.Append(sample.Items(20, 21, 1))
		d.Append(sample.Items(21, 22, 1))
		d.Checkpoint(tables.Checkpoint{})
		clean(d.Version())
		got := p.Read(tableT.With("columns", []string{"id"}, "filter", "id >= '"+sample.ID(20)+"'"))
		rows.Same(t, "rows", got.Rows, rows.Project(sample.Items(20, 22, 1), "id"))
	}
	t.Run("disk", func(t *testing.T) {
		root := t.TempDir()
		p, store, _ := enginetest.StartHooked(t, root, t.TempDir())
		history(t, root, p, func(do func()) int { return count(store, do)["list"] })
	})
	t.Run("store", func(t *testing.T) {
		mock, root := mocklake.New(t)
		history(t, root, mocklake.Start(t, mocklake.Config()), func(do func()) int {
			whole := countWholeListings(mock, "root/t/_delta_log/")
			do()
			return int(whole.Load())
		})
	})
}

func TestTimeTravelHoldsUpNoCommitAndKeepsTheLatestSnapshot(t *testing.T) {
	w := sample.NewIceberg(t)
	var versions []string
	for i := range 12 {
		versions = append(versions, w.Commit(sample.IcebergRows(i, i+1)))
	}
	p, store, _ := enginetest.StartHooked(t, w.Dir, t.TempDir(), enginetest.NoCache)
	table, err := p.Engine.Catalog.Table(p.Ctx, "t")
	expect.NoError(t, err)
	latest, err := table.OpenLatest(p.Ctx)
	expect.NoError(t, err)
	for _, version := range versions[1:] {
		expect.NoError(t, p.TryPlan(tableT.With("version", version)))
	}
	again, err := table.OpenLatest(p.Ctx)
	expect.Equal(t, "the latest snapshot is the one that was planned before", again == latest && err == nil, true)

	// The traveller stops at its first read of a manifest list, and the commit and its read happen right there.
	var committed atomic.Bool
	store.Set(func(_ context.Context, operation string) error {
		if operation == "open" && inPlanning() && !committed.Swap(true) {
			w.Commit(sample.IcebergRows(20, 21))
			p.WantIceberg(tableT, w.Live())
		}
		return nil
	})
	expect.Equal(t, "rows of the first version", len(p.Get(tableT.With("version", versions[0])).Rows), 1)
	expect.Equal(t, "the commit was made during planning", committed.Load(), true)
}

func inPlanning() bool { return strings.Contains(string(debug.Stack()), "reader.Plan(") }
