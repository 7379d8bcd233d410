package runmerge

import (
	"context"
	"fmt"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/memory"
	"github.com/lakeflight/lakeflight/merge/runs"
	"github.com/lakeflight/lakeflight/reader/internal/partread"
)

// runReader decodes what merging needs of one sorted run.
type runReader struct {
	split
	names     []string
	batchRows int
	keys      runs.KeyChecker
	// standIns is what standInSequences returned.
	standIns map[int]int64
	// err is set before out is closed.
	out chan *runs.Batch
	err error
}

func (s split) newRunReader(standIns map[int]int64) *runReader {
	const allRuns, fewest = 64 << 10, 512 // rows in the batches that are merged at one time
	return &runReader{
		split: s, names: s.rules.mergedColumns(), standIns: standIns,
		batchRows: max(allRuns/len(s.runs), fewest), out: make(chan *runs.Batch, 2),
	}
}

func (run *runReader) next() (*runs.Batch, error) {
	if b := <-run.out; b != nil {
		return b, nil
	}
	return nil, run.err
}

func (run *runReader) readAll(ctx context.Context, parts []int) {
	defer close(run.out)
	defer fault.Recover(&run.err)
	for _, part := range parts {
		if run.err = run.readPart(ctx, part); run.err != nil {
			return
		}
	}
}

func (run *runReader) readPart(ctx context.Context, part int) error {
	p, err := run.open(ctx, part)
	if err != nil {
		return err
	}
	defer p.Close()
	rows, err := run.files[part].Deleted.Undeleted(ctx, p)
	if err != nil {
		return err
	}
	system := []string{run.rules.KindField, run.rules.SequenceField}
	if _, known := run.standIns[part]; known {
		system = system[:1]
	}
	c, err := p.SystemCursor(run.names, system...)
	if err != nil {
		return err
	}
	defer c.Close()
	sizes := partread.NewSizer(run.Env)
	sizes.AtMost = min(sizes.AtMost, run.batchRows)
	batches := partread.NewBatcher(sizes, rows)
	defer batches.Close()
	for batches.More() {
		rows, values, err := c.ReadBatch(ctx, batches)
		if err != nil {
			return err
		}
		b := &runs.Batch{Part: part, Level: run.files[part].Level, Rows: memory.Append(nil, rows...)}
		if err := run.fill(b, p, values); err != nil {
			return err
		}
		select {
		case run.out <- b:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// fill consumes values.
func (run *runReader) fill(b *runs.Batch, p *partread.Part, values []*column.Vector) error {
	keyCount, system := len(run.rules.Key), values[len(run.names):]
	defer column.Free(system...)
	kinds, err := rowKinds(p, b.Rows, system[0])
	if err != nil {
		return err
	}
	b.Kinds, b.Sequences = memory.Append(nil, kinds...), memory.Resize([]int64(nil), len(b.Rows))
	switch standIn, known := run.standIns[b.Part]; {
	case known:
		memory.Fill(b.Sequences, standIn)
	case system[1].HasNulls() || system[1].Width != 8:
		return p.Source.Damaged(0, fmt.Errorf("%s has a value that is no 64-bit integer", run.rules.SequenceField))
	default:
		copy(b.Sequences, column.Values[int64](system[1]))
	}
	b.Keys, b.Ordering = values[:keyCount], values[keyCount:len(run.names)]
	return p.Source.Damaged(0, run.keys.Ready(b))
}

// rowKinds checks the kinds of some rows, and narrows them to bytes in v's own buffer.
func rowKinds(p *partread.Part, rows []uint32, v *column.Vector) ([]runs.RowKind, error) {
	for i, row := range rows {
		kind := uint64(v.Data[i])
		if v.Width > 1 {
			kind = uint64(v.Int(i))
			v.Data[i] = byte(kind)
		}
		if kind > uint64(runs.Delete) || v.IsNull(i) {
			return nil, p.Source.Damaged(0, fmt.Errorf("row %d is of no known kind", row))
		}
	}
	return v.Data[:len(rows)], nil
}
