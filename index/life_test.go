package index_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/limits"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

func TestIndexIsCreatedUsedAndDropped(t *testing.T) {
	f := sample.NewFolder(t, 3)
	p := enginetest.Start(t, f.Dir, enginetest.NoCache)
	expect.Equal(t, "splits scanned", p.CheckFolder(f, tableT).Access.Scan, 3)
	expect.Error(t, p.ActionError("sync_index", onID), fault.NotFound, "no index")
	expect.Error(t, p.ActionError("create_index", tableT), fault.Invalid, "on")
	expect.Error(t, p.ActionError("create_index", tableT.With("on", "tags")), fault.Invalid, "tags")

	var state enginetest.IndexState
	progress, err := p.TryAct("create_index", onID, &state)
	expect.NoError(t, err)
	if len(progress) == 0 || !strings.Contains(progress[0], `"progress"`) {
		t.Errorf("progress messages: %q", progress)
	}
	expect.Equal(t, "state", state.Summary(), "ready 3/3")
	expect.Equal(t, "version", state.Version, p.Describe().Version)
	expect.Equal(t, "described", p.Describe().Indexes, []enginetest.IndexState{state})
	info, err := os.Stat(enginetest.Segments(t, p.Config.IndexDir)[0])
	expect.NoError(t, err)
	expect.Equal(t, "bytes", state.Bytes, info.Size())
	expect.Equal(t, "created again", p.CreateIndex(onID), state)

	used := p.CheckFolder(f, required)
	if used.Access.Index != 3 || used.Access.Scan != 0 || used.IndexBytesRead == 0 || used.DataFilesRead != 0 || used.BytesRead != 0 {
		t.Errorf("with the index: %+v", used)
	}
	if unused := p.CheckFolder(f, tableT.With("access", "scan")); unused.Access.Scan != 3 || unused.IndexBytesRead != 0 || unused.DataFilesRead != 3 {
		t.Errorf("with access=scan: %+v", unused)
	}
	expect.Equal(t, "rows by the only index", len(p.Lookup(tableT, sample.IDs(5, 8)).Rows), 3)

	expect.Error(t, p.ActionError("drop_index", tableT.With("on", "color")), fault.NotFound, "color")
	expect.NoError(t, p.ActionError("drop_index", onID))
	expect.Equal(t, "left in the index directory", tables.Listing(t, p.Config.IndexDir), nil)
	expect.Equal(t, "indexes", len(p.Describe().Indexes), 0)
	expect.Equal(t, "splits scanned", p.CheckFolder(f, tableT).Access.Scan, 3)
	expect.Error(t, p.ActionError("drop_index", onID), fault.NotFound)
}

func TestSyncReadsOnlyNewFiles(t *testing.T) {
	f := sample.NewFolder(t, 2)
	indexDir := t.TempDir()
	p, store, _ := enginetest.StartHooked(t, f.Dir, indexDir)
	p.Describe() // which reads the footers
	var opens atomic.Int64
	store.Set(func(_ context.Context, operation string) error {
		if operation == "open" {
			opens.Add(1)
		}
		return nil
	})
	created := p.CreateIndex(onID)
	before, opensOfTwo := enginetest.Segments(t, indexDir), opens.Load()
	expect.Equal(t, "the build opens files", opensOfTwo >= 2, true)
	f.Add()
	behind := p.Describe().Indexes[0]
	expect.Equal(t, "state", behind.Summary(), "behind 2/3")
	expect.Equal(t, "last version covered", behind.Version, created.Version)
	expect.Equal(t, "access", p.CheckFolder(f, tableT).Access, enginetest.Access{Index: 2, Scan: 1})

	opens.Store(0)
	expect.Equal(t, "state", p.SyncIndex(tableT).Summary(), "ready 3/3")
	expect.Equal(t, "files opened by the sync", opens.Load(), opensOfTwo/2)
	if after := enginetest.Segments(t, indexDir); len(after) != 2 || !slices.Contains(after, before[0]) {
		t.Errorf("segments went from %q to %q", before, after)
	}
	p.CheckFolder(f, required)
}

