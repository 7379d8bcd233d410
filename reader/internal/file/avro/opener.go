package avro

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/reader/internal/file/decode"
)

// Opener is the plan.Opener of object container files, which hold their own schemas.
type Opener struct{}

// Open implements plan.Opener.
func (Opener) Open(ctx context.Context, in *plan.Input) (plan.File, error) {
	f, err := OpenFile(ctx, in.Env, in.Source)
	if err != nil {
		return nil, err
	}
	return &retyped{f, decode.Retype(in, f.Fields(), standsFor)}, nil
}

// Zoning implements plan.Opener.
func (Opener) Zoning(*arrow.TimestampType) string { return "" }

// retyped is a file with the table's types where Avro has none like them. Its cursors decode straight into those.
type retyped struct {
	*File
	typed []arrow.Field
}

func (r *retyped) Fields() []arrow.Field { return r.typed }

// standsFor finds the maps that are stored as arrays of pairs, since Avro's own have only strings for keys.
func standsFor(stored, wanted arrow.Field) arrow.Field {
	if list, ok := stored.Type.(*arrow.ListType); ok && wanted.Type.ID() == arrow.MAP {
		if pair, ok := list.Elem().(arrow.NestedType); ok && slices.Equal(column.Names(pair.Fields()), []string{"key", "value"}) {
			stored.Type = column.MapOf(pair.Fields()[0], pair.Fields()[1])
		}
	}
	return stored
}

// BlockOpener is the plan.Opener of a Block or an HFileBlock. The part's Records must be set.
type BlockOpener struct {
	Opener
	// Schema is that of the records, in JSON.
	Schema  string
	InHFile bool
}

// Open implements plan.Opener.
func (o BlockOpener) Open(ctx context.Context, in *plan.Input) (plan.File, error) {
	schema, err := Load(ctx, in.Env.Cache, o.Schema)
	block := &Block{Env: in.Env, Source: in.Source, Schema: schema, Records: in.Part.Records, RecordOffsets: in.RecordOffsets}
	if o.InHFile {
		return &HFileBlock{*block}, in.Source.Damaged(0, err)
	}
	return block, in.Source.Damaged(0, err)
}
