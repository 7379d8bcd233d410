package keyfile

import (
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/lakeflight/lakeflight/internal/column"
)

// missesOf sends all keys, and answers with the given ones, which are JSON.
func missesOf(t *testing.T, content, found string, columns ...arrow.Field) string {
	t.Helper()
	keys, err := Open("keys", strings.NewReader(content), columns, Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer keys.Release()
	for keys.Next() {
		continue
	}
	dataType := columns[0].Type
	if len(columns) > 1 {
		dataType = arrow.StructOf(columns...)
	}
	answer, _, err := array.FromJSON(memory.DefaultAllocator, dataType, strings.NewReader(found))
	if err != nil || keys.Err() != nil {
		t.Fatal(err, keys.Err())
	}
	keys.Found(answer)
	return keys.Misses()
}

func TestMissesAreCountedAndShown(t *testing.T) {
	var long strings.Builder
	for n := range batchKeys + 2 {
		long.WriteString(strconv.Itoa(n) + "\n")
	}
	small := arrow.Field{Name: "n", Type: arrow.PrimitiveTypes.Int8}
	const uuid = "123e4567-e89b-12d3-a456-426614174000"
	uuids := column.WithMark(arrow.Field{Name: "u", Type: arrow.BinaryTypes.Binary}, column.MarkUUID)
	for _, c := range [][2]string{
		{missesOf(t, uuid, `[]`, uuids), `1 of 1 key matched nothing: "` + uuid + `"`},
		{missesOf(t, "a\nb\na\n", `["b", "a", "a"]`, id), "0 of 2 keys matched nothing"},
		{missesOf(t, "a\n", `[]`, id), `1 of 1 key matched nothing: "a"`},
		{
			missesOf(t, "a\u00a0b\nok\na\u200b\ne\u0301\né\u3164\né\n", `["ok"]`, id),
			`5 of 6 keys matched nothing: "a\u00a0b", "a\u200b", "e\u0301", "\u00e9\u3164", "é"`,
		},
		{missesOf(t, "1\n300\n2\n3\n", `[3]`, small), `3 of 4 keys matched nothing: "1", "300", "2"`},
		{missesOf(t, parquetOf(t, `[{"n": 300}, {"n": 1}]`, number), `[1]`, small), `1 of 2 keys matched nothing: "300"`},
		{missesOf(t, "id,n\na,1\na,2\nb,\n", `[{"id": "a", "n": 1}]`, id, number), `2 of 3 keys matched nothing: ("a", "2"), ("b", "")`},
		{missesOf(t, long.String(), `[2, 0, 1048577]`, number), `1048575 of 1048578 keys matched nothing: "1", "3", "4", "5", "6", ...`},
	} {
		if c[0] != c[1] {
			t.Errorf("got %s, want %s", c[0], c[1])
		}
	}
}
