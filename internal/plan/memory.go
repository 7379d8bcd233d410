package plan

import (
	"maps"
	"unsafe"

	"github.com/lakeflight/lakeflight/internal/column"
)

// ListBytes estimates the memory of the snapshot's lists of splits and parts, which Extend can share.
func (s *Snapshot) ListBytes() (bytes int64) {
	const digestBytes, mergerBytes, constantBytes = 32, 256, 320
	bytes = int64(cap(s.Splits))*int64(unsafe.Sizeof(Split{})) + int64(cap(s.Parts))*int64(unsafe.Sizeof(Part{}))
	var constants map[string]*column.Vector
	for i := range s.Splits {
		split := &s.Splits[i]
		if bytes += digestBytes; split.Merger != nil {
			bytes += mergerBytes * int64(split.End-split.First)
		}
		if !maps.Equal(constants, split.Constants) { // the splits of a partition mostly lie together, and share them
			constants = split.Constants
			bytes += constantBytes * int64(1+len(constants))
		}
	}
	for i := range s.Parts {
		bytes += int64(len(s.Parts[i].Path))
	}
	if s.Rival != nil {
		bytes += s.Rival.Snapshot.ListBytes()
	}
	return bytes
}

// ReadingBytes estimates what reading the snapshot adds to that for good: its schemas, the location of each part,
// and what an index notes of it.
func (s *Snapshot) ReadingBytes() int64 {
	const fixedBytes, fieldBytes, partBytes = 2 << 10, 1 << 10, 96
	bytes := fixedBytes + fieldBytes*int64(len(s.Fields))
	if n := len(s.Parts); n > 0 {
		bytes += int64(n) * int64(partBytes+len(s.Store.Location(s.Parts[0].Path)))
	}
	return bytes
}

// NativeBytes estimates the memory of Native. It is quick, since it is asked again as that grows.
func (s *Snapshot) NativeBytes() int64 {
	if s.Native == nil {
		return 0
	}
	return s.Native.Bytes()
}