func TestSyncCoversBlocksAppendedToALog(t *testing.T) {
	h := sample.NewHudi(t, 6)
	h.Begin().Base("a/g", sample.Items(0, 20, 1)).Commit()
	h.Begin().Log("a/g", sample.Upserts(15, 25, 2)).Commit()
	p := enginetest.Start(t, h.Dir)
	expect.Equal(t, "state", p.CreateIndex(tableT).Summary(), "ready 2/2")
	h.Begin().Log("a/g", sample.Upserts(22, 30, 3)).Commit()
	expect.Equal(t, "state", p.Describe().Indexes[0].Summary(), "behind 1/2")
	p.CheckIDs(tableT, 0, 40, h.Snapshot(tables.Latest))
	expect.Equal(t, "state", p.SyncIndex(tableT).Summary(), "ready 2/2")
	p.CheckIDs(required, 0, 40, h.Snapshot(tables.Latest))
}

func TestReplacedFileIsNotAnsweredFromTheIndex(t *testing.T) {
	f := sample.NewFolder(t, 1)
	p := enginetest.Start(t, f.Dir)
	p.CreateIndex(onID)
	p.CheckFolder(f, required)
	reversed := sample.Items(0, 100, 1)
	slices.Reverse(reversed)
	f.Rows = tables.WriteParquet(t, f.Path(0), sample.Schema, reversed, tables.Layout{})
	expect.Equal(t, "access", p.CheckFolder(f, tableT).Access, enginetest.Access{Scan: 1})
}

func TestIndexIsBuiltInParts(t *testing.T) {
	f := sample.NewFolder(t, 9)
	config := enginetest.Config{Tables: []string{f.Dir}, IndexDir: t.TempDir(), NoBackgroundSync: true}
	indexed := 0
	for part := range 3 {
		p := enginetest.StartConfig(t, config)
		state := p.CreateIndex(onID.With("version", p.Describe().Version, "part", part, "parts", 3))
		if state.FilesIndexed < indexed || (state.State == "ready") != (state.FilesIndexed == 9) {
			t.Errorf("after part %d and %d files: %+v", part, indexed, state)
		}
		indexed = state.FilesIndexed
		expect.Equal(t, "splits from the index", p.CheckFolder(f, tableT).Access.Index, indexed)
		expect.Error(t, p.ActionError("sync_index", onID.With("part", 3, "parts", 3)), fault.Invalid, "part")
	}
	expect.Equal(t, "files indexed", indexed, 9)
}

func TestIndexSurvivesARestart(t *testing.T) {
	f := sample.NewFolder(t, 2)
	p := enginetest.Start(t, f.Dir)
	state := p.CreateIndex(onID)
	before := tables.Listing(t, p.Config.IndexDir)
	p.Stop()
	p = enginetest.StartConfig(t, p.Config)
	expect.Equal(t, "access", p.CheckFolder(f, required).Access, enginetest.Access{Index: 2})
	expect.Equal(t, "state", p.SyncIndex(onID), state)
	expect.Equal(t, "index directory", tables.Listing(t, p.Config.IndexDir), before)
}

func TestSegmentsAreMerged(t *testing.T) {
	t.Parallel()
	f := sample.NewFolder(t, 1)
	p := enginetest.Start(t, f.Dir)
	p.CreateIndex(onID)
	for range 14 {
		f.Add()
		p.SyncIndex(onID)
		if n := len(enginetest.Segments(t, p.Config.IndexDir)); n > 4 {
			t.Fatalf("%d files have %d segments", f.Files, n)
		}
	}
	p.CheckFolder(f, required)
}

func TestSyncPurgesRemovedFiles(t *testing.T) {
	f := sample.NewFolder(t, 8)
	p := enginetest.Start(t, f.Dir)
	holds := func(key string) bool {
		return slices.ContainsFunc(enginetest.Segments(t, p.Config.IndexDir), func(file string) bool {
			data, err := os.ReadFile(file)
			expect.NoError(t, err)
			return bytes.Contains(data, []byte(key))
		})
	}
	p.CreateIndex(onID)
	expect.Equal(t, "the index holds the key", holds(sample.ID(350)), true)
	f.Remove(3)
	p.CheckFolder(f, required)
	expect.Equal(t, "state", p.SyncIndex(onID).Summary(), "ready 7/7")
	expect.Equal(t, "the index holds the key", holds(sample.ID(350)), false)
	p.CheckFolder(f, required)
}

