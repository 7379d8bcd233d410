package hudi

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/reader/internal/file/kryo"
)

const (
	hoodieKeyClass    = "org.apache.hudi.common.model.HoodieKey"
	deleteRecordClass = "org.apache.hudi.common.model.DeleteRecord"
	// utf8Class has a prefix in bundles that relocate Avro.
	utf8Class = "org.apache.avro.util.Utf8"

	// The ids under which Hudi 0.12 and 0.13 register Avro's Utf8.
	utf8ID12 = kryo.FirstID
	utf8ID13 = kryo.FirstID + 17
)

// kryoObject is a key, an ordering value, or a delete with both.
type kryoObject struct {
	// class is "" for null, and for an ordering value or a string.
	class string
	key   []byte
	value wrapped
}

// kryoDecoder reads a HoodieKey[], in a version 1 delete block, or a DeleteRecord[] in version 2. Kryo
// writes an object's fields in the order of their names.
type kryoDecoder struct {
	in      *kryo.Input
	objects kryo.Objects[kryoObject]
	// utf8Numbers is how many numbers to expect in a Utf8 that is written field by field, and
	// guessed says that there was one.
	utf8Numbers int
	guessed     bool
}

func kryoElementClass(version int) string {
	if version == kryoKeys {
		return hoodieKeyClass
	}
	return deleteRecordClass
}

// start reads up to the first element of the list, and returns its length.
func (d *kryoDecoder) start(element string) int64 {
	if d.in.Class().Name != "[L"+element+";" {
		d.in.Fail(errDeletes)
	}
	d.objects.Read(d.in, func() kryoObject { return kryoObject{} })
	return d.in.Length()
}

// countKryoDeletes takes the first bytes of a list of the given size.
func countKryoDeletes(prefix []byte, version, size int) (int, error) {
	d := kryoDecoder{in: kryo.NewInput(prefix)}
	n := d.start(kryoElementClass(version))
	if left := size - len(prefix) + d.in.Left(); d.in.Err() != nil || n > int64(left) || n == 0 && left > 0 {
		return 0, errDeletes
	}
	return int(n), nil
}

// decodeKryoDeletes is decodeDeletes for versions 1 and 2. Hudi 0.11 wrote a Utf8 field by
// field, and it has one to three numbers, by the release of Avro. Only the right count fits the list.
func decodeKryoDeletes(data []byte, version int, by deleteOrderer) (keys, orders *column.Vector, err error) {
	var first error
	for numbers := 1; numbers <= 3; numbers++ {
		d := kryoDecoder{in: kryo.NewInput(data), utf8Numbers: numbers}
		deletes := d.list(kryoElementClass(version))
		if d.in.Err() == nil {
			return kryoVectors(deletes, by)
		}
		if first = cmp.Or(first, d.in.Err()); !d.guessed {
			break
		}
	}
	return nil, nil, first
}

func kryoVectors(deletes []kryoObject, by deleteOrderer) (keys, orders *column.Vector, err error) {
	list := newDeleteVectors(by)
	for _, object := range deletes {
		if err := list.add(object.key, []wrapped{object.value}); err != nil {
			return nil, nil, err
		}
	}
	return list.keys, list.orders, nil
}

func (d *kryoDecoder) list(element string) (deletes []kryoObject) {
	for n := d.start(element); n > 0 && d.in.Err() == nil; n-- {
		deletes = append(deletes, d.object(element))
	}
	if d.in.Left() > 0 {
		d.in.Fail(errDeletes)
	}
	return deletes
}

// object reads a HoodieKey or a DeleteRecord, which must have a record key.
func (d *kryoDecoder) object(class string) kryoObject {
	if d.in.Class().Name != class {
		d.in.Fail(errDeletes)
	}
	object := d.objects.Read(d.in, func() kryoObject {
		if class == deleteRecordClass {
			return kryoObject{class: class, key: d.object(hoodieKeyClass).key, value: d.orderingValue()}
		}
		d.text() // the partition
		key := d.text()
		if key.branch != wrapString {
			d.in.Fail(errNoDeleteKey)
		}
		return kryoObject{class: class, key: key.bytes}
	})
	if object.class != class {
		d.in.Fail(errDeletes)
	}
	return object
}

