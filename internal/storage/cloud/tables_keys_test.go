package cloud_test

import (
	"bytes"
	"encoding/xml"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/testkit/buckets"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

// objects is the bucket b by key. Unlike a folder, it can hold any key.
type objects map[string][]byte

// add copies a folder's files to keys that start with a prefix.
func (o objects) add(t *testing.T, dir, prefix string) {
	expect.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			o[prefix+path[len(dir)+1:]], err = os.ReadFile(path)
		}
		return err
	}))
}

// serve makes the objects, which must then stay as they are, the environment's S3.
func (o objects) serve(t *testing.T) {
	written := time.Unix(1e9, 0).UTC()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if data, found := o[strings.TrimPrefix(r.URL.Path, "/b/")]; found {
			http.ServeContent(w, r, "", written, bytes.NewReader(data))
			return
		} else if !buckets.IsListing(r) {
			buckets.Refuse(w, r, http.StatusNotFound, "NoSuchKey")
			return
		}
		type entry struct {
			Key, Prefix  string
			Size         int
			LastModified time.Time
		}
		var page struct {
			XMLName                  xml.Name `xml:"ListBucketResult"`
			IsTruncated              bool
			Contents, CommonPrefixes []entry
		}
		prefix := r.FormValue("prefix")
		for _, key := range slices.Sorted(maps.Keys(o)) {
			rest, under := strings.CutPrefix(key, prefix)
			if folder, _, deeper := strings.Cut(rest, "/"); under && deeper {
				page.CommonPrefixes = slices.Compact(append(page.CommonPrefixes, entry{Prefix: prefix + folder + "/"}))
			} else if under {
				page.Contents = append(page.Contents, entry{Key: key, Size: len(o[key]), LastModified: written})
			}
		}
		_ = xml.NewEncoder(w).Encode(page)
	}))
	t.Cleanup(server.Close)
	buckets.UseS3(t, server.URL)
}

func TestMarkedEmptyFoldersAreEmpty(t *testing.T) {
	root, bucket := t.TempDir(), objects{}
	lake := sample.NewLake(t, root)
	bucket.add(t, root, "root/")
	for _, l := range lake {
		for _, folder := range []string{"p=0", "p=1/empty", "part=z", "schema", "metadata", "tag"} {
			bucket["root/"+l.Name+"/"+folder+"_$folder$"] = nil
		}
	}
	bucket["root/empty_$folder$"] = nil
	bucket.serve(t)
	p := startAt(t, "s3://b/root")
	expect.Equal(t, "tables", p.Listed(), []string{"delta", "hudi", "iceberg", "paimon", "parquet"})
	for _, l := range lake {
		expect.NoError(t, p.TryReadLake(l, l.Rows()))
	}
}

func TestObjectKeysAreNotCleaned(t *testing.T) {
	for _, c := range []struct{ location, file, served string }{
		{"s3://b/root/t", "s3://b/root/t//data/x.parquet", "t=s3://b/root/t"},
		{"s3://b/root/t", "s3a://b/root/t/./data//x.parquet", "s3://b/root"},
		{"s3://b/root/t", "s3://b/root/t/other/../data/x.parquet", "s3://b/root"},
		{"s3://b/root/t", "s3://b/root//_cold/x.parquet", "s3://b/root"},
		{"s3://b/root//t", "s3://b/root//t/data/x.parquet", "s3://b/root"},
		{"s3://b//root/t", "s3://b//root/t/data/x.parquet", "s3://b"},
		{"s3://b/root/t/", "s3://b/root/t//data/x.parquet", "s3://b/root"},
		{"s3://b/root/t/", "s3://b/root/t//data/x.parquet", "t=s3://b/root/t//metadata/v1.metadata.json"},
	} {
		w, file, bucket := sample.NewIceberg(t), sample.IcebergRows(0, 3), objects{}
		w.Location, file.Entry = c.location, map[string]any{"file_path": c.file}
		w.Commit(file)
		_, key, _ := strings.Cut(c.file, "//b/")
		written := w.Live()[0]["_file"].(string)
		data, err := os.ReadFile(written)
		expect.NoError(t, err)
		expect.NoError(t, os.Remove(written))
		bucket.add(t, w.Dir, strings.TrimPrefix(c.location, "s3://b/")+"/")
		if bucket[key] = data; c.location == "s3://b/root/t" {
			bucket["root/t/data/x.parquet"] = []byte("another object")
		}
		bucket.serve(t)
		p := startAt(t, c.served)
		names := p.Listed()
		got, err := p.TryGet(enginetest.Named(names[len(names)-1]).With("columns", []string{"id", "_file"}).String())
		if err != nil {
			t.Errorf("%+v: %v", c, err)
			continue
		}
		at := "s3://b/" + key
		rows.Same(t, c.file, got.Rows, []rows.Row{{"id": int64(0), "_file": at}, {"id": int64(1), "_file": at}, {"id": int64(2), "_file": at}})
	}
}

func TestOddKeysLeadNowhereElse(t *testing.T) {
	for _, file := range []string{"t/../u/x.parquet", "t//../u/x.parquet", "t/./../../x.parquet", "t/a/../../t/x.parquet", "t/\x00../\x00../x.parquet"} {
		w, data, bucket := sample.NewIceberg(t), sample.IcebergRows(0, 3), objects{}
		w.Location, data.Entry = "s3://b/root/t", map[string]any{"file_path": "s3://b/root/" + file}
		w.Commit(data)
		bucket.add(t, w.Dir, "root/t/")
		bucket.serve(t)
		_, err := startAt(t, "s3://b/root").TryGet(tableT.String())
		expect.Error(t, err, fault.Unsupported, "..")
	}
}

func TestPartitionWithADoubledSlashIsRead(t *testing.T) {
	dir, bucket := t.TempDir(), objects{}
	for i, prefix := range []string{"t/p=1/", "t/p=2//"} {
		tables.WriteParquet(t, filepath.Join(dir, "0.parquet"), sample.Schema, sample.Items(i, i+1, 1), tables.Layout{})
		bucket.add(t, dir, prefix)
	}
	bucket.serve(t)
	got := startAt(t, "s3://b").Get(tableT.With("columns", []string{"id", "p"}))
	rows.Same(t, "rows", got.Rows, []rows.Row{{"id": sample.ID(0), "p": int64(1)}, {"id": sample.ID(1), "p": int64(2)}})
}
