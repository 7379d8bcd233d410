package server

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	flatbuffers "github.com/google/flatbuffers/go"
	"google.golang.org/grpc/codes"

	"github.com/lakeflight/lakeflight/engine"
	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
	"github.com/lakeflight/lakeflight/internal/wire"
)

type messages []*flight.FlightData

func (m *messages) Send(data *flight.FlightData) error {
	*m = append(*m, &flight.FlightData{DataHeader: bytes.Clone(data.DataHeader), DataBody: bytes.Clone(data.DataBody)})
	return nil
}

// encode returns the schema's message, those of any dictionaries, and last the batch's.
func encode(t testing.TB, batch arrow.RecordBatch, options ...ipc.Option) (m messages) {
	w := flight.NewRecordWriter(&m, append(options, ipc.WithSchema(batch.Schema()))...)
	expect.NoError(t, w.Write(batch))
	return m
}

var textDictionary = &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: rows.Text}

func TestMalformedKeysAreRefused(t *testing.T) {
	le := binary.LittleEndian
	p := serveConfig(t, Config{Tables: []string{sample.NewFolder(t, 1).Dir}, Limits: Limits{MaxMessageBytes: 1 << 20}})
	const count = 77
	changed := func(m messages, change func(last *flight.FlightData)) messages {
		change(m[len(m)-1])
		return m
	}
	good := func() messages { return encode(t, sample.IDs(0, count)) }
	put := func(at int, value uint32) func(*flight.FlightData) {
		return func(d *flight.FlightData) { le.PutUint32(d.DataBody[at:], value) }
	}
	length := func(n int64) func(*flight.FlightData) {
		return func(d *flight.FlightData) {
			d.DataHeader = bytes.ReplaceAll(d.DataHeader, le.AppendUint64(nil, count), le.AppendUint64(nil, uint64(n)))
		}
	}
	nulls := func() messages { return encode(t, sample.Keys(arrow.Null, make([]any, count)...)) }
	var deep arrow.DataType = rows.Text
	for range 50 {
		deep = arrow.ListOf(deep)
	}
	deepSchema := arrow.NewSchema([]arrow.Field{{Name: "k", Type: deep}}, nil)
	dictionary := func() messages { return encode(t, sample.Keys(textDictionary, sample.ID(1), sample.ID(2))) }
	viewDictionary := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: arrow.BinaryTypes.StringView}
	// buffers declares 2^40 data buffers, in a list of counts with the given length.
	buffers := func(m messages, listed uint32) messages {
		m[1].DataHeader = bytes.Replace(m[1].DataHeader,
			le.AppendUint64(le.AppendUint32(nil, 1), 1), le.AppendUint64(le.AppendUint32(nil, listed), 1<<40), 1)
		return m
	}
	views := func() messages {
		return encode(t, sample.Keys(arrow.BinaryTypes.StringView, "a text too long to inline", "b"))
	}
	values := sample.Keys(arrow.BinaryTypes.StringView, "a text too long to inline", "b").Column(0)
	encoded := array.NewDictionaryArray(viewDictionary, sample.Keys(viewDictionary.IndexType, 0, 1).Column(0), values)
	viewKeys := array.NewRecordBatch(arrow.NewSchema([]arrow.Field{{Name: "k", Type: viewDictionary}}, nil), []arrow.Array{encoded}, 2)
	const invalid, exhausted = codes.InvalidArgument, codes.ResourceExhausted
	for name, c := range map[string]struct {
		input messages
		code  codes.Code
	}{
		"garbage":                  {messages{{DataHeader: bytes.Repeat([]byte{0xfe}, 40)}}, invalid},
		"short header":             {messages{{DataHeader: []byte{1}}}, invalid},
		"no schema":                {good()[1:], invalid},
		"cut header":               {changed(good(), func(d *flight.FlightData) { d.DataHeader = d.DataHeader[:40] }), invalid},
		"cut body":                 {changed(good(), func(d *flight.FlightData) { d.DataBody = d.DataBody[:400] }), invalid},
		"no body":                  {changed(good(), func(d *flight.FlightData) { d.DataBody = nil }), invalid},
		"no body, then more keys":  {append(changed(good(), func(d *flight.FlightData) { d.DataBody = nil }), good()[1]), invalid},
		"no header":                {changed(good(), func(d *flight.FlightData) { d.DataHeader = nil }), invalid},
		"offset past the end":      {changed(good(), put(8, 1<<30)), invalid},
		"negative offset":          {changed(good(), put(0, 1<<31)), invalid},
		"falling offsets":          {changed(good(), put(8, 1)), invalid},
		"false length":             {changed(good(), length(5000)), invalid},
		"negative length":          {changed(good(), length(-1)), invalid},
		"2^40 nulls":               {changed(nulls(), length(1<<40)), exhausted},
		"-1 nulls":                 {changed(nulls(), length(-1)), invalid},
		"index past dictionary":    {changed(dictionary(), put(4, 2)), invalid},
		"negative index":           {changed(dictionary(), put(4, 1<<31)), invalid},
		"2^40 buffers":             {buffers(views(), 1), invalid},
		"2^40 unlisted buffers":    {buffers(views(), 0), invalid},
		"2^40 dictionary buffers":  {buffers(encode(t, viewKeys), 1), invalid},
		"missing dictionary":       {slices.Delete(dictionary(), 1, 2), invalid},
		"schema changed midway":    {append(good(), encode(t, sample.Keys(rows.Long, int64(1)))...), invalid},
		"deep schema":              {encode(t, array.NewRecordBatch(deepSchema, []arrow.Array{sample.Keys(deep).Column(0)}, 0)), invalid},
		"message past the limit":   {encode(t, sample.Keys(rows.Text, strings.Repeat("x", 2<<20))), exhausted},
		"inflating past the limit": {encode(t, sample.Keys(rows.Text, strings.Repeat("x", 2<<20)), ipc.WithZstd()), exhausted},
	} {
		t.Run(name, func(t *testing.T) {
			p := p.in(t)
			e := p.exchange(p.Ctx, onID)
			for _, data := range c.input {
				_ = e.Send(data) // reading gives the error
			}
			_, err := p.finish(e)
			wantError(t, err, c.code)
		})
	}
	expect.Equal(t, "rows by a sound dictionary of views", len(p.Lookup(aligned, viewKeys).Rows), 2)
	expect.Equal(t, "rows afterwards", len(p.Lookup(onID, sample.IDs(0, 5)).Rows), 5)
}

