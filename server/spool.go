package server

import (
	"encoding/binary"
	"io"
	"sync"

	"github.com/apache/arrow-go/v18/arrow/flight"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/storage"
)

const (
	// spoolMemory is how much of a stream's waiting input stays in memory.
	spoolMemory = 8 << 20
	// queuedOverhead stands for what a message in memory costs beside its bytes.
	queuedOverhead = 256
	// sizeBytes is the length of the size that goes before a message on disk.
	sizeBytes = 4
)

// spool takes a client's messages as fast as they come, so that a client may write everything before
// it reads anything. Those that must wait go to disk.
type spool struct {
	call *call
	// ended is closed when the client has stopped writing.
	ended chan struct{}
	// release gives back the memory of the message that next returned last.
	release func()

	mu      sync.Mutex
	changed sync.Cond
	// queue is in memory, and comes before what is on disk.
	queue    []queued
	inMemory int64
	disk     storage.Scratch
	// The whole messages on disk lie from head up to tail.
	head, tail int64
	// err is what next returns once no message is left. When it is set, further input is dropped.
	err error
}

type queued struct {
	*flight.FlightData
	size int64
}

// startSpool receives until the stream ends, which it does at the latest when its handler returns.
func startSpool(c *call, first *flight.FlightData) *spool {
	s := &spool{call: c, ended: make(chan struct{}), release: func() {}, disk: storage.Scratch{KeepFree: c.env.MinFreeDisk}}
	s.changed.L = &s.mu
	s.enqueue(queued{first, int64(len(first.DataHeader) + len(first.DataBody))})
	go func() {
		var err error
		defer close(s.ended)
		defer func() { s.fail(err) }()
		defer fault.Recover(&err)
		for err == nil {
			err = s.receive()
		}
		s.fail(err)
		// Whatever is wrong, a client that is still writing must not block.
		for rest, err := c.read(1 << 14); err == nil; rest, err = c.read(1 << 14) {
			rest.Free()
		}
	}()
	return s
}

func (s *spool) fail(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err == nil {
		s.err = err
	}
	s.changed.Signal()
}

func (s *spool) receive() error {
	c := s.call
	size, err := c.nextSize(c.env.MaxMessageBytes, "--max-message-bytes")
	if err != nil {
		return err
	}
	toDisk, err := s.place(size)
	if err != nil {
		return err
	}
	if toDisk {
		return s.store(size)
	}
	c.env.Backlog.Add(size)
	defer c.env.Backlog.Add(-size)
	data, err := c.read(size)
	if err != nil {
		return err
	}
	defer data.Free()
	m := queued{new(flight.FlightData), size + queuedOverhead}
	if err = decodeMessage(data, m.FlightData); err == nil {
		s.enqueue(m)
	}
	return err
}

// place decides where a message waits.
func (s *spool) place(size int64) (toDisk bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	limit := s.call.env.MaxSpoolBytes
	if s.head == s.tail {
		s.head, s.tail = 0, 0
		s.disk.Rewind()
	}
	alone := s.tail == 0 && len(s.queue) == 0
	switch {
	case s.err != nil:
		return false, s.err
	case s.tail == 0 && fitsInMemory(s.call.env.Backlog, s.inMemory+size) && (alone || s.inMemory+size <= min(spoolMemory, limit)):
		return false, nil
	case !alone && s.tail+size > limit:
		s.drop()
		return false, fault.New(fault.Exhausted,
			"more than %d bytes of keys are waiting; read answers while you write keys, or raise --max-spool-bytes", limit)
	}
	return true, nil
}

func (s *spool) enqueue(m queued) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err == nil {
		s.queue, s.inMemory = append(s.queue, m), s.inMemory+m.size
		s.call.env.Backlog.Add(m.size)
		s.changed.Signal()
	}
}

func (s *spool) store(size int64) error {
	left := sizeBytes + size
	write := func(piece []byte) error {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.err != nil {
			return s.err
		}
		_, err := s.disk.Append(piece)
		if left -= int64(len(piece)); left == 0 && err == nil {
			s.tail = s.disk.Size()
			s.changed.Signal()
		}
		return err
	}
	if err := write(binary.LittleEndian.AppendUint32(nil, uint32(size))); err != nil {
		return err
	}
	return s.call.readInto(size, write)
}

// next waits for a message with Arrow data, and for the memory to answer it. After the last it returns io.EOF.
func (s *spool) next() (*flight.FlightData, error) {
	for {
		s.release()
		m, err := s.take()
		switch {
		case err != nil || len(m.DataHeader) > 0:
			return m, err
		case len(m.DataBody) > 0:
			return nil, fault.New(fault.Invalid, "a message of keys has a body and no header")
		}
	}
}

func (s *spool) take() (*flight.FlightData, error) {
	m, offset, err := s.await()
	if err != nil {
		return nil, err
	}
	const growth = 3 // the keys, their converted form and their matches
	release, err := s.call.env.Backlog.Admit(s.call.ctx, growth*m.size)
	if err != nil {
		return nil, err
	}
	if s.release = release; m.FlightData != nil {
		return m.FlightData, nil
	}
	m.FlightData = new(flight.FlightData)
	err = decodeStored(&s.disk, offset, m.size, m.FlightData)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.head = min(offset+m.size, s.tail)
	return m.FlightData, err
}

// await returns the next message or, if it is on disk, its size and offset.
func (s *spool) await() (m queued, offset int64, err error) {
	defer s.call.awaitClient()()
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.queue) == 0 && s.head == s.tail {
		if s.err != nil {
			return m, 0, s.err
		}
		s.changed.Wait()
	}
	if len(s.queue) > 0 {
		m = s.queue[0]
		s.queue[0], s.queue, s.inMemory = queued{}, s.queue[1:], s.inMemory-m.size
		s.call.env.Backlog.Add(-m.size)
		return m, 0, nil
	}
	var size [sizeBytes]byte
	err = s.disk.ReadAt(size[:], s.head)
	return queued{size: int64(binary.LittleEndian.Uint32(size[:]))}, s.head + sizeBytes, err
}

// drop forgets the messages that are waiting. It leaves their bytes on disk.
func (s *spool) drop() {
	s.call.env.Backlog.Add(-s.inMemory)
	s.queue, s.inMemory, s.tail = nil, 0, s.head
}

// discard drops what is waiting, and all that still comes.
func (s *spool) discard() {
	s.release()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.err = io.EOF
	s.drop()
	s.disk.Close()
}
