package plan

import (
	"context"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/storage"
)

type zoned string

func (zoned) Open(context.Context, *Input) (File, error) { panic("not opened") }

func (z zoned) Zoning(*arrow.TimestampType) string { return string(z) }

func TestDecodingTellsApartAllThatChangesValues(t *testing.T) {
	type input struct {
		name, beside string
		member       arrow.Field
		memberID     int
		zone         zoned
		overlay      string
	}
	describe := func(change func(*input)) string {
		in := input{name: "s", beside: "other", member: column.Field("at", arrow.FixedWidthTypes.Timestamp_us), memberID: 2}
		change(&in)
		field := column.Field(in.name, arrow.StructOf(in.member))
		s := &Snapshot{Fields: []arrow.Field{field, column.Field(in.beside, arrow.BinaryTypes.String)}, ColumnIDs: map[string]string{in.name: "1"}}
		part := Part{File: in.zone, Layout: LayoutByID(IDMatch{Table: []Identity{{1, in.name, []Identity{{ID: in.memberID, Name: "at"}}}}})}
		if in.overlay != "" {
			part.Layout = part.Layout.WithOverlays([]Overlay{{Part{Range: storage.Range{Path: "overlay"}, File: in.zone}, []string{in.overlay}}})
		}
		return s.Decoding(&part, field)
	}
	usual := describe(func(*input) {})
	for name, change := range map[string]func(*input){
		"a member of the same name and another id": func(in *input) { in.memberID = 3 },
		"a member's type":                          func(in *input) { in.member.Type = arrow.FixedWidthTypes.Timestamp_ns },
		"a member's default":                       func(in *input) { in.member = column.WithDefault(in.member, make([]byte, 8)) },
		"a member's zone":                          func(in *input) { in.zone = "Asia/Kolkata" },
		"an overlay":                               func(in *input) { in.overlay = "s" },
		"a column that takes its stored name":      func(in *input) { in.beside = "S" },
	} {
		if describe(change) == usual {
			t.Errorf("%s changes nothing", name)
		}
	}
	for name, change := range map[string]func(*input){
		"a rename":                 func(in *input) { in.name = "renamed" },
		"another column's overlay": func(in *input) { in.overlay = "other" },
	} {
		if got := describe(change); got != usual {
			t.Errorf("%s changes %s to %s", name, usual, got)
		}
	}
}
