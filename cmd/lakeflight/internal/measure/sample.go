package measure

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/compute"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/lakeflight/lakeflight/client"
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

	picker := picker{random: random, wanted: size, left: s.Rows, seen: map[string]bool{}}
	pieces := make([][]arrow.Array, rows.Schema().NumFields())
	for rows.Next() {
		picked := picker.pick(rows.RecordBatch())
		for i, values := range rows.RecordBatch().Columns() {
			piece, err := take(ctx, values, picked)
			if err != nil {
				return err
			}
			pieces[i] = append(pieces[i], piece)
		}
	}
	if err := rows.Err(); err != nil {
		return err
	} else if len(picker.seen) == 0 {
		return errors.New("the table has no keys to look up")
	}

	order, columns := random.Perm(len(picker.seen)), make([]arrow.Array, len(pieces))
	for i := range columns {
		whole, err := array.Concatenate(pieces[i], memory.DefaultAllocator)
		if err != nil {
			return err
		}
		if columns[i], err = take(ctx, whole, order); err != nil {
			return err
		}
	}
	s.Keys = array.NewRecordBatch(rows.Schema(), columns, int64(len(order)))
	return nil
}

// picker gives each row of a stream of known length the same chance.
type picker struct {
	random       *rand.Rand
	wanted, left int64
	seen         map[string]bool
}

// pick passes over a key that it has picked before, or that has a null and so matches nothing.
func (p *picker) pick(batch arrow.RecordBatch) (picked []int) {
	for row := range int(batch.NumRows()) {
		chosen := p.left > 0 && p.random.Int64N(p.left) < p.wanted
		if p.left--; !chosen || slices.ContainsFunc(batch.Columns(), func(a arrow.Array) bool { return a.IsNull(row) }) {
			continue
		}
		var key []byte
		for _, values := range batch.Columns() {
			text := values.ValueStr(row)
			if text == "-0" && arrow.IsFloating(values.DataType().ID()) {
				text = "0"
			}
			key = strconv.AppendQuote(key, text)
		}
		if !p.seen[string(key)] {
			p.seen[string(key)], picked = true, append(picked, row)
			p.wanted--
		}
	}
	return picked
}

func take(ctx context.Context, values arrow.Array, rows []int) (arrow.Array, error) {
	indices := array.NewInt64Builder(memory.DefaultAllocator)
	for _, row := range rows {
		indices.Append(int64(row))
	}
	return compute.TakeArray(ctx, values, indices.NewArray())
}
