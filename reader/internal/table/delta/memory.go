package delta

import "unsafe"

// Bytes counts the files of versions that have the same metadata action once. Those were reached from one another.
func (s *state) Bytes() int64 {
	const pointerBytes, checkpointBytes = 8, 128
	bytes := int64(cap(s.log.commits)*pointerBytes + cap(s.log.checkpoints)*checkpointBytes)
	s.mu.Lock()
	defer s.mu.Unlock()
	largest := map[*metadata]int64{s.latest.metadata: s.latest.bytes}
	for _, v := range s.recent {
		bytes += int64(cap(v.files) * pointerBytes)
		largest[v.metadata] = max(largest[v.metadata], v.bytes)
	}
	for _, ofFiles := range largest {
		bytes += ofFiles
	}
	return bytes
}

// measure estimates the memory of a version's files, with the statistics of the commits that added them.
func (v *version) measure() int64 {
	const vectorBytes, sourceBytes = 128, 512
	bytes := len(v.metadata.SchemaString)
	sources := map[*statsSource]bool{}
	for i, f := range v.files {
		if bytes += int(unsafe.Sizeof(*f)) + len(f.path); f.vector != nil {
			bytes += vectorBytes + len(f.vector.PathOrInlineDv)
		}
		if (i == 0 || f.source != v.files[i-1].source) && !sources[f.source] {
			sources[f.source] = true
			bytes += sourceBytes
			for _, text := range f.source.texts {
				bytes += int(unsafe.Sizeof(text)) + len(text)
			}
		}
	}
	return int64(bytes)
}

// Bytes is that of the list alone. The state has the files, and the cache their decoded statistics.
func (n *nativeIndex) Bytes() int64 { return int64(cap(n.files)) * int64(unsafe.Sizeof(n)) }
