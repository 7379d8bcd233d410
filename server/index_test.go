package server

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"google.golang.org/grpc/codes"

	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

var (
	onID     = tableT.with("on", "id")
	required = tableT.with("require_index", true)
	// noCache makes every call read storage.
	noCache = settings{Workers: 2, BatchRows: 64 << 10, MinShare: 2 << 20, Cache: 1, Budget: 64 << 20}.apply
)

func segments(t testing.TB, indexDir string) []string {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(indexDir, "*", "*", "*.segment"))
	check(t, err)
	return files
}

// listing returns every file and folder beneath a folder, with its size and time.
func listing(t testing.TB, dir string) (entries []string) {
	t.Helper()
	check(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == dir {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			entries = append(entries, fmt.Sprint(path, info.Size(), info.ModTime()))
		}
		return err
	}))
	return entries
}

func (s indexState) summary() string {
	return fmt.Sprintf("%s %d/%d", s.State, s.FilesIndexed, s.FilesTotal)
}

// folder is the plain table "t", with 100 items a file.
type folder struct {
	t     *testing.T
	dir   string
	files int
	rows  []rows.Row
}

func newFolder(t *testing.T, files int) *folder {
	f := &folder{t: t, dir: filepath.Join(t.TempDir(), "t")}
	for range files {
		f.add()
	}
	return f
}

func (f *folder) path(n int) string { return filepath.Join(f.dir, fmt.Sprint(n, ".parquet")) }

func (f *folder) add() {
	f.rows = append(f.rows, writeItems(f.t, f.dir, filepath.Base(f.path(f.files)), f.files*100, f.files*100+100)...)
	f.files++
}

func (f *folder) remove(n int) {
	check(f.t, os.Remove(f.path(n)))
	f.rows = rows.Where(f.rows, func(row rows.Row) bool { return row["_file"] != f.path(n) })
}

// checkAll looks up every item, and some that are absent.
func (f *folder) checkAll(p *peer, r request) stats {
	f.t.Helper()
	return p.checkIDs(r, 0, f.files*100+10, f.rows)
}

func TestIndexIsCreatedUsedAndDropped(t *testing.T) {
	f := newFolder(t, 3)
	p := serve(t, f.dir, noCache)
	equal(t, "splits scanned", f.checkAll(p, tableT).Access.Scan, 3)
	wantError(t, p.actionError("sync_index", onID), codes.NotFound, "no index")
	wantError(t, p.actionError("create_index", tableT), codes.InvalidArgument, "on")
	wantError(t, p.actionError("create_index", tableT.with("on", "tags")), codes.InvalidArgument, "tags")

	var state indexState
	progress, err := p.tryAct("create_index", onID, &state)
	check(t, err)
	if len(progress) == 0 || !strings.Contains(progress[0], `"progress"`) {
		t.Errorf("progress messages: %q", progress)
	}
	equal(t, "state", state.summary(), "ready 3/3")
	equal(t, "version", state.Version, p.describe().Version)
	equal(t, "described", p.describe().Indexes, []indexState{state})
	info, err := os.Stat(segments(t, p.config.IndexDir)[0])
	check(t, err)
	equal(t, "bytes", state.Bytes, info.Size())
	equal(t, "created again", p.createIndex(onID), state)

	used := f.checkAll(p, required)
	if used.Access.Index != 3 || used.Access.Scan != 0 || used.IndexBytesRead == 0 || used.DataFilesRead != 0 || used.BytesRead != 0 {
		t.Errorf("with the index: %+v", used)
	}
	if unused := f.checkAll(p, tableT.with("access", "scan")); unused.Access.Scan != 3 || unused.IndexBytesRead != 0 || unused.DataFilesRead != 3 {
		t.Errorf("with access=scan: %+v", unused)
	}
	equal(t, "rows by the only index", len(p.lookup(tableT, ids(5, 8)).rows), 3)

	wantError(t, p.actionError("drop_index", tableT.with("on", "color")), codes.NotFound, "color")
	check(t, p.actionError("drop_index", onID))
	equal(t, "left in the index directory", listing(t, p.config.IndexDir), []string{})
	equal(t, "indexes", len(p.describe().Indexes), 0)
	equal(t, "splits scanned", f.checkAll(p, tableT).Access.Scan, 3)
	wantError(t, p.actionError("drop_index", onID), codes.NotFound)
}

