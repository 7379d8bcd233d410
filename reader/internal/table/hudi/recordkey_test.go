package hudi

import (
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/plan"
)

func TestKeysAreSpelledOnlyWhereCertain(t *testing.T) {
	snapshot := &plan.Snapshot{Fields: []arrow.Field{
		column.Field("id", arrow.BinaryTypes.String), column.Field("at", column.Timestamp(arrow.Microsecond, true)),
	}}
	for _, c := range []struct {
		fields, class, kind string
		known               bool
	}{
		{"id", "", "", true},
		{"id", "org.apache.hudi.keygen.NonpartitionedAvroKeyGenerator", "", true},
		{"id", "", "COMPLEX_AVRO", true},
		{"id", "com.example.SimpleKeyGenerator", "", false},
		{"id", "", "USER_PROVIDED", false},
		{"id", "org.apache.spark.sql.hudi.command.UuidKeyGenerator", "", false},
		{"id,at", "", "COMPLEX", false},
		{"id.nested", "", "SIMPLE", false},
		{"", "", "SIMPLE", false},
	} {
		config := &config{properties: properties{
			"hoodie.table.recordkey.fields": c.fields, "hoodie.table.keygenerator.class": c.class, "hoodie.table.keygenerator.type": c.kind,
		}}
		if known := keyFields(config, snapshot) != nil; known != c.known {
			t.Errorf("%+v: got %t", c, known)
		}
	}

	days := column.New(arrow.FixedWidthTypes.Date32)
	days.AppendInt(19782)
	days.AppendNulls(1)
	if keys, ok := (keyColumns{"day"}).recordKeys([]*column.Vector{days}); !ok || !slices.Equal(keys, []string{"2024-02-29", "day:2024-02-29"}) {
		t.Errorf("got %q, %t", keys, ok)
	}
	days.AppendInt(-200_000)
	if keys, ok := (keyColumns{"day"}).recordKeys([]*column.Vector{days}); ok {
		t.Errorf("a date of the Julian calendar is spelled: %q", keys)
	}
}
