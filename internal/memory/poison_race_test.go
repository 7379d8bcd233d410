//go:build race

package memory

import (
	"bytes"
	"testing"
)

func TestRecycledBuffersArePoisoned(t *testing.T) {
	for name, recycle := range map[string]func([]uint32){
		"Free": func(s []uint32) { Free(s[:0]) },
		"Resize": func(s []uint32) {
			if moved := Resize(s, 1000); moved[2] != 3 {
				t.Errorf("the moved slice holds %#x", moved[2])
			}
		},
	} {
		s := Append(nil, uint32(1), 2, 3)
		recycle(s)
		if stale := Cast[byte](s[:cap(s)]); bytes.Count(stale, []byte{poisonByte}) != len(stale) {
			t.Errorf("after %s the buffer holds % x", name, stale[:16])
		}
	}
}
