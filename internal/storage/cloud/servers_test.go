package cloud_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/storage/cloud"
	"github.com/lakeflight/lakeflight/internal/testkit/buckets"
	"github.com/lakeflight/lakeflight/internal/work"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func noise(n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{byte(n)}).Read(data)
	return data
}

// listing marks folders with a slash.
func listing(t *testing.T, store storage.Store, dir string) string {
	t.Helper()
	entries, err := store.List(t.Context(), dir)
	must(t, err)
	var names []string
	for _, e := range entries {
		if e.Dir {
			e.Name += "/"
		}
		names = append(names, e.Name)
	}
	return strings.Join(names, "|")
}

// wantFailure expects an error that passes neither for a missing file nor for a cancelled call, and has no secret.
func wantFailure(t *testing.T, err error, mention string) {
	t.Helper()
	if fault.KindOf(err) != fault.Unavailable || errors.Is(err, fs.ErrNotExist) || fault.IsCancellation(err) ||
		!strings.Contains(err.Error(), mention) || strings.Contains(err.Error(), "SECRET") {
		t.Errorf("got %v, want a failure that mentions %q", err, mention)
	}
}

func TestS3OnSeaweedFS(t *testing.T) {
	location := buckets.SeaweedFS(t)
	checkStore(t, location, 1003)
	t.Setenv("AWS_SECRET_ACCESS_KEY", "another SECRET")
	_, err := buckets.Open(t, cloud.Config{}, location).Open(t.Context(), "missing")
	wantFailure(t, err, "403 SignatureDoesNotMatch")
}

// checkStore holds a real server to all that a Store promises. It lists so many keys in one folder.
func checkStore(t *testing.T, location string, manyKeys int) {
	ctx, store := t.Context(), buckets.Open(t, cloud.Config{}, location+"/root")
	checkNames(t, storage.Sub(store, "names"))
	checkVersions(t, storage.Sub(store, "versions"))
	checkParts(t, storage.Sub(store, "parts"))
	checkProbes(t, storage.Sub(store, "probes"))

	must(t, work.Each(ctx, 8, manyKeys, func(ctx context.Context, i int) error { return buckets.Put(ctx, store, fmt.Sprint("many/", i), nil) }))
	if names, err := store.Names(ctx, "many"); err != nil || len(slices.Compact(names)) != manyKeys || !slices.IsSorted(names[:manyKeys]) {
		t.Errorf("listed %d of %d keys: %v", len(names), manyKeys, err)
	}
	_, err := buckets.Open(t, cloud.Config{}, strings.Replace(location, "lake", "none", 1)).List(ctx, "dir")
	wantFailure(t, err, "404")
}

func checkNames(t *testing.T, store storage.Store) {
	ctx, names := t.Context(), []string{"%2e%2e", ".hidden", "a b+c&d=e?#", "d=São%2FPaulo/x", "empty", "z~(*)'!;:@$,"}
	for _, name := range names {
		content := []byte(strings.TrimSuffix(name, "empty"))
		must(t, buckets.Put(ctx, store, name, content))
		if got, err := storage.ReadFile(ctx, store, name); err != nil || !bytes.Equal(got, content) {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
	if got, want := listing(t, store, ".")+listing(t, store, "d=São%2FPaulo"), strings.Replace(strings.Join(names, "|"), "/x", "/", 1)+"x"; got != want {
		t.Errorf("listed %s, want %s", got, want)
	}
	for range 2 {
		must(t, store.Remove(ctx, "empty"))
	}
	_, openErr := store.Open(ctx, "empty")
	if _, listErr := store.List(ctx, "d=S"); !errors.Is(openErr, fs.ErrNotExist) || !errors.Is(listErr, fs.ErrNotExist) {
		t.Errorf("a missing file gives %v, and a missing folder %v", openErr, listErr)
	}
}

// checkProbes is for the requests with which a table is checked for commits.
func checkProbes(t *testing.T, store storage.Store) {
	ctx := t.Context()
	for _, name := range []string{"01", "02", "02.crc", "03", "log/a", "log2", "v 1&"} {
		must(t, buckets.Put(ctx, store, name, []byte(name)))
	}
	for some, want := range map[storage.Selection]string{
		{After: "02"}: "02.crc|03|log|log2|v 1&", {After: "v 1"}: "v 1&", {After: "w"}: "",
		{Prefix: "02"}: "02|02.crc", {Prefix: "log"}: "log|log2", {Prefix: "none"}: "",
	} {
		entries, err := store.ListSome(ctx, ".", some)
		must(t, err)
		var got []string
		for _, e := range entries {
			if got = append(got, e.Name); e.Dir != (e.Name == "log") {
				t.Errorf("%+v gave %+v", some, e)
			} else if stat, err := store.Stat(ctx, e.Name); !e.Dir && (err != nil || !stat.Same(e)) {
				t.Errorf("%+v was listed, and Stat gives %+v, %v", e, stat, err)
			}
		}
		if strings.Join(got, "|") != want {
			t.Errorf("%+v gave %q, want %s", some, got, want)
		}
	}
	if _, err := store.Stat(ctx, "04"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file gives %v", err)
	}
}

func checkVersions(t *testing.T, store storage.Store) {
	ctx, data, got := t.Context(), noise(600<<10), make([]byte, 10)
	must(t, buckets.Put(ctx, store, "file", data))
	entries, err := store.List(ctx, ".")
	must(t, err)
	open, listed := storage.NewReader(store, storage.Range{Path: "file", Length: 1 << 20}, storage.Data), entries[0].Range("file")
	defer open.Close()
	readListed := func() error {
		r := storage.NewReader(store, listed, storage.Data)
		defer r.Close()
		return r.ReadAt(ctx, got, 0)
	}
	must(t, readListed())
	if must(t, open.ReadAt(ctx, got, 400<<10)); !bytes.Equal(got, data[400<<10:][:10]) {
		t.Error("a range has other bytes")
	}
	for _, offset := range []int64{600<<10 - 5, 700 << 10} {
		if err := open.ReadAt(ctx, got, offset); !errors.Is(err, io.ErrUnexpectedEOF) || fault.KindOf(err) != fault.Corrupt {
			t.Errorf("past the end, at %d: %v", offset, err)
		}
	}
	slices.Reverse(data)
	must(t, buckets.Put(ctx, store, "file", data))
	for _, err := range []error{open.ReadAt(ctx, got, 0), readListed()} {
		if fault.KindOf(err) != fault.Precondition {
			t.Errorf("after the file was replaced: %v", err)
		}
	}
}

func checkParts(t *testing.T, store storage.Store) {
	ctx, data := t.Context(), noise(16<<20+5)
	for _, name := range []string{"dropped", "kept"} {
		w, err := store.Create(ctx, name)
		must(t, err)
		for piece := range slices.Chunk(data, 3<<20) {
			_, err = w.Write(piece)
			must(t, err)
		}
		if _, err := store.List(ctx, "."); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("before Commit: %v", err)
		}
		if name == "kept" {
			must(t, w.Commit())
		}
		w.Discard()
	}
	if got, err := storage.ReadFile(ctx, store, "kept"); err != nil || !bytes.Equal(got, data) || listing(t, store, ".") != "kept" {
		t.Errorf("got %d of %d bytes, %v, in a folder with %s", len(got), len(data), err, listing(t, store, "."))
	}
}
