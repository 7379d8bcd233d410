package server

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"google.golang.org/grpc/codes"

	"github.com/lakeflight/lakeflight/internal/testkit/buckets"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

// settle lets the disk's clock move on, after which a check believes the times of files and folders.
func settle() { time.Sleep(20 * time.Millisecond) }

// eachLake runs a test on the tables of newLake, on disk and in an object store.
func eachLake(t *testing.T, test func(t *testing.T, root string, config Config)) {
	t.Run("disk", func(t *testing.T) {
		root := t.TempDir()
		test(t, root, Config{Tables: []string{root}, NoBackgroundSync: true})
	})
	t.Run("store", func(t *testing.T) {
		_, root := newMockLake(t)
		test(t, root, mockLakeConfig())
	})
}

func TestCallSeesWhatWasCommittedBeforeIt(t *testing.T) {
	eachLake(t, func(t *testing.T, root string, config Config) {
		lake, p := newLake(t, root), serveConfig(t, config)
		settle()
		for _, l := range lake {
			p.createIndex(named(l.name).with("on", "id"))
			for range 3 {
				check(t, l.tryFetch(p, l.rows()))
			}
			before := l.rows()
			l.commit()
			check(t, l.tryFetch(p, before, "max_staleness", "1h"))
			check(t, l.tryFetch(p, l.rows()))
			check(t, l.tryRead(p, l.rows()))
		}
	})
}

func TestRequestMayAskForLessStalenessThanTheServer(t *testing.T) {
	root := t.TempDir()
	lake := newLake(t, root)
	p := serveConfig(t, Config{Tables: []string{root}, MaxStaleness: time.Hour, NoBackgroundSync: true})
	for _, l := range lake {
		before := l.rows()
		check(t, l.tryFetch(p, before))
		l.commit()
		check(t, l.tryFetch(p, before))
		check(t, l.tryFetch(p, l.rows(), "max_staleness", "0"))
	}
	for _, bad := range []string{"5", "-1s", "soon"} {
		wantError(t, p.tryPlan(named("hudi").with("max_staleness", bad)), codes.InvalidArgument, "max_staleness", bad)
	}
}

func TestSQLSessionHasItsOwnStaleness(t *testing.T) {
	f := newFolder(t, 1)
	p := serve(t, f.dir)
	first := len(p.query("SELECT id FROM t").rows)
	f.add()
	equal(t, "rows within an hour", len(p.sending("max_staleness", "1h").query("SELECT id FROM t").rows), first)
	equal(t, "rows by default", len(p.query("SELECT id FROM t").rows), len(f.rows))
}

// age adds files that no reader needs, or commits that change no row, until listing the metadata takes long.
func age(t *testing.T, root string) {
	write := func(name string, data []byte) { check(t, os.WriteFile(filepath.Join(root, name), data, 0o600)) }
	for i := range 700 {
		write(fmt.Sprintf("hudi/.hoodie/timeline/1999%013d.indexing", i), nil)
		write(fmt.Sprintf("delta/_delta_log/00000000000000000000.%d.crc", i), nil)
		write(fmt.Sprintf("iceberg/metadata/old-%d.avro", i), nil)
		write(fmt.Sprintf("paimon/snapshot/.%d.tmp", i), nil)
	}
}

func TestCheckThatFindsNothingIsOneRoundOfSmallRequests(t *testing.T) {
	mock, root := newMockLake(t)
	lake := newLake(t, root)[1:]
	age(t, root)
	p := serveConfig(t, mockLakeConfig())
	for _, l := range lake {
		var mu sync.Mutex
		var requests []string
		mock.Intercept(nil)
		check(t, p.tryPlan(named(l.name)))
		listsNoWholeFolder := func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
			mu.Lock()
			requests = append(requests, r.URL.String())
			mu.Unlock()
			query := r.URL.Query()
			if whole := strings.HasSuffix(query.Get("prefix"), "/") && !query.Has("start-after"); buckets.IsListing(r) && whole {
				t.Errorf("%s: a check listed all of %s", l.name, query.Get("prefix"))
			}
			serve(w, r)
		}
		mock.Intercept(listsNoWholeFolder)
		check(t, p.tryPlan(named(l.name)))
		if len(requests) == 0 || len(requests) > 10 {
			t.Fatalf("%s: a check made the requests %q", l.name, requests)
		}

		// No request is answered until all have come, so one that waited for another would never end.
		var all sync.WaitGroup
		all.Add(len(requests))
		mock.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
			all.Done()
			all.Wait()
			serve(w, r)
		})
		check(t, p.tryPlan(named(l.name)))

		if mock.Intercept(nil); l.name == "delta" || l.name == "iceberg" { // whose folders keep growing
			mock.Intercept(listsNoWholeFolder)
		}
		l.commit()
		check(t, l.tryRead(p, l.rows()))
	}
}

