package measure

import (
	"context"
	"errors"
	"math/rand/v2"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lakeflight/lakeflight/client"
	"github.com/lakeflight/lakeflight/internal/coerce"
	"github.com/lakeflight/lakeflight/internal/column"
)

// Sample is distinct keys of one version of a table, in random order.
type Sample struct {
	Keys    arrow.RecordBatch
	Version string
	// Rows counts the table's rows.
	Rows int64
}

// Count returns a sample with no keys yet.
func Count(ctx context.Context, c *client.Client, request client.Request) (Sample, error) {
	request.On, request.Columns = nil, []string{}
	counted, err := drain(c.Read(ctx, request))
	return Sample{Version: counted.Version, Rows: counted.Rows}, err
}

// Draw reads the columns that a request is On, and keeps the keys of up to size rows, chosen evenly.
func (s *Sample) Draw(ctx context.Context, c *client.Client, request client.Request, size int64) error {
	random := rand.New(rand.NewPCG(rand.Uint64(), 0))
	request.On, request.Columns = nil, request.On
	rows, err := c.Read(ctx, request)
	if err != nil {
		return err
	}
	defer rows.Release()

	var drawn []*column.Vector
	for _, field := range rows.Schema().Fields() {
		if err := coerce.Check(field.Type, field); err != nil {
			return err
		}
		drawn = append(drawn, column.New(field.Type))
	}
	picker := picker{random: random, wanted: size, left: s.Rows, seen: map[string]bool{}}
	for rows.Next() {
		values := column.FromArrays(rows.RecordBatch().Columns())
		picked := picker.pick(values)
		for i, v := range values {
			drawn[i].Take(v, picked)
		}
		column.Free(values...)
	}
	if err := rows.Err(); err != nil {
		return err
	} else if len(picker.seen) == 0 {
		return errors.New("the table has no keys to look up")
	}

	order := make([]uint32, len(picker.seen))
	column.Count(order, 0)
	random.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
	for i, v := range drawn {
		drawn[i] = v.Taken(order)
	}
	s.Keys = array.NewRecordBatch(rows.Schema(), column.Arrays(drawn), int64(len(order)))
	return nil
}

// picker gives each row of a stream of known length the same chance.
type picker struct {
	random       *rand.Rand
	wanted, left int64
	seen         map[string]bool
}

// pick passes over a key that it has picked before, or that has a null and so matches nothing.
func (p *picker) pick(values []*column.Vector) (picked []uint32) {
	keys := column.Keys(values)
	defer column.Free(keys)
	for row := range keys.Len {
		chosen := p.left > 0 && p.random.Int64N(p.left) < p.wanted
		if p.left--; chosen && !keys.IsNull(row) && !p.seen[string(keys.Bytes(row))] {
			p.seen[string(keys.Bytes(row))], picked = true, append(picked, uint32(row))
			p.wanted--
		}
	}
	return picked
}
