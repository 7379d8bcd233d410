package catalog_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/testkit/buckets"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/mocklake"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

// eachLake runs a test on the tables of newLake, on disk and in an object store.
func eachLake(t *testing.T, test func(t *testing.T, root string, config enginetest.Config)) {
	t.Run("disk", func(t *testing.T) {
		root := t.TempDir()
		test(t, root, enginetest.Config{Tables: []string{root}, NoBackgroundSync: true})
	})
	t.Run("store", func(t *testing.T) {
		_, root := mocklake.New(t)
		test(t, root, mocklake.Config())
	})
}

func TestCallSeesWhatWasCommittedBeforeIt(t *testing.T) {
	eachLake(t, func(t *testing.T, root string, config enginetest.Config) {
		lake, p := sample.NewLake(t, root), mocklake.Start(t, config)
		tables.AwaitDiskClock(t)
		for _, l := range lake {
			p.CreateIndex(enginetest.Named(l.Name).With("on", "id"))
			for range 3 {
				expect.NoError(t, p.TryFetchLake(l, l.Rows()))
			}
			before := l.Rows()
			l.Commit()
			expect.NoError(t, p.TryFetchLake(l, before, "max_staleness", "1h"))
			expect.NoError(t, p.TryFetchLake(l, l.Rows()))
			expect.NoError(t, p.TryReadLake(l, l.Rows()))
		}
	})
}

func TestRequestMayAskForLessStalenessThanTheServer(t *testing.T) {
	root := t.TempDir()
	lake := sample.NewLake(t, root)
	p := mocklake.Start(t, enginetest.Config{Tables: []string{root}, MaxStaleness: time.Hour, NoBackgroundSync: true})
	for _, l := range lake {
		before := l.Rows()
		expect.NoError(t, p.TryFetchLake(l, before))
		l.Commit()
		expect.NoError(t, p.TryFetchLake(l, before))
		expect.NoError(t, p.TryFetchLake(l, l.Rows(), "max_staleness", "0"))
	}
	for _, bad := range []string{"5", "-1s", "soon"} {
		expect.Error(t, p.TryPlan(enginetest.Named("hudi").With("max_staleness", bad)), fault.Invalid, "max_staleness", bad)
	}
}

// age adds files that no reader needs, or commits that change no row, until listing the metadata takes long.
func age(t *testing.T, root string) {
	write := func(name string, data []byte) {
		expect.NoError(t, os.WriteFile(filepath.Join(root, name), data, 0o600))
	}
	for i := range 700 {
		write(fmt.Sprintf("hudi/.hoodie/timeline/1999%013d.indexing", i), nil)
		write(fmt.Sprintf("delta/_delta_log/00000000000000000000.%d.crc", i), nil)
		write(fmt.Sprintf("iceberg/metadata/old-%d.avro", i), nil)
		write(fmt.Sprintf("paimon/snapshot/.%d.tmp", i), nil)
	}
}

func TestCheckThatFindsNothingIsOneRoundOfSmallRequests(t *testing.T) {
	mock, root := mocklake.New(t)
	lake := sample.NewLake(t, root)[1:]
	age(t, root)
	p := mocklake.Start(t, mocklake.Config())
	for _, l := range lake {
		var mu sync.Mutex
		var requests []string
		mock.Intercept(nil)
		expect.NoError(t, p.TryPlan(enginetest.Named(l.Name)))
		listsNoWholeFolder := func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
			mu.Lock()
			requests = append(requests, r.URL.String())
			mu.Unlock()
			query := r.URL.Query()
			if whole := strings.HasSuffix(query.Get("prefix"), "/") && !query.Has("start-after"); buckets.IsListing(r) && whole {
				t.Errorf("%s: a check listed all of %s", l.Name, query.Get("prefix"))
			}
			serve(w, r)
		}
		mock.Intercept(listsNoWholeFolder)
		expect.NoError(t, p.TryPlan(enginetest.Named(l.Name)))
		if len(requests) == 0 || len(requests) > 10 {
			t.Fatalf("%s: a check made the requests %q", l.Name, requests)
		}

		// No request is answered until all have come, so one that waited for another would never end.
		var all sync.WaitGroup
		all.Add(len(requests))
		mock.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
			all.Done()
			all.Wait()
			serve(w, r)
		})
		expect.NoError(t, p.TryPlan(enginetest.Named(l.Name)))

		if mock.Intercept(nil); l.Name == "delta" || l.Name == "iceberg" { // whose folders keep growing
			mock.Intercept(listsNoWholeFolder)
		}
		l.Commit()
		expect.NoError(t, p.TryReadLake(l, l.Rows()))
	}
}

