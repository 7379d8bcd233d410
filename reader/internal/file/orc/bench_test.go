package orc

import (
	"os"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/testkit/fake"
)

// BenchmarkDecode reads the file that LAKEFLIGHT_ORC names as a scan does, a batch at a time.
func BenchmarkDecode(b *testing.B) {
	path := os.Getenv("LAKEFLIGHT_ORC")
	if path == "" {
		path = javaFiles(b)[0]
	}
	env := fake.Env(b, 1<<30)
	f := must(open(env, must(os.ReadFile(path))))
	rows := everyRow(f.Rows())
	var fields []int
	for i := range f.Fields() {
		fields = append(fields, i)
	}
	for b.Loop() {
		c := f.Cursor(fields, false)
		for batch := range slices.Chunk(rows, env.BatchRows) {
			var values []*column.Vector
			for _, field := range f.Fields() {
				values = append(values, column.New(column.WithUnit(field, func(arrow.TimeUnit) arrow.TimeUnit { return arrow.Microsecond }).Type))
			}
			if err := c.Read(b.Context(), batch, values); err != nil {
				b.Fatal(err)
			}
			column.Free(values...)
		}
		c.Close()
	}
}
