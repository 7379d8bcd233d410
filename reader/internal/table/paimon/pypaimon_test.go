package paimon

import (
	"encoding/binary"
	"math"
	"slices"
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
		if p, err := newPartition(s, row, true); err != nil || valueText(p.values[0], s.fields[0].Type) != c.want {
			t.Errorf("%s: got %v, %v", c.want, p, err)
		}
		if _, err := newPartition(s, row, false); err == nil {
			t.Errorf("%s: the row is taken from Java too", c.want)
		}
	}
}

func TestFolderOfAnInfinityBesideAValueInJavasSpelling(t *testing.T) {
	s := sourceOf(t, "FLOAT", "")
	second := s.current.fields[0]
	second.Name = "q"
	s.current.fields, s.current.partitionKeys = append(s.current.fields, second), []string{"p", "q"}
	values := []value{{float: float64(float32(0.1))}, {float: math.Inf(-1)}}
	p, err := newPartition(s.current, "\x00\x00\x00\x02"+string(encodeRow(nil, values, s.current.fields)), true)
	if err != nil {
		t.Fatal(err)
	}
	if folders := s.otherFolders(p, true); !slices.Contains(folders, "p=0.1/q=-inf") {
		t.Errorf("got %q", folders)
	}
}
