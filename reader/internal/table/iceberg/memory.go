package iceberg

import (
	"unsafe"

	"github.com/lakeflight/lakeflight/reader/internal/table"
)

// Bytes includes the manifests that are kept for the next commit.
func (s *state) Bytes() int64 {
	const fixedBytes = 8 << 10
	bytes := fixedBytes + s.bytes
	if survey := s.survey.Load(); survey != nil {
		bytes += survey.names.Bytes()
	}
	if kept := s.kept.Load(); kept != nil {
		for _, m := range *kept {
			bytes += m.bytes
		}
	}
	return bytes
}

// measure estimates the memory of a manifest whose decoded columns have some size.
func (m *manifestFile) measure(columns int) int64 {
	const fixedBytes = 9 << 10
	bytes := fixedBytes + columns + cap(m.entries)*int(unsafe.Sizeof(entry{}))
	for i := range m.entries {
		bytes += len(m.entries[i].path) + len(m.entries[i].tuple)
	}
	return int64(bytes)
}

func (n *nativeIndex) Bytes() int64 {
	const deleteFileBytes = 96
	files, others := int64(len(n.files)), int64(len(n.out.Consulted))
	return n.ownManifestBytes + (files+others)*int64(unsafe.Sizeof(liveFile{})) + others*deleteFileBytes + n.known.Len()*table.BoundsBytes
}
