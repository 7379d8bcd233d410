package plain

import (
	"bytes"
	"context"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/lakeflight/lakeflight/internal/storage"
)

// kind is what a file in a table's folder is taken for.
type kind uint8

const (
	// unsniffed is for a file whose name does not say.
	unsniffed kind = iota
	// ignored is for notes, checksums and unfinished uploads.
	ignored
	parquetFile
	// otherData holds rows that we do not read, so that a read without them would be wrong.
	otherData
	// doubtful is otherData in a partition that has no Parquet file, and is otherwise ignored.
	doubtful
)

var (
	compressions    = strings.Fields(".gz .gzip .bz2 .zst .zstd .lz4 .lzo .snappy .deflate .xz")
	otherExtensions = strings.Fields(".csv .tsv .psv .orc .avro .jsonl .ndjson .arrow .feather .ipc")
	noteExtensions  = strings.Fields(`.md .rst .html .htm .pdf .doc .docx .png .jpg .jpeg .gif .svg .log .lock .crc .md5 .sha1 .sha256 .sha512
		.yaml .yml .toml .ini .cfg .conf .properties .py .ipynb .r .scala .sh .sql .avsc`)
	unfinishedExtensions = strings.Fields(".tmp .temp .inprogress ._copying_ .part .partial .filepart .crdownload")
	// otherMagics start ORC, Avro, SequenceFile, RCFile and Arrow.
	otherMagics = []string{"ORC", "Obj\x01", "SEQ\x06", "RCF\x01", "ARROW1"}

	noteName = regexp.MustCompile(`^(readme|license|licence|copying|notice|notes?|changelog|schema|metadata|.*manifest)(\.|$)`)
	// outputName matches the names that Spark, Flink, Hive, Trino and DuckDB give to data files.
	outputName = regexp.MustCompile(`^(part[-_.](\d|[mr]-\d|[0-9a-f]{8}-)|\d{6}_\d|\d{8}_\d{6}_\d{5}_|data_\d)`)
	// parquetName matches a name that promises Parquet, whatever the bytes are.
	parquetName = regexp.MustCompile(`\.(parquet|parq|pq)(\.(gz|gzip|bz2|zst|zstd|lz4|snappy|xz|zip))?$`)
	// backupName matches a copy whose rows may or may not be in another file too.
	backupName = regexp.MustCompile(`(\.(bak|backup|old|orig)|~)$`)
	// jsonRecords matches JSON with a record on each line, or with a list of them.
	jsonRecords = regexp.MustCompile(`^(\{.*\}\r?\n\{|\[\s*\{)`)
)

// hidden names are the markers, checksums and unfinished work of writers.
func hidden(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") && !strings.Contains(name, "=")
}

// kindByName judges a file without reading it.
func kindByName(e storage.Entry) kind {
	name := strings.ToLower(e.Name)
	extension := path.Ext(name)
	switch {
	case e.Dir || hidden(name):
		return ignored
	case extension == ".parquet" || extension == ".parq":
		return parquetFile
	case e.Size == 0:
		return ignored
	case slices.Contains(compressions, extension):
		if extension = path.Ext(strings.TrimSuffix(name, extension)); extension == ".json" {
			extension = ".jsonl" // nobody compresses a note
		}
	}
	switch {
	case slices.Contains(otherExtensions, extension) && !noteName.MatchString(name):
		return otherData
	case slices.Contains(noteExtensions, extension) || slices.Contains(unfinishedExtensions, extension):
		return ignored
	}
	return unsniffed
}

// sniff judges a file by its first bytes, since Hive, Trino and people give Parquet files any name.
func sniff(ctx context.Context, store storage.Store, file storage.Range) (kind, error) {
	const startBytes = 4 << 10
	src := storage.NewReader(store, file, storage.Metadata)
	defer src.Close()
	start := make([]byte, min(file.Length, startBytes))
	if err := src.ReadAt(ctx, start, 0); err != nil {
		return unsniffed, err
	}
	name := strings.ToLower(path.Base(file.Path))
	starts := func(magic string) bool { return bytes.HasPrefix(start, []byte(magic)) }
	switch isParquet := starts("PAR1") || starts("PARE"); {
	case isParquet && !backupName.MatchString(name):
		return parquetFile, nil
	case isParquet || parquetName.MatchString(name):
		return otherData, nil
	case noteName.MatchString(name):
		return ignored, nil
	case slices.ContainsFunc(otherMagics, starts) || outputName.MatchString(name) || jsonRecords.Match(start):
		return otherData, nil
	}
	return doubtful, nil
}