// fuzzService serves a small Hudi table with no network, which keeps each run short.
func fuzzService(f *testing.F) *service {
	h := sample.NewHudi(f, 9)
	h.Begin().Base("a/g", sample.Items(0, 10, 1)).Base("b/g", sample.Items(10, 20, 1)).Commit()
	h.Begin().Log("a/g", sample.Upserts(5, 12, 2)).Commit()
	s, err := New(Config{Tables: []string{h.Dir}, IndexDir: f.TempDir(), CacheDisk: -1, Memory: minMemory, NoBackgroundSync: true, Logger: slog.New(slog.DiscardHandler)})
	expect.NoError(f, err)
	f.Cleanup(func() { expect.NoError(f, s.Shutdown(context.Background())) })
	return s.service
}

func wantNoBug(t *testing.T, err error) {
	t.Helper()
	if kind := fault.KindOf(err); err != nil && (kind == fault.Internal || kind == fault.Corrupt) {
		t.Fatal(err)
	}
}

func FuzzTicket(f *testing.F) {
	s := fuzzService(f)
	for _, r := range []enginetest.Request{
		tableT,
		tableT.With("columns", []string{"*", "_file"}, "filter", "id IN ('k00001') OR point.x > 1.5", "limit", 3),
		tableT.With("version", "20260101000000001", "query_type", "read_optimized", "timestamp_unit", "ms", "access", "scan"),
	} {
		info, err := s.GetFlightInfo(f.Context(), command(r.String()))
		expect.NoError(f, err)
		f.Add(r.String())
		f.Add(string(info.Endpoint[0].Ticket.Ticket))
	}
	f.Fuzz(func(t *testing.T, ticket string) {
		ctx := storage.WithMeter(context.Background())
		read, err := s.redeem(ctx, []byte(ticket))
		if err == nil {
			_, err = read.Run(ctx, func(engine.Batch) error { return nil })
		}
		wantNoBug(t, err)
	})
}