func TestSegmentDamagedMidStream(t *testing.T) {
	flip := func(at func(size int) int) func(*testing.T, string) {
		return func(t *testing.T, file string) {
			tables.Rewrite(t, file, func(data []byte) []byte {
				data[at(len(data))] ^= 0x10
				return data
			})
		}
	}
	for name, damage := range map[string]func(*testing.T, string){
		"flipped page":    flip(func(size int) int { return size / 2 }),
		"flipped trailer": flip(func(size int) int { return size - 10 }),
		"truncated":       func(t *testing.T, file string) { expect.NoError(t, os.Truncate(file, 500)) },
		"emptied":         func(t *testing.T, file string) { expect.NoError(t, os.Truncate(file, 0)) },
		"deleted":         func(t *testing.T, file string) { expect.NoError(t, os.Remove(file)) },
	} {
		t.Run(name, func(t *testing.T) {
			f := sample.NewFolder(t, 2)
			p := enginetest.Start(t, f.Dir, enginetest.NoCache)
			p.CreateIndex(onID)
			file := enginetest.Segments(t, p.Config.IndexDir)[0]
			f.Add()
			p.SyncIndex(onID)

			want := enginetest.LookupCase{On: tables.Columns[:1], Batches: [][]rows.Row{sample.Items(0, 310, 0)}}.Expect(f.Rows)[0]
			stream := p.OpenLookup(onID)
			for batch := range 3 {
				a, err := stream.Answer(sample.IDs(0, 310))
				expect.NoError(t, err)
				if rows.Same(t, fmt.Sprint("batch ", batch), a.Rows, want); batch == 0 {
					damage(t, file)
				}
			}
			expect.Equal(t, "state", p.SyncIndex(onID).Summary(), "ready 3/3")
			p.CheckFolder(f, required)

			restarted := enginetest.StartConfig(t, p.Config)
			restarted.CheckFolder(f, tableT)
			expect.Equal(t, "state after a restart", restarted.SyncIndex(onID).Summary(), "ready 3/3")
			restarted.CheckFolder(f, required)
		})
	}
}

func TestDamagedDefinitionIsReplaced(t *testing.T) {
	f := sample.NewFolder(t, 2)
	p := enginetest.Start(t, f.Dir)
	p.CreateIndex(onID)
	expect.NoError(t, os.Truncate(filepath.Join(filepath.Dir(enginetest.Segments(t, p.Config.IndexDir)[0]), "definition.json"), 9))
	p = enginetest.StartConfig(t, p.Config)
	p.CheckFolder(f, tableT)
	expect.Equal(t, "state", p.CreateIndex(onID).Summary(), "ready 2/2")
	expect.Equal(t, "segments", len(enginetest.Segments(t, p.Config.IndexDir)), 1)
}

func TestUnwritableIndexDirFailsNoLookup(t *testing.T) {
	f := sample.NewFolder(t, 2)
	blocked := filepath.Join(t.TempDir(), "file") // which stops root too, as permissions would not
	tables.WriteFile(t, blocked, nil)
	p := enginetest.StartConfig(t, enginetest.Config{Tables: []string{f.Dir}, IndexDir: filepath.Join(blocked, "indexes")})
	expect.Error(t, p.ActionError("create_index", onID), fault.Unavailable, blocked)
	p.CheckFolder(f, tableT)
	p.CheckRead(tableT.With("filter", "id = 'k00007'"), f.Rows[7:8])
}

func TestFailedSyncShowsAndFailsNoLookup(t *testing.T) {
	f := sample.NewFolder(t, 1)
	p := enginetest.Start(t, f.Dir, enginetest.WithBudget(enginetest.TinyBudget))
	p.CreateIndex(onID)
	for range 5 {
		f.Add()
	}
	scratch := filepath.Join(t.TempDir(), "scratch")
	t.Setenv("TMPDIR", scratch) // so the sort cannot spill
	expect.Error(t, p.ActionError("sync_index", onID), fault.Unavailable, scratch)
	state := p.Describe().Indexes[0]
	if state.Summary() != "failed 1/6" || !strings.Contains(state.Error, scratch) || !strings.Contains(p.Log.String(), scratch) {
		t.Errorf("the state is %+v, and the log %q", state, p.Log)
	}
	p.CheckIDs(tableT, 50, 350, f.Rows)

	expect.NoError(t, os.Mkdir(scratch, 0o755))
	expect.Equal(t, "state", p.SyncIndex(onID).Summary(), "ready 6/6")
	p.CheckIDs(required, 50, 350, f.Rows)
	expect.Equal(t, "scratch files", tables.Listing(t, scratch), nil)
}

