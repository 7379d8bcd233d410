package iceberg

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/work"
	"github.com/lakeflight/lakeflight/reader/internal/file/codec"
)

const (
	latestFormatVersion = 3
	noSnapshot          = -1
	byteOrderMark       = "\ufeff"
	gzipMagic           = "\x1f\x8b"
	encryptionProperty  = "encryption.key-id"
)

// metadata is what we keep of a metadata file.
type metadata struct {
	UUID            string     `json:"table-uuid"`
	Location        string     `json:"location"`
	CurrentSchemaID int        `json:"current-schema-id"`
	Properties      properties `json:"properties"`
	CurrentID       int64      `json:"current-snapshot-id"`
	Snapshots       []snapshot `json:"snapshots"`
	Log             []logEntry `json:"snapshot-log"`
	Refs            map[string]struct {
		ID   int64  `json:"snapshot-id"`
		Type string `json:"type"`
	} `json:"refs"`

	// schemas ascend by id.
	schemas []*schema
	specs   map[int]spec
	// bytes estimates the memory of all this.
	bytes int64
}

type snapshot struct {
	ID           int64      `json:"snapshot-id"`
	ParentID     *int64     `json:"parent-snapshot-id"`
	SchemaID     *int       `json:"schema-id"`
	ManifestList string     `json:"manifest-list"`
	Manifests    []string   `json:"manifests"`
	Summary      properties `json:"summary"`
	KeyID        string     `json:"key-id"`
}

type logEntry struct {
	ID     int64 `json:"snapshot-id"`
	Millis int64 `json:"timestamp-ms"`
}

// properties should all be strings, but some writers leave numbers and flags unquoted.
type properties map[string]string

func (p *properties) UnmarshalJSON(data []byte) error {
	var values map[string]any
	err := json.Unmarshal(data, &values)
	*p = make(properties, len(values))
	for name, value := range values {
		if value != nil {
			(*p)[name] = fmt.Sprint(value)
		}
	}
	return err
}

func parseMetadata(env *work.Env, data []byte) (_ *metadata, err error) {
	if bytes.HasPrefix(data, []byte(gzipMagic)) { // whatever the file's name says
		if data, err = codec.Gzip.Grow(env, "a metadata file", nil, data); err != nil {
			return nil, err
		}
	}
	var file struct {
		metadata
		Version int          `json:"format-version"`
		Schemas []schemaJSON `json:"schemas"`
		Specs   []struct {
			ID     int  `json:"spec-id"`
			Fields spec `json:"fields"`
		} `json:"partition-specs"`
		// Version 1 may have these alone.
		Schema *schemaJSON `json:"schema"`
		Spec   spec        `json:"partition-spec"`
	}
	file.CurrentID = noSnapshot // which a missing or null id leaves in place
	// A later version may give a field another type, which does not stop the rest from being decoded.
	switch err := json.Unmarshal(bytes.TrimPrefix(data, []byte(byteOrderMark)), &file); {
	case file.Version > latestFormatVersion:
		return nil, fault.New(fault.Unsupported, "Iceberg's format-version=%d is not supported", file.Version)
	case err != nil:
		return nil, err
	case file.Version < 1:
		return nil, errors.New("it has no format-version")
	case file.Properties[encryptionProperty] != "":
		return nil, fault.New(fault.Unsupported, "encryption (%s=%s) is not supported", encryptionProperty, file.Properties[encryptionProperty])
	}
	m := new(file.metadata)
	m.bytes = 2 * int64(len(data))
	if file.Schemas == nil && file.Schema != nil {
		file.Schemas, m.CurrentSchemaID = []schemaJSON{*file.Schema}, file.Schema.ID
	}
	for _, text := range file.Schemas {
		s, err := text.parse()
		if err != nil {
			return nil, fmt.Errorf("schema %d: %w", text.ID, err)
		}
		m.schemas = append(m.schemas, s)
	}
	slices.SortStableFunc(m.schemas, func(a, b *schema) int { return a.id - b.id })
	m.specs = map[int]spec{}
	for _, s := range file.Specs {
		m.specs[s.ID] = s.Fields.numbered()
	}
	if file.Specs == nil {
		m.specs[0] = file.Spec.numbered()
	}
	if m.schema(m.CurrentSchemaID) == nil {
		return nil, fmt.Errorf("it lacks its current schema, %d", m.CurrentSchemaID)
	}
	if id := m.CurrentID; id != noSnapshot && m.snapshot(id) == nil {
		return nil, fmt.Errorf("it lacks its current snapshot, %d", id)
	}
	return m, nil
}

// snapshot returns nil if the table does not keep that snapshot.
func (m *metadata) snapshot(id int64) *snapshot {
	for i := len(m.Snapshots) - 1; i >= 0; i-- {
		if m.Snapshots[i].ID == id {
			return &m.Snapshots[i]
		}
	}
	return nil
}

// schema returns nil if the table does not keep that schema.
func (m *metadata) schema(id int) *schema {
	if at := slices.IndexFunc(m.schemas, func(s *schema) bool { return s.id == id }); at >= 0 {
		return m.schemas[at]
	}
	return nil
}