func TestSyncReadsOnlyNewFiles(t *testing.T) {
	f := newFolder(t, 2)
	indexDir := t.TempDir()
	p, store, _ := serveHooked(t, f.dir, indexDir)
	p.describe() // which reads the footers
	var opens atomic.Int64
	store.set(func(_ context.Context, operation string) error {
		if operation == "open" {
			opens.Add(1)
		}
		return nil
	})
	created := p.createIndex(onID)
	before, opensOfTwo := segments(t, indexDir), opens.Load()
	equal(t, "the build opens files", opensOfTwo >= 2, true)
	f.add()
	behind := p.describe().Indexes[0]
	equal(t, "state", behind.summary(), "behind 2/3")
	equal(t, "last version covered", behind.Version, created.Version)
	equal(t, "access", f.checkAll(p, tableT).Access, "{2 1}")

	opens.Store(0)
	equal(t, "state", p.syncIndex(tableT).summary(), "ready 3/3")
	equal(t, "files opened by the sync", opens.Load(), opensOfTwo/2)
	if after := segments(t, indexDir); len(after) != 2 || !slices.Contains(after, before[0]) {
		t.Errorf("segments went from %q to %q", before, after)
	}
	f.checkAll(p, required)
}

func TestSyncCoversBlocksAppendedToALog(t *testing.T) {
	h := newHudi(t, 6)
	h.Begin().Base("a/g", items(0, 20, 1)).Commit()
	h.Begin().Log("a/g", upserts(15, 25, 2)).Commit()
	p := serve(t, h.Dir)
	equal(t, "state", p.createIndex(tableT).summary(), "ready 2/2")
	h.Begin().Log("a/g", upserts(22, 30, 3)).Commit()
	equal(t, "state", p.describe().Indexes[0].summary(), "behind 1/2")
	p.checkIDs(tableT, 0, 40, h.Snapshot(tables.Latest))
	equal(t, "state", p.syncIndex(tableT).summary(), "ready 2/2")
	p.checkIDs(required, 0, 40, h.Snapshot(tables.Latest))
}

func TestReplacedFileIsNotAnsweredFromTheIndex(t *testing.T) {
	f := newFolder(t, 1)
	p := serve(t, f.dir)
	p.createIndex(onID)
	f.checkAll(p, required)
	reversed := items(0, 100, 1)
	slices.Reverse(reversed)
	f.rows = tables.WriteParquet(t, f.path(0), plainSchema, reversed, tables.Layout{})
	equal(t, "access", f.checkAll(p, tableT).Access, "{0 1}")
}

func TestBackgroundSyncFollowsCommits(t *testing.T) {
	t.Parallel()
	h := newHudi(t, 9)
	h.Begin().Base("a/g", items(0, 20, 1)).Commit()
	p := serveConfig(t, Config{Tables: []string{h.Dir}})
	p.createIndex(tableT)
	w := h.Begin().Log("a/g", upserts(15, 25, 2)).Commit()
	eventually(t, "the index is ready", func() bool { return p.describe().Indexes[0].summary() == "ready 2/2" })
	equal(t, "version", p.describe().Indexes[0].Version, w.Instant)

	h.Begin().Log("a/g", upserts(20, 30, 3)).Commit()
	equal(t, "access after require_index waited", p.checkIDs(required, 0, 40, h.Snapshot(tables.Latest)).Access, "{1 0}")
}

func TestRequireIndex(t *testing.T) {
	f := newFolder(t, 1)
	p := serve(t, f.dir)
	refused := func() {
		t.Helper()
		_, err := p.tryLookup(required.with("on", "id"), ids(0, 1))
		wantPrecondition(t, err, "index required")
	}
	refused()
	p.createIndex(tableT.with("on", "color"))
	refused()
	p.createIndex(onID)
	f.checkAll(p, required)
	f.add()
	refused()
	p.syncIndex(onID)
	f.checkAll(p, required)
}

func TestIndexIsBuiltInParts(t *testing.T) {
	f := newFolder(t, 9)
	config := Config{Tables: []string{f.dir}, IndexDir: t.TempDir(), NoBackgroundSync: true}
	indexed := 0
	for part := range 3 {
		p := serveConfig(t, config)
		state := p.createIndex(onID.with("version", p.describe().Version, "part", part, "parts", 3))
		if state.FilesIndexed < indexed || (state.State == "ready") != (state.FilesIndexed == 9) {
			t.Errorf("after part %d and %d files: %+v", part, indexed, state)
		}
		indexed = state.FilesIndexed
		equal(t, "splits from the index", f.checkAll(p, tableT).Access.Index, indexed)
		wantError(t, p.actionError("sync_index", onID.with("part", 3, "parts", 3)), codes.InvalidArgument, "part")
	}
	equal(t, "files indexed", indexed, 9)
}

