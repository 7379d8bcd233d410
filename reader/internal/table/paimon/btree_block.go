package paimon

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/work"
	"github.com/lakeflight/lakeflight/reader/internal/file/codec"
)

// blockHandle is where a block of a payload lies, without the checksum that follows it.
type blockHandle struct{ offset, size int64 }

// The byte after a block, which its checksum covers too.
const (
	uncompressed = iota
	zstdCompressed
	lz4Compressed
	lzoCompressed
)

var errMalformedBlock = errors.New("a block of the BTree is malformed")

// readChecked returns bytes that a CRC-32 follows.
func readChecked(ctx context.Context, env *work.Env, src *storage.Reader, at blockHandle) ([]byte, error) {
	if at.offset < 0 || at.size < 0 || at.size > src.Length-at.offset {
		return nil, src.Damaged(at.offset, io.ErrUnexpectedEOF)
	}
	if err := env.CheckBlock("a block of a BTree", at.size); err != nil {
		return nil, err
	}
	data := make([]byte, at.size+crc32.Size)
	if err := src.ReadAt(ctx, data, at.offset); err != nil {
		return nil, err
	}
	if crc32.ChecksumIEEE(data[:at.size]) != binary.LittleEndian.Uint32(data[at.size:]) {
		return nil, src.Damaged(at.offset, errors.New("a block of the BTree fails its checksum"))
	}
	return data[:at.size], nil
}

// readBlock visits the entries of a block, in order. Their bytes stay valid.
func readBlock(ctx context.Context, env *work.Env, src *storage.Reader, at blockHandle, visit func(key, value []byte) error) error {
	stored, err := readChecked(ctx, env, src, blockHandle{at.offset, max(at.size, 0) + 1})
	if err != nil {
		return err
	}
	data, err := inflateBlock(env, stored[:len(stored)-1], stored[len(stored)-1])
	if err == nil {
		err = eachEntry(data, visit)
	}
	return src.Damaged(at.offset, err)
}

func inflateBlock(env *work.Env, stored []byte, compression byte) (data []byte, err error) {
	if compression == uncompressed {
		return stored, nil
	}
	const lengths = 8 // LZ4 and LZO repeat both sizes
	size, n := binary.Uvarint(stored)
	if n <= 0 || size > maxLength || compression != zstdCompressed && len(stored) < n+lengths {
		return nil, errMalformedBlock
	}
	if err := env.CheckBlock("a block of a BTree", int64(size)); err != nil {
		return nil, err
	}
	data, stored = make([]byte, size), stored[n:]
	switch compression {
	case zstdCompressed:
		err = codec.Zstd.Fill(data, stored)
	case lz4Compressed:
		err = codec.LZ4.Fill(data, stored[lengths:])
	case lzoCompressed:
		err = codec.LZO.Fill(data, stored[lengths:])
	default:
		err = fmt.Errorf("a block of the BTree has the unknown compression %d", compression)
	}
	return data, err
}

// eachEntry takes a block that ends in a number and a flag. With the flag set, that counts the entries,
// and their offsets come before it. Otherwise it is the size that each has.
func eachEntry(data []byte, visit func(key, value []byte) error) error {
	const tail = 5
	end := int64(len(data) - tail)
	if end < 0 || data[end+4] > 1 {
		return errMalformedBlock
	}
	if data[end+4] == 1 {
		if end -= 4 * int64(binary.LittleEndian.Uint32(data[end:])); end < 0 {
			return errMalformedBlock
		}
	}
	for data = data[:end]; len(data) > 0; {
		var entry [2][]byte
		for i := range entry {
			size, n := binary.Uvarint(data)
			if n <= 0 || size > uint64(len(data)-n) {
				return errMalformedBlock
			}
			entry[i], data = data[n:][:size], data[n+int(size):]
		}
		if err := visit(entry[0], entry[1]); err != nil {
			return err
		}
	}
	return nil
}
