// Package hfile reads version 3 HFiles, as HBase and Hudi write them: sorted keys with their values,
// in blocks under a tree of index blocks.
package hfile

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/lakeflight/lakeflight/internal/cache"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/work"
	"github.com/lakeflight/lakeflight/reader/internal/file/decode"
)

const (
	trailerSize  = 4096
	trailerMagic = `TRABLK"$`
	maxLevels    = 16
)

// The fields of the trailer's message.
const (
	trailerInfoOffset    = 1
	trailerRootOffset    = 2
	trailerRootEntries   = 5
	trailerCells         = 7
	trailerLevels        = 8
	trailerCodec         = 12
	trailerEncryptionKey = 13
)

const (
	codecGzip = 1
	codecNone = 2
)

var codecNames = []string{"LZO", "GZ", "NONE", "SNAPPY", "LZ4", "BZIP2", "ZSTD"}

var errMessage = errors.New("malformed HFile trailer or file info")

// File is an HFile's trailer, root index and file info. It is immutable.
type File struct {
	env     *work.Env
	gzipped bool
	// levels counts the index blocks on the way to a data block.
	levels int
	// cells is 0 if the writer did not count them.
	cells int
	root  *block
	info  map[string][]byte
}

var cachedFiles = cache.NewKind[*File]("hfile")

// Open reads the end of a file, or takes it from the cache.
func Open(ctx context.Context, env *work.Env, src *storage.Reader) (*File, error) {
	return cachedFiles.Load(ctx, env.Cache, src.ID(), func() (*File, int, error) {
		f := &File{env: env, info: map[string][]byte{}}
		size, err := f.read(ctx, src)
		return f, size, err
	})
}

// Info returns an entry of the file info, such as "schema", or nil.
func (f *File) Info(name string) []byte { return f.info[name] }

// LastKey returns the last key as the file info has it, or nil.
func (f *File) LastKey() []byte {
	b := block{data: f.info["hfile.LASTKEY"]}
	if !b.add(0, int64(len(b.data)), 0, 0) {
		return nil
	}
	return b.key(0)
}

// Count returns the number of cells. It reads them all if the trailer does not say.
func (f *File) Count(ctx context.Context, src *storage.Reader) (int, error) {
	if f.cells > 0 {
		return f.cells, nil
	}
	n, cursor := 0, f.Scan(src)
	for cursor.Next(ctx) {
		n++
	}
	return n, cursor.Err()
}

func (f *File) read(ctx context.Context, src *storage.Reader) (size int, err error) {
	end := src.Length - trailerSize
	if end < 0 {
		return 0, src.Damaged(0, errors.New("too short for an HFile"))
	}
	data := make([]byte, trailerSize)
	if err := src.ReadAt(ctx, data, end); err != nil {
		return 0, err
	}
	trailer, err := parseTrailer(data, uint64(end))
	if err != nil {
		return 0, src.Damaged(end, err)
	}
	f.gzipped, f.levels, f.cells = trailer[trailerCodec] == codecGzip, int(trailer[trailerLevels]), int(trailer[trailerCells])

	rootAt, infoAt := int64(trailer[trailerRootOffset]), int64(trailer[trailerInfoOffset])
	root, err := f.readBlock(ctx, src, extent{rootAt, infoAt - rootAt}, rootMagic)
	if err != nil {
		return 0, err
	}
	if f.root, err = parseRoot(root, trailer[trailerRootEntries]); err != nil {
		return 0, src.Damaged(rootAt, err)
	}
	info, err := f.readBlock(ctx, src, extent{infoAt, end - infoAt}, infoMagic)
	if err != nil {
		return 0, err
	}
	return f.root.size() + len(info), src.Damaged(infoAt, f.parseInfo(info))
}

// parseTrailer returns the numbers in the trailer by field, given where it starts in the file.
func parseTrailer(data []byte, end uint64) (map[protowire.Number]uint64, error) {
	if version := binary.BigEndian.Uint32(data[trailerSize-4:]) & 0xffffff; version == 1 || version == 2 {
		return nil, fault.New(fault.Unsupported, "HFile version %d is not supported", version)
	} else if version != 3 || !bytes.HasPrefix(data, []byte(trailerMagic)) {
		return nil, errors.New("no HFile trailer")
	}
	message, n := protowire.ConsumeBytes(data[len(trailerMagic):])
	if n < 0 {
		return nil, errMessage
	}
	t := map[protowire.Number]uint64{trailerCodec: codecNone}
	err := eachField(message, func(field decode.ProtoField) error {
		if field.ID == trailerEncryptionKey && len(field.Bytes) > 0 {
			return fault.New(fault.Unsupported, "encrypted HFiles are not supported")
		}
		t[field.ID] = field.Number
		return nil
	})
	const maxCellsPerByte = 128 // gzip packs about 1000 to 1, and a cell takes 11 bytes or more
	switch codec := t[trailerCodec]; {
	case err != nil:
		return nil, err
	case codec >= uint64(len(codecNames)):
		return nil, fault.New(fault.Unsupported, "the HFile codec %d is not supported", codec)
	case codec != codecGzip && codec != codecNone:
		return nil, fault.New(fault.Unsupported, "the HFile codec %s is not supported", codecNames[codec])
	case t[trailerRootOffset] >= t[trailerInfoOffset] || t[trailerInfoOffset] >= end,
		t[trailerLevels] < 1 || t[trailerLevels] > maxLevels,
		t[trailerCells] > 0 && t[trailerRootEntries] == 0,
		t[trailerCells]/maxCellsPerByte > end:
		return nil, errMessage
	}
	return t, nil
}

func (f *File) parseInfo(data []byte) error {
	data, marked := bytes.CutPrefix(data, []byte("PBUF"))
	message, n := protowire.ConsumeBytes(data)
	if !marked || n < 0 {
		return errMessage
	}
	return eachField(message, func(entry decode.ProtoField) error {
		var pair [2][]byte
		err := eachField(entry.Bytes, func(field decode.ProtoField) error {
			if field.ID <= 2 {
				pair[field.ID-1] = field.Bytes
			}
			return nil
		})
		f.info[string(pair[0])] = pair[1]
		return err
	})
}

// eachField visits the fields of a protobuf message, which must be varints or bytes.
func eachField(message []byte, visit func(decode.ProtoField) error) error {
	var p decode.Proto
	for field := range p.Members(message) {
		if field.Type != protowire.VarintType && field.Type != protowire.BytesType {
			return fmt.Errorf("%w: wire type %d", errMessage, field.Type)
		}
		if err := visit(field); err != nil {
			return err
		}
	}
	if p.Err != nil {
		return errMessage
	}
	return nil
}
