package cloud_test

import (
	"errors"
	"io"
	"io/fs"
	"net/http"
	"strings"
	"testing"

	"github.com/lakeflight/lakeflight/internal/storage/cloud"
	"github.com/lakeflight/lakeflight/internal/testkit/buckets"
)

// A hierarchical namespace has nothing under an empty folder's prefix, and shows the folder only beside its siblings.
func TestEmptyFolderOfAHierarchicalNamespaceIsNotMissing(t *testing.T) {
	for _, shown := range []string{
		"<BlobPrefix><Name>t/empty/</Name></BlobPrefix>",
		"<Blob><Name>t/empty</Name><Metadata><hdi_isfolder>true</hdi_isfolder></Metadata></Blob>",
		"<Blob><Name>t/empty</Name><Properties><ResourceType>directory</ResourceType></Properties></Blob>",
	} {
		serveAll(t, func(w http.ResponseWriter, r *http.Request) {
			var blobs string
			if key := "t/empty"; strings.HasPrefix(key, r.FormValue("prefix")) {
				blobs = shown
			}
			_, _ = io.WriteString(w, "<EnumerationResults><Blobs>"+blobs+"</Blobs></EnumerationResults>")
		})
		store := buckets.Open(t, cloud.Config{}, "az://b")
		if entries, err := store.List(t.Context(), "t/empty"); len(entries) != 0 || err != nil {
			t.Errorf("%s: got %v, %v", shown, entries, err)
		}
		if _, err := store.List(t.Context(), "t/emp"); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s: a missing folder gave %v", shown, err)
		}
	}
}
