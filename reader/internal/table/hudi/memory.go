package hudi

import (
	"unsafe"

	"github.com/lakeflight/lakeflight/reader/internal/table"
)

// Bytes rounds generously for the maps that hold the instants, the groups and their files.
func (s *state) Bytes() int64 {
	const fixedBytes, instantBytes, mapBytes, writtenBytes = 8 << 10, 256, 320, 48
	bytes := fixedBytes + len(s.timeline.listing) + len(s.timeline.writes)*instantBytes
	for _, c := range s.commits {
		bytes += 2 * mapBytes
		for _, text := range c.Extra {
			bytes += len(text)
		}
		for _, stats := range c.Stats {
			for _, stat := range stats {
				bytes += int(unsafe.Sizeof(stat)) + len(stat.FileID) + len(stat.Path) + len(stat.Previous)
			}
		}
	}
	for _, group := range s.groups {
		bytes += mapBytes
		for _, file := range group {
			if bytes += int(unsafe.Sizeof(*file)) + 2*len(file.path); file.written != nil {
				bytes += mapBytes + len(file.written)*writtenBytes
			}
		}
	}
	return int64(bytes)
}

func (n *nativeIndex) Bytes() int64 {
	return int64(cap(n.slices))*int64(unsafe.Sizeof(fileSlice{})) + n.bounds.Len()*table.BoundsBytes
}