func TestTwoServersShareAnIndexDir(t *testing.T) {
	t.Parallel()
	f := sample.NewFolder(t, 1)
	config := enginetest.Config{Tables: []string{f.Dir}, IndexDir: t.TempDir()}
	peers := []*enginetest.Harness{enginetest.StartConfig(t, config), enginetest.StartConfig(t, config, enginetest.NoCache)}
	peers[0].CreateIndex(onID)
	for range 8 {
		f.Add()
		var syncs sync.WaitGroup
		for _, p := range peers {
			syncs.Go(func() {
				if err := p.ActionError("sync_index", onID); err != nil {
					t.Error(err)
				}
			})
		}
		for _, p := range peers {
			p.CheckFolder(f, tableT)
		}
		syncs.Wait()
	}
	for _, p := range peers {
		expect.Equal(t, "state", p.SyncIndex(onID).Summary(), "ready 9/9")
	}
	settled := enginetest.Segments(t, config.IndexDir)
	for _, p := range peers {
		p.SyncIndex(onID)
		p.CheckFolder(f, required)
	}
	if now := enginetest.Segments(t, config.IndexDir); !slices.Equal(now, settled) || len(now) > 4 {
		t.Errorf("with no new file, segments went from %q to %q", settled, now)
	}

	expect.NoError(t, peers[1].ActionError("drop_index", onID))
	peers[0].CheckFolder(f, tableT)
	expect.Equal(t, "indexes", len(peers[0].Describe().Indexes), 0)
}

func TestNothingIsWrittenInATable(t *testing.T) {
	h := sample.NewHudi(t, 9)
	h.Begin().Base("a/g", sample.Items(0, 300, 1)).Commit()
	h.Begin().Log("a/g", sample.Upserts(100, 400, 2)).Commit()
	root := filepath.Dir(h.Dir)
	before := tables.Listing(t, root)
	p := enginetest.StartConfig(t, enginetest.Config{Tables: []string{root}}, enginetest.WithBudget(enginetest.TinyBudget))
	p.CreateIndex(tableT)
	p.CheckIDs(tableT, 50, 150, h.Snapshot(tables.Latest))
	p.CheckRead(tableT, h.Snapshot(tables.Latest))
	expect.NoError(t, p.ActionError("drop_index", tableT))
	p.Stop()
	expect.Equal(t, "the root", tables.Listing(t, root), before)
}

func TestLargeIndexUnderASmallBudget(t *testing.T) {
	t.Parallel()
	const size = 40_000 // several sort buckets and many pages, with keys that span pages
	schema, all := rows.Schema(rows.Field("n", rows.Long)), make([]rows.Row, size)
	for i := range all {
		all[i] = rows.Row{"n": int64(i % 30_000 * min(i%4, 1))}
	}
	dir := filepath.Join(t.TempDir(), "t")
	all = tables.WriteParquet(t, filepath.Join(dir, "0.parquet"), schema, all, tables.Layout{GroupRows: 9000})
	p := enginetest.Start(t, dir, enginetest.WithBudget(1<<20))
	p.CreateIndex(tableT.With("on", "n"))
	p.CheckLookup(required, enginetest.LookupCase{On: []arrow.Field{schema.Field(0)}, Batches: [][]rows.Row{all[9000:12000]}}, all)
}

func TestBuildsPastTheLimitWait(t *testing.T) {
	enginetest.WithFakeClock(t, func(t *testing.T) {
		config := enginetest.Config{Tables: []string{sample.NewFolder(t, 1).Dir}, NoBackgroundSync: true, Limits: limits.Limits{MaxBuilds: 1}}
		p := enginetest.StartConfig(t, config)
		builds := p.Engine.Env.Builds
		builds <- struct{}{}
		done := make(chan error, 1)
		go func() { done <- p.ActionError("create_index", onID) }()
		enginetest.Advance(time.Second)
		expect.Equal(t, "state while another build runs", p.Describe().Indexes[0].Summary(), "behind 0/1")
		<-builds
		expect.NoError(t, <-done)
	})
}