func TestWriteThatWasLongPendingIsSeenOnAStore(t *testing.T) {
	_, root := newMockLake(t)
	h := tables.NewHudi(t, filepath.Join(root, "t"), 9, true)
	h.Begin().Base("a/g", items(0, 10, 1)).Commit()
	slow := h.Begin().Log("a/g", upserts(0, 5, 2))
	for i := range 700 {
		check(t, os.WriteFile(filepath.Join(h.Dir, fmt.Sprintf(".hoodie/timeline/2999%013d.indexing", i)), nil, 0o600))
	}
	p := serveConfig(t, mockLakeConfig())
	l := lakeTable{name: "t", value: "note"}
	check(t, l.tryRead(p, h.Snapshot(tables.Latest)))
	slow.Commit()
	check(t, l.tryRead(p, h.Snapshot(tables.Latest)))
}

func TestChangesOtherThanCommitsAreSeen(t *testing.T) {
	eachLake(t, func(t *testing.T, root string, config Config) {
		lake, p := newLake(t, root), serveConfig(t, config)
		settled := func(r request) {
			settle()
			for range 3 {
				check(t, p.tryPlan(r))
			}
		}
		paimon, tagged := filepath.Join(root, "paimon"), named("paimon").with("version", "x")
		editJSON(t, paimon, "snapshot/snapshot-1", "tag/tag-x", func(map[string]any) {})
		lake[2].commit()
		settled(tagged)
		equal(t, "the tag's version", p.get(tagged).stats.Version, "1")
		editJSON(t, paimon, "snapshot/snapshot-2", "tag/tag-x", func(map[string]any) {})
		equal(t, "the moved tag's version", p.get(tagged).stats.Version, "2")

		settled(named("paimon"))
		editJSON(t, paimon, "schema/schema-0", "schema/schema-1", func(file map[string]any) { file["id"] = 1 })
		equal(t, "the version under a new schema", p.get(named("paimon")).stats.Version, "2-s1")

		settled(named("hudi"))
		tables.NewDelta(t, filepath.Join(root, "hudi"), "none")
		wantError(t, p.tryPlan(named("hudi")), codes.Unimplemented, "delta", "hudi")

		settled(named("delta"))
		check(t, os.RemoveAll(filepath.Join(root, "delta")))
		wantError(t, p.tryPlan(named("delta")), codes.NotFound, "delta")
		iceberg := icebergAt(t, filepath.Join(root, "delta"))
		iceberg.Commit(icebergRows(0, 3))
		check(t, lakeTable{name: "delta", value: "tag"}.tryRead(p, iceberg.Live()))
	})
}

func TestLookupThatFollowsAnswersEachBatchFromTheLatest(t *testing.T) {
	root := t.TempDir()
	lake, p := newLake(t, root), serve(t, root)
	for _, l := range lake {
		p.createIndex(named(l.name).with("on", "id"))
		r := named(l.name).with("on", "id", "columns", []string{l.value})
		e := p.exchange(p.ctx, r.with("follow", true))
		stream, err := flight.NewRecordReader(e)
		check(t, err)
		versions := map[string]bool{}
		for _, step := range []func(){func() {}, l.commit, func() { p.syncIndex(named(l.name).with("on", "id")) }} {
			step()
			e.write(l.keys)
			var got []rows.Row
			var metadata appMetadata
			for metadata.Stats == nil && stream.Next() {
				got = append(got, rows.FromBatch(stream.RecordBatch())...)
				check(t, json.Unmarshal(stream.LatestAppMetadata(), &metadata))
			}
			check(t, stream.Err())
			check(t, l.tryFetch(p, l.rows())) // so a new stream's answer is the model's
			want := p.lookup(r, l.keys)
			rows.Same(t, l.name, got, want.rows)
			equal(t, "version", metadata.Stats.Version, want.stats.Version)
			equal(t, "access", metadata.Stats.Access, want.stats.Access)
			versions[want.stats.Version] = true
		}
		equal(t, "versions", len(versions), 2)
		check(t, e.CloseSend())
	}
	wantError(t, p.lookupError(named("hudi").with("follow", true, "version", "0")), codes.InvalidArgument, "follow", "version")
	wantError(t, p.tryPlan(named("hudi").with("follow", true)), codes.InvalidArgument, "follow")
}

func TestLookupThatFollowsEndsWhenItsColumnsChange(t *testing.T) {
	d := tables.NewDelta(t, filepath.Join(t.TempDir(), "t"), "name")
	d.Append(items(0, 5, 1))
	p := serve(t, d.Dir)
	e := p.exchange(p.ctx, tableT.with("on", "id", "columns", []string{"note"}, "follow", true))
	stream, err := p.answers(e, 0)
	check(t, err)
	d.Replace("note", rows.Field("note", longType))
	e.write(ids(0, 5))
	_, err = stream.next()
	wantPrecondition(t, err, `snapshot expired: column "note"`)
}
