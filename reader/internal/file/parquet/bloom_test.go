package parquet

import (
	"testing"

	"github.com/parquet-go/parquet-go/bloom"
)

// bloomHeader declares 32 bytes of split blocks, hashed with XXH64 and not compressed.
var bloomHeader = []byte{0x15, 0x40, 0x1c, 0x1c, 0, 0, 0x1c, 0x1c, 0, 0, 0x1c, 0x1c, 0, 0, 0}

func TestABloomFilterMustFitItsFile(t *testing.T) {
	end := len(bloomHeader) + 32
	if start, size := parseBloomHeader(bloomHeader, int64(end)); start != len(bloomHeader) || size != 32 {
		t.Errorf("got %d bytes at %d", size, start)
	}
	if _, size := parseBloomHeader(bloomHeader, int64(end-1)); size != 0 {
		t.Errorf("got %d bytes that pass the end", size)
	}
}

func FuzzBloomHeader(f *testing.F) {
	f.Add(bloomHeader, uint32(100))
	f.Fuzz(func(t *testing.T, data []byte, room uint32) {
		if start, size := parseBloomHeader(data, int64(room)); start+size > int(room) || size < 0 || size > maxBloomBytes || size%bloom.BlockSize != 0 {
			t.Errorf("got %d bytes at %d, with room for %d", size, start, room)
		}
	})
}
