package expr

import (
	"fmt"

	"github.com/lakeflight/lakeflight/internal/column"
)

// parseUUID reads the literal UUID '...'. It is that text in lower case, or the 16 bytes where it meets bytes.
func parseUUID(text string) (*literal, error) {
	value, err := uuidBytes(text)
	return &literal{class: classString, text: string(column.AppendUUID(nil, value[:])), uuid: true}, err
}

func uuidBytes(text string) ([column.UUIDBytes]byte, error) {
	value, ok := column.ParseUUID([]byte(text))
	if !ok {
		return value, fmt.Errorf("%s is not a valid UUID; write one like 123e4567-e89b-12d3-a456-426614174000", quote(text))
	}
	return value, nil
}

// bytesFor returns what a string or bytes stand for among the values of a column.
func (l *literal) bytesFor(r *reference) (string, error) {
	if l.class != classString || !r.uuid && (!l.uuid || r.class != classBinary) {
		return l.text, nil
	}
	value, err := uuidBytes(l.text)
	return string(value[:]), err
}
