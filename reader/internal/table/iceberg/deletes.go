package iceberg

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sort"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/reader/internal/file/decode"
	"github.com/lakeflight/lakeflight/reader/internal/resolve/deletion"
)

// everyPartition is the scope of a global equality delete: one whose spec is unpartitioned.
var everyPartition = partitionID{specID: unknown}

// deletes finds the delete files that apply to each data file. It reads none until rows are wanted.
type deletes struct {
	*planner
	// vectors and byPath go by the recorded path of a data file.
	vectors     map[string]*liveFile
	byPath      map[string]*series
	byPartition map[partitionID]*series
	equality    map[partitionID][]*equalityGroup
	keys        map[string]*equalityKey
	all         []*series
}

// series is delete files with one scope, in ascending order of their sequence numbers.
type series struct {
	files []*liveFile
	// digests[i] is a digest of files[i:].
	digests []string
}

func newDeletes(p *planner) *deletes {
	return &deletes{
		planner: p, vectors: map[string]*liveFile{}, byPath: map[string]*series{}, byPartition: map[partitionID]*series{},
		equality: map[partitionID][]*equalityGroup{}, keys: map[string]*equalityKey{},
	}
}

func (d *deletes) newSeries() *series {
	d.all = append(d.all, new(series))
	return d.all[len(d.all)-1]
}

func addTo[K comparable](d *deletes, scopes map[K]*series, scope K, f *liveFile) {
	if scopes[scope] == nil {
		scopes[scope] = d.newSeries()
	}
	scopes[scope].add(f)
}

func (s *series) add(f *liveFile) { s.files = append(s.files, f) }

func (d *deletes) add(f *liveFile) error {
	switch target := f.target(); {
	case f.content == contentEquality:
		return d.addEquality(f)
	case f.format != formatPuffin && target != "":
		addTo(d, d.byPath, target, f)
	case f.format != formatPuffin:
		addTo(d, d.byPartition, f.partition, f)
	case target == "" || f.offset < 0 || f.length < 0:
		return f.damaged(errors.New("the deletion vector lacks its data file, its offset or its size"))
	case d.vectors[target] != nil:
		return f.damaged(fmt.Errorf("it is a second deletion vector of %s", target))
	default:
		d.vectors[target] = f
	}
	return nil
}

// target returns the only data file that a position delete file is for, or "".
func (f *liveFile) target() string {
	if lower, upper, ok := f.bounds(pathField.id); ok && f.referenced == "" && bytes.Equal(lower, upper) {
		return string(lower)
	}
	return f.referenced
}

// seal sorts each series and computes its digests, once all files are added.
func (d *deletes) seal() {
	for _, s := range d.all {
		slices.SortFunc(s.files, func(a, b *liveFile) int {
			return cmp.Or(cmp.Compare(a.sequence, b.sequence), cmp.Compare(a.name, b.name))
		})
		s.digests = make([]string, len(s.files)+1)
		for i, f := range slices.Backward(s.files) {
			s.digests[i] = plan.Digest(fmt.Appendf(nil, "%q %d %d %d %v %s", f.name, f.generation, f.size, f.sequence, f.equalityIDs, s.digests[i+1]))
		}
	}
}

// from returns the files whose sequence number is at least the given one, and their digest. s may be nil.
func (s *series) from(sequence int64) ([]*liveFile, string) {
	if s == nil {
		return nil, ""
	}
	first := sort.Search(len(s.files), func(i int) bool { return s.files[i].sequence >= sequence })
	return s.files[first:], s.digests[first]
}

// of returns the rows that are deleted from a data file, or nil if no delete file applies to it.
func (d *deletes) of(data *liveFile) (*deletion.Vector, error) {
	var id string
	var steps []func(ctx context.Context, deleted *roaring.Bitmap) error
	if vector := d.vectors[data.path]; vector != nil { // it holds all earlier position deletes
		if vector.sequence < data.sequence {
			return nil, vector.damaged(fmt.Errorf("the deletion vector is older than %s", data.path))
		}
		id = fmt.Sprintf("%s@%d~%d", vector.name, vector.offset, vector.generation)
		steps = append(steps, func(ctx context.Context, deleted *roaring.Bitmap) error {
			rows, err := decode.ReadDeletions(ctx, d.out.Store, storage.Range{Path: vector.name, Offset: vector.offset, Length: vector.length}, vector.rows)
			if err == nil {
				deleted.Or(rows)
			}
			return err
		})
	} else {
		for _, s := range []*series{d.byPath[data.path], d.byPartition[data.partition]} {
			if files, digest := s.from(data.sequence); len(files) > 0 {
				id += "+" + digest
				steps = append(steps, func(ctx context.Context, deleted *roaring.Bitmap) error {
					return d.addPositions(ctx, deleted, data, files)
				})
			}
		}
	}
	var footprints []func() int64
	for _, group := range slices.Concat(d.equality[data.partition], d.equality[everyPartition]) {
		if files, digest := group.from(data.sequence + 1); len(files) > 0 {
			id += "=" + digest
			mayMatch := sync.OnceValue(func() bool { return group.key.mayMatch(data, files) })
			footprints = append(footprints, func() int64 {
				if !mayMatch() {
					return 0
				}
				return d.footprint(group)
			})
			steps = append(steps, func(ctx context.Context, deleted *roaring.Bitmap) error {
				if !mayMatch() {
					return nil
				}
				return d.addEqual(ctx, deleted, data, group)
			})
		}
	}
	if steps == nil {
		return nil, nil
	}
	return &deletion.Vector{ID: id, Footprints: footprints, Load: func(ctx context.Context) (deleted *roaring.Bitmap, err error) {
		deleted = roaring.New()
		for i := 0; i < len(steps) && err == nil; i++ {
			err = steps[i](ctx, deleted)
		}
		return deleted, err
	}}, nil
}
