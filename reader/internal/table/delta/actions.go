package delta

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/storage"
)

// action is one line of a commit, or one row of a checkpoint. Other actions do not bear on the rows.
type action struct {
	Add, Remove *fileAction
	Protocol    *protocol
	MetaData    *metadata
	Sidecar     *struct{ Path string }
}

type fileAction struct {
	Path                   string
	Size, ModificationTime int64
	// A null is read as "", which means the same.
	PartitionValues map[string]string
	Stats           string
	DeletionVector  *vector
	DataChange      bool
}

type metadata struct {
	ID               string
	Format           struct{ Provider string }
	SchemaString     string
	PartitionColumns []string
	Configuration    map[string]string
}

// changes is what one file of the log says.
type changes struct {
	protocol *protocol
	metadata *metadata
	// files is in the order of the actions.
	files       []*file
	sidecars    []string
	changesRows bool
}

// take notes an action that is not about a data file.
func (c *changes) take(a *action) {
	if a.Protocol != nil {
		c.protocol = a.Protocol
	}
	if a.MetaData != nil {
		c.metadata = a.MetaData
	}
	if a.Sidecar != nil {
		c.sidecars = append(c.sidecars, a.Sidecar.Path)
	}
}

// readLogFile returns a decoder of the actions in a commit or a JSON checkpoint.
func (t *history) readLogFile(ctx context.Context, name string) (*json.Decoder, error) {
	data, err := storage.ReadFile(ctx, t.store, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.Expired("%s is gone", t.store.Location(name))
	}
	return json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(data, []byte("\ufeff")))), fault.At(t.store.Location(name), 0, err)
}

func (t *history) readJSON(ctx context.Context, name string) (*changes, error) {
	decoder, err := t.readLogFile(ctx, name)
	if err != nil {
		return nil, err
	}
	c, offset, err := parseActions(decoder)
	return c, fault.At(t.store.Location(name), offset, err)
}

// parseActions gives, with an error, the offset of the action at fault.
func parseActions(decoder *json.Decoder) (c *changes, offset int64, err error) {
	c = new(changes)
	source, partitions := &statsSource{serial: statsSerials.Add(1)}, partitionSet{}
	for ; ; offset = decoder.InputOffset() {
		var a action
		switch err := decoder.Decode(&a); {
		case errors.Is(err, io.EOF) && offset == 0:
			return nil, 0, errors.New("the file holds no action")
		case errors.Is(err, io.EOF):
			return c, 0, nil
		case err != nil:
			return nil, offset, err
		}
		c.take(&a)
		for _, named := range []*fileAction{a.Remove, a.Add} {
			if named == nil {
				continue
			}
			c.changesRows = c.changesRows || named.DataChange
			f := &file{size: named.Size, modified: named.ModificationTime, vector: named.DeletionVector, removed: named == a.Remove}
			if !f.removed {
				f.partition, f.source, f.row = partitions.ofMap(named.PartitionValues), source, uint32(len(source.texts))
				source.texts = append(source.texts, named.Stats)
			}
			if err := f.setPath(named.Path); err != nil {
				return nil, offset, err
			}
			c.files = append(c.files, f)
		}
	}
}