func (d *kryoDecoder) text() wrapped {
	return d.value(func() wrapped { return wrapped{branch: wrapString, bytes: d.in.Text()} })
}

// value reads a value that may be a reference to an earlier one.
func (d *kryoDecoder) value(read func() wrapped) wrapped {
	object := d.objects.Read(d.in, func() kryoObject { return kryoObject{value: read()} })
	if object.class != "" {
		d.in.Fail(errDeletes)
	}
	return object.value
}

// orderingValue gives each class the wrapper that a version 3 block has for it.
func (d *kryoDecoder) orderingValue() wrapped {
	in := d.in
	switch class := in.Class(); class.ID {
	case kryo.Null:
		return wrapped{}
	case kryo.Int:
		return wrapped{branch: wrapInt, number: in.Signed()}
	case kryo.Long:
		return wrapped{branch: wrapLong, number: in.Signed()}
	case kryo.Boolean:
		return wrapped{branch: wrapBoolean, bytes: in.Fixed(1)}
	case kryo.Float:
		return wrapped{branch: wrapFloat, bytes: reversed(in.Fixed(4))}
	case kryo.Double:
		return wrapped{branch: wrapDouble, bytes: reversed(in.Fixed(8))}
	case kryo.String:
		return d.text()
	case utf8ID12, utf8ID13:
		return d.value(d.bytes)
	case kryo.Named:
		return d.value(func() wrapped { return d.named(class.Name) })
	default:
		in.Fail(unknownKryoClass(fmt.Sprint("with the id ", class.ID)))
		return wrapped{}
	}
}

func (d *kryoDecoder) bytes() wrapped {
	return wrapped{branch: wrapString, bytes: d.in.Fixed(d.in.Length()), utf8: true}
}

func (d *kryoDecoder) named(class string) wrapped {
	switch in := d.in; {
	case class == "java.math.BigDecimal":
		return wrapped{branch: wrapDecimal, bytes: in.Fixed(in.Length()), number: in.Signed()}
	case class == "java.time.LocalDate":
		const day = 24 * 60 * 60
		date := time.Date(int(in.Unsigned()), time.Month(in.Byte()), int(in.Byte()), 0, 0, 0, 0, time.UTC)
		return wrapped{branch: wrapDate, number: date.Unix() / day}
	case class == "java.sql.Timestamp":
		return wrapped{branch: wrapTimestamp, number: in.Unsigned() * 1000}
	case class == "org.apache.spark.unsafe.types.UTF8String":
		return wrapped{branch: wrapString, bytes: in.Fixed(int64(in.Int32()))}
	case strings.HasSuffix(class, utf8Class):
		return d.utf8Fields()
	}
	d.in.Fail(unknownKryoClass(class))
	return wrapped{}
}

// utf8Fields reads a buffer, what Avro keeps of its hash, the length in use, and the string or null.
func (d *kryoDecoder) utf8Fields() wrapped {
	d.guessed = true
	value := d.value(d.bytes)
	var length int64
	for range d.utf8Numbers {
		length = d.in.Signed()
	}
	if text := d.text(); value.branch != wrapString || uint64(length) > uint64(len(value.bytes)) ||
		text.branch != wrapNull && !bytes.Equal(text.bytes, value.bytes[:length]) {
		d.in.Fail(errDeletes)
		return wrapped{}
	}
	value.bytes = value.bytes[:length]
	return value
}

func unknownKryoClass(class string) error {
	return fault.New(fault.Unsupported, "a Kryo delete block has an ordering value of the class %s, which is not supported", class)
}

func reversed(bigEndian []byte) []byte {
	value := slices.Clone(bigEndian)
	slices.Reverse(value)
	return value
}
