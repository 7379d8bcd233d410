package reader_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/limits"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
	"github.com/lakeflight/lakeflight/internal/work"
)

// Arrow's writer puts all these values in one page, which is more than half of the server's memory.
func TestWideValuesInOnePageAreRead(t *testing.T) {
	var all []rows.Row
	width := expect.Size(3<<20, 192<<10)
	for i := range 48 {
		all = append(all, rows.Row{"id": int64(i), "v": fmt.Sprint(i, strings.Repeat("v", width), i)})
	}
	all[1]["v"], all[2]["v"] = nil, ""
	schema := rows.Schema(rows.Field("id", rows.Long), rows.Field("v", rows.Text))
	layouts := map[string]tables.Layout{
		"dictionary": {Dictionary: true, Snappy: true}, "compressed": {Snappy: true}, "version 2": {Snappy: true, PagesV2: true}, "stored": {},
	}
	for name, layout := range expect.Size(layouts, map[string]tables.Layout{"compressed": layouts["compressed"]}) {
		t.Run(name, func(t *testing.T) {
			root := t.TempDir()
			tables.WriteParquet(t, filepath.Join(root, "t/0.parquet"), schema, all, layout)
			p := enginetest.Start(t, root)
			rows.Same(t, "the first rows", p.Get(tableT.With("limit", 4)).Rows, all[:4])
			fetched := p.Lookup(onID.With("columns", []string{"id", "v"}), sample.Keys(rows.Long, int64(47)))
			rows.Same(t, "the last row", rows.Project(fetched.Rows, "row"), []rows.Row{{"row": all[47]}})

			limited := enginetest.Start(t, root, func(env *work.Env) { expect.NoError(t, env.Limit(limits.Limits{MaxBlockBytes: 42 * int64(width)})) })
			expect.Error(t, limited.ReadError(tableT), fault.Exhausted, "--max-block-bytes")
		})
	}
}
