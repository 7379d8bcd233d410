package hudi

import (
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/reader/internal/table/hive"
)

const (
	partitionFieldsKey = "hoodie.table.partition.fields"
	dropPartitionsKey  = "hoodie.datasource.write.drop.partition.columns"
)

func (c *config) partitionFields() []string {
	names := c.list(partitionFieldsKey)
	for i, name := range names {
		names[i], _, _ = strings.Cut(name, ":")
	}
	return names
}

// partitionParser takes partition values from a folder's path, as Spark does even where files hold
// them too. The files keep the last word where the path has lost something, as with timestamps.
type partitionParser struct {
	names []string
	// fields has a nil type for a column whose value is not in the path.
	fields  []arrow.Field
	dropped bool
	parsed  map[string]map[string]*column.Vector
}

func newPartitionParser(c *config, snapshot *plan.Snapshot) *partitionParser {
	p := &partitionParser{names: c.partitionFields(), dropped: c.flag(dropPartitionsKey, false), parsed: map[string]map[string]*column.Vector{}}
	_, generator := c.first("hoodie.table.keygenerator.class", "hoodie.table.keygenerator.type")
	generator = strings.ToUpper(generator[strings.LastIndex(generator, ".")+1:])
	for i, declared := range c.list(partitionFieldsKey) {
		field, _ := snapshot.Field(p.names[i])
		if strings.HasPrefix(generator, "TIMESTAMP") ||
			strings.HasPrefix(generator, "CUSTOM") && !strings.HasSuffix(strings.ToUpper(declared), ":SIMPLE") ||
			c.flag("hoodie.datasource.write.slash.separated.date.partitioning", false) {
			field.Type = nil
		}
		p.fields = append(p.fields, field)
	}
	return p
}

func (p *partitionParser) values(partition string) (map[string]*column.Vector, error) {
	if values, ok := p.parsed[partition]; ok || len(p.names) == 0 {
		return values, nil
	}
	values := map[string]*column.Vector{}
	texts := p.split(partition)
	for i, field := range p.fields {
		if field.Type != nil && texts != nil {
			if value, ok := hive.Value(texts[i], field.Type); ok {
				values[field.Name] = value
				continue
			}
		}
		if p.dropped {
			return nil, fault.New(fault.Unsupported, "%s=true is not supported where the path %q does not give the value of %q",
				dropPartitionsKey, partition, p.names[i])
		}
	}
	p.parsed[partition] = values
	return values, nil
}

// split returns the text of each partition column, or nil if the path does not show them.
func (p *partitionParser) split(partition string) []string {
	texts := strings.Split(partition, "/")
	switch {
	case partition == "":
		return nil
	case len(texts) == len(p.names):
		for i, text := range texts {
			// Spark cuts at the first = even where folders are not in Hive's style.
			texts[i] = hive.Unescape(text[strings.Index(text, "=")+1:])
		}
		return texts
	case len(p.names) == 1:
		return []string{strings.TrimPrefix(partition, p.names[0]+"=")}
	}
	return nil
}
