package server

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/lakeflight/lakeflight/internal/limits"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
	"github.com/lakeflight/lakeflight/internal/work"
)

// Arrow's writer puts all these values in one page, which is more than half of the server's memory.
func TestWideValuesInOnePageAreRead(t *testing.T) {
	var all []rows.Row
	for i := range 48 {
		all = append(all, rows.Row{"id": int64(i), "v": fmt.Sprint(i, strings.Repeat("v", 3<<20), i)})
	}
	all[1]["v"], all[2]["v"] = nil, ""
	schema := rows.Schema(rows.Field("id", longType), rows.Field("v", textType))
	for name, layout := range map[string]tables.Layout{
		"dictionary": {Dictionary: true, Snappy: true}, "compressed": {Snappy: true}, "version 2": {Snappy: true, PagesV2: true}, "stored": {},
	} {
		t.Run(name, func(t *testing.T) {
			root := t.TempDir()
			tables.WriteParquet(t, filepath.Join(root, "t/0.parquet"), schema, all, layout)
			p := serve(t, root)
			rows.Same(t, "the first rows", p.get(tableT.with("limit", 4)).rows, all[:4])
			fetched := p.lookup(onID.with("columns", []string{"id", "v"}), keysOf(longType, int64(47)))
			rows.Same(t, "the last row", rows.Project(fetched.rows, "row"), []rows.Row{{"row": all[47]}})

			limited := serve(t, root, func(env *work.Env) { check(t, env.Limit(limits.Limits{MaxBlockBytes: 128 << 20})) })
			wantError(t, limited.readError(tableT), codes.ResourceExhausted, "--max-block-bytes")
		})
	}
}
