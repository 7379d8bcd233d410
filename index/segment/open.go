package segment

import (
	"context"
	"encoding/json"
	"errors"
	"hash/crc32"
	"math"
	"slices"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/work"
)

// linesAtOnce of a directory pass through one buffer, so that a large one is never held twice.
const linesAtOnce = 7 << 10

// Open reads a segment's directory.
func Open(ctx context.Context, env *work.Env, store storage.Store, file storage.Range) (*Segment, error) {
	src := storage.NewReader(store, file, storage.Index)
	defer src.Close()
	// One request to an object store then brings all but an unusual directory.
	usual := file.Length/GroupBytes*int64(lineBytes(FormatVersion))*5/4 + 256<<10
	src.Expect(ctx, storage.Repeatedly, storage.Span{Start: max(file.Length-usual, 0), End: file.Length})
	trailer := make([]byte, trailerBytes)
	at := file.Length - trailerBytes
	if err := src.ReadAt(ctx, trailer, at); err != nil {
		return nil, err
	}
	groups, textBytes, version := int64(le.Uint32(trailer)), int64(le.Uint32(trailer[4:])), le.Uint32(trailer[16:])
	size := groups*int64(lineBytes(version)) + textBytes + trailerBytes
	switch {
	case string(trailer[12:16]) != magic:
		return nil, src.Damaged(at, errors.New("not an index segment"))
	case version < 1 || version > FormatVersion:
		return nil, fault.New(fault.Unsupported, "%s has index format version %d", store.Location(file.Path), version)
	case size > file.Length-headerBytes:
		return nil, src.Damaged(at, errors.New("the directory is larger than the segment"))
	}
	if err := env.CheckBlock("an index directory", size); err != nil {
		return nil, err
	}
	s := &Segment{store: store, File: file, Groups: make([]Group, groups)}
	ahead := 0
	if src.Remote() {
		ahead = int(size) // as each read may be a request
	}
	tail := src.Window(file.Length-size, file.Length, ahead)
	defer tail.Close()
	sum, err := s.readGroups(ctx, src, tail, version)
	if err != nil {
		return nil, err
	}
	text, err := tail.Peek(ctx, int(textBytes))
	if err != nil {
		return nil, err
	}
	text = text[:textBytes]
	if crc32.Update(crc32.Update(sum, castagnoli, text), castagnoli, trailer[:8]) != le.Uint32(trailer[8:]) {
		return nil, src.Damaged(file.Length-size, errors.New("the directory fails its checksum"))
	}
	return s, src.Damaged(at-textBytes, s.parseContents(text))
}

// readGroups reads the directory's lines, which start where the pages end, and returns their checksum.
func (s *Segment) readGroups(ctx context.Context, src *storage.Reader, tail *storage.Window, version uint32) (sum uint32, _ error) {
	pagesEnd, width := tail.Position(), lineBytes(version)
	offset, previous := int64(headerBytes), uint64(0)
	for groups := range slices.Chunk(s.Groups, linesAtOnce) {
		lines, err := tail.Peek(ctx, len(groups)*width)
		if err != nil {
			return 0, err
		}
		for i := range groups {
			g := &groups[i]
			if !g.parseLine(lines[i*width:], version) || g.First < previous {
				return 0, src.Damaged(tail.Position(), errors.New("the directory is out of order"))
			}
			g.Offset, offset, previous = offset, offset+int64(g.Length), g.Last
		}
		sum = crc32.Update(sum, castagnoli, lines[:len(groups)*width])
		tail.Skip(int64(len(groups) * width))
	}
	if offset != pagesEnd {
		return 0, src.Damaged(pagesEnd, errors.New("the pages do not fill the segment"))
	}
	return sum, nil
}

func (s *Segment) parseContents(text []byte) error {
	if err := json.Unmarshal(text, &s.Contents); err != nil {
		return err
	}
	for _, part := range s.Parts {
		if part.Rows < 0 || part.Rows > math.MaxInt32 {
			return errors.New("a part has an impossible number of rows")
		}
		if _, listed := s.Shapes[part.Shape]; part.Shape != "" && !listed {
			return errors.New("a part has a shape that is not listed")
		}
	}
	s.starts = s.RowStarts()
	return nil
}
