package hudi

import (
	"math"
	"testing"
)

func TestBucketHashes(t *testing.T) {
	for text, want := range map[string]uint32{"": 0x02cc5d05, "abc": 0x32d153ff, "Nobody inspects the spammish repetition": 0xe2293b2f} {
		if got := xxh32(text); got != want {
			t.Errorf("xxh32(%q) = %x, want %x", text, got, want)
		}
	}
	for text, want := range map[string]int32{"hello": 99162322, "polygenelubricants": math.MinInt32, "\U0001f600": 0xd83d*31 + 0xde00} {
		if got := javaHash(text); got != want {
			t.Errorf("javaHash(%q) = %d, want %d", text, got, want)
		}
	}
}

func TestARingGoesRound(t *testing.T) {
	buckets := map[string]bucket{}
	if err := parseRing([]byte(`{"nodes":[{"value":200,"fileIdPrefix":"b"},{"value":100,"fileIdPrefix":"a"}]}`), buckets); err != nil {
		t.Fatal(err)
	}
	for hash, want := range map[int64]string{0: "a-0", 100: "a-0", 101: "b-0", 200: "b-0", 201: "a-0", math.MaxInt32: "a-0"} {
		for fileID, b := range buckets {
			if takes := b.takesAny([]int64{hash}); takes != (fileID == want) {
				t.Errorf("%s takes %d: %t", fileID, hash, takes)
			}
		}
	}
}

const someBucketCounts = `{"expressions":"\\d{4}-(06|11), 8; 2024,4","defaultBucketNumber":2,"rule":"regex"}`

func TestTheFirstPatternFoundGivesTheBucketCount(t *testing.T) {
	counts, err := parseBucketCounts([]byte(someBucketCounts))
	if err != nil {
		t.Fatal(err)
	}
	for partition, want := range map[string]int64{"day=2024-06-01": 8, "day=2024-07-01": 4, "day=2025-07-01": 2} {
		if got := counts.of(partition); got != want {
			t.Errorf("%s has %d buckets, want %d", partition, got, want)
		}
	}
	for _, expressions := range []string{"(?=a),2", "[a-z&&[^b]],2", "a,0", "a"} {
		if _, err := parseBucketCounts([]byte(`{"expressions":"` + expressions + `","defaultBucketNumber":2,"rule":"regex"}`)); err == nil {
			t.Errorf("%s is accepted", expressions)
		}
	}
}

func FuzzBucketLayouts(f *testing.F) {
	f.Add([]byte(someBucketCounts))
	f.Add([]byte(`{"nodes":[{"value":7,"fileIdPrefix":"a"}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		if counts, err := parseBucketCounts(data); err == nil && counts.of("a") <= 0 {
			t.Errorf("a partition has %d buckets", counts.of("a"))
		}
		buckets := map[string]bucket{}
		_ = parseRing(data, buckets)
		for _, b := range buckets {
			b.takesAny([]int64{b.of([]string{"key"})})
		}
	})
}
