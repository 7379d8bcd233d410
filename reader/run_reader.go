package reader

import (
	"context"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/memory"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/merge/runs"
)

// runReader decodes what merging needs of one sorted run.
type runReader struct {
	reader    *Reader
	split     plan.Split
	names     []string
	batchRows int
	keys      runs.KeyChecker
	// standIns is what standInSequences returned.
	standIns map[int]int64
	// err is set before out is closed.
	out chan *runs.Batch
	err error
}

func newRunReader(r *Reader, split plan.Split, count int, standIns map[int]int64) *runReader {
	const allRuns, fewest = 64 << 10, 512 // rows in the batches that are merged at one time
	return &runReader{
		reader: r, split: split, names: mergedColumns(split.Runs), standIns: standIns,
		batchRows: max(allRuns/count, fewest), out: make(chan *runs.Batch, 2),
	}
}

// mergedColumns returns the key's columns, and then the other ones that order the records of a key.
func mergedColumns(rules *plan.RunRules) []string {
	names := slices.Clone(rules.Key)
	for _, name := range rules.Ordering {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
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
	p, err := run.reader.open(ctx, run.split.First+part)
	if err != nil {
		return err
	}
	defer p.close()
	rows, err := p.undeleted(ctx)
	if err != nil {
		return err
	}
	origins, system := p.origins(run.names), []string{run.split.Runs.KindField, run.split.Runs.SequenceField}
	if _, known := run.standIns[part]; known {
		system = system[:1]
	}
	for _, name := range system {
		o, err := p.systemField(name)
		if err != nil {
			return err
		}
		origins = append(origins, o)
	}
	c := p.cursorAt(origins, false)
	defer c.close()
	sizes := newSizer(run.reader.env)
	sizes.AtMost = min(sizes.AtMost, run.batchRows)
	batches := newBatcher(sizes, rows)
	defer batches.close()
	for batches.more() {
		rows, values, err := c.readBatch(ctx, batches)
		if err != nil {
			return err
		}
		b := &runs.Batch{Part: part, Level: p.part.Level, Rows: memory.Append(nil, rows...)}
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
func (run *runReader) fill(b *runs.Batch, p *openPart, values []*column.Vector) error {
	keyCount, system := len(run.split.Runs.Key), values[len(run.names):]
	defer column.Free(system...)
	kinds, err := p.rowKinds(b.Rows, system[0])
	if err != nil {
		return err
	}
	b.Kinds, b.Sequences = memory.Append(nil, kinds...), memory.Resize([]int64(nil), len(b.Rows))
	switch standIn, known := run.standIns[b.Part]; {
	case known:
		memory.Fill(b.Sequences, standIn)
	case system[1].HasNulls() || system[1].Width != 8:
		return p.src.Damaged(0, fmt.Errorf("%s has a value that is no 64-bit integer", run.split.Runs.SequenceField))
	default:
		copy(b.Sequences, column.Values[int64](system[1]))
	}
	b.Keys, b.Ordering = values[:keyCount], values[keyCount:len(run.names)]
	return p.src.Damaged(0, run.keys.Ready(b))
}

// systemField finds stored integers that are no column of the table.
func (p *openPart) systemField(name string) (origin, error) {
	at := slices.Index(p.names, name)
	if at < 0 || !arrow.IsSignedInteger(p.fields[at].Type.ID()) {
		return origin{}, p.src.Damaged(0, fmt.Errorf("it has no integer column %s", name))
	}
	return origin{field: column.Field(name, p.fields[at].Type), stored: at}, nil
}

// rowKinds checks the kinds of some rows, and narrows them to bytes in v's own buffer.
func (p *openPart) rowKinds(rows []uint32, v *column.Vector) ([]runs.RowKind, error) {
	for i, row := range rows {
		kind := uint64(v.Data[i])
		if v.Width > 1 {
			kind = uint64(v.Int(i))
			v.Data[i] = byte(kind)
		}
		if kind > uint64(runs.Delete) || v.IsNull(i) {
			return nil, p.src.Damaged(0, fmt.Errorf("row %d is of no known kind", row))
		}
	}
	return v.Data[:len(rows)], nil
}
