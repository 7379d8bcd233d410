package hudi

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"math"

	"github.com/lakeflight/lakeflight/reader/internal/file/decode"
)

var errPositions = errors.New("malformed record positions")

// decodeNativePositions is decodePositions for the whole header of a native log.
func decodeNativePositions(text []byte, records int) ([]uint32, error) {
	header, err := parseNativeHeader(text)
	if err != nil {
		return nil, err
	}
	return decodePositionList([]byte(header.Positions), records)
}

// decodePositionList reads base64 of a count and that many varints, which are in the order of the records.
func decodePositionList(text []byte, records int) ([]uint32, error) {
	data, err := base64.StdEncoding.AppendDecode(nil, text)
	if err != nil || len(data) < 4 || int(binary.BigEndian.Uint32(data)) > len(data)-4 {
		return nil, errPositions
	}
	positions, data := make([]uint32, binary.BigEndian.Uint32(data)), data[4:]
	usable := len(positions) == records
	for i := range positions {
		row, n := binary.Uvarint(data)
		if n <= 0 {
			return nil, errPositions
		}
		positions[i], data, usable = uint32(row), data[n:], usable && row <= math.MaxUint32
	}
	switch {
	case len(data) > 0:
		return nil, errPositions
	case !usable:
		return nil, nil
	}
	return positions, nil
}

// decodePositions returns the base row of each of a block's records, or nil if the header does not give one
// for each. The text is base64 of a portable 64-bit Roaring bitmap.
func decodePositions(text []byte, records int) ([]uint32, error) {
	data, err := base64.StdEncoding.AppendDecode(nil, text)
	switch {
	case err != nil || len(data) < 8:
		return nil, errPositions
	case len(data) < 12 || binary.LittleEndian.Uint64(data) != 1 || binary.LittleEndian.Uint32(data[8:]) != 0:
		return nil, nil
	}
	rows, err := decode.Roaring64(data)
	if err != nil || rows.GetCardinality() != uint64(records) {
		return nil, err
	}
	positions := make([]uint32, records)
	rows.ManyIterator().NextMany(positions)
	return positions, nil
}
