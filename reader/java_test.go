package reader_test

import (
	"fmt"
	"maps"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
)

func TestJavaWrittenTables(t *testing.T) {
	enginetest.ForJavaCases(t, "hudi/*", (*enginetest.Harness).CheckJavaCase)
}

func TestJavaWrittenPaimonTables(t *testing.T) {
	enginetest.ForJavaCases(t, "paimon/*", (*enginetest.Harness).CheckJavaCase)
}

func TestJavaWrittenIcebergTables(t *testing.T) {
	enginetest.ForJavaCases(t, "iceberg/*", (*enginetest.Harness).CheckJavaCase)
}

func TestJavaWrittenDeltaTables(t *testing.T) {
	enginetest.ForJavaCases(t, "delta/*", (*enginetest.Harness).CheckJavaCase)
}

func TestPaimonIndexGivesJavasRanges(t *testing.T) {
	enginetest.ForJavaCases(t, "paimon/btree_*", checkJavaRanges)
}

// checkJavaRanges expects Java's access path for each file that both read: its ranges, or a scan.
func checkJavaRanges(p *enginetest.Harness, dir string, c enginetest.JavaCase) {
	root, err := filepath.Abs(filepath.Join(dir, "table"))
	expect.NoError(p.T, err)
	for _, read := range c.Reads {
		r := read.Request.With("table", "t")
		paths, ranges := map[string]string{}, map[string][][2]int64{}
		for _, split := range p.Explain(r).Splits {
			maps.Copy(ranges, split.Ranges)
			paths[split.Files[0]] = split.Access
		}
		// Java gives up on a payload once it has pruned one of its files, as by a filter on the key. We need not.
		prunesSources := strings.Contains(fmt.Sprint(r["filter"]), "id >")
		served := false
		for _, split := range read.Splits {
			for _, name := range split.Files {
				file := filepath.Join(root, name)
				if split.Ranges != nil {
					served = true
					expect.Equal(p.T, r.String()+": "+name, fmt.Sprint(paths[file], ranges[file]), fmt.Sprint("native_index", split.Ranges))
				} else if paths[file] != "" && !prunesSources {
					expect.Equal(p.T, r.String()+": "+name, paths[file], "scan")
				}
			}
		}
		if access := p.Get(r).Stats.Access; served && access.NativeIndex == 0 {
			p.T.Errorf("%s: the stats count no split from the table's index: %+v", r, access)
		}
	}
}
