package paimon

import (
	"fmt"
	"io/fs"
	"path"
	"strconv"
	"strings"
	"unicode"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/storage"
)

const defaultPartition = "__DEFAULT_PARTITION__"

// partition is the values of the partition columns. They come from manifests, as several can share a folder.
type partition struct {
	constants map[string]*column.Vector
	// key is what column.Keys makes of the values.
	key    string
	values []value
	folder string
}

func newPartition(s *schema, serialized string, foreign bool) (*partition, error) {
	fields := s.named(s.partitionKeys)
	values, err := decodePartition([]byte(serialized), fields, foreign)
	if err != nil {
		return nil, err
	}
	p := &partition{values: values, folder: s.options["data-file.path-directory"]}
	if len(fields) == 0 {
		return p, nil
	}
	p.constants = map[string]*column.Vector{}
	vectors := make([]*column.Vector, len(fields))
	for i, f := range fields {
		v := column.New(f.Type.arrow())
		if !values[i].appendTo(v, f.Type) {
			return nil, fault.New(fault.Unsupported, "the partition value %s is out of range for %s", valueText(values[i], f.Type), v.Type)
		}
		vectors[i] = v.Exact()
		column.Free(v)
		if f.Type.isBytes() && !values[i].null && !foreign && hasLegacyNames(s.options) { // Java names the folder by an address in memory
			return nil, fault.New(fault.Unsupported, "the partition column %q of type %s is not supported with partition.legacy-name=true", f.Name, f.Type.name)
		}
		text := partitionText(values[i], f, s.options)
		p.constants[f.Name], p.folder = vectors[i], path.Join(p.folder, escapePath(f.Name)+"="+escapePath(text))
	}
	keys := column.Keys(vectors)
	defer column.Free(keys)
	p.key = string(keys.Bytes(0))
	return p, nil
}

// partitionText formats a value for the name of a folder. By default that is Java's toString of Paimon's internal
// value, so a date is a number.
func partitionText(x value, f field, o options) (text string) {
	switch legacy := hasLegacyNames(o); {
	case x.null:
	case legacy && f.Type.isBytes():
		text = pythonBytes(x.bytes)
	case legacy && (f.Type.root == typeDate || f.Type.root == typeTime):
		text = strconv.FormatInt(x.number, 10)
	case legacy && f.Type.isTimestamp():
		text = x.time().Format("2006-01-02T15:04:05.000000000")
		for _, zeros := range []string{"000", "000", ".000", ":00"} {
			if !strings.HasSuffix(text, zeros) {
				break
			}
			text = strings.TrimSuffix(text, zeros)
		}
	default:
		text = valueText(x, f.Type)
	}
	if strings.TrimFunc(text, isJavaSpace) == "" {
		return o.text("partition.default-name", defaultPartition)
	}
	return text
}

func hasLegacyNames(o options) bool { return o.choice("partition.legacy-name", "true") == "true" }

// isJavaSpace is Character.isWhitespace, which leaves out the spaces that do not break.
func isJavaSpace(r rune) bool {
	return r >= 0x1c && r <= 0x1f || unicode.IsSpace(r) && r != 0x85 && r != 0xa0 && r != 0x2007 && r != 0x202f
}

func escapePath(text string) string {
	var escaped []byte
	for _, c := range []byte(text) {
		if c < ' ' || strings.IndexByte("\"#%'*/:=?\\\x7f{}[]^", c) >= 0 {
			escaped = fmt.Appendf(escaped, "%%%02X", c)
		} else {
			escaped = append(escaped, c)
		}
	}
	return string(escaped)
}

func (p *partition) bucketFolder(bucket int) string {
	return path.Join(p.folder, "bucket-"+strconv.Itoa(bucket))
}

// locate returns the path of a file that a manifest names. Only an external path may lead out of the table's folder.
func locate(store storage.Store, folder, name, external string) (string, error) {
	if external != "" {
		return storage.Locate(store, external)
	}
	found := path.Join(folder, name)
	if !fs.ValidPath(found) {
		return "", fault.New(fault.Unsupported, "the path %s is outside the table's folder, which is not supported", found)
	}
	return found, nil
}
