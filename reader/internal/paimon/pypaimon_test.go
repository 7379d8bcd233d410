package paimon

import (
	"encoding/binary"
	"testing"
)

func TestPartitionValuesThatPypaimonLeftInTheirSlots(t *testing.T) {
	for _, c := range []struct {
		typ  string
		slot int64
		want string
	}{
		{"TIMESTAMP(6)", 1714564800123, "2024-05-01 12:00:00.123000"},
		{"TIMESTAMP(6)", 1000, "1970-01-01 00:00:01.000000"}, // as a pointer, this leads to the row's header
		{"DECIMAL(38, 2)", 3, "0.03"},
		{"DECIMAL(38, 2)", -12345, "-123.45"},
	} {
		s := sourceOf(t, c.typ, "").current
		row := string(binary.LittleEndian.AppendUint64([]byte{3: 1, 11: 0}, uint64(c.slot)))
		if p, err := newPartition(s, row, true); err != nil || spell(p.values[0], s.fields[0].Type) != c.want {
			t.Errorf("%s: got %v, %v", c.want, p, err)
		}
		if _, err := newPartition(s, row, false); err == nil {
			t.Errorf("%s: the row is taken from Java too", c.want)
		}
	}
}
