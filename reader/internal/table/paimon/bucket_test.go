package paimon

import (
	"testing"

	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/work"
)

func TestKeysOfAnyTypeHashToTheBucketThatJavaChose(t *testing.T) {
	env, err := work.NewEnv(64 << 20)
	if err != nil {
		t.Fatal(err)
	}
	defer env.Cache.Close()
	for name, hashed := range map[string]bool{
		"key_types_parquet": true, "key_types_orc": true, "key_types_avro": true, "bucket_fixed": true, "bucket_mod": true,
		"bucket_rescaled": true, "bucket_postponed": true, "bucket_dynamic": false, "bucket_cross_partition": false,
	} {
		state, err := Load(t.Context(), env, storage.Local("../../../../testdata/paimon/"+name+"/table"), nil)
		if err != nil {
			t.Fatal(err)
		}
		snapshot, err := state.Plan(t.Context(), plan.View{})
		if err != nil || len(snapshot.Parts) < 2 {
			t.Fatalf("%s has no files to check: %v", name, err)
		}
		for _, f := range snapshot.Native.(*nativeIndex).files {
			if (f.from.buckets != nil) != hashed {
				t.Fatalf("%s: the bucketing is %v", name, f.from.buckets)
			}
			for _, key := range [][]value{f.first, f.last} {
				if hashed && bucketOf(f.from.buckets.hash(key, new([]byte)), f.totalBuckets) != f.bucket {
					t.Errorf("%s: %v does not hash to bucket %d", name, key, f.bucket)
				}
			}
		}
	}
}
