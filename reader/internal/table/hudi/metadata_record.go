package hudi

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	schemas "github.com/twmb/avro"

	"github.com/lakeflight/lakeflight/reader/internal/file/avro"
)

// recordField is a field of a metadata record that we use, at whatever depth.
type recordField int

const (
	fieldUnused recordField = iota
	fieldDeleted
	fieldSize
	fieldPartition
	fieldHighBits
	fieldLowBits
	fieldFileIndex
	fieldFileID
	fieldEncoding
	fieldMin
	fieldMax
	fieldNulls
	fieldTight
	fieldValueType
	fieldValueInfo
	recordFields
)

var recordFieldNames = map[string]recordField{
	"isDeleted": fieldDeleted, "size": fieldSize,
	"partitionName": fieldPartition, "fileIdHighBits": fieldHighBits, "fileIdLowBits": fieldLowBits,
	"fileIndex": fieldFileIndex, "fileId": fieldFileID, "fileIdEncoding": fieldEncoding,
	"minValue": fieldMin, "maxValue": fieldMax, "nullCount": fieldNulls, "isTightBound": fieldTight,
	"typeOrdinal": fieldValueType, "additionalInfo": fieldValueInfo,
}

// metadataRecord is one value of a metadata table.
type metadataRecord struct {
	fields [recordFields]recordValue
	files  []listedFile
}

// recordValue is a number, a boolean as a number, or bytes. The zero value is null or absent.
type recordValue struct {
	set    bool
	number int64
	bytes  []byte
	// wrapper names the record around a minimum or a maximum, such as IntWrapper.
	wrapper string
}

// listedFile is an entry of the files partition: a file, or a partition in the list of those.
type listedFile struct {
	name    []byte
	size    int64
	deleted bool
}

func (r *metadataRecord) deleted() bool { return r == nil || r.fields[fieldDeleted].number != 0 }

type valueKind uint8

const (
	kindNull valueKind = iota
	kindBoolean
	kindNumber
	kindFixed
	kindBytes
	kindUnion
	kindRecord
	kindArray
	kindMap
)

// recordSchema is a compiled Avro type. The schema of metadata records differs by release, and has
// unions of many types, which the decoder of rows does not read.
type recordSchema struct {
	kind     valueKind
	name     string
	size     int64
	children []*recordSchema
	// fields holds, for each child of a record, where its value goes.
	fields []recordField
	// weight counts the types within, each as often as it is used.
	weight int
}

var errRecord = errors.New("malformed metadata record")

func compileRecordSchema(text string) (*recordSchema, error) {
	parsed, err := schemas.Parse(text, schemas.WithLaxNames(nil))
	if err != nil {
		return nil, fmt.Errorf("schema: %w", err)
	}
	return compileType(parsed.Root(), map[string]*recordSchema{})
}

func compileType(n *schemas.SchemaNode, named map[string]*recordSchema) (*recordSchema, error) {
	simple := func(name string) string { return name[strings.LastIndexByte(name, '.')+1:] }
	s := &recordSchema{name: simple(n.Name), weight: 1}
	var children []*schemas.SchemaNode
	switch n.Type {
	case "null":
	case "boolean":
		s.kind = kindBoolean
	case "int", "long":
		s.kind = kindNumber
	case "float":
		s.kind, s.size = kindFixed, 4
	case "double":
		s.kind, s.size = kindFixed, 8
	case "string", "bytes":
		s.kind = kindBytes
	case "array":
		s.kind, children = kindArray, append(children, n.Items)
	case "map":
		s.kind, children = kindMap, append(children, n.Values)
	case "union":
		s.kind = kindUnion
		for i := range n.Branches {
			children = append(children, &n.Branches[i])
		}
	case "record":
		s.kind = kindRecord
		for i := range n.Fields {
			children, s.fields = append(children, &n.Fields[i].Type), append(s.fields, recordFieldNames[n.Fields[i].Name])
		}
	default:
		if s = named[simple(n.Type)]; s == nil {
			return nil, fmt.Errorf("the schema of metadata records has the type %s", n.Type)
		}
		return s, nil
	}
	const maxWeight = 1 << 12
	for _, node := range children {
		child, err := compileType(node, named)
		if err != nil {
			return nil, err
		}
		if s.children, s.weight = append(s.children, child), s.weight+child.weight; s.weight > maxWeight {
			return nil, errors.New("the schema of metadata records is too large")
		}
	}
	if s.kind == kindRecord {
		named[s.name] = s
	}
	return s, nil
}

// recordDecoder decodes one record at a time, for one goroutine.
type recordDecoder struct {
	schema    *recordSchema
	in        avro.Input
	malformed bool
	record    metadataRecord
}

// decode returns a record that is valid until the next call. Its bytes are parts of data.
func (d *recordDecoder) decode(data []byte) (*metadataRecord, error) {
	d.in, d.malformed, d.record = *avro.NewInput(data), false, metadataRecord{files: d.record.files[:0]}
	d.value(d.schema, fieldUnused)
	if d.malformed || d.in.Err() != nil || d.in.Left() > 0 {
		return nil, errRecord
	}
	return &d.record, nil
}

func (d *recordDecoder) value(s *recordSchema, field recordField) {
	into := &d.record.fields[field]
	switch s.kind {
	case kindNull:
	case kindBoolean:
		if into.set, into.number = true, 0; !slices.Equal(d.in.Fixed(1), []byte{0}) {
			into.number = 1
		}
	case kindNumber:
		into.set, into.number = true, d.in.Long()
	case kindFixed:
		into.set, into.bytes = true, d.in.Fixed(s.size)
	case kindBytes:
		into.set, into.bytes = true, d.in.Bytes()
	case kindUnion:
		if branch := d.in.Long(); uint64(branch) < uint64(len(s.children)) {
			d.value(s.children[branch], field)
		} else {
			d.malformed = true
		}
	case kindRecord:
		for i, child := range s.children {
			d.value(child, max(s.fields[i], field)) // a wrapper's value goes where the wrapper does
		}
		into.wrapper = s.name
	case kindArray, kindMap:
		for n := d.in.Items(); n > 0; n = d.in.Items() {
			for range n {
				d.item(s)
			}
		}
	}
}

// item reads an item of an array, which nothing uses, or of the one map, which lists files.
func (d *recordDecoder) item(s *recordSchema) {
	if s.kind == kindArray {
		d.value(s.children[0], fieldUnused)
		return
	}
	name, r := d.in.Bytes(), &d.record
	d.value(s.children[0], fieldUnused)
	r.files = append(r.files, listedFile{name, r.fields[fieldSize].number, r.deleted()})
	r.fields[fieldDeleted] = recordValue{}
}
