package engine

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/wire"
)

// Outline is what a caller needs to know of a snapshot to write requests for it.
type Outline struct {
	// Request names the snapshot: it has the table, the version and the query type filled in.
	Request wire.Request
	// Schema has the table's own columns, of which there are Columns, and then _file and _position.
	Schema  *arrow.Schema
	Columns int
	Key     []string
	// Unreadable holds the columns that Schema leaves out.
	Unreadable plan.Unreadables
}

// Outline plans the snapshot that a read would see.
func (e *Engine) Outline(ctx context.Context, request wire.Request) (Outline, error) {
	columns := request.Columns
	request.Columns = []string{} // so that a column which cannot be read refuses only the calls that use it
	r, err := e.Read(ctx, request)
	if err != nil {
		return Outline{}, err
	}
	snapshot := r.reader.Snapshot()
	request = r.request
	request.Columns = columns
	request.Table, request.Version, request.AsOf = r.table.Name, snapshot.Version, ""
	return Outline{request, r.reader.Schema(), len(snapshot.Fields), snapshot.Key, snapshot.Unreadable}, nil
}

// ChooseTable returns the first of some names that a table has, as the table spells it, and its place
// among them. If there is none, the error is about the first.
func (e *Engine) ChooseTable(ctx context.Context, names []string) (name string, place int, err error) {
	return e.Catalog.Choose(ctx, names)
}
