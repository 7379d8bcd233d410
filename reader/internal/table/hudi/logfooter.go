package hudi

import (
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"unique"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/reader/internal/file/parquet"
	"github.com/lakeflight/lakeflight/reader/internal/table"
)

const (
	nativeHeaderKey     = "hudi.log.format.metadata"
	nativeFormatVersion = 2
)

// nativeHeader is a block's header, as the footer of a native log holds it in JSON.
type nativeHeader struct {
	Version       string `json:"VERSION"`
	Instant       string `json:"INSTANT_TIME"`
	Schema        string `json:"SCHEMA"`
	Compacted     string `json:"COMPACTED_BLOCK_TIMES"`
	Partial       string `json:"IS_PARTIAL"`
	Positions     string `json:"RECORD_POSITIONS"`
	PositionsBase string `json:"BASE_FILE_INSTANT_TIME_OF_RECORD_POSITIONS"`
}

// scanNative reads a native log, which is an ordinary file that acts as one block.
func (s *logScanner) scanNative(name nativeLogName) (*logFile, error) {
	if name.format != "parquet" {
		return nil, s.src.Damaged(0, fault.New(fault.Unsupported, "native logs in the format %s are not supported", strings.ToUpper(name.format)))
	}
	file, err := parquet.Open(s.ctx, s.env, s.src)
	if err != nil {
		return nil, err
	}
	stored, ok := file.Metadata(nativeHeaderKey)
	if !ok {
		return nil, s.src.Damaged(0, errors.New("the footer of a native log lacks "+nativeHeaderKey))
	}
	header, err := table.ParseRange(s.ctx, s.store, stored, storage.Metadata, parseNativeHeader)
	if err != nil {
		return nil, err
	}
	b := block{
		kind: parquetBlock, native: true, instant: name.time, content: s.src.Range, records: file.Rows(),
		schema: unique.Make(header.Schema), partial: strings.EqualFold(header.Partial, "true"), positionsBase: header.PositionsBase,
	}
	b.content.Stamp = "" // its name has its instant
	if name.deletes {
		b.kind, b.partial, b.fields = deleteBlock, false, file.Fields()
	}
	if header.Instant != "" {
		b.instant = header.Instant
	}
	if header.Compacted != "" {
		b.compacted = strings.Split(header.Compacted, ",")
	}
	if header.Positions != "" {
		b.positions = stored
	}
	return &logFile{blocks: []block{b}, tornAt: -1}, nil
}

func parseNativeHeader(text []byte) (header nativeHeader, err error) {
	header.Version = strconv.Itoa(nativeFormatVersion)
	if err := json.Unmarshal(text, &header); err != nil {
		return header, err
	}
	switch version, err := strconv.Atoi(strings.TrimSpace(header.Version)); {
	case err != nil:
		return header, errors.New("the VERSION of a native log is no number")
	case version > nativeFormatVersion:
		return header, fault.New(fault.Unsupported, "native log format version %d is not supported", version)
	case header.Schema == "":
		return header, errors.New("a native log has no SCHEMA")
	}
	return header, nil
}
