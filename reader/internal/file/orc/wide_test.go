package orc

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/testkit/fake"
)

func TestWideValuesAreDecodedWithinTheAllowance(t *testing.T) {
	python := os.Getenv("LAKEFLIGHT_PYTHON")
	if python == "" {
		t.Skip("LAKEFLIGHT_PYTHON names no Python with pyarrow; make test sets it")
	}
	dir := t.TempDir()
	if output, err := exec.Command(python, "testdata/write_wide.py", dir).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	const limit = 2 << 20
	for _, name := range []string{"direct.orc", "dictionary.orc"} {
		f := must(open(fake.Env(t, 1<<28), must(os.ReadFile(filepath.Join(dir, name)))))
		for field, form := range []string{"%", "[% ]", "[[k % ] ]"} {
			for _, sparse := range []bool{false, true} {
				read := func(rows []uint32) (*column.Vector, error) {
					c, dst := f.Cursor([]int{field}, sparse), []*column.Vector{column.New(f.Fields()[field].Type)}
					defer c.Close()
					return dst[0], column.NewAllowance(limit).Fill(dst, func() error { return c.Read(t.Context(), rows, dst) })
				}
				if v, err := read(everyRow(f.Rows())); !errors.Is(err, column.ErrOverdrawn) || v.Size() > limit {
					t.Errorf("%s, field %d: all rows took %d bytes, and gave %v", name, field, v.Size(), err)
				}
				// These lie close enough to be decoded as one stretch, were the rows between them narrow.
				var spaced []uint32
				for row := uint32(600); row < 1200; row += 31 {
					spaced = append(spaced, row)
				}
				v := must(read(spaced))
				for i, row := range spaced {
					if spell(v, i) != strings.Replace(form, "%", strings.Repeat(strconv.Itoa(int(row%10)), 64<<10), 1) {
						t.Errorf("%s, field %d: row %d is wrong", name, field, row)
					}
				}
			}
		}
	}
}
