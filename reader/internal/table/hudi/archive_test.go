package hudi

import (
	"encoding/binary"
	"testing"

	"github.com/lakeflight/lakeflight/internal/testkit/fake"
)

const archiveSchema = `{"type": "record", "name": "r", "fields": [
	{"name": "commitTime", "type": "string"}, {"name": "actionType", "type": "string"}, {"name": "actionState", "type": "string"}]}`

func archiveEntries(entries ...[3]string) (data []byte) {
	for _, e := range entries {
		record := sized(e[0]) + sized(e[1]) + sized(e[2])
		data = append(binary.BigEndian.AppendUint32(data, uint32(len(record))), record...)
	}
	return data
}

func TestArchiveHoldsOnlyCompletedWrites(t *testing.T) {
	env := fake.Env(t, 8<<20)
	data := archiveEntries([3]string{"10", "commit", "INFLIGHT"}, [3]string{"20", "clean", "COMPLETED"}, [3]string{"30", "deltacommit", "COMPLETED"})
	if writes, err := decodeArchiveBlock(t.Context(), env, archiveSchema, data); err != nil || len(writes) != 1 || writes[0].requested != "30" {
		t.Errorf("got %+v, %v", writes, err)
	}
	if _, err := decodeArchiveBlock(t.Context(), env, archiveSchema, data[:len(data)-1]); err == nil {
		t.Error("a cut record gave no error")
	}
}

func FuzzArchiveBlock(f *testing.F) {
	env := fake.Env(f, 8<<20)
	f.Add(archiveSchema, archiveEntries([3]string{"30", "deltacommit", "COMPLETED"}))
	f.Fuzz(func(t *testing.T, schema string, data []byte) {
		fake.LimitAllocation(t, 128<<20)
		_, _ = decodeArchiveBlock(t.Context(), env, schema, data)
	})
}
