package paimon_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

// compacted returns a file of the top level with the keys from first to end, whose sizes go round.
func compacted(first, end, sizes int) tables.PaimonFile {
	file := tables.PaimonFile{Level: 5, Compacted: true}
	for n := first; n < end; n++ {
		file.Rows = append(file.Rows, rows.Row{"id": fmt.Sprintf("%06d", n), "size": int64(n % sizes), "color": fmt.Sprint(n % 3), tables.SequenceField: int64(n)})
	}
	return file
}

// checkSize reads and looks up the rows of one size, and expects this many splits from the BTree and by scan.
func checkSize(p *enginetest.Harness, table *tables.Paimon, size int64, native, scanned int) enginetest.Stats {
	p.T.Helper()
	all := table.Rows()
	want := rows.Where(all, func(row rows.Row) bool { return row["size"] == size })
	a := p.Get(tableT.With("filter", fmt.Sprint("size = ", size), "columns", []string{"id"}))
	rows.Same(p.T, "filtered rows", a.Rows, rows.Project(want, "id"))
	expect.Equal(p.T, "splits from the BTree and by scan", fmt.Sprint(a.Stats.Access.NativeIndex, a.Stats.Access.Scan), fmt.Sprint(native, scanned))
	p.CheckLookup(tableT, enginetest.LookupCase{On: tables.Columns[3:4], Batches: [][]rows.Row{{{"size": size}}}}, all)
	return a.Stats
}

func TestBTreeIsUsedOnlyForExactlyItsFiles(t *testing.T) {
	table, tree := sample.NewIndexedPaimon(t), tables.BTree{BlockSize: 64}
	table.Commit(compacted(0, 50, 10), compacted(50, 100, 10))
	table.IndexLevel("size", 5, tree)
	table.Commit()
	p := enginetest.Start(t, table.Dir)
	checkSize(p, table, 3, 2, 0)
	p.CheckLookup(tableT.With("require_index", true), enginetest.LookupCase{On: tables.Columns[3:4], Batches: [][]rows.Row{{{"size": int64(3)}}}}, table.Rows())

	upgraded := compacted(100, 150, 10)
	upgraded.Compacted = false
	table.Commit(upgraded)
	checkSize(p, table, 3, 2, 1)
	_, err := p.TryLookup(tableT.With("on", "size", "require_index", true))
	expect.Precondition(t, err, "index required")

	table.Commit(compacted(150, 200, 10))
	checkSize(p, table, 3, 0, 4)
	table.IndexLevel("size", 5, tree)
	table.Commit()
	checkSize(p, table, 3, 3, 1)
	table.IndexLevel("size", 5, tree) // of two payloads, neither is believed
	table.Commit()
	checkSize(p, table, 3, 0, 4)
}

func TestMissingOrDamagedBTreeMeansAScan(t *testing.T) {
	for what, damage := range map[string]func([]byte) []byte{
		"missing": nil, "cut": func(data []byte) []byte { return data[:len(data)/2] },
		"a changed block":   func(data []byte) []byte { data[3]++; return data },
		"a later version":   func(data []byte) []byte { data[len(data)-8] = 2; return data },
		"nulls in a footer": func(data []byte) []byte { data[len(data)-12] = 4; return data },
	} {
		table := sample.NewIndexedPaimon(t)
		table.Commit(compacted(0, 50, 10))
		payload := table.IndexLevel("size", 5, tables.BTree{BlockSize: 64})
		table.Commit()
		if damage == nil {
			expect.NoError(t, os.Remove(payload))
		} else {
			tables.Rewrite(t, payload, damage)
		}
		p := enginetest.Start(t, table.Dir)
		if checkSize(p, table, 0, 0, 1); !strings.Contains(p.Log.String(), filepath.Base(payload)) {
			t.Errorf("%s: the log does not name the payload: %s", what, p.Log)
		}
	}
}

func TestBTreeYieldsToAScanPast4096Ranges(t *testing.T) {
	table := sample.NewIndexedPaimon(t)
	table.Commit(compacted(0, 2*4096+1, 2))
	table.IndexLevel("size", 5, tables.BTree{BlockSize: 64})
	table.Commit()
	p := enginetest.Start(t, table.Dir)
	checkSize(p, table, 1, 1, 0)
	checkSize(p, table, 0, 0, 1)
	expect.Equal(t, "splits from the BTree, for one long range", p.Get(tableT.With("filter", "size >= 0", "columns", []string{})).Stats.Access.NativeIndex, 1)
	p.CheckLookup(tableT.With("require_index", true), enginetest.LookupCase{On: tables.Columns[3:4], Batches: [][]rows.Row{{{"size": int64(0)}}}}, table.Rows())
}

func TestBTreeIsReadByBlocks(t *testing.T) {
	table := sample.NewIndexedPaimon(t)
	table.Commit(compacted(0, 4000, 4000))
	payload, err := os.Stat(table.IndexLevel("size", 5, tables.BTree{BlockSize: 512}))
	expect.NoError(t, err)
	table.Commit()
	p := enginetest.Start(t, table.Dir)
	if read := checkSize(p, table, 1234, 1, 0).IndexBytesRead; read == 0 || int64(read) > payload.Size()/10 {
		t.Errorf("one value read %d of the payload's %d bytes", read, payload.Size())
	}
	expect.Equal(t, "bytes read the second time", checkSize(p, table, 1234, 1, 0).IndexBytesRead, 0)
	for option, native := range map[string]int{"global-index.enabled=false": 0, "global-index.thread-num=1": 1} {
		name, value, _ := strings.Cut(option, "=")
		r := tableT.With("filter", "size IN (7, 8, 20)", "options", enginetest.Request{name: value})
		split := p.Explain(r).Splits[0]
		expect.Equal(t, option, p.Get(r).Stats.Access.NativeIndex, native)
		expect.Equal(t, option, slices.Equal(split.Ranges[split.Files[0]], [][2]int64{{7, 8}, {20, 20}}), native == 1)
	}
}
