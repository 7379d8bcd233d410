package coerce

import (
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lakeflight/lakeflight/internal/fault"
)

// maxNulls bounds keys of the null type, whose length no buffer has to back.
const maxNulls = 1 << 24

// Validate checks an untrusted array's buffer lengths, null count, offsets, views and dictionary
// indices, so that reading it cannot go out of bounds. It refuses types that no column accepts as
// keys. Strings need not be UTF-8, since they compare by bytes. Errors are fault.Invalid.
func Validate(keys arrow.Array) error {
	if familyOf(valueType(keys.DataType())) == others {
		return fault.New(fault.Invalid, "values of type %.200s cannot be keys", keys.DataType())
	}
	if err := validate(keys.Data()); err != nil {
		return fault.New(fault.Invalid, "malformed keys: %w", err)
	}
	return nil
}

func validate(data arrow.ArrayData) (err error) {
	defer func() {
		// Arrow's constructors panic at some of the damage.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	layout := data.DataType()
	switch t := layout.(type) {
	case *arrow.DictionaryType:
		return validateDictionary(data, t)
	case arrow.ExtensionType:
		layout = t.StorageType()
	case *arrow.NullType:
		if data.Len() < 0 || data.Len() > maxNulls {
			return fmt.Errorf("an array of the null type claims %d rows; at most %d are accepted", data.Len(), maxNulls)
		}
		return nil
	case *arrow.BooleanType:
		// Arrow takes any bitmap to be optional.
		if data.Len() > 0 && data.Buffers()[1] == nil {
			return errors.New("the buffer of values is missing")
		}
	case *arrow.StringType:
		layout = arrow.BinaryTypes.Binary
	case *arrow.LargeStringType:
		layout = arrow.BinaryTypes.LargeBinary
	case *arrow.StringViewType:
		layout = arrow.BinaryTypes.BinaryView
	}
	return array.ValidateFull(retype(data, layout))
}

func validateDictionary(data arrow.ArrayData, t *arrow.DictionaryType) error {
	indices := retype(data, t.IndexType)
	if err := array.ValidateFull(indices); err != nil || data.Len() == 0 {
		return err
	}
	entries := data.Dictionary()
	if err := validate(entries); err != nil {
		return fmt.Errorf("dictionary: %w", err)
	}
	_, err := array.NewValidatedDictionaryArray(t, indices, array.MakeFromData(entries))
	return err
}

// retype views the same buffers as another type of the same layout.
func retype(data arrow.ArrayData, to arrow.DataType) arrow.Array {
	return array.MakeFromData(array.NewData(to, data.Len(), data.Buffers(), nil, data.NullN(), data.Offset()))
}
