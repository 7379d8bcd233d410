// Package avro decodes Avro records straight into column vectors.
package avro

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/twmb/avro"

	"github.com/lakeflight/lakeflight/internal/cache"
	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/limits"
)

// kind says how a value is stored, and so how it is decoded.
type kind uint8

const (
	kindBoolean kind = iota
	kindInt
	kindLong
	kindTimeMillis
	kindFloat // of size bytes
	kindBytes
	kindFixed
	kindDecimalBytes
	kindDecimalFixed
	kindEnum
	kindRecord
	kindArray
	kindMap
)

// step decodes or skips one value.
type step struct {
	kind kind
	// branches is 0 for a bare value, and otherwise the size of the union around it.
	branches int8
	// valueBranch is the union's branch that is not null.
	valueBranch int8
	size        int
	symbols     []string
	children    []step
}

// Schema is a compiled record schema. It is immutable.
type Schema struct {
	fields []arrow.Field
	steps  []step
	// prefix starts each record if the schema is a union of the record and null.
	prefix []byte
}

// Fields returns the record's fields, in the types that it stores.
func (s *Schema) Fields() []arrow.Field { return s.fields }

// maxSteps bounds a schema whose named types are used again and again.
const maxSteps = 1 << 18

var cachedSchemas = cache.NewKind[*Schema]("avro schema")

// Load is Compile behind a cache, since all blocks and commits of a table repeat a few schemas.
func Load(ctx context.Context, values *cache.Cache, text string) (*Schema, error) {
	return cachedSchemas.Load(ctx, values, text, func() (*Schema, int, error) {
		schema, err := Compile(text)
		return schema, 8 * len(text), err
	})
}

// Compile parses the JSON schema of a record.
func Compile(text string) (*Schema, error) {
	schema, err := compileNullable(text, false)
	if err == nil && schema.prefix != nil {
		return nil, errNotRecord
	}
	return schema, err
}

var errNotRecord = errors.New("the schema is not a record")

// compileNullable also takes a record that may be null, which is how older Paimon releases declare rows.
func compileNullable(text string, container bool) (*Schema, error) {
	parsed, err := avro.Parse(text, avro.WithLaxNames(nil))
	if err != nil {
		return nil, fmt.Errorf("schema: %w", err)
	}
	c := compiler{named: map[string]*avro.SchemaNode{}, container: container}
	root, field, err := c.value("", parsed.Root(), "", 0)
	if err != nil {
		return nil, err
	}
	if root.kind != kindRecord {
		return nil, errNotRecord
	}
	schema := &Schema{fields: field.Type.(*arrow.StructType).Fields(), steps: root.children}
	if root.branches > 0 {
		schema.prefix = []byte{byte(2 * root.valueBranch)}
	}
	return schema, nil
}

type compiler struct {
	named map[string]*avro.SchemaNode
	steps int
	// container says that the schema is that of a container file.
	container bool
}

// qualified returns a full name. One with a dot in it already is.
func qualified(namespace, name string) string {
	if namespace == "" || strings.Contains(name, ".") {
		return name
	}
	return namespace + "." + name
}

func (c *compiler) value(name string, n *avro.SchemaNode, namespace string, depth int) (step, arrow.Field, error) {
	switch c.steps++; {
	case depth > column.MaxDepth:
		return step{}, arrow.Field{}, fmt.Errorf("%w, and a recursive type is past any limit", limits.TooDeep(name, column.MaxDepth))
	case c.steps > maxSteps:
		return step{}, arrow.Field{}, fault.New(fault.Unsupported, "column %q is past the limit of %d fields", name, maxSteps)
	}
	if n.Type == "record" || n.Type == "enum" || n.Type == "fixed" {
		c.named[qualified(n.Namespace, n.Name)] = n
	}
	if s, t, marks := scalar(n); t != nil {
		return s, column.Field(name, t, marks...), nil
	}
	switch n.Type {
	case "record":
		return c.record(name, n, depth)
	case "array":
		element, field, err := c.value(name, n.Items, namespace, depth+1)
		if err != nil {
			return step{}, field, err
		}
		return step{kind: kindArray, children: []step{element}}, column.Field(name, column.ListOf(field)), nil
	case "map":
		item, field, err := c.value(name, n.Values, namespace, depth+1)
		if err != nil {
			return step{}, field, err
		}
		entry := step{kind: kindRecord, children: []step{{kind: kindBytes}, item}}
		return step{kind: kindMap, children: []step{entry}},
			column.Field(name, column.MapOf(column.Field("", arrow.BinaryTypes.String), field)), nil
	case "union":
		for i := range n.Branches {
			if len(n.Branches) == 1 || len(n.Branches) == 2 && n.Branches[1-i].Type == "null" {
				s, field, err := c.value(name, &n.Branches[i], namespace, depth)
				s.branches, s.valueBranch = int8(len(n.Branches)), int8(i)
				return s, field, err
			}
		}
	}
	for _, reference := range []string{qualified(namespace, n.Type), n.Type} {
		if definition := c.named[reference]; definition != nil {
			return c.value(name, definition, namespace, depth)
		}
	}
	return step{}, arrow.Field{}, fault.New(fault.Unsupported, "column %q has the Avro type %s, which is not supported", name, describe(n))
}

