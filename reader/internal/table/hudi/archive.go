package hudi

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/twmb/avro"

	"github.com/lakeflight/lakeflight/internal/cache"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/work"
	"github.com/lakeflight/lakeflight/reader/internal/table"
)

// archivedWrite is a completed write that has left the active timeline.
type archivedWrite struct {
	instant
	metadata *commit
}

// withArchive returns the state as if no write had been archived. Its commits name every file that
// the table ever had, so they show exactly which are gone.
func (s *state) withArchive(ctx context.Context) (*state, error) {
	if s.hasArchive {
		return s, nil
	}
	archived, err := s.archivedWrites(ctx)
	if err != nil || len(archived) == 0 {
		return s, err
	}
	t := *s.timeline
	t.writes = maps.Clone(t.writes)
	whole := &state{env: s.env, store: s.store, config: s.config, timeline: &t, commits: maps.Clone(s.commits), hasArchive: true}
	for _, w := range archived {
		if t.writes[w.requested] == nil && w.requested < t.start {
			w.file = "archived " + w.requested
			t.writes[w.requested], whole.commits[w.file] = &w.instant, w.metadata
		}
	}
	t.order()
	return whole, whole.listFiles(ctx)
}

func (s *state) archivedWrites(ctx context.Context) ([]archivedWrite, error) {
	if s.config.completionTimes() {
		return (&history{state: s}).writes(ctx)
	}
	dir := path.Join(metaFolder, s.config.get("hoodie.archivelog.folder", "archived"))
	entries, err := storage.ListIfExists(ctx, s.store, dir)
	if err != nil {
		return nil, err
	}
	var all []archivedWrite
	for _, e := range entries {
		if !strings.HasPrefix(e.Name, ".commits_.archive.") {
			continue
		}
		// Every table's archive has the same names, so the time tells it from that of one that was dropped.
		file := storage.Range{Path: path.Join(dir, e.Name), Length: e.Size, Generation: storage.Generation(e.Tag, e.Modified.UnixNano())}
		log, err := readLog(ctx, s.env, s.store, file)
		if err != nil {
			return nil, err
		}
		if len(log.damaged) > 0 {
			return nil, fault.At(s.store.Location(file.Path), log.damaged[0], errors.New("a block of the archive is not intact"))
		}
		for _, b := range log.blocks {
			writes, err := s.readArchiveBlock(ctx, b)
			if err != nil {
				return nil, err
			}
			all = append(all, writes...)
		}
	}
	return all, nil
}

var cachedArchives = cache.NewKind[[]archivedWrite]("hudi archive")

// readArchiveBlock reads the archive of a table before version 8, which is a log of Avro records.
func (s *state) readArchiveBlock(ctx context.Context, b block) ([]archivedWrite, error) {
	return table.LoadCached(ctx, s.env, cachedArchives, s.store, b.content, func(src *storage.Reader) ([]archivedWrite, int, error) {
		if b.kind != avroBlock {
			return nil, 0, src.Damaged(0, errors.New("a block of the archive is not Avro"))
		}
		writes, err := table.ParseRange(ctx, s.store, b.content, storage.Metadata, func(data []byte) ([]archivedWrite, error) {
			return decodeArchiveBlock(ctx, s.env, b.schema.Value(), data)
		})
		return writes, 2 * int(b.content.Length), err
	})
}

func decodeArchiveBlock(ctx context.Context, env *work.Env, schemaText string, data []byte) (writes []archivedWrite, err error) {
	schema, err := writerSchema(ctx, env, schemaText)
	if err != nil {
		return nil, err
	}
	for len(data) > 0 {
		if len(data) < 4 || int64(binary.BigEndian.Uint32(data)) > int64(len(data)-4) {
			return nil, io.ErrUnexpectedEOF
		}
		var entry struct {
			Time     string  `avro:"commitTime"`
			Action   string  `avro:"actionType"`
			State    string  `avro:"actionState"`
			Commit   *commit `avro:"hoodieCommitMetadata"`
			Replaced *commit `avro:"hoodieReplaceCommitMetadata"`
		}
		end := 4 + int(binary.BigEndian.Uint32(data))
		if _, err := schema.Decode(data[4:end], &entry, avro.SkipUnknown()); err != nil {
			return nil, err
		}
		data = data[end:]
		if slices.Contains(writeActions, entry.Action) && isDigits(entry.Time) && entry.State == "COMPLETED" {
			writes = append(writes, archivedWrite{instant{requested: entry.Time, action: entry.Action}, cmp.Or(entry.Replaced, entry.Commit, new(commit))})
		}
	}
	return writes, nil
}
