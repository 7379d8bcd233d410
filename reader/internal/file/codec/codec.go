// Package codec decompresses the pages, chunks and blocks of every file format. Input is never
// trusted: a codec writes no more than its caller has room for, or than the block limit allows.
package codec

import (
	"bytes"
	"errors"
	"io"
	"sync"

	"github.com/lakeflight/lakeflight/internal/memory"
	"github.com/lakeflight/lakeflight/internal/work"
)

// Codec is one compression format. Any number of goroutines may use it at once.
type Codec struct {
	// block is Decode for a format that can do without a stream.
	block func(dst, src []byte) (int, error)
	// size reads the decompressed size from a format that starts with it.
	size func(src []byte) (int, error)
	// open returns a stream. It takes that from idle, if the format's streams can be used again.
	open func(src io.Reader) (io.Reader, error)
	idle *sync.Pool
}

var errSize = errors.New("the data does not inflate to its declared size")

// Decode decompresses src into the start of dst, and returns the size. It fails if dst is too short.
func (c *Codec) Decode(dst, src []byte) (size int, err error) {
	if c.block != nil {
		return c.block(dst, src)
	}
	r, err := c.open(bytes.NewReader(src))
	if err != nil {
		return 0, err
	}
	defer c.release(r)
	// Only the read that meets the end checks a stream's checksum, so one follows even if dst is full.
	for err == nil && size <= len(dst) {
		into := dst[size:]
		if len(into) == 0 {
			into = make([]byte, 1)
		}
		var n int
		n, err = r.Read(into)
		size += n
	}
	switch {
	case size > len(dst):
		return 0, errSize
	case errors.Is(err, io.EOF):
		return size, nil
	}
	return 0, err
}

// Fill is Decode for data whose size is declared. It fails unless src decompresses to exactly len(dst) bytes.
func (c *Codec) Fill(dst, src []byte) error {
	n, err := c.Decode(dst, src)
	if err == nil && n != len(dst) {
		return errSize
	}
	return err
}

// Grow decompresses data of unknown size into dst, which it resizes with the memory package and returns
// even after an error. It stops at the block limit, with an error that calls the data what. The bare
// blocks of LZ4 and LZO cannot be read this way.
func (c *Codec) Grow(env *work.Env, what string, dst, src []byte) ([]byte, error) {
	dst = dst[:0]
	if c.size != nil {
		size, err := c.size(src)
		if err == nil {
			err = env.CheckBlock(what, int64(size))
		}
		if err != nil {
			return dst, err
		}
		dst = memory.Resize(dst, size)
		return dst, c.Fill(dst, src)
	}
	r, err := c.open(bytes.NewReader(src))
	if err != nil {
		return dst, err
	}
	defer c.release(r)
	const step = 96 << 10
	for err == nil {
		size, n := len(dst), 0
		dst = memory.Resize(dst, size+step)
		n, err = r.Read(dst[size:])
		dst = dst[:size+n]
		if err := env.CheckBlock(what, int64(len(dst))); err != nil {
			return dst, err
		}
	}
	if errors.Is(err, io.EOF) {
		return dst, nil
	}
	return dst, err
}

func (c *Codec) release(r io.Reader) {
	if c.idle != nil {
		c.idle.Put(r)
	}
}
