package hudi

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"path"

	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/lakeflight/lakeflight/internal/cache"
	"github.com/lakeflight/lakeflight/internal/work"
	"github.com/lakeflight/lakeflight/reader/internal/table"
)

// commit is what we use of a completed write's metadata.
type commit struct {
	Stats     map[string][]writeStat `json:"partitionToWriteStats" avro:"partitionToWriteStats"`
	Replaced  map[string][]string    `json:"partitionToReplaceFileIds" avro:"partitionToReplaceFileIds"`
	Extra     map[string]string      `json:"extraMetadata" avro:"extraMetadata"`
	Operation string                 `json:"operationType" avro:"operationType"`
}

type writeStat struct {
	FileID string `json:"fileId" avro:"fileId"`
	Path   string `json:"path" avro:"path"`
	// Previous is the instant of the file slice that the write built on.
	Previous string `json:"prevCommit" avro:"prevCommit"`
	Size     int64  `json:"fileSizeInBytes" avro:"fileSizeInBytes"`

	releaseMarks `avro:"-"`
}

// cleaning is what we use of a clean's plan or of its result.
type cleaning struct {
	Planned *struct {
		Time string `json:"timestamp" avro:"timestamp"`
	} `json:"earliestInstantToRetain" avro:"earliestInstantToRetain"`
	Retained string `json:"earliestCommitToRetain" avro:"earliestCommitToRetain"`
}

// undoing is what we use of a completed rollback or restore: the writes that it undid.
type undoing struct {
	RolledBack []string `json:"commitsRollback" avro:"commitsRollback"`
	Restored   []string `json:"instantsToRollback" avro:"instantsToRollback"`
}

func (s *state) readInstant(ctx context.Context, name string, into any) error {
	_, err := table.ParseFile(ctx, s.store, path.Join(s.config.timelineDir, name), func(data []byte) (any, error) {
		return into, decodeInstant(ctx, s.env, data, into)
	})
	return err
}

// container is an Avro container file, as far as the end of its first block.
type container struct {
	Magic     [4]byte           `avro:"magic"`
	Meta      map[string][]byte `avro:"meta"`
	Sync      [16]byte          `avro:"sync"`
	Records   int64             `avro:"records"`
	Block     []byte            `avro:"block"`
	BlockSync [16]byte          `avro:"blockSync"`
}

var containerSchema = avro.MustSchemaFor[container]()

var cachedInstantSchemas = cache.NewKind[*avro.Schema]("hudi instant schema")

// writerSchema compiles each schema once. That takes several times as long as decoding a commit.
func writerSchema(ctx context.Context, env *work.Env, text string) (*avro.Schema, error) {
	return cachedInstantSchemas.Load(ctx, env.Cache, text, func() (*avro.Schema, int, error) {
		schema, err := avro.Parse(text)
		return schema, 50 * len(text), err
	})
}

// decodeInstant reads JSON or an Avro container. Java takes an empty file for empty metadata.
func decodeInstant(ctx context.Context, env *work.Env, data []byte, into any) error {
	switch {
	case len(data) == 0:
		return nil
	case !bytes.HasPrefix(data, []byte("Obj\x01")):
		return json.Unmarshal(data, into)
	}
	var c container
	if _, err := containerSchema.Decode(data, &c); err != nil {
		return err
	}
	if codec := string(c.Meta["avro.codec"]); (codec == "" || codec == "null") && c.Records > 0 && c.Sync == c.BlockSync {
		schema, err := writerSchema(ctx, env, string(c.Meta["avro.schema"]))
		if err == nil {
			_, err = schema.Decode(c.Block, into, avro.SkipUnknown())
		}
		return err
	}
	r, err := ocf.NewReader(bytes.NewReader(data), ocf.WithDecodeOpts(avro.SkipUnknown()),
		ocf.WithMaxBlockBytes(int64(len(data))), ocf.WithMaxDecompressedBlockBytes(env.MaxBlock))
	if err != nil {
		return err
	}
	defer r.Close()
	if err = r.Decode(into); errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

// earliestRetained returns the oldest version whose files the cleaner has promised to keep, or "".
func (s *state) earliestRetained(ctx context.Context) (string, error) {
	clean := s.timeline.lastClean
	if clean == nil || clean.file+clean.plan == "" {
		return "", nil
	}
	var c cleaning
	if clean.file != "" {
		err := s.readInstant(ctx, clean.file, &c)
		return c.Retained, err
	}
	if err := s.readInstant(ctx, clean.plan, &c); err != nil || c.Planned == nil {
		return "", err
	}
	return c.Planned.Time, nil
}
