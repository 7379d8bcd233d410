//go:build stress

package server

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"google.golang.org/protobuf/proto"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

var keySchema = rows.Schema(rows.Field("k", rows.Long))

func writeKeys(t *testing.T, path string, count int, key func(i int) int64) {
	all := make([]rows.Row, count)
	for i := range all {
		all[i] = rows.Row{"k": key(i)}
	}
	tables.WriteParquet(t, path, keySchema, all, tables.Layout{Snappy: true})
}

func TestStressOneKeyWithFiftyMillionMatches(t *testing.T) {
	const files, each = 50, 1_000_000
	dir := tableDir(t)
	path := func(n int) string { return filepath.Join(dir, fmt.Sprint(n, ".parquet")) }
	writeKeys(t, path(0), each+1, func(i int) int64 { return 7 + int64(i/each) })
	for n := 1; n < files; n++ {
		expect.NoError(t, os.Link(path(0), path(n)))
	}
	p, onK := startProgram(t, dir), tableT.With("on", "k")
	for _, r := range []enginetest.Request{onK, onK.With("require_index", true)} {
		if r["require_index"] != nil {
			p.CreateIndex(onK)
		}
		e := p.exchange(p.Ctx, r)
		e.write(sample.Keys(rows.Long, int64(7)))
		expect.NoError(t, e.CloseSend())
		total, found := 0, map[string]*roaring.Bitmap{}
		for n := range files {
			found[path(n)] = roaring.New()
		}
		expect.NoError(t, eachBatch(e, func(b arrow.RecordBatch) {
			for i, position := range b.Column(2).(*array.Int64).Int64Values() {
				found[b.Column(1).(*array.String).Value(i)].Add(uint32(position))
				total++
			}
		}))
		expect.Equal(t, "matches", total, files*each)
		for file, positions := range found {
			expect.Equal(t, file, []int{int(positions.GetCardinality()), int(positions.Maximum())}, []int{each, each - 1})
		}

		ctx, cancel := context.WithCancel(p.Ctx)
		e = p.exchange(ctx, r)
		e.write(sample.Keys(rows.Long, int64(7)))
		for range 3 {
			_, err := e.Recv()
			expect.NoError(t, err)
		}
		cancel()
		began := time.Now()
		expect.Eventually(t, "the call ends", func() bool {
			return p.metric("lakeflight_streams_open")+p.metric("lakeflight_memory_reserved_bytes") == 0
		})
		if t.Log("cancelling took", time.Since(began)); time.Since(began) > time.Second {
			t.Fail()
		}
	}
	p.checkHealth()
}

func TestStressBillionRowsUnderCommits(t *testing.T) {
	const partitions, perPartition, each, commits = 100, 1000, 10_000, 12
	dir := tableDir(t)
	path := func(partition, n int) string { return fmt.Sprintf("%s/p=%d/%04d.parquet", dir, 100+partition, n) }
	for partition := range partitions { // file systems limit the links to one file
		writeKeys(t, path(partition, 0), each, func(i int) int64 { return int64(i) })
		for n := 1; n < perPartition; n++ {
			expect.NoError(t, os.Link(path(partition, 0), path(partition, n)))
		}
	}
	file, err := os.Stat(path(0, 0))
	expect.NoError(t, err)
	p := startProgram(t, dir)
	info, err := p.GetFlightInfo(p.Ctx, command(tableT.String()))
	expect.NoError(t, err)
	if t.Logf("FlightInfo has %d bytes", proto.Size(info)); info.TotalRecords != 1e9 || proto.Size(info) >= 4<<20 {
		t.Errorf("the plan has %d rows", info.TotalRecords)
	}
	var old []*answers
	for commit := range commits {
		next := time.After(10 * time.Second)
		old = append(old, p.stopReading(tableT))
		// Half the files sort last, so that their snapshots can share a list, and half in the middle.
		partition := partitions + commit
		if commit%2 == 1 {
			partition = commit
		}
		expect.NoError(t, os.MkdirAll(filepath.Dir(path(partition, 0)), 0o700))
		// One more link would count as a change of all the files that share the inode.
		writeKeys(t, path(partition, perPartition), each, func(i int) int64 { return int64(i) })

		keys := rows.ToBatch(rows.Schema(rows.Field("p", rows.Long), rows.Field("k", rows.Long)), []rows.Row{{"p": int64(100 + partition), "k": int64(5)}})
		a := p.Lookup(tableT.With("on", []string{"p", "k"}), keys)
		expect.Equal(t, "matches", len(a.Rows), 1+commit%2*perPartition)
		expect.Equal(t, "files read", a.Stats.DataFilesRead, len(a.Rows))
		expect.Equal(t, "the new file is found", slices.ContainsFunc(a.Rows, func(row rows.Row) bool { return row["file"] == path(partition, perPartition) }), true)
		if a.Stats.MetadataBytesRead > 2*int(file.Size()) {
			t.Errorf("one new file cost %d bytes of metadata", a.Stats.MetadataBytesRead)
		}
		<-next
	}
	for _, stream := range old {
		for range 20 {
			if !stream.Next() {
				t.Fatalf("an old stream ended: %v", stream.source.err)
			}
		}
	}
	p.stop()
	p.peer = dial(t, loopback{}, p.address, stressTimeout)
	p.checkHealth()
}

func TestStressLogsFourTimesMemory(t *testing.T) {
	const width, perCommit = 8 << 10, 8 << 10
	const count = 4 * stressMemory / width
	padding := strings.Repeat("x", width)
	for _, wide := range []string{"id", "note"} {
		t.Run(map[string]string{"id": "keys", "note": "composed rows"}[wide], func(t *testing.T) {
			h := sample.NewHudi(t, 9)
			some := func(first, end int, ts int64) []rows.Row {
				all := sample.Items(first, end, ts)
				for _, row := range all {
					if row["note"] = nil; wide == "id" || ts == 1 {
						row[wide] = sample.ID(int(row["size"].(int64))) + padding
					}
				}
				return all
			}
			h.Begin().Base("a/g", some(0, 100, 1)).Commit()
			for first := 0; first < count; first += perCommit {
				h.Begin().Log("a/g", tables.Block{Kind: tables.Avro, Rows: some(first, first+perCommit, 1)}).Commit()
			}
			// These take the note from the records before them.
			updated := map[string]int{"id": 1000, "note": count}[wide]
			if wide == "note" {
				h.FillNulls()
			}
			h.Begin().Log("a/g", tables.Block{Kind: tables.Avro, Rows: some(0, updated, 2)}).Commit()

			p, seen, total := startProgram(t, h.Dir), roaring.New(), 0
			expect.NoError(t, eachBatch(p.doGet(tableT.With("columns", []string{"size", "ts", wide})), func(b arrow.RecordBatch) {
				for i, size := range b.Column(0).(*array.Int64).Int64Values() {
					ts, text := b.Column(1).(*array.Int64).Value(i), b.Column(2).(*array.String).Value(i)
					if (ts == 2) != (int(size) < updated) || text != sample.ID(int(size))+padding {
						t.Fatalf("row %d has ts %d and %.20q", size, ts, text)
					}
					seen.Add(uint32(size))
					total++
				}
			}))
			expect.Equal(t, "rows, and distinct ones", []int{total, int(seen.GetCardinality())}, []int{count, count})
			p.checkHealth()
		})
	}
}
