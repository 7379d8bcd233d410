// Package sizing decides how many rows go in a batch, so that it comes to a size in bytes.
package sizing

import (
	"errors"
	"sync/atomic"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/memory"
	"github.com/lakeflight/lakeflight/internal/work"
)

// Sizer sizes each batch by the rows before it. That is a guess, so a batch is also made within an allowance
// of Env.BatchBytes, and one that would pass it is begun again with fewer rows. It is for one goroutine.
type Sizer struct {
	// AtMost caps the rows of a batch.
	AtMost int

	rows, target, limit int
	// backlog is nil unless the batches are for a client.
	backlog *memory.Backlog
	// cooldown counts the rows that are left of the last batch that was too large. Batches do not grow until
	// these are done: narrow rows before the wide ones would only lead to the same mistake.
	cooldown int
}

// New returns a sizer that aims at target bytes, and starts with firstRows.
func New(env *work.Env, target, firstRows int) *Sizer {
	return &Sizer{AtMost: env.BatchRows, rows: firstRows, target: target, limit: env.BatchBytes}
}

// NewForClient is New, but keeps batches small while much is held for clients that do not read.
func NewForClient(env *work.Env, target, firstRows int) *Sizer {
	s := New(env, target, firstRows)
	s.backlog = env.Backlog
	s.rows = firstRows * s.bytes() / target
	return s
}

func (s *Sizer) bytes() int {
	if s.backlog == nil {
		return s.target
	}
	return min(int(s.backlog.Share()), s.target)
}

// Rows returns the most rows that the next batch will have.
func (s *Sizer) Rows() int { return max(min(s.rows, s.AtMost), 1) }

// Next has build make a batch of the first n of the rows that are left, and returns that n. Build returns the
// bytes of the batch. If it fails with column.ErrOverdrawn, it is called again with fewer rows. One row
// cannot be cut, so it gets an allowance of nil.
func (s *Sizer) Next(left int, build func(n int, room *column.Allowance) (bytes int, err error)) (int, error) {
	const maxGrowth, backoff = 32, 16
	for {
		n := min(s.Rows(), left)
		var room *column.Allowance
		if n > 1 {
			room = column.NewAllowance(s.limit)
		}
		bytes, err := s.build(n, room, build)
		if room != nil && errors.Is(err, column.ErrOverdrawn) {
			s.rows, s.cooldown = n*s.limit/max(room.Asked(), s.limit)/backoff, n
			continue
		}
		most := s.Rows()
		if s.cooldown -= n; s.cooldown <= 0 {
			most *= maxGrowth
		}
		// A row that is folded from many records takes more to make than it comes to.
		s.rows = min(n*s.bytes()/(bytes+1), n*s.limit/2/(room.Asked()+1), most)
		return n, err
	}
}

// build counts a batch for a client in the backlog while it is made, and cuts it short if that is full. Otherwise
// any number of calls could each take a whole allowance.
func (s *Sizer) build(n int, room *column.Allowance, build func(int, *column.Allowance) (int, error)) (int, error) {
	if s.backlog == nil || room == nil {
		return build(n, room)
	}
	var counted atomic.Int64
	defer func() { s.backlog.Add(-counted.Load()) }()
	room.Permit = func(bytes int64) bool {
		if bytes > s.backlog.Room() {
			return false
		}
		s.backlog.Add(bytes)
		counted.Add(bytes)
		return true
	}
	return build(n, room)
}
