package avro

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/cache"
	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/reader/internal/file/hfile"
)

const (
	// keyField is the text field that Hudi stores empty in an HFile, as the cell's key has its value.
	keyField = "key"
	// groupCells is how many cells are decoded, and cached, together.
	groupCells = 64
)

// HFileBlock is a Block whose records are the values of an HFile's cells.
type HFileBlock struct{ Block }

// Footprint estimates the memory that a cursor holds. Hudi cuts an HFile in a log at about 1 MiB.
func (b *HFileBlock) Footprint([]int) int64 { return 3 << 20 }

// HFileCursor reads records of an HFile, moving only forward. It is for one goroutine.
type HFileCursor struct {
	block   *HFileBlock
	decoder *decoder
	sparse  bool
	// keySlot is the place of keyField among the chosen fields, or -1.
	keySlot int
	// cells is nil until it is needed, and has passed that many cells.
	cells  *hfile.Cursor
	passed int
	group  *cellGroup
}

// cellGroup holds consecutive cells.
type cellGroup struct {
	first        int
	data         []byte
	keys, values []span
}

// Cursor returns a cursor on the given fields. A sparse one keeps the cells it reads in the cache.
func (b *HFileBlock) Cursor(fields []int, sparse bool) plan.Cursor {
	keySlot := slices.IndexFunc(fields, func(at int) bool {
		field := b.Fields()[at]
		return field.Name == keyField && field.Type.ID() == arrow.STRING
	})
	return &HFileCursor{block: b, decoder: b.Schema.decoder(fields), sparse: sparse, keySlot: keySlot}
}

// Close does nothing, as the cursor has no pooled memory.
func (c *HFileCursor) Close() {}

// Read appends the given rows to one vector for each field. They ascend, and follow those read before.
func (c *HFileCursor) Read(ctx context.Context, rows []uint32, dst []*column.Vector) error {
	var buffer [groupCells]span
	into := slices.Clone(dst)
	if c.keySlot >= 0 {
		into[c.keySlot] = column.New(arrow.BinaryTypes.String)
		defer column.Free(into[c.keySlot])
	}
	for len(rows) > 0 {
		if err := c.enter(ctx, int(rows[0])/groupCells*groupCells); err != nil {
			return err
		}
		n, _ := slices.BinarySearch(rows, uint32(c.group.first+groupCells))
		records := buffer[:n]
		for i := range records {
			records[i] = c.group.values[int(rows[i])-c.group.first]
		}
		if _, err := c.decoder.decode(c.group.data, records, into); err != nil {
			return c.block.Source.Damaged(0, err)
		}
		if c.keySlot >= 0 {
			c.group.restoreKeys(dst[c.keySlot], into[c.keySlot], rows[:n])
		}
		rows = rows[n:]
	}
	return nil
}

// restoreKeys moves the stored values of keyField to dst, with the cell's key for an empty one.
func (g *cellGroup) restoreKeys(dst, stored *column.Vector, rows []uint32) {
	for i, row := range rows {
		switch key := g.keys[int(row)-g.first]; {
		case stored.IsNull(i):
			dst.AppendNulls(1)
		case len(stored.Bytes(i)) == 0:
			dst.AppendBytes(g.data[key.at:key.end])
		default:
			dst.AppendBytes(stored.Bytes(i))
		}
	}
	stored.Reset()
}

var cachedCells = cache.NewKind[*cellGroup]("avro hfile cells")

// enter moves to the group that starts with a row.
func (c *HFileCursor) enter(ctx context.Context, first int) (err error) {
	load := func() (*cellGroup, int, error) { return c.load(ctx, first) }
	switch b := c.block; {
	case c.group != nil && c.group.first == first:
	case c.sparse:
		c.group, err = cachedCells.Load(ctx, b.Env.Cache, b.Source.ID()+"/"+strconv.Itoa(first), load)
	default:
		c.group, _, err = load()
	}
	return err
}

// load scans on to a group, as an HFile's index goes by keys and knows no row numbers.
func (c *HFileCursor) load(ctx context.Context, first int) (*cellGroup, int, error) {
	b := c.block
	if c.cells == nil {
		file, err := hfile.Open(ctx, b.Env, b.Source)
		if err != nil {
			return nil, 0, err
		}
		c.cells = file.Scan(b.Source)
	}
	g := &cellGroup{first: first}
	for ; c.passed < min(first+groupCells, b.Records); c.passed++ {
		if !c.cells.Next(ctx) {
			return nil, 0, cmp.Or(c.cells.Err(), b.Source.Damaged(0, io.ErrUnexpectedEOF))
		}
		if c.passed >= first {
			g.keys, g.values = append(g.keys, g.add(c.cells.Key())), append(g.values, g.add(c.cells.Value()))
		}
	}
	const spanBytes = 16
	return g, cap(g.data) + 2*spanBytes*groupCells, nil
}

func (g *cellGroup) add(data []byte) span {
	g.data = append(g.data, data...)
	return span{len(g.data) - len(data), len(g.data)}
}
