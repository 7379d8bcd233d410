package reader

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/expr"
	"github.com/lakeflight/lakeflight/internal/memory"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/work"
)

// Scan describes a read of live rows.
type Scan struct {
	// Columns are distinct names from the reader's schema.
	Columns []string
	Filter  *expr.Filter
	Splits  []int
	// Share is the share of each part's rows to read.
	Share work.Share
	// Only limits some parts, by number, to the rows that an index gave.
	Only map[int]*roaring.Bitmap
	// OnlyJoint says that Only comes from several columns. It then tells nothing of composed rows, which
	// may have each from another record.
	OnlyJoint bool
	// Ordered asks for rows in the order of their parts and positions, at the price of parallelism.
	Ordered bool
}

// A worker holds its memory this long for a consumer that takes nothing, or the shorter time if other
// work is waiting for memory.
const patience, shortPatience = time.Second, 50 * time.Millisecond

// Reading one row in sparseBelow, or fewer, goes through cached pages.
const sparseBelow = 64

var errStalled = errors.New("the consumer has stalled")

type batch struct {
	rows   int
	values []*column.Vector
	// bytes is what the batch counts for in the backlog.
	bytes int64
}

type scanner struct {
	Scan
	reader *Reader
	out    chan batch
	// tested holds the filter's columns, and others the rest of those to read.
	tested, others []string
	// merging holds the splits whose rows are sent while they are resolved.
	merging map[int]bool
}

// Scan decodes on all cores, and calls emit with one batch at a time. The vectors become emit's.
func (r *Reader) Scan(ctx context.Context, scan Scan, emit func(rows int, values []*column.Vector) error) error {
	s := &scanner{Scan: scan, reader: r, out: make(chan batch, 1)}
	if scan.Filter != nil {
		s.tested = scan.Filter.Columns()
	}
	s.others = slices.DeleteFunc(slices.Clone(scan.Columns), func(name string) bool { return slices.Contains(s.tested, name) })
	s.merging = s.chooseMerging()
	tasks := r.Divide(scan.Splits, scan.Share, func(split int) int64 {
		if s.merging[split] {
			return 0 // which leaves it whole
		}
		return r.snapshot.Splits[split].Bytes
	})
	workers := r.SplitWorkers(scan.Splits)
	if scan.Ordered {
		workers, tasks = 1, tasks[:0]
		for _, split := range scan.Splits {
			tasks = append(tasks, work.Task{Item: split, Share: scan.Share})
		}
	}
	ctx, cancel := context.WithCancel(ctx)
	var scanErr error
	go func() {
		defer close(s.out)
		scanErr = work.Each(ctx, workers, len(tasks), func(ctx context.Context, i int) error {
			return s.split(ctx, tasks[i], len(scan.Splits) < r.env.Workers || scan.Ordered)
		})
	}()
	defer func() {
		cancel()
		for b := range s.out {
			s.drop(b)
		}
	}()
	for b := range s.out {
		if b.rows == 0 {
			continue
		}
		r.env.Backlog.Add(-b.bytes)
		if err := emit(b.rows, b.values); err != nil {
			return err
		}
	}
	return scanErr
}

func (s *scanner) split(ctx context.Context, task work.Task, alone bool) (err error) {
	snapshot := s.reader.snapshot
	split := snapshot.Splits[task.Item]
	var resolution *Resolution
	sent := make([]uint32, split.End-split.First)
	if s.merging[task.Item] {
		if resolution, err = s.sendWhileMerging(ctx, split, sent); err != nil {
			return err
		}
	}
	for part := split.First; part < split.End; part++ {
		only := s.Only[part]
		if snapshot.Parts[part].Encoding == plan.Deletes || only != nil && only.IsEmpty() {
			continue
		}
		err := s.part(ctx, part, task.Share, func(rows *roaring.Bitmap) (err error) {
			if only != nil {
				rows.And(only)
			}
			if rows.IsEmpty() || !split.Resolves {
				return nil
			}
			if resolution == nil {
				if resolution, err = s.reader.Resolve(ctx, task.Item, alone); err != nil {
					return err
				}
			}
			rows.And(resolution.live[part-split.First])
			rows.RemoveRange(0, uint64(sent[part-split.First]))
			return nil
		})
		if err != nil {
			return err
		}
	}
	if split.Composes {
		return s.composed(ctx, task, resolution, alone)
	}
	return nil
}

// part sends the rows of one part that statistics and narrow leave.
func (s *scanner) part(ctx context.Context, part int, share work.Share, narrow func(*roaring.Bitmap) error) error {
	p, err := s.reader.open(ctx, part)
	if err != nil {
		return err
	}
	defer p.close()
	rows, err := p.candidates(ctx, share, s.Filter)
	if err != nil {
		return err
	}
	if err := narrow(rows); err != nil || rows.IsEmpty() {
		return err
	}
	sparse := s.Only[part] != nil && int(rows.GetCardinality()) <= p.Rows()/sparseBelow
	return s.patiently(ctx, func() error { return s.send(ctx, p, rows, sparse) })
}