func FuzzKeys(f *testing.F) {
	s := fuzzService(f)
	for _, m := range []messages{
		encode(f, sample.IDs(0, 3)), encode(f, sample.IDs(0, 30), ipc.WithLZ4()), encode(f, sample.IDs(0, 30), ipc.WithZstd()),
		encode(f, sample.Keys(textDictionary, sample.ID(1), nil)), encode(f, sample.Keys(arrow.Null, nil)),
		encode(f, sample.Keys(arrow.BinaryTypes.StringView, "a text too long to inline", nil)),
		encode(f, sample.Keys(arrow.PrimitiveTypes.Float32, 1, nil)), encode(f, sample.Keys(arrow.PrimitiveTypes.Uint16, 1, nil)),
	} {
		if len(m) == 2 {
			m = append(m, new(flight.FlightData))
		}
		f.Add(m[0].DataHeader, m[1].DataHeader, m[1].DataBody, m[2].DataHeader, m[2].DataBody)
	}
	f.Fuzz(func(t *testing.T, schema, header1, body1, header2, body2 []byte) {
		for _, on := range []string{"id", "size"} {
			ctx := storage.WithMeter(context.Background())
			lookup, err := s.engine.Lookup(ctx, wire.Request{Table: "t", On: wire.Names{on}, Align: true})
			expect.NoError(t, err)
			input := receiver(messages{
				{DataHeader: schema}, {DataHeader: header1, DataBody: bytes.Clone(body1)}, {DataHeader: header2, DataBody: bytes.Clone(body2)},
			})
			keys := keyReader{input: input, check: lookup.CheckKeys, limit: 1 << 20}
			for err == nil {
				var batch arrow.RecordBatch
				if batch, err = keys.next(); batch == nil {
					break
				}
				err = lookup.Answer(ctx, batch, func(engine.Batch, *wire.Stats) error { return nil })
			}
			wantNoBug(t, err)
		}
	})
}

func receiver(m messages) func() (*flight.FlightData, error) {
	m = slices.DeleteFunc(m, func(data *flight.FlightData) bool { return len(data.DataHeader) == 0 })
	return func() (next *flight.FlightData, err error) {
		if len(m) == 0 {
			return nil, io.EOF
		}
		next, m = m[0], m[1:]
		return next, nil
	}
}

// deepSchemaMessage is the schema of one list column nested depth times, which Arrow's writer cannot make.
func deepSchemaMessage(depth int) []byte {
	const schemaHeader, listType, version5 = 1, 12, 4
	b := flatbuffers.NewBuilder(0)
	b.StartObject(0)
	list := b.EndObject()
	b.StartVector(4, 0, 4)
	fields := b.EndVector(0)
	for range depth {
		b.StartObject(7)
		b.PrependByteSlot(2, listType, 0)
		b.PrependUOffsetTSlot(3, list, 0)
		b.PrependUOffsetTSlot(5, fields, 0)
		field := b.EndObject()
		b.StartVector(4, 1, 4)
		b.PrependUOffsetT(field)
		fields = b.EndVector(1)
	}
	b.StartObject(4)
	b.PrependUOffsetTSlot(1, fields, 0)
	schema := b.EndObject()
	b.StartObject(5)
	b.PrependInt16Slot(0, version5, 0)
	b.PrependByteSlot(1, schemaHeader, 0)
	b.PrependUOffsetTSlot(2, schema, 0)
	b.Finish(b.EndObject())
	return b.FinishedBytes()
}

func TestSchemaOfKeysAHundredThousandDeepIsRefused(t *testing.T) {
	p := serve(t, sample.NewFolder(t, 1).Dir)
	e := p.exchange(p.Ctx, onID)
	expect.NoError(t, e.Send(&flight.FlightData{DataHeader: deepSchemaMessage(100_000)}))
	_, err := p.finish(e)
	wantError(t, err, codes.InvalidArgument, "a list")
}
