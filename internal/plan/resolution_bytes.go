package plan

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"

	"github.com/lakeflight/lakeflight/internal/memory"
)

// storedResolution is a Resolution in the disk cache. Only the build that wrote one reads it.
type storedResolution struct {
	Live       [][]byte
	Rows       []byte
	Places     []byte
	Kinds      []byte
	ByPosition bool
}

// MarshalBinary returns the resolution as bytes.
func (r *Resolution) MarshalBinary() ([]byte, error) {
	stored := storedResolution{Places: memory.Cast[byte](r.Composed.Places), Kinds: r.Composed.Kinds, ByPosition: r.ByPosition}
	for _, live := range r.Live {
		data, err := live.ToBytes()
		if err != nil {
			return nil, err
		}
		stored.Live = append(stored.Live, data)
	}
	for _, row := range r.Composed.Rows {
		stored.Rows = binary.LittleEndian.AppendUint64(stored.Rows, uint64(row.End)<<32|uint64(row.Start))
	}
	var out bytes.Buffer
	err := gob.NewEncoder(&out).Encode(stored)
	return out.Bytes(), err
}

// UnmarshalBinary takes what MarshalBinary gave, and keeps none of it.
func (r *Resolution) UnmarshalBinary(data []byte) error {
	var stored storedResolution
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&stored); err != nil {
		return err
	}
	r.Live, r.ByPosition = NewResolution(len(stored.Live)).Live, stored.ByPosition
	for i, live := range r.Live {
		if err := live.UnmarshalBinary(stored.Live[i]); err != nil {
			return err
		}
	}
	r.Composed.Places, r.Composed.Kinds = make([]uint64, len(stored.Places)/8), stored.Kinds
	copy(memory.Cast[byte](r.Composed.Places), stored.Places)
	r.Composed.Rows = make([]Span, len(stored.Rows)/8)
	for i := range r.Composed.Rows {
		row := binary.LittleEndian.Uint64(stored.Rows[8*i:])
		r.Composed.Rows[i] = Span{uint32(row), uint32(row >> 32)}
	}
	return nil
}
