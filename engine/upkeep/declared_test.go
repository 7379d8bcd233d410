package upkeep_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/lakeflight/lakeflight/engine"
	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
	"github.com/lakeflight/lakeflight/internal/wire"
)

// declaring is the configuration of one root, with indexes on the table "t".
func declaring(root string, indexes ...engine.DeclaredIndex) enginetest.Config {
	for i := range indexes {
		indexes[i].Table = "t"
	}
	return enginetest.Config{Tables: []string{root}, Indexes: indexes}
}

func on(column string, include ...string) engine.DeclaredIndex {
	return engine.DeclaredIndex{On: []string{column}, Include: include}
}

// wantIndexes takes each index as "ON+INCLUDE STATE".
func wantIndexes(t *testing.T, p *enginetest.Harness, want ...string) {
	t.Helper()
	var got []string
	for _, ix := range enginetest.Act[wire.Description](p, "describe", tableT).Indexes {
		got = append(got, strings.Join(append(ix.On, ix.Include...), "+")+" "+ix.State)
	}
	expect.Equal(t, "indexes", got, want)
}

func wantTrouble(t *testing.T, p *enginetest.Harness, mentions ...string) {
	t.Helper()
	troubles := p.Upkeep.Troubles()
	expect.Equal(t, "troubles", len(troubles), len(mentions))
	for i := 0; i < len(troubles) && i < len(mentions); i++ {
		if !strings.Contains(troubles[i].Error, mentions[i]) {
			t.Errorf("got %+v, want %q", troubles[i], mentions[i])
		}
	}
}

func TestReplicasBuildADeclaredIndexAtOnce(t *testing.T) {
	t.Parallel()
	for range expect.Size(5, 2) {
		f := sample.NewFolder(t, 3)
		config := declaring(f.Dir, on("ID", "note"), on("size"))
		config.IndexDir, config.Warm = t.TempDir(), true
		var replicas []*enginetest.Harness
		for range 4 {
			replicas = append(replicas, enginetest.StartConfig(t, config))
		}
		for _, p := range replicas {
			<-p.Upkeep.Ready
		}
		for _, p := range replicas {
			wantIndexes(t, p, "id+note ready", "size ready")
			expect.Equal(t, "access", p.CheckFolder(f, required).Access, enginetest.Access{Index: 3})
			expect.Equal(t, "failed syncs", p.Engine.Totals.SyncFailures.Load(), 0)
			wantTrouble(t, p)
		}
		for _, p := range replicas {
			p.Stop()
		}
	}
}

func TestWarmingWaitsForDeclaredIndexesButNotForTheirTroubles(t *testing.T) {
	t.Parallel()
	config := declaring(sample.NewFolder(t, 2).Dir, on("id", "*"), on("colour"), on("size", "notes"), engine.DeclaredIndex{})
	config.Warm, config.Indexes = true, append(config.Indexes, engine.DeclaredIndex{Table: "T", On: []string{"ts"}})
	p := enginetest.StartConfig(t, config)
	<-p.Upkeep.Ready
	wantIndexes(t, p, "id+* ready")
	wantTrouble(t, p, `no column "colour"; the nearest is "color"`, `include: no column "notes"`, "has no key", `no table "T"; the nearest is "t"`)
	expect.Equal(t, "lines logged", strings.Count(p.Log.String(), "a declaration does not hold"), 4)
}

func TestADeclaredIndexFollowsItsTable(t *testing.T) {
	t.Parallel()
	enginetest.WithFakeClock(t, func(t *testing.T) {
		root := sample.Warehouse(t, "other")
		config := declaring(root, on("id"))
		config.PurgeAfter = time.Minute
		p := enginetest.StartConfig(t, config)
		p.Ctx = t.Context() // the clock moves past the usual deadline
		for round := range 2 {
			enginetest.Advance(2 * time.Minute)
			wantTrouble(t, p, `no table "t"`)
			if stored, _ := os.ReadDir(p.Config.IndexDir); len(stored) > 0 {
				t.Errorf("a table that is not there has indexes: %v", stored)
			}
			tables.AwaitDiskClock(t)
			items := sample.WriteItems(t, root, "t/0.parquet", round, 10)
			enginetest.Advance(2 * time.Minute)
			wantTrouble(t, p)
			wantIndexes(t, p, "id ready")
			p.CheckIDs(required, 0, 20, items)
			tables.AwaitDiskClock(t)
			expect.NoError(t, os.RemoveAll(filepath.Join(root, "t")))
		}
	})
}

