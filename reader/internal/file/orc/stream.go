package orc

import (
	"context"
	"errors"
	"fmt"

	"github.com/lakeflight/lakeflight/internal/memory"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/reader/internal/file/codec"
)

const (
	scanReadAhead   = 64 << 10
	sparseReadAhead = 4 << 10
)

var errShortStream = errors.New("a stream ends before its rows do")

// span is some bytes of the file.
type span struct{ start, end int64 }

// codecs are in the order of ORC's CompressionKind, which starts with none. Its zlib is bare deflate.
var codecs = []*codec.Codec{nil, codec.Deflate, codec.Snappy, codec.LZO, codec.LZ4, codec.Zstd, codec.Brotli}

// compression is how a file's streams are cut into chunks. Without a codec, they are not.
type compression struct {
	codec     *codec.Codec
	blockSize int
}

// source is what the streams of one cursor share. It remembers the first error, after which they
// give arbitrary values, so a decoder reads straight on and its caller checks once.
type source struct {
	compression
	ctx       context.Context
	src       *storage.Reader
	readAhead int
	err       error
}

func (s *source) fail(offset int64, err error) {
	if s.err == nil {
		s.err = s.src.Damaged(offset, err)
	}
}

// stream gives the decompressed bytes of a span.
type stream struct {
	*source
	span
	window *storage.Window
	// unread always has memory.Slack bytes of capacity to spare, unless it is empty.
	unread []byte
	// buffer holds what was left of earlier chunks, and then chunk, which was stored at chunkAt.
	buffer, chunk []byte
	chunkAt       int64
}

func (s *source) stream(place span) *stream {
	return &stream{source: s, span: place, window: s.src.Window(place.start, place.end, s.readAhead), chunkAt: place.start}
}

func (s *stream) close() {
	s.window.Close()
	memory.Free(s.buffer)
}

func (s *stream) damaged(err error) { s.fail(s.chunkAt, err) }

// fill tries to have n bytes unread, and reports whether it has. It is no error if the stream ends first.
func (s *stream) fill(n int) bool {
	for len(s.unread) < n && s.err == nil && s.window.Left() > 0 {
		s.nextChunk()
	}
	return len(s.unread) >= n
}

// need is fill for bytes that must be there.
func (s *stream) need(n int) bool {
	if len(s.unread) >= n || s.fill(n) {
		return true
	}
	s.damaged(errShortStream)
	return false
}

func (s *stream) nextChunk() {
	s.buffer = s.buffer[:copy(s.buffer, s.unread)]
	kept := len(s.buffer)
	s.chunkAt = s.window.Position()
	if s.codec == nil {
		s.buffer = memory.Resize(s.buffer, kept+int(min(int64(s.readAhead), s.window.Left())))
		s.err = s.src.ReadAt(s.ctx, s.buffer[kept:], s.chunkAt)
		s.window.Skip(int64(len(s.buffer) - kept))
	} else {
		s.err = s.inflateChunk()
	}
	if s.err != nil {
		s.buffer, kept = s.buffer[:0], 0
	}
	s.unread, s.chunk = s.buffer, s.buffer[kept:]
}

// inflateChunk appends a chunk to the buffer. Its header holds its size, and whether it is stored as it is.
func (s *stream) inflateChunk() error {
	const headerSize = 3
	data, err := s.window.Peek(s.ctx, headerSize)
	if err != nil {
		return err
	}
	header := int(data[0]) | int(data[1])<<8 | int(data[2])<<16
	end := headerSize + header>>1
	if data, err = s.window.Peek(s.ctx, end); err != nil {
		return err
	}
	s.window.Skip(int64(end))
	var n int
	switch stored, kept := data[headerSize:end], len(s.buffer); {
	case header&1 != 0:
		s.buffer = memory.Append(s.buffer, stored...)
	case len(stored) < s.blockSize/16 && cap(s.buffer) < s.blockSize:
		// A small stream should not hold a whole block's memory.
		block := memory.Resize([]byte(nil), s.blockSize)
		defer memory.Free(block)
		if n, err = s.codec.Decode(block, stored); err == nil {
			s.buffer = memory.Append(s.buffer, block[:n]...)
		}
	default:
		s.buffer = memory.Resize(s.buffer, kept+s.blockSize)
		if n, err = s.codec.Decode(s.buffer[kept:], stored); err == nil {
			s.buffer = s.buffer[:kept+n]
		}
	}
	if err != nil {
		return s.src.Damaged(s.chunkAt, fmt.Errorf("a chunk does not inflate within the block size of %d: %w", s.blockSize, err))
	}
	return nil
}

// some returns between 1 and n of the next bytes, or none after an error.
func (s *stream) some(n int) []byte {
	if !s.need(1) {
		return nil
	}
	data := s.unread[:min(n, len(s.unread))]
	s.unread = s.unread[len(data):]
	return data
}

func (s *stream) read(dst []byte) {
	for len(dst) > 0 && s.err == nil {
		dst = dst[copy(dst, s.some(len(dst))):]
	}
}

func (s *stream) skip(n int) {
	for n > 0 && s.err == nil {
		n -= len(s.some(n))
	}
}

// places is how many numbers of a row index entry say where the stream stands.
func (s *stream) places() int {
	if s.codec == nil {
		return 1
	}
	return 2
}

// seek moves to a chunk and to an offset among its inflated bytes, or simply to an offset.
func (s *stream) seek(place []uint64) {
	if place[0] > uint64(s.end-s.start) || s.codec != nil && place[1] > uint64(s.blockSize) {
		s.damaged(errors.New("a row index points outside its stream"))
		return
	}
	at := s.start + int64(place[0])
	switch {
	case at == s.chunkAt && len(s.chunk) > 0:
		s.unread = s.chunk
	case at >= s.window.Position():
		s.window.Skip(at - s.window.Position())
		s.unread, s.chunk = nil, nil
	default:
		s.window.Close()
		s.window, s.unread, s.chunk = s.src.Window(at, s.end, s.readAhead), nil, nil
	}
	if s.codec != nil {
		s.skip(int(place[1]))
	}
}