func TestWriteThatWasLongPendingIsSeenOnAStore(t *testing.T) {
	_, root := mocklake.New(t)
	h := tables.NewHudi(t, filepath.Join(root, "t"), 9, true)
	h.Begin().Base("a/g", sample.Items(0, 10, 1)).Commit()
	slow := h.Begin().Log("a/g", sample.Upserts(0, 5, 2))
	for i := range 700 {
		expect.NoError(t, os.WriteFile(filepath.Join(h.Dir, fmt.Sprintf(".hoodie/timeline/2999%013d.indexing", i)), nil, 0o600))
	}
	p := mocklake.Start(t, mocklake.Config())
	l := sample.LakeTable{Name: "t", Value: "note"}
	expect.NoError(t, p.TryReadLake(l, h.Snapshot(tables.Latest)))
	slow.Commit()
	expect.NoError(t, p.TryReadLake(l, h.Snapshot(tables.Latest)))
}

func TestChangesOtherThanCommitsAreSeen(t *testing.T) {
	eachLake(t, func(t *testing.T, root string, config enginetest.Config) {
		lake, p := sample.NewLake(t, root), mocklake.Start(t, config)
		settled := func(r enginetest.Request) {
			tables.AwaitDiskClock(t)
			for range 3 {
				expect.NoError(t, p.TryPlan(r))
			}
		}
		paimon, tagged := filepath.Join(root, "paimon"), enginetest.Named("paimon").With("version", "x")
		tables.EditJSON(t, paimon, "snapshot/snapshot-1", "tag/tag-x", func(map[string]any) {})
		lake[2].Commit()
		settled(tagged)
		expect.Equal(t, "the tag's version", p.Get(tagged).Stats.Version, "1")
		tables.EditJSON(t, paimon, "snapshot/snapshot-2", "tag/tag-x", func(map[string]any) {})
		expect.Equal(t, "the moved tag's version", p.Get(tagged).Stats.Version, "2")

		settled(enginetest.Named("paimon"))
		tables.EditJSON(t, paimon, "schema/schema-0", "schema/schema-1", func(file map[string]any) { file["id"] = 1 })
		expect.Equal(t, "the version under a new schema", p.Get(enginetest.Named("paimon")).Stats.Version, "2-s1")

		settled(enginetest.Named("hudi"))
		tables.NewDelta(t, filepath.Join(root, "hudi"), "none")
		expect.Error(t, p.TryPlan(enginetest.Named("hudi")), fault.Unsupported, "delta", "hudi")

		settled(enginetest.Named("delta"))
		expect.NoError(t, os.RemoveAll(filepath.Join(root, "delta")))
		expect.Error(t, p.TryPlan(enginetest.Named("delta")), fault.NotFound, "delta")
		iceberg := sample.IcebergAt(t, filepath.Join(root, "delta"))
		iceberg.Commit(sample.IcebergRows(0, 3))
		expect.NoError(t, p.TryReadLake(sample.LakeTable{Name: "delta", Value: "tag"}, iceberg.Live()))
	})
}

func TestUnknownVersionForcesACheck(t *testing.T) {
	h := sample.NewHudi(t, 9)
	h.Begin().Base("a/g", sample.Items(0, 10, 1)).Commit()
	p := mocklake.Start(t, enginetest.Config{Tables: []string{h.Dir}, MaxStaleness: time.Hour, NoBackgroundSync: true})
	p.CheckRead(tableT, h.Snapshot(tables.Latest))
	expect.Equal(t, "metadata read by a later call", p.Get(tableT).Stats.MetadataBytesRead, 0)
	w := h.Begin().Log("a/g", sample.Upserts(5, 15, 2)).Commit()
	p.CheckRead(tableT.With("version", w.Instant), h.Snapshot(tables.Latest))
}