func TestIndexSurvivesARestart(t *testing.T) {
	f := newFolder(t, 2)
	p := serve(t, f.dir)
	state := p.createIndex(onID)
	before := listing(t, p.config.IndexDir)
	p.stop()
	p = serveConfig(t, p.config)
	equal(t, "access", f.checkAll(p, required).Access, "{2 0}")
	equal(t, "state", p.syncIndex(onID), state)
	equal(t, "index directory", listing(t, p.config.IndexDir), before)
}

func TestSegmentsAreMerged(t *testing.T) {
	t.Parallel()
	f := newFolder(t, 1)
	p := serve(t, f.dir)
	p.createIndex(onID)
	for range 14 {
		f.add()
		p.syncIndex(onID)
		if n := len(segments(t, p.config.IndexDir)); n > 4 {
			t.Fatalf("%d files have %d segments", f.files, n)
		}
	}
	f.checkAll(p, required)
}

func TestSyncPurgesRemovedFiles(t *testing.T) {
	f := newFolder(t, 8)
	p := serve(t, f.dir)
	holds := func(key string) bool {
		return slices.ContainsFunc(segments(t, p.config.IndexDir), func(file string) bool {
			data, err := os.ReadFile(file)
			check(t, err)
			return bytes.Contains(data, []byte(key))
		})
	}
	p.createIndex(onID)
	equal(t, "the index holds the key", holds(id(350)), true)
	f.remove(3)
	f.checkAll(p, required)
	equal(t, "state", p.syncIndex(onID).summary(), "ready 7/7")
	equal(t, "the index holds the key", holds(id(350)), false)
	f.checkAll(p, required)
}

func TestSegmentDamagedMidStream(t *testing.T) {
	flip := func(at func(size int) int) func(*testing.T, string) {
		return func(t *testing.T, file string) {
			rewrite(t, file, func(data []byte) []byte {
				data[at(len(data))] ^= 0x10
				return data
			})
		}
	}
	for name, damage := range map[string]func(*testing.T, string){
		"flipped page":    flip(func(size int) int { return size / 2 }),
		"flipped trailer": flip(func(size int) int { return size - 10 }),
		"truncated":       func(t *testing.T, file string) { check(t, os.Truncate(file, 500)) },
		"emptied":         func(t *testing.T, file string) { check(t, os.Truncate(file, 0)) },
		"deleted":         func(t *testing.T, file string) { check(t, os.Remove(file)) },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFolder(t, 2)
			p := serve(t, f.dir, noCache)
			p.createIndex(onID)
			file := segments(t, p.config.IndexDir)[0]
			f.add()
			p.syncIndex(onID)

			want := lookupCase{on: tables.Columns[:1], batches: [][]rows.Row{items(0, 310, 0)}}.expect(f.rows)[0]
			e := p.exchange(p.ctx, onID)
			stream, err := p.answers(e, 0)
			check(t, err)
			for batch := range 3 {
				e.write(ids(0, 310))
				a, err := stream.next()
				check(t, err)
				if rows.Same(t, fmt.Sprint("batch ", batch), a.rows, want); batch == 0 {
					damage(t, file)
				}
			}
			equal(t, "state", p.syncIndex(onID).summary(), "ready 3/3")
			f.checkAll(p, required)

			restarted := serveConfig(t, p.config)
			f.checkAll(restarted, tableT)
			equal(t, "state after a restart", restarted.syncIndex(onID).summary(), "ready 3/3")
			f.checkAll(restarted, required)
		})
	}
}

func TestDamagedDefinitionIsReplaced(t *testing.T) {
	f := newFolder(t, 2)
	p := serve(t, f.dir)
	p.createIndex(onID)
	check(t, os.Truncate(filepath.Join(filepath.Dir(segments(t, p.config.IndexDir)[0]), "definition.json"), 9))
	p = serveConfig(t, p.config)
	f.checkAll(p, tableT)
	equal(t, "state", p.createIndex(onID).summary(), "ready 2/2")
	equal(t, "segments", len(segments(t, p.config.IndexDir)), 1)
}

