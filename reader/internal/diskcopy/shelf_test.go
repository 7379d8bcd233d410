package diskcopy

import (
	"fmt"
	"testing"

	"github.com/lakeflight/lakeflight/internal/testkit/expect"
)

func TestCopiesWithinOthersAreNotUsed(t *testing.T) {
	s := shape{copies: outermost([]rowCopy{{stretch{4, 6}, "inner"}, {stretch{16, 20}, "last"}, {stretch{0, 2}, "first"}, {stretch{0, 8}, "outer"}})}
	for row, want := range map[uint32]string{0: "outer", 5: "outer", 7: "outer", 8: "", 16: "last", 19: "last", 20: ""} {
		var got string
		if held := s.holding(row); held != nil {
			got = held.name
		}
		expect.Equal(t, fmt.Sprint("the copy of row ", row), got, want)
	}
}

func FuzzCopyName(f *testing.F) {
	f.Add(copyName("1f", stretch{8, 16}))
	f.Fuzz(func(t *testing.T, name string) {
		if shape, s, ok := parseCopyName(name); ok {
			_, again, _ := parseCopyName(copyName(shape, s))
			expect.Equal(t, "the stretch", again, s)
			expect.Equal(t, "rows in a block", rowsPerBlock(s) > 0, true)
		}
	})
}
