package iceberg

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/work"
	"github.com/lakeflight/lakeflight/reader/internal/partread"
	"github.com/lakeflight/lakeflight/reader/internal/resolve/deletion"
)

// planner turns one moment into a snapshot, whose deletes and pruning then refer back to it.
type planner struct {
	*state
	at  moment
	out *plan.Snapshot
	// columns holds the field of each of out.Fields.
	columns []*field
	mapping nameMapping
	// openers goes by a file's format.
	openers map[string]plan.Opener
	// ownManifestBytes is the memory of the manifests that the state does not keep.
	ownManifestBytes int64
}

// partitionID names the files that are written, and deleted from, together.
type partitionID struct {
	specID int
	tuple  string
}

// liveFile is a data file or a delete file of a snapshot.
type liveFile struct {
	*entry
	partition partitionID
	spec      spec
	sequence  int64
	// generation tells the file from others that have had its name, in this table or in one that was dropped.
	generation uint64
	// name is the path in the store.
	name string
}

func newPlanner(s *state, at moment, zone plan.Zone) (_ *planner, err error) {
	p := &planner{state: s, at: at, out: &plan.Snapshot{Store: s.store, Version: at.version(), Key: at.schema.key(), ColumnIDs: map[string]string{}}}
	if p.openers = openers(zone); at.snapshot != nil {
		p.out.Store = s.files(at.snapshot.ID)
	}
	for _, f := range at.schema.fields {
		served, err := f.arrow()
		if err != nil {
			p.out.Unreadable = append(p.out.Unreadable, plan.Unreadable{Name: f.name, Err: err})
			continue
		}
		p.columns, p.out.Fields = append(p.columns, f), append(p.out.Fields, served)
		p.out.ColumnIDs[f.name] = strconv.Itoa(f.id)
	}
	p.mapping, err = s.nameMapping(at.schema)
	return p, s.damaged(err)
}

func (p *planner) plan(ctx context.Context) (*plan.Snapshot, error) {
	files, err := p.liveFiles(ctx)
	if err != nil {
		return nil, err
	}
	var order []partitionID
	data, removals := map[partitionID][]*liveFile{}, newDeletes(p)
	for i := range files {
		f := &files[i]
		if f.content != contentData {
			p.out.Consulted = append(p.out.Consulted, f.name)
			if err := removals.add(f); err != nil {
				return nil, err
			}
			continue
		}
		if data[f.partition] == nil {
			order = append(order, f.partition)
		}
		data[f.partition] = append(data[f.partition], f)
	}
	removals.seal()
	p.out.Parts, p.out.Splits = make([]plan.Part, 0, len(files)), make([]plan.Split, 0, len(files))
	native, layouts := &nativeIndex{planner: p}, p.mapping.layouts(p.columns)
	for _, id := range order {
		constants, err := data[id][0].constants(p.columns)
		if err != nil {
			return nil, err
		}
		dropRounded(constants, p.columns, data[id])
		for _, f := range data[id] {
			deleted, err := removals.of(f)
			if err != nil {
				return nil, err
			}
			deletion.AddSplit(p.out, p.part(f, layouts), constants, deleted)
			native.files = append(native.files, f)
		}
	}
	p.out.Native = native
	return p.out, nil
}

func (p *planner) liveFiles(ctx context.Context) ([]liveFile, error) {
	listed, err := p.listManifests(ctx)
	if err != nil {
		return nil, err
	}
	manifests, err := p.loadManifests(ctx, listed)
	if err != nil {
		return nil, err
	}
	p.consult(p.at.snapshot, listed)
	count := 0
	for _, m := range manifests {
		count += len(m.entries)
	}
	if err := p.env.CheckFiles(count); err != nil {
		return nil, err
	}
	files := make([]liveFile, 0, count)
	for i, m := range manifests {
		specID := listed[i].specID
		if specID == unknown {
			specID = m.specID
		}
		spec, known := p.specs[specID]
		if !known {
			return nil, p.damaged(fmt.Errorf("it lacks partition spec %d of %s", specID, m.location))
		}
		for j := range m.entries {
			e := &m.entries[j]
			f := liveFile{entry: e, partition: partitionID{specID, e.tuple}, spec: spec, sequence: e.ownSequence}
			f.generation = storage.Generation(p.UUID, cmp.Or(e.ownSnapshot, listed[i].snapshot))
			if f.sequence == unknown {
				f.sequence = listed[i].sequence
			}
			if p.openers[e.format] == nil && (e.format != formatPuffin || e.content != contentPositions) {
				return nil, fault.New(fault.Unsupported, "%s has file_format=%s, which is not supported; Parquet, ORC and Avro are", e.path, e.format)
			}
			if f.name, err = p.locate(e.path); err != nil {
				return nil, err
			}
			files = append(files, f)
		}
	}
	return files, nil
}

func (p *planner) part(f *liveFile, layouts map[string]*plan.Layout) plan.Part {
	part := plan.Part{File: p.openers[f.format], Records: int(max(f.rows, 0)), Layout: layouts[f.format]}
	part.Path, part.Length, part.Generation = f.name, max(f.size, 0), f.generation
	return part
}

// projection is some fields, and how to find them in files.
type projection struct {
	fields  []*field
	layouts map[string]*plan.Layout
}

// read calls visit with batches of a file's rows, live or not. A delete file must store every field.
// It runs while a split is resolved, which has reserved the memory.
func (p *planner) read(ctx context.Context, f *liveFile, of projection, visit func(rows []uint32, values []*column.Vector) error) (err error) {
	alone := &plan.Snapshot{Store: p.out.Store}
	if alone.Fields, err = arrowFields(of.fields); err != nil {
		return err
	}
	constants, err := f.constants(of.fields)
	if err != nil {
		return err
	}
	if f.content != contentData {
		constants = nil
		for i, stored := range alone.Fields {
			alone.Fields[i] = column.Rewrite(stored, func(f arrow.Field) arrow.Field {
				return column.Field(f.Name, f.Type, column.MarkPromoted, column.MarkDefault) // which refuses to fill it in
			})
		}
	}
	alone.AddSplit([]plan.Part{p.part(f, of.layouts)}, constants, nil)
	_, err = partread.Visit(ctx, plan.NewReading(p.env, alone), work.Task{}, column.Names(alone.Fields), nil, visit)
	return err
}
