package paimon

import (
	"unsafe"

	"github.com/lakeflight/lakeflight/reader/internal/table"
)

// Bytes is small, as only snapshots hold manifests.
func (s *state) Bytes() (bytes int64) {
	const branchBytes, entryBytes, schemaBytesPerStoredByte = 4 << 10, 160, 4
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, b := range s.branches {
		bytes += branchBytes + int64(len(b.tags))*entryBytes
		for _, file := range b.schemaFiles {
			bytes += entryBytes + file.Size*schemaBytesPerStoredByte
		}
	}
	return bytes
}

// add takes the files of some more parts.
func (n *nativeIndex) add(files []*liveFile) {
	const valueBytes = int(unsafe.Sizeof(value{}))
	n.files = append(n.files, files...)
	for _, f := range files {
		n.fileBytes += int64(int(unsafe.Sizeof(*f)+unsafe.Sizeof(*f.dataFile)) + len(f.name) + len(f.embeddedIndex) +
			len(f.minKey) + len(f.maxKey) + 2*len(f.first)*valueBytes + f.keyStats.bytes() + f.valueStats.bytes())
	}
}

func (s stats) bytes() int { return len(s.min) + len(s.max) + 8*len(s.nulls) }

func (n *nativeIndex) Bytes() int64 { return n.fileBytes + n.bounds.Len()*table.BoundsBytes }