// patiently calls send again whenever a stalled consumer has come back.
func (s *scanner) patiently(ctx context.Context, send func() error) error {
	for {
		if err := send(); !errors.Is(err, errStalled) {
			return err
		}
		// Clients open many streams and drain them in turn. Holding no memory, wait for this one's turn.
		for range cap(s.out) + 1 {
			select {
			case s.out <- batch{}:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
}

func (s *scanner) send(ctx context.Context, p *openPart, rows *roaring.Bitmap, sparse bool) error {
	release, err := s.reader.env.Budget.Reserve(memory.Bulk(ctx), p.Footprint(p.storedFields(slices.Concat(s.tested, s.others)))+4*batchBytes)
	if err != nil {
		return err
	}
	defer release()
	testedCursor, otherCursor := p.cursor(s.tested, sparse), p.cursor(s.others, sparse)
	defer testedCursor.close()
	defer otherCursor.close()
	return s.pump(ctx, rows, testedCursor.read, otherCursor.read)
}

// readRows returns new vectors for ascending rows, or column.ErrOverdrawn if they do not fit in room.
type readRows func(ctx context.Context, rows []uint32, room *column.Allowance) ([]*column.Vector, error)

// pump decodes and sends rows. If the consumer stalls, it leaves the unsent ones in rows.
func (s *scanner) pump(ctx context.Context, rows *roaring.Bitmap, readTested, readOthers readRows) error {
	batches := newBatcher(newClientSizer(s.reader.env), rows)
	defer batches.close()
	var passed []uint32
	defer func() { memory.Free(passed) }()
	began, startup := time.Now(), time.Duration(0)
	for batches.more() {
		var made batch
		taken, err := batches.next(func(next []uint32, room *column.Allowance) (int, error) {
			testedValues, err := readTested(ctx, next, room)
			if err != nil {
				return 0, err
			}
			testedBytes := column.Size(testedValues)
			if s.Filter != nil {
				passed = s.filter(passed, next, testedValues)
				next = passed
			}
			// The other columns are decoded only for rows that pass, and their pages only if any does.
			if len(next) == 0 {
				column.Free(testedValues...)
				return testedBytes, nil
			}
			otherValues, err := readOthers(ctx, next, room)
			if err != nil {
				column.Free(testedValues...)
				return 0, err
			}
			made = batch{rows: len(next), values: s.arrange(testedValues, otherValues)}
			return testedBytes + column.Size(otherValues), nil
		})
		if startup == 0 {
			startup = time.Since(began)
		}
		if err == nil && made.rows > 0 {
			err = s.offer(ctx, startup, made.rows, made.values)
		}
		if err != nil {
			rows.RemoveRange(0, uint64(taken[0]))
			return err
		}
	}
	return nil
}

// filter returns the rows that pass, in the place of buffer, and cuts the values of the filter's columns to them.
func (s *scanner) filter(buffer, rows []uint32, values []*column.Vector) []uint32 {
	passed := s.Filter.Select(column.Arrays(values), len(rows), memory.Resize(buffer[:0], len(rows))[:0])
	if len(passed) < len(rows) {
		for i, v := range values {
			values[i] = v.Taken(passed)
			column.Free(v)
		}
	}
	column.Gather(passed, rows, passed)
	return passed
}

// arrange puts the vectors in the order of the scan's columns, and frees those that only the filter needed.
func (s *scanner) arrange(testedValues, otherValues []*column.Vector) []*column.Vector {
	values := make([]*column.Vector, len(s.Columns))
	for i, name := range s.Columns {
		if at := slices.Index(s.tested, name); at >= 0 {
			values[i], testedValues[at] = testedValues[at], nil
		} else {
			values[i], otherValues = otherValues[0], otherValues[1:]
		}
	}
	column.Free(testedValues...)
	return values
}

// offer is told how long the scan took to start. One that had a huge page to decode would do that again
// after each stall, so it waits at least as long before it gives up.
func (s *scanner) offer(ctx context.Context, startup time.Duration, rows int, values []*column.Vector) error {
	env, b := s.reader.env, batch{rows, values, int64(column.Size(values))}
	env.Backlog.Add(b.bytes)
	tick := time.NewTicker(shortPatience)
	defer tick.Stop()
	var grace time.Duration
	if startup > patience/2 {
		grace = startup
	}
	for waited := shortPatience; waited <= grace+patience; waited += shortPatience {
		select {
		case s.out <- b:
			return nil
		case <-tick.C:
		case <-ctx.Done():
			s.drop(b)
			return ctx.Err()
		}
		if waited > grace && env.Budget.Wanted() {
			break
		}
	}
	s.drop(b)
	return errStalled
}

func (s *scanner) drop(b batch) {
	s.reader.env.Backlog.Add(-b.bytes)
	column.Free(b.values...)
}