func TestUnwritableIndexDirFailsNoLookup(t *testing.T) {
	f := newFolder(t, 2)
	blocked := filepath.Join(t.TempDir(), "file") // which stops root too, as permissions would not
	tables.WriteFile(t, blocked, nil)
	p := serveConfig(t, Config{Tables: []string{f.dir}, IndexDir: filepath.Join(blocked, "indexes")})
	wantError(t, p.actionError("create_index", onID), codes.Unavailable, blocked)
	f.checkAll(p, tableT)
	p.checkRead(tableT.with("filter", "id = 'k00007'"), f.rows[7:8])
}

func TestFailedSyncShowsAndFailsNoLookup(t *testing.T) {
	f := newFolder(t, 1)
	p := serve(t, f.dir, withBudget(tinyBudget))
	p.createIndex(onID)
	for range 5 {
		f.add()
	}
	scratch := filepath.Join(t.TempDir(), "scratch")
	t.Setenv("TMPDIR", scratch) // so the sort cannot spill
	wantError(t, p.actionError("sync_index", onID), codes.Unavailable, scratch)
	state := p.describe().Indexes[0]
	if state.summary() != "failed 1/6" || !strings.Contains(state.Error, scratch) || !strings.Contains(p.log.String(), scratch) {
		t.Errorf("the state is %+v, and the log %q", state, p.log)
	}
	p.checkIDs(tableT, 50, 350, f.rows)

	check(t, os.Mkdir(scratch, 0o755))
	equal(t, "state", p.syncIndex(onID).summary(), "ready 6/6")
	p.checkIDs(required, 50, 350, f.rows)
	equal(t, "scratch files", listing(t, scratch), []string{})
}

func TestTwoServersShareAnIndexDir(t *testing.T) {
	t.Parallel()
	f := newFolder(t, 1)
	config := Config{Tables: []string{f.dir}, IndexDir: t.TempDir()}
	peers := []*peer{serveConfig(t, config), serveConfig(t, config, noCache)}
	peers[0].createIndex(onID)
	for range 8 {
		f.add()
		var syncs sync.WaitGroup
		for _, p := range peers {
			syncs.Go(func() {
				if err := p.actionError("sync_index", onID); err != nil {
					t.Error(err)
				}
			})
		}
		for _, p := range peers {
			f.checkAll(p, tableT)
		}
		syncs.Wait()
	}
	for _, p := range peers {
		equal(t, "state", p.syncIndex(onID).summary(), "ready 9/9")
	}
	settled := segments(t, config.IndexDir)
	for _, p := range peers {
		p.syncIndex(onID)
		f.checkAll(p, required)
	}
	if now := segments(t, config.IndexDir); !slices.Equal(now, settled) || len(now) > 4 {
		t.Errorf("with no new file, segments went from %q to %q", settled, now)
	}

	check(t, peers[1].actionError("drop_index", onID))
	f.checkAll(peers[0], tableT)
	equal(t, "indexes", len(peers[0].describe().Indexes), 0)
}

func TestNothingIsWrittenInATable(t *testing.T) {
	h := newHudi(t, 9)
	h.Begin().Base("a/g", items(0, 300, 1)).Commit()
	h.Begin().Log("a/g", upserts(100, 400, 2)).Commit()
	root := filepath.Dir(h.Dir)
	before := listing(t, root)
	p := serveConfig(t, Config{Tables: []string{root}}, withBudget(tinyBudget))
	p.createIndex(tableT)
	p.checkIDs(tableT, 50, 150, h.Snapshot(tables.Latest))
	p.checkRead(tableT, h.Snapshot(tables.Latest))
	check(t, p.actionError("drop_index", tableT))
	p.stop()
	equal(t, "the root", listing(t, root), before)
}

func TestLargeIndexUnderASmallBudget(t *testing.T) {
	t.Parallel()
	const size = 40_000 // several sort buckets and many pages, with keys that span pages
	schema, all := rows.Schema(rows.Field("n", longType)), make([]rows.Row, size)
	for i := range all {
		all[i] = rows.Row{"n": int64(i % 30_000 * min(i%4, 1))}
	}
	dir := filepath.Join(t.TempDir(), "t")
	all = tables.WriteParquet(t, filepath.Join(dir, "0.parquet"), schema, all, tables.Layout{GroupRows: 9000})
	p := serve(t, dir, withBudget(1<<20))
	p.createIndex(tableT.with("on", "n"))
	p.checkLookup(required, lookupCase{on: []arrow.Field{schema.Field(0)}, batches: [][]rows.Row{all[9000:12000]}}, all)
}
