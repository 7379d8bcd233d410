// Package keyfile turns the keys that a user types or saves into Arrow batches.
//
// Text is parsed by the types of the key columns, never guessed. Where a file could be read in two
// ways, the error names the line and the fix, because a misread key looks just like a missing row.
package keyfile

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/fault"
)

// A batch ends at either limit. Batches are large because, without an index, each one costs a scan.
const (
	batchKeys  = 1 << 20
	batchBytes = 32 << 20
)

// source yields the batches of one kind of file. Their columns are the key's, in its order.
type source interface {
	// next returns a batch for the caller to release, or nil at the end.
	next() (arrow.RecordBatch, error)
	// original returns the text that the user gave for a key of the last batch, if the key became null.
	original(row int) ([]string, bool)
	close()
}

// Formats lists the values of Options.Format. Each may be followed by ".gz".
var Formats = []string{"csv", "json", "jsonl", "ndjson", "xlsx", "parquet"}

// Options say what a file does not say of itself.
type Options struct {
	// Format stands in for the ending of the file's name, such as "json" or "csv.gz".
	Format string
	// Sheet names the sheet of a workbook.
	Sheet string
	// DecimalMark is "." or ",", or empty to refuse a number that could have either.
	DecimalMark string
}

// Open streams the keys for the columns on. The ending of name says what kind of file it is, and
// errors start with name.
func Open(name string, file io.Reader, on []arrow.Field, options Options) (*Keys, error) {
	ending := name
	if options.Format != "" {
		ending = "." + options.Format
	}
	keys, err := openSource(strings.ToLower(ending), file, on, options)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return newKeys(name, keys, on), nil
}

func openSource(name string, file io.Reader, on []arrow.Field, options Options) (_ source, err error) {
	name, compressed := strings.CutSuffix(name, ".gz")
	if compressed {
		if file, err = gzip.NewReader(file); err != nil {
			return nil, fmt.Errorf("cannot decompress this file: %w", err)
		}
	}
	switch ending := filepath.Ext(name); {
	case ending == ".xlsx":
		return openWorkbook(file, on, options)
	case options.Sheet != "":
		return nil, errors.New("--keys-sheet is for an .xlsx file")
	case ending == ".json" || ending == ".jsonl" || ending == ".ndjson":
		return openJSON(file, on)
	case ending == ".parquet":
		return openParquet(file, file, on)
	}
	buffered := bufio.NewReader(file)
	head, err := buffered.Peek(512)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	isBinary := slices.ContainsFunc(head, func(c byte) bool { return c < ' ' && c != '\t' && c != '\r' && c != '\n' })
	switch {
	case isBinary && bytes.HasPrefix(head, []byte("PAR1")): // PAR1 alone may start a key
		return openParquet(file, buffered, on)
	case err != nil: // a terminal gives its end only once
		return openText(bytes.NewReader(head), on, options)
	}
	return openText(buffered, on, options)
}

// errNoColumn marks a header that lacks a key column, which other ways to read the line may yet find.
var errNoColumn = errors.New("no column")

// locate returns the place of each key column among the names of a header.
func locate(on []arrow.Field, names []string) ([]int, error) {
	places := make([]int, len(on))
	for i, column := range on {
		same := func(name string) bool { return name == column.Name }
		if !slices.ContainsFunc(names, same) {
			same = func(name string) bool { return strings.EqualFold(name, column.Name) }
		}
		places[i] = slices.IndexFunc(names, same)
		if places[i] < 0 {
			return nil, fmt.Errorf("%w %q%s", errNoColumn, column.Name, fault.Hint(column.Name, excerpts(names)))
		}
		if slices.ContainsFunc(names[places[i]+1:], same) {
			return nil, fmt.Errorf("two columns are named %q; rename or remove one", column.Name)
		}
		if other := slices.Index(places[:i], places[i]); other >= 0 {
			return nil, fmt.Errorf("column %q fits both %q and %q; the keys need a column for each", names[places[i]], on[other].Name, column.Name)
		}
	}
	return places, nil
}

// fitsAny reports whether one of the names is that of a key column, in any letter case.
func fitsAny(on []arrow.Field, names []string) bool {
	return slices.ContainsFunc(on, func(column arrow.Field) bool {
		return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, column.Name) })
	})
}

func excerpts(texts []string) []string {
	short := make([]string, len(texts))
	for i, text := range texts {
		short[i] = fault.Excerpt(text)
	}
	return short
}
