package storage

import (
	"cmp"
	"context"
	"slices"
	"sort"
	"sync"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/memory"
)

const (
	// pieceBytes is the size of one request, which just fills a pooled buffer.
	pieceBytes = 1<<20 - memory.Slack
	// widestGap is how many unwanted bytes cost less than another request.
	widestGap = 128 << 10
	// leadBytes and leadPieces bound how far requests run ahead of reading.
	leadBytes, leadPieces = 32 << 20, 64
)

// Span is the bytes of a Reader from Start up to End.
type Span struct{ Start, End int64 }

// Order says how spans will be read.
type Order int

const (
	// InTurn is forward, one span after another.
	InTurn Order = iota
	// SideBySide is forward through all spans at once, like the columns of a row group.
	SideBySide
	// Repeatedly is in any order. If the spans are too large to hold, it is SideBySide.
	Repeatedly
)

// Expect says which bytes will be read, so that an object store is asked for them now, in few requests
// at once. It never changes what a read gives, and on local disk it does nothing. The result, which may be
// nil, holds memory until it or the Reader is closed.
func (r *Reader) Expect(ctx context.Context, order Order, spans ...Span) *Ahead {
	return r.request(ctx, order, r.notKept(ctx, order, spans)...)
}

func (r *Reader) request(ctx context.Context, order Order, spans ...Span) *Ahead {
	if !r.Remote() || len(spans) == 0 {
		return nil
	}
	spans = slices.DeleteFunc(slices.Clone(spans), func(s Span) bool { return s.Start < 0 || s.Start >= s.End || s.End > r.Length || r.holds(s) })
	if r.Length <= smallFile && len(spans) > 0 {
		spans = []Span{{0, r.Length}}
	}
	slices.SortFunc(spans, func(a, b Span) int { return cmp.Compare(a.Start, b.Start) })
	var joined []Span
	var total int64
	for _, s := range spans {
		if last := len(joined) - 1; last >= 0 && s.Start <= joined[last].End+widestGap && (order == InTurn || s.End-joined[last].Start <= pieceBytes) {
			total += max(s.End-joined[last].End, 0)
			joined[last].End = max(s.End, joined[last].End)
		} else {
			joined, total = append(joined, s), total+s.End-s.Start
		}
	}
	a := &Ahead{reader: r}
	// The requests belong to the Ahead, which may outlive the step that expects them.
	a.ctx, a.cancel = context.WithCancel(context.WithoutCancel(ctx))
	lead := min(leadBytes, r.allowance.size/4)
	for i, s := range joined {
		if i == 0 || order != InTurn {
			a.lanes = append(a.lanes, &lane{Ahead: a, lead: lead, keep: order == Repeatedly && total <= r.allowance.size/2})
		}
		l := a.lanes[len(a.lanes)-1]
		if order != InTurn {
			l.lead = int64(float64(lead) * float64(s.End-s.Start) / float64(total))
		}
		for at := s.Start; at < s.End; at += pieceBytes {
			l.pieces = append(l.pieces, piece{Span: Span{at, min(at+pieceBytes, s.End)}})
		}
	}
	// Every lane gets its first piece before any takes the rest of the allowance.
	for _, l := range a.lanes {
		l.start(0, false)
	}
	for _, l := range a.lanes {
		l.advance(0)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.aheads = append(slices.Clip(r.aheads), a)
	return a
}

// Ahead is the requests that one Expect makes.
type Ahead struct {
	reader *Reader
	ctx    context.Context
	cancel func()
	lanes  []*lane
}

// Close cancels the requests and frees their memory.
func (a *Ahead) Close() {
	if a == nil {
		return
	}
	r := a.reader
	r.mu.Lock()
	r.aheads = slices.DeleteFunc(slices.Clone(r.aheads), func(other *Ahead) bool { return other == a })
	r.mu.Unlock()
	a.cancel()
	for _, l := range a.lanes {
		l.mu.Lock()
		l.drop(len(l.pieces))
		l.mu.Unlock()
	}
}

// lane is ascending pieces that are read forward.
type lane struct {
	*Ahead
	lead int64
	keep bool

	mu     sync.Mutex
	pieces []piece
	// dropped counts the pieces that reading has left behind.
	dropped int
}

type piece struct {
	Span
	// done is nil until the request starts, and is closed once data or err is final.
	done chan struct{}
	data []byte
	err  error
	// giveBack is nil for a piece beyond the allowance.
	giveBack func()
}

// start requests a piece if the allowance has room, or else if it is needed now.
func (l *lane) start(at int, needed bool) bool {
	p := &l.pieces[at]
	if p.done != nil {
		return true
	}
	if p.giveBack = l.reader.allowance.take(l.ctx, p.End-p.Start); p.giveBack == nil && !needed {
		return false
	}
	p.done, p.data = make(chan struct{}), memory.Resize([]byte(nil), int(p.End-p.Start))
	go func() {
		defer close(p.done)
		defer fault.Recover(&p.err)
		p.err = l.reader.fetch(l.ctx, p.data, p.Start)
	}()
	return true
}

// advance keeps the requests ahead of a piece, by one at the least.
func (l *lane) advance(from int) {
	var ahead int64
	for at := from; at < len(l.pieces) && (l.keep || at <= from+1 || ahead < l.lead && at-from < leadPieces) && l.start(at, false); at++ {
		ahead += l.pieces[at].End - l.pieces[at].Start
	}
}

func (l *lane) drop(before int) {
	for ; l.dropped < before; l.dropped++ {
		if p := &l.pieces[l.dropped]; p.done != nil {
			<-p.done
			memory.Free(p.data)
			if p.data = nil; p.giveBack != nil {
				p.giveBack()
			}
		}
	}
}

// find returns the first piece of a span that the lane has without a gap, or -1. It needs no lock.
func (l *lane) find(s Span) int {
	first := sort.Search(len(l.pieces), func(i int) bool { return l.pieces[i].End > s.Start })
	for at := first; at < len(l.pieces) && l.pieces[at].Start <= s.Start; at++ {
		if s.Start = l.pieces[at].End; s.Start >= s.End {
			return first
		}
	}
	return -1
}

// read fills p from the piece at on, and reports false if that has been dropped.
func (l *lane) read(ctx context.Context, at int, p []byte, offset int64) (bool, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if at < l.dropped {
		return false, nil
	}
	for ; len(p) > 0; at++ {
		l.start(at, true)
		l.advance(at)
		current := &l.pieces[at]
		select {
		case <-current.done:
		case <-ctx.Done():
			return true, ctx.Err()
		}
		if current.err != nil {
			return l.ctx.Err() == nil, current.err
		}
		n := copy(p, current.data[offset-current.Start:])
		switch p, offset = p[n:], offset+int64(n); {
		case current.giveBack == nil && offset == current.End: // memory beyond the allowance goes as soon as it can
			l.drop(at + 1)
		case current.giveBack == nil || !l.keep:
			l.drop(at)
		}
	}
	return true, nil
}

// laneOf returns the lane that has a span, if any does. Of lanes that overlap, it takes the later.
func (r *Reader) laneOf(s Span) (*lane, int) {
	r.mu.Lock()
	aheads := r.aheads
	r.mu.Unlock()
	for _, a := range slices.Backward(aheads) {
		after := sort.Search(len(a.lanes), func(i int) bool { return a.lanes[i].pieces[0].Start > s.Start })
		for _, l := range slices.Backward(a.lanes[max(after-2, 0):after]) {
			if at := l.find(s); at >= 0 {
				return l, at
			}
		}
	}
	return nil, 0
}

// holds reports whether a span stays in memory, or will once it has arrived.
func (r *Reader) holds(s Span) bool {
	l, _ := r.laneOf(s)
	return l != nil && (l.keep || len(l.pieces) == 1)
}
