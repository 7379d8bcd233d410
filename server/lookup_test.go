package server

import (
	"cmp"
	"encoding/json"
	"math"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"google.golang.org/grpc/codes"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

func TestLookupThatFollowsAnswersEachBatchFromTheLatest(t *testing.T) {
	root := t.TempDir()
	lake, p := sample.NewLake(t, root), serve(t, root)
	for _, l := range lake {
		p.CreateIndex(enginetest.Named(l.Name).With("on", "id"))
		r := enginetest.Named(l.Name).With("on", "id", "columns", []string{l.Value})
		e := p.exchange(p.Ctx, r.With("follow", true))
		stream, err := flight.NewRecordReader(e)
		expect.NoError(t, err)
		versions := map[string]bool{}
		for _, step := range []func(){func() {}, l.Commit, func() { p.SyncIndex(enginetest.Named(l.Name).With("on", "id")) }} {
			step()
			e.write(l.Keys)
			var got []rows.Row
			var metadata appMetadata
			for metadata.Stats == nil && stream.Next() {
				got = append(got, rows.FromBatch(stream.RecordBatch())...)
				expect.NoError(t, json.Unmarshal(stream.LatestAppMetadata(), &metadata))
			}
			expect.NoError(t, stream.Err())
			expect.NoError(t, p.TryFetchLake(l, l.Rows())) // so a new stream's answer is the model's
			want := p.Lookup(r, l.Keys)
			rows.Same(t, l.Name, got, want.Rows)
			expect.Equal(t, "version", metadata.Stats.Version, want.Stats.Version)
			expect.Equal(t, "access", metadata.Stats.Access, want.Stats.Access)
			versions[want.Stats.Version] = true
		}
		expect.Equal(t, "versions", len(versions), 2)
		expect.NoError(t, e.CloseSend())
	}
	wantError(t, p.LookupError(enginetest.Named("hudi").With("follow", true, "version", "0")), codes.InvalidArgument, "follow", "version")
	wantError(t, p.TryPlan(enginetest.Named("hudi").With("follow", true)), codes.InvalidArgument, "follow")
}

func TestLookupSchema(t *testing.T) {
	p := serve(t, sample.NewFolder(t, 1).Dir)
	for want, r := range map[string]enginetest.Request{
		"key:utf8 file:utf8 position:int64":                                   onID,
		"key:struct<size:int64 id:utf8> file:utf8 position:int64":             tableT.With("on", []string{"size", "id"}),
		"key:utf8 file:utf8 position:int64 row:struct<ts:int64> input:int64":  onID.With("columns", []string{"ts"}, "align", true),
		"key:int64 file:utf8 position:int64 row:struct<note:utf8 _file:utf8>": tableT.With("on", "SIZE", "columns", []string{"note", "_file"}),
	} {
		e := p.exchange(p.Ctx, r)
		stream, err := p.answers(e, 0)
		expect.NoError(t, err)
		expect.Equal(t, r.String(), rows.Shape(stream.Schema().Fields()...), want)
		expect.NoError(t, e.CloseSend())
		all, err := stream.rest()
		expect.NoError(t, err)
		expect.Equal(t, "answers to no keys", len(all), 0)
	}
}

func TestEachBatchIsAnswered(t *testing.T) {
	p := serve(t, sample.NewFolder(t, 1).Dir)
	all, err := p.TryLookup(onID, sample.IDs(0, 3), sample.IDs(500, 503), sample.IDs(0, 0), sample.Keys(rows.Text, sample.ID(1), nil, sample.ID(1)))
	expect.NoError(t, err)
	for i, want := range []int{3, 0, 0, 1} {
		expect.Equal(t, "rows", len(all[i].Rows), want)
		expect.Equal(t, "messages", all[i].Messages, 1)
	}
}

func TestDescriptorMayComeWithCompressedKeys(t *testing.T) {
	h := sample.NewHudi(t, 9)
	h.Begin().Base("a/g", sample.Items(0, 10, 1)).Commit()
	p := serve(t, h.Dir)
	for _, compression := range []ipc.Option{ipc.WithLZ4(), ipc.WithZstd()} {
		stream, err := p.DoExchange(p.Ctx)
		expect.NoError(t, err)
		keys := sample.IDs(5, 500)
		e := &exchange{stream, flight.NewRecordWriter(stream, ipc.WithSchema(keys.Schema()), compression)}
		e.writer.SetFlightDescriptor(&flight.FlightDescriptor{Type: flight.DescriptorPATH, Path: []string{"t"}})
		e.write(keys)
		all, err := p.finish(e)
		expect.NoError(t, err)
		expect.Equal(t, "rows", len(all[0].Rows), 5)
	}
}

func TestKeysOfOtherTypes(t *testing.T) {
	const miss = -1
	types := arrow.PrimitiveTypes
	zoned := func(unit arrow.TimeUnit) arrow.DataType { return &arrow.TimestampType{Unit: unit, TimeZone: "UTC"} }
	decimal := func(scale int32) arrow.DataType { return &arrow.Decimal128Type{Precision: 12, Scale: scale} }
	schema := rows.Schema(rows.Field("int", types.Int32), rows.Field("long", rows.Long), rows.Field("text", rows.Text),
		rows.Field("at", zoned(arrow.Microsecond)), rows.Field("price", decimal(2)), rows.Field("float", types.Float64))
	p, _ := serveRows(t, schema, []rows.Row{
		{"int": 0, "long": int64(0), "text": "", "at": int64(0), "price": "0.00", "float": 0.0},
		{"int": 7, "long": int64(7), "text": "a text too long to inline", "at": int64(2000), "price": "1.50", "float": math.NaN()},
		{"int": -1, "long": int64(-1), "text": "b", "at": int64(2001), "price": "1.51", "float": 1.5},
		{},
	}, tables.Layout{})
	dictionary := &arrow.DictionaryType{IndexType: types.Int8, ValueType: rows.Text}
	for _, indexed := range []bool{false, true} {
		for _, c := range []struct {
			on   string
			keys arrow.RecordBatch
			// want is the position that each key finds.
			want []int64
		}{
			{"long", sample.Keys(types.Int8, 7, -1, nil, 3), []int64{1, 2, miss, miss}},
			{"long", sample.Keys(types.Uint64, uint64(math.MaxUint64), 7), []int64{miss, 1}},
			{"int", sample.Keys(rows.Long, int64(1<<32+7), int64(7), int64(1<<32)), []int64{miss, 1, miss}},
			{"long", sample.Keys(types.Float64, 7.0, math.NaN(), 7.5, -1.0), []int64{1, miss, miss, 2}},
			{"text", sample.Keys(arrow.BinaryTypes.LargeString, "b", "", nil), []int64{2, 0, miss}},
			{"text", sample.Keys(arrow.BinaryTypes.StringView, "a text too long to inline", "b", "c"), []int64{1, 2, miss}},
			{"text", sample.Keys(dictionary, "b", nil, "b", "c"), []int64{2, miss, 2, miss}},
			{"text", sample.Keys(arrow.Null, nil, nil), []int64{miss, miss}},
			{"at", sample.Keys(zoned(arrow.Millisecond), int64(2), int64(math.MinInt64)), []int64{1, miss}},
			{"at", sample.Keys(zoned(arrow.Nanosecond), int64(2_001_000), int64(2_001_001)), []int64{2, miss}},
			{"price", sample.Keys(decimal(3), "1.500", "1.505"), []int64{1, miss}},
			{"float", sample.Keys(types.Float64, math.Copysign(0, -1), math.NaN(), 1.5), []int64{0, 1, 2}},
		} {
			r := tableT.With("on", c.on)
			if indexed {
				p.CreateIndex(r)
			}
			var got []int64
			for _, row := range p.Lookup(r.With("align", true, "require_index", indexed), c.keys).Rows {
				got = append(got, cmp.Or[any](row["position"], int64(miss)).(int64))
			}
			expect.Equal(t, c.on+" by "+c.keys.Column(0).DataType().String(), got, c.want)
		}
	}
	for _, c := range []struct {
		on       string
		keys     arrow.RecordBatch
		mentions []string
	}{
		{"long", sample.Keys(rows.Text, "7"), []string{"utf8", "int64"}},
		{"text", sample.Keys(rows.Long, int64(7)), []string{"utf8", "int64"}},
		{"long", sample.Keys(types.Float64, float64(1<<53)), []string{"float64", "int64"}},
		{"long", sample.Keys(types.Float32, float32(1<<24)), []string{"float32", "int64"}},
		{"at", sample.Keys(&arrow.TimestampType{Unit: arrow.Microsecond}, int64(0)), []string{"timestamp[us]", "UTC"}},
		{"text", sample.Keys(arrow.ListOf(rows.Text), []any{"b"}), []string{"list"}},
	} {
		_, err := p.TryLookup(tableT.With("on", c.on), c.keys)
		wantError(t, err, codes.InvalidArgument, c.mentions...)
	}
}
