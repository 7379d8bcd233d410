package hudi

import (
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/plan"
)

func TestPartitionValues(t *testing.T) {
	const dropped = " datasource.write.drop.partition.columns=true"
	snapshot := &plan.Snapshot{Fields: []arrow.Field{column.Field("s", stringType), column.Field("n", int32Type)}}
	for _, c := range []struct{ settings, path, want string }{
		{"s,n", "s=a%2Fb+c/n=7", "s=a/b+c n=7"},
		{"s,n", "a/__HIVE_DEFAULT_PARTITION__", "s=a n=(null)"},
		{"s", "2024/01/15", "s=2024/01/15"},
		{"n", "seven", ""},
		{"s table.keygenerator.class=org.apache.hudi.keygen.TimestampBasedKeyGenerator", "2024", ""},
		{"s:SIMPLE,n:TIMESTAMP table.keygenerator.type=CUSTOM", "a/2024", "s=a"},
		{"n" + dropped, "seven", "refused"},
		{"s,n" + dropped, "a/b/7", "refused"},
	} {
		config, err := configOf("table.version=9 table.partition.fields=" + c.settings)
		if err != nil {
			t.Fatal(err)
		}
		values, err := newPartitionParser(config, snapshot).values(c.path)
		var got []string
		if fault.KindOf(err) == fault.Unsupported {
			got, err = []string{"refused"}, nil
		}
		for _, field := range snapshot.Fields {
			if v := values[field.Name]; v != nil {
				got = append(got, field.Name+"="+v.Array().ValueStr(0))
			}
		}
		if err != nil || strings.Join(got, " ") != c.want {
			t.Errorf("%+v: got %s, %v", c, got, err)
		}
	}
}
