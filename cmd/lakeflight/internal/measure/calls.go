package measure

import (
	"context"
	"fmt"
	"math/rand/v2"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lakeflight/lakeflight/client"
)

// Call makes one call, and fails if the answer has too few rows.
type Call func(context.Context, *client.Client) (client.Stats, error)

// Lookup asks for a random run of the sample's keys, which must have that many.
func (s Sample) Lookup(request client.Request, keys int64) Call {
	return func(ctx context.Context, c *client.Client) (client.Stats, error) {
		first := rand.Int64N(s.Keys.NumRows() - keys + 1)
		batches, err := array.NewRecordReader(s.Keys.Schema(), []arrow.RecordBatch{s.Keys.NewSlice(first, first+keys)})
		if err != nil {
			return client.Stats{}, err
		}
		defer batches.Release()
		stats, err := drain(c.Lookup(ctx, request, batches))
		if err == nil && stats.Rows < keys {
			err = fmt.Errorf("%d keys that the table has gave only %d rows", keys, stats.Rows)
		}
		return stats, err
	}
}

// Read streams the whole table.
func (s Sample) Read(request client.Request) Call {
	request.On = nil
	return func(ctx context.Context, c *client.Client) (client.Stats, error) {
		stats, err := drain(c.Read(ctx, request))
		if err == nil && stats.Rows != s.Rows {
			err = fmt.Errorf("a read gave %d rows, and a count of the same version %d", stats.Rows, s.Rows)
		}
		return stats, err
	}
}

// Build creates an index.
func (s Sample) Build(request client.Request) Call {
	return func(ctx context.Context, c *client.Client) (client.Stats, error) {
		_, err := c.CreateIndex(ctx, client.IndexRequest{Table: request.Table, On: request.On, Version: request.Version}, nil)
		return client.Stats{Rows: s.Rows}, err
	}
}

// drain drops an answer's rows, and counts those that arrived.
func drain(answer *client.Reader, err error) (client.Stats, error) {
	if err != nil {
		return client.Stats{}, err
	}
	defer answer.Release()
	var rows int64
	for answer.Next() {
		rows += answer.RecordBatch().NumRows()
	}
	stats := answer.Stats()
	stats.Rows = rows
	return stats, answer.Err()
}
