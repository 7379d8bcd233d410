package runs

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"sort"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/memory"
)

// Batch is some consecutive records of a sorted run, all from one file. It owns its pooled buffers.
type Batch struct {
	// Part is the caller's number for the file, Level the file's level in the merge tree, and Rows the records' positions in it.
	Part, Level int
	Rows        []uint32
	Kinds       []RowKind
	Sequences   []int64
	// Keys holds the key's columns. Ordering holds the columns that order the records of one key; Sequences breaks their ties.
	Keys, Ordering []*column.Vector
	// Live is what merging finds: the indexes of the records that are rows of the result as they stand.
	Live []uint32

	// One of words and text holds each key in a form that is quick to compare and has the key's order: words if the
	// key's columns are integers of at most 8 bytes in all, and otherwise text.
	words []uint64
	text  *column.Vector
}

// Free recycles the batch's buffers.
func (b *Batch) Free() {
	memory.Free(b.Rows)
	memory.Free(b.Kinds)
	memory.Free(b.Sequences)
	memory.Free(b.words)
	memory.Free(b.Live)
	column.Free(b.Keys...)
	column.Free(b.Ordering...)
	column.Free(b.text) // if it is one of Keys, freeing it again does nothing
}

// KeyChecker prepares one run's batches for merging, and checks that their keys ascend.
type KeyChecker struct {
	started  bool
	lastWord uint64
	lastText []byte
}

// Ready prepares the run's next batch. It fails if a key is null or out of order.
func (k *KeyChecker) Ready(b *Batch) error {
	b.Live = memory.Resize([]uint32(nil), len(b.Rows))[:0]
	if slices.ContainsFunc(b.Keys, (*column.Vector).HasNulls) {
		return fault.New(fault.Unsupported, "a record has a null in its primary key")
	}
	if b.words = packWords(b.Keys); b.words != nil {
		for i, word := range b.words {
			if word <= k.lastWord && k.started {
				return unsorted(b.Rows[i])
			}
			k.lastWord, k.started = word, true
		}
		return nil
	}
	b.text = joinText(b.Keys)
	last := k.lastText
	for i := range b.Rows {
		key := b.key(i)
		if k.started && bytes.Compare(key, last) <= 0 {
			return unsorted(b.Rows[i])
		}
		last, k.started = key, true
	}
	k.lastText = append(k.lastText[:0], last...)
	return nil
}

func unsorted(row uint32) error {
	return fmt.Errorf("the key of row %d is not above the one before it in its sorted run", row)
}

// packWords returns nil unless the columns are integers that fit in one word.
func packWords(keys []*column.Vector) []uint64 {
	width := 0
	for _, v := range keys {
		if width += v.Width; v.Width == 0 || width > 8 || arrow.IsFloating(v.Type.ID()) {
			return nil
		}
	}
	words := memory.Resize([]uint64(nil), keys[0].Len)
	clear(words)
	for _, v := range keys {
		switch v.Width {
		case 1:
			shiftIn(words, v.Data, 8)
		case 2:
			shiftIn(words, column.Values[uint16](v), 16)
		case 4:
			shiftIn(words, column.Values[uint32](v), 32)
		default:
			shiftIn(words, column.Values[uint64](v), 64)
		}
	}
	return words
}

func shiftIn[T uint8 | uint16 | uint32 | uint64](words []uint64, values []T, bits uint) {
	sign := uint64(1) << (bits - 1)
	for i, value := range values {
		words[i] = words[i]<<bits | (uint64(value) ^ sign)
	}
}

func joinText(keys []*column.Vector) *column.Vector {
	if len(keys) == 1 && keys[0].Width == 0 {
		return keys[0]
	}
	text := column.New(arrow.BinaryTypes.Binary)
	var key []byte
	for i := range keys[0].Len {
		key = key[:0]
		for c, v := range keys {
			if v.Width == 0 && c == len(keys)-1 { // nothing follows, so it needs no end mark
				key = append(key, v.Bytes(i)...)
			} else {
				key = v.AppendOrder(key, i)
			}
		}
		text.AppendBytes(key)
	}
	return text
}

func (b *Batch) key(i int) []byte { return b.text.Data[b.text.Offsets[i]:b.text.Offsets[i+1]] }

// above reports whether the key of record i is above that of record j of another batch.
func (b *Batch) above(i int, other *Batch, j int) bool {
	if b.text == nil {
		return b.words[i] > other.words[j]
	}
	return bytes.Compare(b.key(i), other.key(j)) > 0
}

// upTo returns the end of the records, from start, whose keys are not above the last of another batch.
func (b *Batch) upTo(start int, other *Batch) int {
	return start + sort.Search(len(b.Rows)-start, func(i int) bool { return b.above(start+i, other, len(other.Rows)-1) })
}

// truncated is the low byte of the prefix of a key that is too long to fit in one.
const truncated = 8

// keyPrefix packs the first 7 bytes of a key, and then its length up to 8, into a word. Two prefixes compare as their
// keys do, except that equal truncated ones say nothing about the rest of the keys.
func keyPrefix(text []byte) uint64 {
	if len(text) >= truncated {
		return binary.BigEndian.Uint64(text)&^0xff | truncated
	}
	if cap(text) < 8 {
		text = append(make([]byte, 0, 8), text...)
	}
	return binary.BigEndian.Uint64(text[:8])&^(^uint64(0)>>(8*len(text))) | uint64(len(text))
}
