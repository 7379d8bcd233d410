package tables

type paimonStats struct {
	Min   []byte  `avro:"_MIN_VALUES"`
	Max   []byte  `avro:"_MAX_VALUES"`
	Nulls []int64 `avro:"_NULL_COUNTS"`
}

type paimonListEntry struct {
	Version    int32       `avro:"_VERSION"`
	Name       string      `avro:"_FILE_NAME"`
	Size       int64       `avro:"_FILE_SIZE"`
	Added      int64       `avro:"_NUM_ADDED_FILES"`
	Deleted    int64       `avro:"_NUM_DELETED_FILES"`
	Partitions paimonStats `avro:"_PARTITION_STATS"`
	Schema     int64       `avro:"_SCHEMA_ID"`
}

type paimonEntry struct {
	Version   int32          `avro:"_VERSION"`
	Kind      int32          `avro:"_KIND"`
	Partition []byte         `avro:"_PARTITION"`
	Bucket    int32          `avro:"_BUCKET"`
	Buckets   int32          `avro:"_TOTAL_BUCKETS"`
	File      paimonFileMeta `avro:"_FILE"`
}

type paimonFileMeta struct {
	Name         string      `avro:"_FILE_NAME"`
	Size         int64       `avro:"_FILE_SIZE"`
	Rows         int64       `avro:"_ROW_COUNT"`
	MinKey       []byte      `avro:"_MIN_KEY"`
	MaxKey       []byte      `avro:"_MAX_KEY"`
	KeyStats     paimonStats `avro:"_KEY_STATS"`
	ValueStats   paimonStats `avro:"_VALUE_STATS"`
	MinSequence  int64       `avro:"_MIN_SEQUENCE_NUMBER"`
	MaxSequence  int64       `avro:"_MAX_SEQUENCE_NUMBER"`
	Schema       int64       `avro:"_SCHEMA_ID"`
	Level        int32       `avro:"_LEVEL"`
	ExtraFiles   []string    `avro:"_EXTRA_FILES"`
	Retractions  int64       `avro:"_DELETE_ROW_COUNT"`
	Source       int32       `avro:"_FILE_SOURCE"`
	StatsColumns []string    `avro:"_VALUE_STATS_COLS"`
	FirstRowID   *int64      `avro:"_FIRST_ROW_ID"`
	Written      *[]string   `avro:"_WRITE_COLS"`
}

type paimonIndexEntry struct {
	Version   int32              `avro:"_VERSION"`
	Kind      int32              `avro:"_KIND"`
	Partition []byte             `avro:"_PARTITION"`
	Bucket    int32              `avro:"_BUCKET"`
	Type      string             `avro:"_INDEX_TYPE"`
	Name      string             `avro:"_FILE_NAME"`
	Size      int64              `avro:"_FILE_SIZE"`
	Rows      int64              `avro:"_ROW_COUNT"`
	Ranges    []paimonRange      `avro:"_DELETIONS_VECTORS_RANGES"`
	Global    *paimonGlobalIndex `avro:"_GLOBAL_INDEX"`
}

type paimonGlobalIndex struct {
	First   int64  `avro:"_ROW_RANGE_START"`
	Last    int64  `avro:"_ROW_RANGE_END"`
	Field   int32  `avro:"_INDEX_FIELD_ID"`
	Meta    []byte `avro:"_INDEX_META"`
	Sources []byte `avro:"_SOURCE_META"`
}

type paimonRange struct {
	File   string `avro:"f0"`
	Offset int32  `avro:"f1"`
	Length int32  `avro:"f2"`
}