func describe(n *avro.SchemaNode) string {
	switch {
	case n.Type == "union":
		return "union of several types"
	case n.LogicalType != "":
		return n.LogicalType + " on " + n.Type
	}
	return n.Type
}

func (c *compiler) record(name string, n *avro.SchemaNode, depth int) (step, arrow.Field, error) {
	members := n.Fields
	if c.container {
		// Iceberg's manifests hold an empty record for no partition. It takes no bytes.
		members = slices.DeleteFunc(slices.Clone(members), func(f avro.SchemaField) bool { return f.Type.Type == "record" && len(f.Type.Fields) == 0 })
	}
	if len(members) == 0 || n.LogicalType != "" {
		return step{}, arrow.Field{}, fault.New(fault.Unsupported, "column %q is an empty or specially typed %s, which is not supported", name, describe(n))
	}
	s := step{kind: kindRecord, children: make([]step, len(members))}
	fields := make([]arrow.Field, len(members))
	full := qualified(n.Namespace, n.Name)
	namespace := full[:max(strings.LastIndex(full, "."), 0)]
	for i := range members {
		member := &members[i]
		var err error
		if s.children[i], fields[i], err = c.value(member.Name, &member.Type, namespace, depth+1); err != nil {
			return step{}, arrow.Field{}, err
		}
		if member.HasDefault && member.Default != nil {
			fields[i] = column.Field(member.Name, fields[i].Type, append(fields[i].Metadata.Keys(), column.MarkDefault)...)
		}
		if id, err := strconv.Atoi(fmt.Sprint(member.Props["field-id"])); err == nil {
			fields[i] = column.WithID(fields[i], id)
		}
	}
	return s, column.Field(name, arrow.StructOf(fields...)), nil
}

// scalar returns a nil type for anything that is not a scalar that we read.
func scalar(n *avro.SchemaNode) (s step, t arrow.DataType, marks []string) {
	switch n.Type + " " + n.LogicalType {
	case "int date":
		return step{kind: kindInt}, arrow.FixedWidthTypes.Date32, nil
	case "int time-millis":
		return step{kind: kindTimeMillis}, arrow.FixedWidthTypes.Time64us, nil
	case "long time-micros":
		return step{kind: kindLong}, arrow.FixedWidthTypes.Time64us, nil
	case "long timestamp-millis", "long local-timestamp-millis":
		return step{kind: kindLong}, column.Timestamp(arrow.Millisecond, n.LogicalType[0] == 't'), []string{column.MarkMillis}
	case "long timestamp-micros", "long local-timestamp-micros":
		return step{kind: kindLong}, column.Timestamp(arrow.Microsecond, n.LogicalType[0] == 't'), nil
	case "long timestamp-nanos", "long local-timestamp-nanos":
		return step{kind: kindLong}, column.Timestamp(arrow.Nanosecond, n.LogicalType[0] == 't'), nil
	case "bytes decimal", "fixed decimal":
		if n.Precision < 1 || n.Precision > 38 || n.Scale < 0 || n.Scale > n.Precision {
			return step{}, nil, nil
		}
		if s = (step{kind: kindDecimalBytes}); n.Type == "fixed" {
			s = step{kind: kindDecimalFixed, size: n.Size}
		}
		return s, &arrow.Decimal128Type{Precision: int32(n.Precision), Scale: int32(n.Scale)}, nil
	case "fixed uuid":
		if n.Size == column.UUIDBytes {
			return step{kind: kindFixed, size: n.Size}, arrow.BinaryTypes.Binary, []string{column.MarkUUID}
		}
	case "fixed vector", "bytes vector":
		return step{}, nil, nil
	}
	switch n.Type {
	case "boolean":
		return step{kind: kindBoolean}, arrow.FixedWidthTypes.Boolean, nil
	case "int":
		return step{kind: kindInt}, arrow.PrimitiveTypes.Int32, nil
	case "long":
		return step{kind: kindLong}, arrow.PrimitiveTypes.Int64, nil
	case "float":
		return step{kind: kindFloat, size: 4}, arrow.PrimitiveTypes.Float32, nil
	case "double":
		return step{kind: kindFloat, size: 8}, arrow.PrimitiveTypes.Float64, []string{column.MarkViaText}
	case "string":
		return step{kind: kindBytes}, arrow.BinaryTypes.String, nil
	case "bytes":
		return step{kind: kindBytes}, arrow.BinaryTypes.Binary, nil
	case "enum":
		return step{kind: kindEnum, symbols: n.Symbols}, arrow.BinaryTypes.String, nil
	case "fixed":
		if n.Size > 0 { // values that take no bytes would let an array claim any length
			return step{kind: kindFixed, size: n.Size}, arrow.BinaryTypes.Binary, nil
		}
	}
	return step{}, nil, nil
}
