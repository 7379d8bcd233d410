package render

import (
	"bufio"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// jsonWriter writes one object a line.
type jsonWriter struct{ out *bufio.Writer }

func (w jsonWriter) Write(batch arrow.RecordBatch) error {
	object := objects(batch.Schema().Fields(), batch.Column)
	for row := range int(batch.NumRows()) {
		endLine(w.out, object(w.out.AvailableBuffer(), row))
	}
	return w.out.Flush()
}

func (w jsonWriter) Close() error { return nil }

// jsonOf formats values as JSON, nulls included.
func jsonOf(values arrow.Array, field arrow.Field) appender {
	value := nonNullJSONOf(values, field)
	if values.NullN() == 0 {
		return value
	}
	return func(dst []byte, i int) []byte {
		if isNull(values, i) {
			return append(dst, "null"...)
		}
		return value(dst, i)
	}
}

func nonNullJSONOf(values arrow.Array, field arrow.Field) appender {
	switch a := values.(type) {
	case *array.String:
		return func(dst []byte, i int) []byte { return appendJSONString(dst, a.Value(i)) }
	case *array.Struct:
		return objects(field.Type.(*arrow.StructType).Fields(), a.Field)
	case *array.Map:
		t := field.Type.(*arrow.MapType)
		key, item := quoted(textOf(a.Keys(), t.KeyField())), jsonOf(a.Items(), t.ItemField())
		return sequences(a, '{', '}', func(dst []byte, i int) []byte { return item(append(key(dst, i), ':'), i) })
	case array.ListLike:
		return sequences(a, '[', ']', jsonOf(a.ListValues(), field.Type.(arrow.ListLikeType).ElemField()))
	}
	text := textOf(values, field)
	switch id := values.DataType().ID(); {
	case arrow.IsFloating(id):
		return floats(text)
	case id == arrow.BOOL || arrow.IsInteger(id) || arrow.IsDecimal(id):
		return text
	}
	return quoted(text)
}

func objects(fields []arrow.Field, column func(int) arrow.Array) appender {
	labels := make([][]byte, len(fields))
	values := make([]appender, len(fields))
	for f, field := range fields {
		if f > 0 {
			labels[f] = []byte{','}
		}
		labels[f] = append(appendJSONString(labels[f], field.Name), ':')
		values[f] = jsonOf(column(f), field)
	}
	return func(dst []byte, i int) []byte {
		dst = append(dst, '{')
		for f, value := range values {
			dst = value(append(dst, labels[f]...), i)
		}
		return append(dst, '}')
	}
}

func sequences(lists array.ListLike, opening, closing byte, element appender) appender {
	return func(dst []byte, i int) []byte {
		dst = append(dst, opening)
		start, end := lists.ValueOffsets(i)
		for j := start; j < end; j++ {
			if j > start {
				dst = append(dst, ',')
			}
			dst = element(dst, int(j))
		}
		return append(dst, closing)
	}
}

// floats turns NaN and the infinities, which JSON lacks, into strings.
func floats(text appender) appender {
	named := quoted(text)
	return func(dst []byte, i int) []byte {
		number := text(dst, i)
		if last := number[len(number)-1]; last < '0' || last > '9' {
			return named(dst, i)
		}
		return number
	}
}

func quoted(text appender) appender {
	var scratch []byte
	return func(dst []byte, i int) []byte {
		scratch = text(scratch[:0], i)
		return appendJSONString(dst, scratch)
	}
}

// appendJSONString escapes only what JSON requires. JSON cannot hold invalid UTF-8, which becomes U+FFFD.
func appendJSONString[T string | []byte](dst []byte, s T) []byte {
	const hexDigits = "0123456789abcdef"
	dst = append(dst, '"')
	start := 0
	for i := 0; i < len(s); i++ {
		c := s[i]
		if c >= utf8.RuneSelf {
			if _, size := utf8.DecodeRuneInString(string(s[i:min(i+utf8.UTFMax, len(s))])); size > 1 {
				i += size - 1
				continue
			}
		} else if c >= ' ' && c != '"' && c != '\\' {
			continue
		}
		dst = append(dst, s[start:i]...)
		start = i + 1
		switch {
		case c == '"' || c == '\\':
			dst = append(dst, '\\', c)
		case c == '\n':
			dst = append(dst, `\n`...)
		case c == '\r':
			dst = append(dst, `\r`...)
		case c == '\t':
			dst = append(dst, `\t`...)
		case c < ' ':
			dst = append(dst, '\\', 'u', '0', '0', hexDigits[c>>4], hexDigits[c&15])
		default:
			dst = append(dst, `\ufffd`...)
		}
	}
	return append(append(dst, s[start:]...), '"')
}
