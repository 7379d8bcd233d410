package paimon

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"unicode/utf16"
)

// sourceMeta says which data files a payload was built from, in the order of its ordinals.
type sourceMeta struct {
	level int
	files []sourceFile
}

type sourceFile struct {
	name string
	rows int64
}

var errMalformedSources = errors.New("its source metadata is malformed")

func parseSourceMeta(data []byte) (m sourceMeta, _ error) {
	const header, leastPerFile = 12, 10
	be := binary.BigEndian
	if len(data) < header {
		return m, errMalformedSources
	}
	version, level, count := be.Uint32(data), int32(be.Uint32(data[4:])), int32(be.Uint32(data[8:]))
	if version != 1 {
		return m, fmt.Errorf("its source metadata has version %d", version)
	}
	if data, m.level = data[header:], int(level); level <= 0 || count <= 0 {
		return m, errMalformedSources
	}
	for range count {
		if len(data) < leastPerFile || len(data) < leastPerFile+int(be.Uint16(data)) {
			return m, errMalformedSources
		}
		end := 2 + int(be.Uint16(data))
		name, ok := decodeModifiedUTF8(data[2:end])
		rows := int64(be.Uint64(data[end:]))
		if !ok || rows < 0 {
			return m, errMalformedSources
		}
		m.files, data = append(m.files, sourceFile{name, rows}), data[end+8:]
	}
	if len(data) > 0 {
		return m, errMalformedSources
	}
	return m, nil
}

// decodeModifiedUTF8 reads Java's form of a string, which encodes each UTF-16 unit by itself.
func decodeModifiedUTF8(data []byte) (string, bool) {
	var units []uint16
	for len(data) > 0 {
		unit, size := uint16(data[0]), 1
		switch {
		case unit>>5 == 0b110:
			unit, size = unit&0x1f, 2
		case unit>>4 == 0b1110:
			unit, size = unit&0x0f, 3
		case unit >= 0x80:
			return "", false
		}
		if size > len(data) {
			return "", false
		}
		for _, b := range data[1:size] {
			if unit = unit<<6 | uint16(b&0x3f); b>>6 != 0b10 {
				return "", false
			}
		}
		units, data = append(units, unit), data[size:]
	}
	return string(utf16.Decode(units)), true
}

// compareNames orders as Java's strings do.
func compareNames(a, b string) int {
	return slices.Compare(utf16.Encode([]rune(a)), utf16.Encode([]rune(b)))
}

// parseHasNulls reads the flag that follows the first and the last key in a payload's _INDEX_META.
func parseHasNulls(meta []byte) (hasNulls, ok bool) {
	for range 2 {
		if len(meta) < 4 || int64(binary.LittleEndian.Uint32(meta)) > int64(len(meta)-4) {
			return false, false
		}
		meta = meta[4+binary.LittleEndian.Uint32(meta):]
	}
	return len(meta) > 0 && meta[0] != 0, len(meta) > 0
}

// builtFrom reports whether a payload is of exactly these files, which are in order of name.
func builtFrom(index *indexFile, meta sourceMeta, files []*liveFile) bool {
	var rows int64
	return slices.EqualFunc(meta.files, files, func(listed sourceFile, f *liveFile) bool {
		rows += min(f.rows, math.MaxUint32+1)
		return listed == sourceFile{f.name, f.rows}
	}) && rows <= math.MaxUint32 && index.rows == rows && index.global.firstRow == 0 && index.global.lastRow == rows-1
}
