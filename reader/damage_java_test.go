package reader_test

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

// damagedCases between them have each kind of file that a read needs.
var damagedCases = []string{
	"hudi/v6_mor_commit_time", "paimon/deduplicate_dv64", "iceberg/mixed_formats", "iceberg/upgraded", "delta/checkpoint_v2_json", "delta/mapping_id",
}

// eachDamage reads a copy of a case's table with each of its files damaged in turn, in each of some ways.
func eachDamage(p *enginetest.Harness, dir string, c enginetest.JavaCase, ways func(data []byte) [][]byte, judge func(what string, got, want []rows.Row, err error)) {
	t, read := p.T, c.Reads[0]
	if read.Error != "" || read.Only != nil {
		return
	}
	schema, want := tables.ReadParquet(t, filepath.Join(dir, read.Rows))
	columns := slices.DeleteFunc(rows.Names(schema), func(name string) bool { return name == "_file" }) // which Java spells otherwise
	want = rows.Project(want, columns...)
	r, root := read.Request.With("table", "t", "columns", columns), filepath.Join(t.TempDir(), "t")
	expect.NoError(t, os.CopyFS(root, os.DirFS(filepath.Join(dir, cmp.Or(c.Table, "table")))))
	expect.NoError(t, filepath.WalkDir(root, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		whole, err := os.ReadFile(file)
		if err != nil || len(whole) == 0 {
			return err
		}
		for way, damaged := range ways(whole) {
			expect.NoError(t, os.WriteFile(file, damaged, 0o600))
			fresh := enginetest.Start(t, root)
			a, err := fresh.TryGet(r.String())
			judge(fmt.Sprintf("%s, way %d", strings.TrimPrefix(file, root), way), a.Rows, want, err)
			fresh.Stop()
		}
		return os.WriteFile(file, whole, 0o600)
	}))
}

func checkTruncation(p *enginetest.Harness, dir string, c enginetest.JavaCase) {
	cuts := func(data []byte) [][]byte { return [][]byte{data[:len(data)*5/11], data[:max(len(data)-3, 1)]} }
	eachDamage(p, dir, c, cuts, func(what string, got, want []rows.Row, err error) {
		// A property that is cut short cannot be told from an unknown one.
		refused := fault.KindOf(err) == fault.Unsupported && strings.Contains(what, "hoodie.properties")
		if err == nil {
			rows.Same(p.T, what, got, want)
		} else if fault.KindOf(err) != fault.Corrupt && !refused {
			p.T.Errorf("%s: %v", what, err)
		}
	})
}

// checkFalseSizes cannot judge the rows, since most of these bytes are under no checksum.
func checkFalseSizes(times int) func(*enginetest.Harness, string, enginetest.JavaCase) {
	var sizes [][]byte
	for _, n := range []int64{-1, 1 << 31, 1<<31 - 1, 1 << 60} {
		sizes = append(sizes, binary.AppendVarint(nil, n), binary.AppendUvarint(nil, uint64(n)))
		for _, order := range []binary.AppendByteOrder{binary.BigEndian, binary.LittleEndian} {
			sizes = append(sizes, order.AppendUint32(nil, uint32(n)), order.AppendUint64(nil, uint64(n)))
		}
	}
	return func(p *enginetest.Harness, dir string, c enginetest.JavaCase) {
		random := rand.New(rand.NewPCG(1, uint64(len(filepath.Base(dir)))))
		overwrite := func(data []byte) (ways [][]byte) {
			for range times {
				// Sizes lie thickest at the two ends of a file.
				at := random.IntN(min(len(data), []int{64, len(data)}[random.IntN(2)]))
				if random.IntN(2) == 0 {
					at = len(data) - 1 - at
				}
				ways = append(ways, slices.Clone(data))
				copy(ways[len(ways)-1][at:], sizes[random.IntN(len(sizes))])
			}
			return ways
		}
		eachDamage(p, dir, c, overwrite, func(what string, _, _ []rows.Row, err error) {
			if err != nil && fault.KindOf(err) == fault.Internal {
				p.T.Errorf("%s: %v", what, err)
			}
		})
	}
}

func TestEachFileTruncatedGivesTheSameRowsOrDataLoss(t *testing.T) {
	for _, name := range expect.Size(damagedCases, damagedCases[:1]) {
		enginetest.ForJavaCases(t, name, checkTruncation)
	}
}

func TestFalseSizesInAnyFileAreNoBug(t *testing.T) {
	for _, name := range expect.Size(damagedCases, damagedCases[:1]) {
		enginetest.ForJavaCases(t, name, checkFalseSizes(1))
	}
}
