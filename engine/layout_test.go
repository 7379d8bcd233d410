package engine_test

import (
	"testing"

	"github.com/lakeflight/lakeflight/engine"
	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
	"github.com/lakeflight/lakeflight/internal/wire"
)

func TestLookupsShareALayoutOnlyIfRequestAndSnapshotAreTheSame(t *testing.T) {
	f := sample.NewFolder(t, 1)
	p := enginetest.Start(t, f.Dir)
	bind := func(r wire.Request) *engine.Lookup {
		r.Table = "t"
		lookup, err := p.Engine.Lookup(t.Context(), r)
		expect.NoError(t, err)
		return lookup
	}
	id, seen := []string{"id"}, map[any]bool{}
	for range 2 {
		for _, r := range []wire.Request{
			{On: id}, {On: []string{"id", "ts"}}, {On: id, Columns: []string{"ts"}}, {On: id, Columns: []string{"ts", "size"}},
			{On: id, Align: true}, {On: id, TimestampUnit: "ms"},
		} {
			schema := bind(r).Schema()
			if r.MaxStaleness = "1h"; seen[schema] || bind(r).Schema() != schema {
				t.Errorf("%+v has the layout of another lookup, or not that of its repeat", r)
			}
			seen[schema] = true
		}
		f.Add()
	}
}