func TestADeclaredIndexWaitsForItsStores(t *testing.T) {
	t.Parallel()
	enginetest.WithFakeClock(t, func(t *testing.T) {
		stores := new(enginetest.Hooks)
		stores.Set(func(context.Context, string) error { return fault.New(fault.Unavailable, "the store is down") })
		config := declaring("s3://tables"+sample.Warehouse(t, "t"), on("id"))
		config.IndexDir, config.Buckets, config.Warm = "s3://indexes"+t.TempDir(), stores, true
		p := enginetest.StartConfig(t, config)
		<-p.Upkeep.Ready
		wantTrouble(t, p, "the store is down")
		stores.Set(nil)
		enginetest.Advance(5 * time.Second)
		wantTrouble(t, p)
		wantIndexes(t, p, "id ready")
	})
}

func TestOnlyAServerThatDoesNotDeclareAnIndexDropsIt(t *testing.T) {
	t.Parallel()
	enginetest.WithFakeClock(t, func(t *testing.T) {
		p := enginetest.StartConfig(t, declaring(sample.NewFolder(t, 1).Dir, on("id")))
		enginetest.Advance(time.Second)
		expect.Error(t, p.ActionError("drop_index", tableT), fault.Invalid, "declared in the server's configuration")
		p.CreateIndex(tableT.With("on", "size"))
		enginetest.Act[struct{}](p, "drop_index", tableT.With("on", "size"))

		config := p.Config
		config.Indexes = nil
		enginetest.Act[struct{}](enginetest.StartConfig(t, config), "drop_index", onID)
		enginetest.Advance(3 * time.Second)
		wantIndexes(t, p, "id ready")
	})
}

func TestReplicasThatDeclareOtherColumnsSettleOnAllOfThem(t *testing.T) {
	t.Parallel()
	enginetest.WithFakeClock(t, func(t *testing.T) {
		p := enginetest.StartConfig(t, declaring(sample.NewFolder(t, 1).Dir, on("id", "note")))
		enginetest.Advance(time.Second)
		for _, step := range [][2]string{{"color", "id+note+color ready"}, {"*", "id+* ready"}, {"size", "id+* ready"}} {
			config := declaring(p.Config.Tables[0], on("id", step[0]))
			config.IndexDir = p.Config.IndexDir
			enginetest.StartConfig(t, config)
			enginetest.Advance(5 * time.Second)
			wantIndexes(t, p, step[1])
		}
	})
}

func TestWithoutTheBackgroundSyncNothingIsBuilt(t *testing.T) {
	t.Parallel()
	config := declaring(sample.NewFolder(t, 1).Dir, on("id"))
	config.NoBackgroundSync, config.Warm = true, true
	p := enginetest.StartConfig(t, config)
	<-p.Upkeep.Ready
	wantIndexes(t, p)
}

func TestADeclaredKeyIsTheDefaultAndChangesNoMerge(t *testing.T) {
	t.Parallel()
	h, _ := sample.ChangedHudi(t)
	want := h.Snapshot(tables.Latest)
	config := declaring(h.Dir, engine.DeclaredIndex{})
	config.Keys, config.Warm = map[string][]string{"t": {"COLOR"}}, true
	p := enginetest.StartConfig(t, config)
	<-p.Upkeep.Ready
	expect.Equal(t, "key", p.Describe().Key, []string{"color"})
	wantIndexes(t, p, "color ready")
	p.CheckRead(tableT, want)
	p.CheckIDs(tableT, 0, 100, want)
	found := p.Lookup(required.With("columns", []string{"id"}), sample.Keys(rows.Text, "c1"))
	matches := rows.Where(want, func(row rows.Row) bool { return row["color"] == "c1" })
	if len(found.Rows) != len(matches) || len(matches) < 2 {
		t.Errorf("got %d rows, want %d", len(found.Rows), len(matches))
	}
	p.CreateIndex(onID)
	expect.Equal(t, "the index of an action without on", p.SyncIndex(tableT).On, []string{"color"})
}

func TestADeclaredKeyThatDoesNotFitFailsOnlyTheCallsThatUseIt(t *testing.T) {
	t.Parallel()
	h, _ := sample.ChangedHudi(t)
	p := enginetest.StartConfig(t, enginetest.Config{Tables: []string{h.Dir}, Keys: map[string][]string{"t": {"colour"}}, Warm: true})
	<-p.Upkeep.Ready
	wantTrouble(t, p, `no column "colour"`)
	expect.Error(t, p.LookupError(tableT), fault.Invalid, "the key in the server's configuration", `"colour"`)
	expect.Equal(t, "key", p.Describe().Key, []string{"colour"})
	p.CheckIDs(tableT, 0, 100, h.Snapshot(tables.Latest))

	_, err := enginetest.TryStart(t, enginetest.Config{Tables: []string{h.Dir}, Keys: map[string][]string{"t": {}}})
	expect.Error(t, err, fault.Invalid, `the key of table "t"`)
}
