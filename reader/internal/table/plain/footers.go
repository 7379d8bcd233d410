package plain

import (
	"context"
	"path"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/work"
	"github.com/lakeflight/lakeflight/reader/internal/file/parquet"
)

// summary is what planning needs of a footer. Neighbours with the same fields share them.
type summary struct {
	fields []arrow.Field
	// allNull lists the fields that hold no value.
	allNull []int
	rows    int
	dialect dialect
	// oldCalendar says that Spark wrote dates or times in the Julian calendar.
	oldCalendar bool
	known       bool
}

func (a summary) sharesFields(b summary) bool {
	return len(a.fields) > 0 && len(b.fields) > 0 && &a.fields[0] == &b.fields[0]
}

// inherit takes what an earlier state knows of the same files, so that only new footers are read.
func (s *state) inherit(earlier *state) {
	earlier.mu.Lock()
	defer earlier.mu.Unlock()
	places := make(map[string]int, len(earlier.files))
	for i, file := range earlier.files {
		places[file.Path] = i
	}
	for i, file := range s.files {
		if at, ok := places[file.Path]; ok && earlier.files[at] == file {
			s.files[i], s.footers[i] = earlier.files[at], earlier.footers[at]
		}
	}
}

// readFooters fills in the summaries that are not known yet.
func (s *state) readFooters(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var unknown []int
	for i := range s.footers {
		if !s.footers[i].known {
			unknown = append(unknown, i)
		}
	}
	const atOnce = 4096 // so that few copies of the same fields are held
	for some := range slices.Chunk(unknown, atOnce) {
		err := work.Each(ctx, storage.Parallel(s.store, s.env.Workers), len(some), func(ctx context.Context, i int) (err error) {
			s.footers[some[i]], err = s.summarize(ctx, s.files[some[i]])
			return err
		})
		if err != nil {
			return err
		}
		for _, i := range some {
			if i > 0 && slices.EqualFunc(s.footers[i].fields, s.footers[i-1].fields, sameField) {
				s.footers[i].fields = s.footers[i-1].fields
			}
		}
	}
	return nil
}

func (s *state) summarize(ctx context.Context, stored storage.Range) (summary, error) {
	src := storage.NewReader(s.store, stored, storage.Metadata)
	defer src.Close()
	file, err := parquet.Open(ctx, s.env, src)
	if err != nil {
		return summary{}, err
	}
	fields, err := file.DescribedFields(ctx)
	if err != nil {
		return summary{}, err
	}
	var allNull []int
	for i := range fields {
		if file.AllNull(i) {
			allNull = append(allNull, i)
		}
	}
	return summary{fields, allNull, file.Rows(), dialectOf(file.Writer(), path.Base(stored.Path)), file.HasOldCalendar(), true}, nil
}

func sameField(a, b arrow.Field) bool {
	return a.Name == b.Name && a.Metadata.Equal(b.Metadata) && arrow.TypeEqual(a.Type, b.Type, arrow.CheckMetadata())
}
