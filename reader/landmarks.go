package reader

import (
	"context"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/work"
	"github.com/lakeflight/lakeflight/reader/internal/file/avro"
)

// Landmarks say, by part, where its records lie. An Avro log block has no directory, so without them
// the first fetch of one record reads all.
type Landmarks map[int][]byte

// Survey is Visit with nothing pruned. It also returns the part's landmarks, if it needs any and the task reaches its end.
func (r *Reader) Survey(ctx context.Context, task work.Task, columns []string, visit func(rows []uint32, values []*column.Vector) error) ([]byte, error) {
	p, err := r.open(ctx, task.Item)
	if err != nil {
		return nil, err
	}
	defer p.close()
	rows, err := p.candidates(ctx, task.Share)
	if err != nil {
		return nil, err
	}
	c := p.cursor(columns, false)
	if err := c.visit(ctx, rows, visit); err != nil {
		return nil, err
	}
	if block, ok := c.stored.(*avro.Cursor); ok {
		return block.Landmarks(), nil
	}
	return nil, nil
}

// Recall lets later fetches use what surveys of this snapshot's parts found.
func (r *Reader) Recall(landmarks *Landmarks) {
	if len(*landmarks) > 0 {
		r.landmarks.Store(landmarks)
	}
}

func (r *Reader) landmarksOf(part int) []byte {
	if landmarks := r.landmarks.Load(); landmarks != nil {
		return (*landmarks)[part]
	}
	return nil
}
