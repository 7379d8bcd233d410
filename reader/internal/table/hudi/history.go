package hudi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/cache"
	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/reader/internal/file/decode"
	"github.com/lakeflight/lakeflight/reader/internal/file/parquet"
	"github.com/lakeflight/lakeflight/reader/internal/table"
)

// history reads the archived timeline of a table from version 8, which is Parquet files in several levels.
type history struct {
	state  *state
	files  []storage.Range
	listed bool
}

// completion returns when an archived write completed. Like Java, it takes one that the history does
// not hold to have completed when it began.
func (h *history) completion(ctx context.Context, requested string) (string, error) {
	if err := h.list(ctx); err != nil {
		return "", err
	}
	for _, file := range h.files {
		// A name starts with the first and the last requested time in the file.
		if span := strings.Split(path.Base(file.Path), "_"); len(span) == 3 && (requested < span[0] || requested > span[1]) {
			continue
		}
		times, err := h.times(ctx, file)
		if err != nil {
			return "", err
		}
		if completed := times[requested]; completed != "" {
			return completed, nil
		}
	}
	return requested, nil
}

func (h *history) list(ctx context.Context) error {
	if h.listed {
		return nil
	}
	h.listed = true
	store, c := h.state.store, h.state.config
	dir := path.Join(c.timelineDir, c.get("hoodie.timeline.history.path", "history"))
	entries, err := storage.ListIfExists(ctx, store, dir)
	if err != nil {
		return err
	}
	newest := -1
	for _, e := range entries {
		if n, err := strconv.Atoi(strings.TrimPrefix(e.Name, "manifest_")); err == nil {
			newest = max(newest, n)
		}
	}
	if newest < 0 {
		return nil
	}
	// The newest manifest may still be being written, unless the version file names it.
	if text, err := storage.ReadFile(ctx, store, path.Join(dir, "_version_")); err == nil {
		if n, err := strconv.Atoi(strings.TrimSpace(string(text))); err == nil {
			newest = n
		}
	}
	var manifest struct {
		Files []struct {
			FileName string
			FileLen  int64
		}
	}
	parse := func(data []byte) (any, error) { return nil, json.Unmarshal(data, &manifest) }
	if _, err := table.ParseFile(ctx, store, path.Join(dir, "manifest_"+strconv.Itoa(newest)), parse); err != nil {
		return err
	}
	for _, file := range manifest.Files {
		h.files = append(h.files, storage.Range{Path: path.Join(dir, file.FileName), Length: file.FileLen})
	}
	return nil
}

// completions returns the completion times of all archived instants, by their requested times.
func (h *history) completions(ctx context.Context) (map[string]string, error) {
	if err := h.list(ctx); err != nil {
		return nil, err
	}
	all := map[string]string{}
	for _, file := range h.files {
		times, err := h.times(ctx, file)
		if err != nil {
			return nil, err
		}
		maps.Copy(all, times)
	}
	return all, nil
}

var cachedHistories = cache.NewKind[map[string]string]("hudi history")

func (h *history) times(ctx context.Context, stored storage.Range) (map[string]string, error) {
	return table.LoadCached(ctx, h.state.env, cachedHistories, h.state.store, stored, func(src *storage.Reader) (map[string]string, int, error) {
		times := map[string]string{}
		err := h.read(ctx, src, nil, func(requested, completed string, _ [][]byte) error {
			times[requested] = completed
			return nil
		})
		return times, 100 * len(times), err
	})
}

// writes returns all archived writes.
func (h *history) writes(ctx context.Context) (all []archivedWrite, err error) {
	if err := h.list(ctx); err != nil {
		return nil, err
	}
	for _, file := range h.files {
		writes, err := h.writesIn(ctx, file)
		if err != nil {
			return nil, err
		}
		all = append(all, writes...)
	}
	return all, nil
}

func (h *history) writesIn(ctx context.Context, stored storage.Range) ([]archivedWrite, error) {
	return table.LoadCached(ctx, h.state.env, cachedArchives, h.state.store, stored, func(src *storage.Reader) (writes []archivedWrite, size int, err error) {
		err = h.read(ctx, src, []string{"action", "metadata"}, func(requested, completed string, rest [][]byte) error {
			action, metadata := string(rest[0]), rest[1]
			if !slices.Contains(writeActions, action) {
				return nil
			}
			w := archivedWrite{instant{requested: requested, completed: completed, action: action}, new(commit)}
			if err := decodeInstant(ctx, h.state.env, metadata, w.metadata); err != nil {
				return err
			}
			w.service = w.metadata.isService()
			writes, size = append(writes, w), size+len(metadata)
			return nil
		})
		return writes, size, err
	})
}

// read visits the instants in a file of the history, with the values of some more columns.
func (h *history) read(ctx context.Context, src *storage.Reader, more []string, visit func(requested, completed string, rest [][]byte) error) error {
	file, err := parquet.Open(ctx, h.state.env, src)
	if err != nil {
		return err
	}
	var fields []int
	for _, name := range append([]string{"instantTime", "completionTime"}, more...) {
		at := slices.Index(column.Names(file.Fields()), name)
		if at < 0 || !arrow.IsBinaryLike(file.Fields()[at].Type.ID()) {
			return src.Damaged(0, errors.New("no column of text or bytes named "+name))
		}
		fields = append(fields, at)
	}
	const batch = 256 // one commit's metadata can be large
	return decode.Batches(ctx, file, fields, 0, file.Rows(), batch, func(_ int, rows *column.Vector) error {
		cells := make([][]byte, len(fields))
		for row := range rows.Len {
			for i, v := range rows.Children {
				cells[i] = v.Bytes(row)
			}
			if !isDigits(string(cells[0])) {
				return src.Damaged(0, fmt.Errorf("%q is no instant time", cells[0]))
			}
			if err := visit(string(cells[0]), string(cells[1]), cells[2:]); err != nil {
				return src.Damaged(0, err)
			}
		}
		return nil
	})
}
