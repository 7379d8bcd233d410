package hudi

import (
	"bytes"
	"cmp"
	"context"
	"crypto/md5"
	"encoding/base64"
	"encoding/binary"
	"path"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/cespare/xxhash/v2"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/expr"
	"github.com/lakeflight/lakeflight/reader/internal/file/decode"
	"github.com/lakeflight/lakeflight/reader/internal/file/hfile"
)

// fileStatsKeys returns the keys under which column_stats describes a column in some files.
func fileStatsKeys(column string, files []string) (keys []string) {
	prefixes := map[string]string{}
	for _, file := range files {
		partition := partitionOf(file)
		if prefixes[partition] == "" {
			prefixes[partition] = statsKey(column, partition)
		}
		name := md5.Sum([]byte(path.Base(file)))
		keys = append(keys, prefixes[partition]+base64.StdEncoding.EncodeToString(name[:]))
	}
	return keys
}

func statsKey(column, partition string) string {
	var key []byte
	for _, name := range []string{column, cmp.Or(partition, ".")} {
		hash := xxhash.NewWithSeed(0xffffffffdabadaba)
		_, _ = hash.WriteString(name) // it cannot fail
		key = base64.StdEncoding.AppendEncode(key, binary.BigEndian.AppendUint64(nil, hash.Sum64()))
	}
	return string(key)
}

// bounds returns what column_stats knows of a column in the named files, or partition_stats in the named partitions.
func (m *metadataTable) bounds(ctx context.Context, partition string, field arrow.Field, names []string) (map[string]expr.Bounds, error) {
	shards, err := m.shards(ctx, partition)
	if err != nil {
		return nil, err
	}
	ofPartition := partition == partitionStatsPartition
	var keys []string
	if ofPartition {
		for _, name := range names {
			keys = append(keys, statsKey(field.Name, name))
		}
	} else {
		keys = fileStatsKeys(field.Name, names)
	}
	merged := make([]*valueRange, len(keys))
	err = searchShards(ctx, shards, keys, true, func(ctx context.Context, shard *metadataShard, probes []string, places []int) error {
		return shard.search(ctx, probes, hfile.Whole, func(probe int, _ []byte, r *metadataRecord) error {
			switch at := &merged[places[probe]]; {
			case r.deleted():
				*at = nil
			case *at == nil || r.fields[fieldTight].number != 0:
				*at = readRange(r, field, ofPartition)
			default:
				(*at).widen(readRange(r, field, ofPartition))
			}
			return nil
		})
	})
	bounds := map[string]expr.Bounds{}
	for i, r := range merged {
		if r == nil {
			continue
		}
		// Java counts as nulls the values that Parquet keeps no statistics of, so "all null" proves
		// nothing. Nor does a partition's count, which lacks the files from before a column was added.
		b := expr.Bounds{MayBeNull: r.nulls || ofPartition, MayBeValue: true}
		if r.ends != nil {
			b.MinMax = r.ends.Array()
		}
		bounds[names[i]] = b
	}
	return bounds, err
}

// valueRange is statistics in a column's type.
type valueRange struct {
	// ends holds the minimum and the maximum, or is nil if they are not certain.
	ends  *column.Vector
	nulls bool
}

func (v *valueRange) widen(by *valueRange) {
	if v.nulls = v.nulls || by.nulls; v.ends == nil || by.ends == nil {
		v.ends = nil
		return
	}
	ends := column.New(v.ends.Type)
	for i, outward := range []int{-1, 1} {
		from := v.ends
		if bytes.Compare(by.ends.AppendOrder(nil, i), v.ends.AppendOrder(nil, i)) == outward {
			from = by.ends
		}
		ends.AppendRange(from, i, i+1)
	}
	v.ends = ends
}

func readRange(r *metadataRecord, field arrow.Field, ofPartition bool) *valueRange {
	nulls, low := r.fields[fieldNulls], r.fields[fieldMin]
	v := &valueRange{ends: column.New(field.Type), nulls: !nulls.set || nulls.number != 0}
	certain := appendBound(v.ends, field, r, low) && appendBound(v.ends, field, r, r.fields[fieldMax])
	if field.Type.ID() == arrow.STRING {
		// A row group with a long value has no bounds, which shows only as nulls. And a partition's bounds
		// may have been numbers once, whose text sorts otherwise.
		certain = certain && !v.nulls && (!ofPartition || string(low.bytes) > ":")
	}
	if !certain {
		v.ends = nil
	}
	return v
}

// The types of V2 statistics that we use. V1 has none, and only the wrapper tells.
const (
	statsV1             = 0
	statsBoolean        = 2
	statsInt            = 3
	statsLong           = 4
	statsString         = 7
	statsDecimal        = 10
	statsDate           = 12
	statsTimestamp      = 16
	statsLocalTimestamp = 19
)

// appendBound reports false unless a stored bound is certain to hold for the column. None does for
// floats, where Java stores 0 if there is a NaN, nor for bytes, which it compares as signed, nor for
// timestamps that are V1 or of milliseconds, where writers differ on the unit. V1 passes dates through
// java.sql.Date, which is Julian before 1582.
func appendBound(to *column.Vector, field arrow.Field, r *metadataRecord, bound recordValue) bool {
	kind := r.fields[fieldValueType].number
	is := func(wrapper string, v2 int64) bool {
		return bound.wrapper == wrapper && (kind == statsV1 || kind == v2)
	}
	switch id := field.Type.ID(); {
	case id == arrow.BOOL && is("BooleanWrapper", statsBoolean):
		to.AppendBytes([]byte{byte(bound.number)})
	case (id == arrow.INT32 || id == arrow.INT64) && is("IntWrapper", statsInt),
		id == arrow.INT64 && is("LongWrapper", statsLong),
		id == arrow.DATE32 && kind == statsDate && bound.wrapper == "IntWrapper",
		id == arrow.DATE32 && (is("DateWrapper", statsV1) || is("LocalDateWrapper", statsV1)) && bound.number >= decode.FirstGregorianDay,
		id == arrow.TIMESTAMP && (kind == statsTimestamp || kind == statsLocalTimestamp) && bound.wrapper == "LongWrapper" &&
			field.Type.(*arrow.TimestampType).Unit == arrow.Microsecond && !column.Marked(field, column.MarkMillis):
		to.AppendInt(bound.number)
	case id == arrow.STRING && is("StringWrapper", statsString):
		to.AppendBytes(bound.bytes)
		// Java may have compared in UTF-16, whose order differs from that of bytes only from here on.
		return !bytes.ContainsFunc(bound.bytes, func(r rune) bool { return r >= '\ue000' })
	case id == arrow.DECIMAL128 && is("DecimalWrapper", statsV1):
		return appendRescaled(to, bound.bytes, wrappedScale, field.Type.(*arrow.Decimal128Type).Scale)
	case id == arrow.DECIMAL128 && kind == statsDecimal && bound.wrapper == "BytesWrapper":
		_, text, _ := strings.Cut(string(r.fields[fieldValueInfo].bytes), ",") // after the precision
		scale, err := strconv.ParseInt(text, 10, 32)
		return err == nil && appendRescaled(to, bound.bytes, scale, field.Type.(*arrow.Decimal128Type).Scale)
	default:
		return false
	}
	return true
}
