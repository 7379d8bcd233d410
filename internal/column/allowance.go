package column

import (
	"sync/atomic"

	"github.com/lakeflight/lakeflight/internal/fault"
)

// ErrOverdrawn says that some rows come to more bytes than their allowance, so fewer should be asked for.
var ErrOverdrawn = fault.New(fault.Exhausted, "the rows of one batch are past its limit in bytes")

// creditBytes is how much a vector reserves beyond its need, so that short values seldom touch the shared counter.
const creditBytes = 256

// Allowance caps the bytes that all vectors of one batch may take. A file does not say how large chosen rows
// are, as one dictionary entry can stand for gigabytes, so a vector asks just before it grows.
// It is safe for concurrent use, and a nil one allows anything.
type Allowance struct {
	// Permit, if set, is asked for each whole mebibyte that the batch grows by, and may end it early.
	Permit func(bytes int64) bool

	limit int64
	asked atomic.Int64
}

// NewAllowance returns an allowance of so many bytes.
func NewAllowance(bytes int) *Allowance { return &Allowance{limit: int64(bytes)} }

// Asked returns the bytes that vectors have asked for, with those that were refused.
func (a *Allowance) Asked() int {
	if a == nil {
		return 0
	}
	return int(a.asked.Load())
}

// overdraft is the panic that takes Spend out of a decoder's loops, and back to Fill.
type overdraft struct{}

// Fill calls fill, which appends to the vectors. If they would pass the allowance, it stops fill where it is
// and returns ErrOverdrawn. The vectors, and whatever fill was reading from, are then good only for freeing.
func (a *Allowance) Fill(vectors []*Vector, fill func() error) (err error) {
	if a == nil {
		return fill()
	}
	drawOn(a, vectors)
	defer drawOn(nil, vectors)
	defer func() {
		switch cause := recover(); cause.(type) {
		case nil:
		case overdraft:
			err = ErrOverdrawn
		default:
			panic(cause)
		}
	}()
	return fill()
}

// Take is dst.Take within the allowance.
func (a *Allowance) Take(dst, src *Vector, rows []uint32) error {
	return a.Fill([]*Vector{dst}, func() error {
		dst.Take(src, rows)
		return nil
	})
}

func drawOn(a *Allowance, vectors []*Vector) {
	for _, v := range vectors {
		v.allowance, v.credit = a, 0
		drawOn(a, v.Children)
	}
}

// Spend charges bytes to the allowance, if the vector is within Allowance.Fill, before the vector takes them.
// Grow calls it. So must any code that adds an unbounded number of list elements without Grow.
func (v *Vector) Spend(bytes int) {
	if v.allowance != nil {
		if v.credit -= bytes; v.credit < 0 {
			v.draw()
		}
	}
}

func (v *Vector) draw() {
	const step = 1 << 20
	a, more := v.allowance, int64(creditBytes-v.credit)
	asked := a.asked.Add(more)
	steps := asked/step - (asked-more)/step
	if asked > a.limit || steps > 0 && a.Permit != nil && !a.Permit(steps*step) {
		panic(overdraft{})
	}
	v.credit = creditBytes
}
