package segment

import (
	"bytes"
	"slices"
	"testing"

	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/fake"
)

func TestDirectoryOfSeveralBuffersOpensAsWritten(t *testing.T) {
	body := func(group, page int) []byte { return bytes.Repeat([]byte{byte(group)}, (group+page)%3) }
	file := new(fake.File)
	w := NewWriter(file, "built", Contents{Parts: []Part{{ID: "a", Rows: 1}}}, 0)
	defer w.Close()
	for number := range 2*linesAtOnce + 1 {
		data, g := AppendGroup(nil, uint64(2*number), uint64(2*number+1), func(dst []byte, page int) []byte { return append(dst, body(number, page)...) })
		expect.NoError(t, w.Write(t.Context(), data, []Group{g}))
	}
	expect.NoError(t, w.Commit(t.Context()))
	s, err := Open(t.Context(), fake.Env(t, 64<<20), file, storage.Range{Path: "built", Length: int64(file.Len())})
	expect.NoError(t, err)
	expect.Equal(t, "the directory is as written", slices.Equal(s.Groups, w.Groups), true)
	for number, g := range s.Groups {
		for page := range GroupPages {
			span := g.Span(page, page+1)
			stored := file.Bytes()[span.Start:span.End]
			if got, err := g.Body(page, stored); err != nil || !bytes.Equal(got, body(number, page)) {
				t.Fatalf("page %d of group %d: got %x, %v", page, number, got, err)
			}
			if _, err := g.Body((page+1)%GroupPages, stored); err == nil && len(stored) > 0 {
				t.Fatalf("page %d of group %d passes for the next", page, number)
			}
		}
	}
}
